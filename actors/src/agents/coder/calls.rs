//! Running an agent's tool calls, and noticing when it goes in circles.

use std::sync::Arc;

use futures_util::future::{OptionFuture, join_all};
use marina_engine::agents::transcript::ToolCall;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::project::instructions::Instruction;
use marina_engine::session::Body;
use marina_engine::verb::{
    self, AttemptVerb, Call, ChangeReply, CheckReply, FileReply, Namespace, Notice, Reach, RecordReply,
    Reply, Request,
};

use super::context::Window;
use super::hooks::HookRunner;
use super::instructions;
use crate::approvals;
use crate::context::{Caller, Scope};

const TOOL_RESULT_BYTES: usize = 64 << 10;
/// What a result may have when those before it in its turn have used up the room.
const SHORTEST_CUT_BYTES: usize = 2 << 10;
const CALLS_AT_ONCE: usize = 8;
const WARNED_REPEATS: u32 = 3;
const FATAL_REPEATS: u32 = 8;

pub(super) struct ToolRunner {
    caller: Arc<Caller>,
    scope: Option<Scope>,
    hooks: Option<HookRunner>,
    /// The latest call with its result, and how often they have come in a row.
    last: (String, u32),
    /// What is left for the results of this turn.
    room_bytes: usize,
}

/// What the model is told of a call.
pub(super) struct Answer {
    pub(super) text: String,
    pub(super) is_error: bool,
    /// The project's instructions that apply where the call looked.
    pub(super) instructions: Vec<Instruction>,
}

struct Executed {
    result: Result<Reply, Refusal>,
    /// What the hooks say.
    of_hooks: String,
    instructions: Vec<Instruction>,
}

impl ToolRunner {
    pub(super) async fn new(caller: Arc<Caller>, scope: Option<Scope>) -> Result<Self, Refusal> {
        let hooks = match &scope {
            Some(scope) => Some(HookRunner::load(scope).await?),
            None => None,
        };
        Ok(Self { caller, scope, hooks, last: Default::default(), room_bytes: usize::MAX })
    }

    /// Runs the hooks of a task's start, and gives what they say.
    pub(super) async fn begin_task(&self, task: &str, is_first: bool) -> Result<String, Refusal> {
        let Some(hooks) = &self.hooks else { return Ok(String::new()) };
        hooks.begin(task, is_first).await
    }

    pub(super) fn begin_turn(&mut self, window: Window) {
        self.room_bytes = window.result_bytes();
    }

    /// The calls run side by side, so [`batches`] must have chosen them.
    pub(super) async fn run_all(&mut self, calls: &[ToolCall]) -> Vec<Answer> {
        let is_helper = self.caller.view.lock().is_helper;
        let parse = |call| {
            verb::parse_tool_call(call).and_then(|own| if is_helper { own.for_helper() } else { Ok(own) })
        };
        let parsed: Vec<_> = calls.iter().map(parse).collect();
        let results = join_all(parsed.iter().map(|call| self.execute(call.clone()))).await;
        let mut answers = Vec::new();
        for (call, result) in parsed.into_iter().zip(results) {
            let (answer, gist) = self.answer(call.clone(), result).await;
            answers.push(self.count(call, answer, &gist));
        }
        answers
    }

    fn count(&mut self, parsed: Result<Call, Refusal>, mut answer: Answer, gist: &str) -> Answer {
        self.room_bytes = self.room_bytes.saturating_sub(answer.text.len());
        // How often a summary is turned back is the contract's business.
        let request = parsed.map(|call| call.request);
        let is_summary = matches!(request, Ok(Request::Attempt(AttemptVerb::Summary { .. })));
        let step = format!("{request:?} {gist}");
        self.last.1 = if step == self.last.0 && !is_summary { self.last.1 + 1 } else { 1 };
        self.last.0 = step;
        if self.last.1 >= WARNED_REPEATS {
            answer.text += &format!(
                "\nWarning: this call has given this result {} times in a row. At {FATAL_REPEATS} you are stopped. Do something else, or report blocked.",
                self.last.1
            );
        }
        answer
    }

    pub(super) fn require_progress(&self) -> Result<(), Refusal> {
        self.hooks.iter().try_for_each(HookRunner::require_leave)?;
        if self.last.1 < FATAL_REPEATS {
            return Ok(());
        }
        let why =
            format!("The model made the same call with the same result {FATAL_REPEATS} times in a row.");
        Err(Refusal::Declined(why))
    }

    pub(super) async fn act(&self, call: Result<Call, Refusal>) -> Answer {
        self.answer(call.clone(), self.execute(call).await).await.0
    }

    async fn execute(&self, call: Result<Call, Refusal>) -> Executed {
        let place = call.as_ref().ok().and_then(|call| instructions::place_of(&call.request));
        let only_reads = call.as_ref().is_ok_and(Call::only_reads);
        let finding = OptionFuture::from(
            self.scope.as_ref().zip(place).map(|(scope, place)| instructions::find(scope, Some(place))),
        );
        let running = async {
            match (call, &self.hooks) {
                (Ok(call), Some(hooks)) => hooks.around(call).await,
                (Ok(call), None) => (self.caller.execute(call).await, String::new()),
                (Err(why), _) => (Err(why), String::new()),
            }
        };
        // A write may create the place, or change its instructions.
        let ((result, of_hooks), found) =
            if only_reads { tokio::join!(biased; running, finding) } else { (running.await, finding.await) };
        Executed { instructions: found.filter(|_| result.is_ok()).unwrap_or_default(), result, of_hooks }
    }

    /// Asks the session's owner about the hosts that a command was kept from, and says which can be reached now.
    async fn ask_for_hosts(&self) -> String {
        let denied = std::mem::take(&mut self.caller.view.lock().denied_hosts);
        let mut told = String::new();
        for host in denied {
            if let Ok(scope) = self.caller.scope().await
                && scope.read(|session| scope.shared().audience.is_heard_by(&session.header().creator))
            {
                told += &match approvals::ask_for_host(&scope, &host).await {
                    Ok(_) => format!("\nThe owner has now allowed {host}. Run it again."),
                    Err(why) => format!("\n{host} stays out of reach. {why}"),
                };
            }
        }
        told
    }

    /// Also gives what the result says, without the ids and times that differ on every run.
    async fn answer(
        &self,
        call: Result<Call, Refusal>,
        Executed { result, of_hooks, instructions }: Executed,
    ) -> (Answer, String) {
        let (text, is_error) = match &result {
            Ok(reply) => (reply.text().to_string(), !reply.is_ok()),
            Err(refusal) => (refusal.to_string(), true),
        };
        let gist = match &result {
            Ok(Reply::Check(CheckReply::Checked(opened))) => match &opened.artifact.body {
                Body::Output(output) if output.tests.is_none() => {
                    format!("{} {:?}", output.exit, opened.texts)
                }
                Body::Mcp { .. } | Body::Text { .. } => opened.texts.concat(),
                body => body.headline(),
            },
            Ok(Reply::Record(RecordReply::Recorded { .. }) | Reply::Change(ChangeReply::Proposed { .. })) => {
                String::new()
            }
            _ => text.clone(),
        };
        let text = self.fit(text, result.as_ref().ok()) + &of_hooks;
        // What an agent learns from the world is not for everyone in its session.
        let is_private =
            |call: &Call| call.verb.namespace == Namespace::World && call.verb.reach == Reach::Reads;
        if let Some(scope) = self.scope.as_ref().filter(|_| !call.as_ref().is_ok_and(is_private)) {
            scope.announce(Notice::Acted { call: call.ok(), result });
        }
        (Answer { text: text + &self.ask_for_hosts().await, is_error, instructions }, gist)
    }

    fn fit(&self, text: String, reply: Option<&Reply>) -> String {
        let bytes = self.room_bytes.clamp(SHORTEST_CUT_BYTES, TOOL_RESULT_BYTES);
        if text.len() <= bytes {
            return text;
        }
        // Rewriting the file from what is left would lose the rest.
        if let Some(Reply::File(FileReply::Excerpt(excerpt))) = reply
            && let Some(seen) = self.caller.view.lock().seen.get_mut(&excerpt.path)
        {
            seen.is_whole = false;
        }
        let shown = head_and_tail(&text, bytes);
        format!("{shown}\nThat was too long for your window. Ask for fewer `lines` at a time.")
    }

    /// Those for the whole project, with the list of skills and what was left out.
    pub(super) async fn first_instructions(&self) -> Vec<Instruction> {
        let Some((scope, hooks)) = self.scope.as_ref().zip(self.hooks.as_ref()) else { return Vec::new() };
        [instructions::find(scope, None).await, hooks.left_out.clone()].concat()
    }
}

/// Splits a turn's calls into those that can run side by side: any that only read and follow each other. The others
/// go one at a time and in order, so that two edits of one file cannot race.
pub(super) fn batches(calls: &[ToolCall]) -> impl Iterator<Item = &[ToolCall]> {
    let only_reads = |call: &ToolCall| verb::parse_tool_call(call).is_ok_and(|own| own.only_reads());
    calls
        .chunk_by(move |first, second| only_reads(first) && only_reads(second))
        .flat_map(|batch| batch.chunks(CALLS_AT_ONCE))
}

/// Whether each call only reads, lists or writes a file of the project.
pub(super) fn only_uses_files(calls: &[ToolCall]) -> bool {
    calls.iter().all(|call| {
        verb::parse_tool_call(call).is_ok_and(|own| instructions::place_of(&own.request).is_some())
    })
}
