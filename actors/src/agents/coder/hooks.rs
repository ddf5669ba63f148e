//! Runs the user's hooks around an agent's steps, inside the fence, and tells them what Claude Code would.

use std::sync::atomic::{AtomicUsize, Ordering};

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{head_and_tail, headline};
use marina_engine::isolation::container::Placement;
use marina_engine::project::customs::Hooks;
use marina_engine::project::hooks::{Hook, Occasion, Ruling};
use marina_engine::project::instructions::Instruction;
use marina_engine::project::shell::Shell;
use marina_engine::session::Body;
use marina_engine::verb::{AttemptVerb, Call, Notice, Reply, Request};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::tool_uses::uses;
use crate::approvals;
use crate::context::Scope;
use crate::evidence::commands::{self, ForHook};

const SAID_BYTES: usize = 8 << 10;

/// The hooks of one spell of work, as they were at its start.
pub(super) struct HookRunner {
    scope: Scope,
    hooks: Hooks,
    /// What the user should be told was left out.
    pub(super) left_out: Vec<Instruction>,
    /// How often the agent has been sent back at its end.
    refusals: AtomicUsize,
    /// Why the work must end.
    halt: Mutex<Option<String>>,
}

/// Passes steering through the hooks that screen a task. Gives what they add to it.
pub(crate) async fn screen(scope: &Scope, steering: &str) -> Result<String, Refusal> {
    HookRunner::load(scope).await?.begin(steering, false).await
}

impl HookRunner {
    pub(super) async fn load(scope: &Scope) -> Result<Self, Refusal> {
        let mut hooks = scope.in_folder(|folder| Ok(folder.files().hooks())).await?;
        let mut left_out: Vec<_> = hooks.faults.iter().map(Instruction::from).collect();
        if scope.placement != Placement::Host && !hooks.all.is_empty() {
            hooks.all.clear();
            left_out.push(Instruction::left_out(
                "the hooks".to_owned(),
                format!("they run on this machine, and commands run {}", scope.placement),
            ));
        } else if !hooks.digest.is_empty()
            && scope
                .shared()
                .rulebook(&scope.root())
                .await?
                .read(|book| hooks.needs_trust(book.trusted_hooks()))
        {
            hooks.all.retain(|hook| !hook.is_projects);
            let why = "the owner has not trusted them as they are now. `code hooks` shows them".to_owned();
            left_out.push(Instruction::left_out("the project's hooks".to_owned(), why));
        }
        Ok(Self {
            scope: scope.clone(),
            hooks,
            left_out,
            refusals: AtomicUsize::new(0),
            halt: Mutex::default(),
        })
    }

    pub(super) fn require_leave(&self) -> Result<(), Refusal> {
        self.halt.lock().clone().map_or(Ok(()), |why| Err(Refusal::Declined(why)))
    }

    /// At a task's start. Gives what the coder is to be told.
    pub(super) async fn begin(&self, task: &str, is_first: bool) -> Result<String, Refusal> {
        let mut told = String::new();
        if is_first {
            told += &self.run(Occasion::SessionStart, Some("startup"), json!({"source": "startup"})).await?;
        }
        Ok(told + &self.run(Occasion::UserPromptSubmit, None, json!({"prompt": task})).await?)
    }

    /// Runs a call between its hooks, and also gives what they say.
    pub(super) async fn around(&self, call: Call) -> (Result<Reply, Refusal>, String) {
        let uses = if self.hooks.all.is_empty() { Vec::new() } else { uses(&self.scope, &call).await };
        let mut told = match self.before(&call, &uses).await {
            Ok(told) => told,
            Err(why) => return (Err(why), String::new()),
        };
        let result = self.scope.caller.execute(call).await;
        let Ok(reply) = &result else { return (result, told) };
        for (tool, input) in &uses {
            let text = head_and_tail(&reply.text().to_string(), limits::ATTACHED_BYTES).into_owned();
            let response = json!({"success": reply.is_ok(), "filePath": input["file_path"], "stdout": text});
            let fields = json!({"tool_name": tool, "tool_input": input, "tool_response": response});
            told += &self
                .run(Occasion::PostToolUse, Some(tool), fields)
                .await
                .unwrap_or_else(|why| format!("\n{why}"));
        }
        (result, told)
    }

    async fn before(&self, call: &Call, uses: &[(String, Value)]) -> Result<String, Refusal> {
        self.require_leave()?;
        let mut told = String::new();
        for (tool, input) in uses {
            told += &self
                .run(Occasion::PreToolUse, Some(tool), json!({"tool_name": tool, "tool_input": input}))
                .await?;
        }
        if let Request::Attempt(AttemptVerb::Summary { text, .. } | AttemptVerb::Blocked { text, .. }) =
            &call.request
        {
            let refusals = self.refusals.load(Ordering::SeqCst);
            let fields = json!({"stop_hook_active": refusals > 0, "last_assistant_message": text});
            match self.run(Occasion::Stop, None, fields).await {
                Err(why) if refusals < limits::HOOK_REFUSALS || self.require_leave().is_err() => {
                    self.refusals.fetch_add(1, Ordering::SeqCst);
                    return Err(why);
                }
                Err(why) => {
                    self.scope.announce(Notice::LeftOut(format!("The task ends all the same. {why}")))
                }
                Ok(_) => {}
            }
        }
        Ok(told)
    }

    async fn run(
        &self,
        occasion: Occasion,
        subject: Option<&str>,
        mut input: Value,
    ) -> Result<String, Refusal> {
        let mut told = String::new();
        let due: Vec<&Hook> = self.hooks.all.iter().filter(|hook| hook.matches(occasion, subject)).collect();
        for hook in due {
            input["hook_event_name"] = occasion.to_string().into();
            input["session_id"] = self.scope.id.to_string().into();
            input["cwd"] = self.scope.root().into();
            input["permission_mode"] = "default".into();
            let name = format!("The {occasion} hook `{}`", headline(&hook.command, 60));
            let cut = |text: String| head_and_tail(&text, SAID_BYTES).into_owned();
            match self.run_one(hook, &input).await? {
                Ruling::GoOn(text) if text.is_empty() => {}
                Ruling::GoOn(text) => told += &format!("\n{name} says: {}", cut(text)),
                Ruling::Broken(why) => {
                    self.scope.announce(Notice::LeftOut(format!("{name} failed: {}", cut(why))))
                }
                Ruling::Refuse(why) => {
                    return Err(Refusal::Declined(format!("{name} objects: {}", cut(why))));
                }
                Ruling::Halt(why) => {
                    *self.halt.lock() = Some(format!("{name} ended the task: {}", cut(why)));
                    self.require_leave()?;
                }
            }
        }
        Ok(told)
    }

    async fn run_one(&self, hook: &Hook, input: &Value) -> Result<Ruling, Refusal> {
        let scope = &self.scope;
        // To go on without it would let an agent get rid of a guard by editing that.
        if hook.is_projects
            && scope.in_folder(|folder| Ok(folder.files().hooks())).await?.digest != self.hooks.digest
        {
            return Ok(Ruling::Halt(
                "it was not run, since the project's hooks have changed. `code hooks` shows them.".to_owned(),
            ));
        }
        let mut shell = Shell { hook: Some(hook.occasion), ..Shell::of_line(hook.command.clone()) };
        shell.check.budget_ms = Some(hook.time_ms);
        let readable = if hook.is_projects { Vec::new() } else { self.hooks.users_files.clone() };
        let given = ForHook { stdin: input.to_string(), readable };
        let ran = commands::run(scope, approvals::admit_hook(scope, shell).await?, Some(given)).await?;
        let Body::Output(result) = &ran.artifact.body else {
            return Err(Refusal::Internal("a hook had no output"));
        };
        Ok(hook.ruling(&result.exit, &ran.texts.concat()))
    }
}
