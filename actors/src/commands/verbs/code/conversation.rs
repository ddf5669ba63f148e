//! The coder's conversation: what fills it, starting a new one, and going back in it.

use marina_engine::base::ids::TaskId;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Command, Session};
use marina_engine::verb::{ContextPart, ConversationReply, ConversationVerb, Reply, Rewound, TaskMessage};

use super::changes;
use crate::agents::coder;
use crate::context::{ExecPolicy, Scope};

pub(crate) async fn handle(scope: &Scope, verb: ConversationVerb) -> Result<ConversationReply, Refusal> {
    if let Some(agent) = scope
        .caller
        .native()
        .filter(|_| !matches!(verb, ConversationVerb::Rewind { part: Some(Rewound::Files), .. }))
    {
        return Err(Refusal::Declined(format!(
            "{} keeps its conversation itself. `code agents spawn` starts another.",
            agent.name
        )));
    }
    match verb {
        ConversationVerb::Context => context(scope),
        ConversationVerb::Clear => clear(scope).await,
        ConversationVerb::Rewind { task: Some(task), part } => {
            rewind(scope, task, part.unwrap_or(Rewound::Both)).await
        }
        ConversationVerb::Rewind { task: None, .. } => Ok(ConversationReply::Messages {
            messages: scope.read(|own| own.talk().into_iter().map(TaskMessage::of).collect()),
        }),
    }
}

fn context(scope: &Scope) -> Result<ConversationReply, Refusal> {
    let (model, effects) = (scope.caller.choose_model()?, &scope.shared().effects);
    let ([instructions, asked, answered, results], counted) =
        scope.read(|session| (session.conversation().parts(), session.conversation().tokens()));
    let parts = [
        ("Marina's rules and tools", coder::fixed_tokens(&effects.mcp_servers())),
        ("Instructions and skills", instructions),
        ("Tasks and attachments", asked),
        ("The coder's words and calls", answered),
        ("Results of its calls", results),
    ];
    // A provider's count is better than any estimate.
    let estimated: u64 = parts.iter().map(|(_, tokens)| tokens).sum();
    let parts =
        parts.map(|(name, tokens)| ContextPart::of((name, tokens * counted.max(estimated) / estimated)));
    let (tokens, window_tokens) =
        (parts.iter().map(|part| part.tokens).sum(), effects.model_facts(&model).window_tokens);
    Ok(ConversationReply::Context { model, window_tokens, tokens, parts: parts.into() })
}

/// The new session is selected only once it has the old one's settings, so that no command runs anywhere else.
async fn clear(scope: &Scope) -> Result<ConversationReply, Refusal> {
    scope.require_owner().and(scope.read(Session::require_idle))?;
    let (caller, shared) = (&scope.caller, scope.shared());
    let settings = scope.read(|old| {
        let model = old.model().map(|model| Command::ChooseModel(Some(model.to_owned())));
        let (effort, runner) = (
            old.effort().map(|own| Command::ChooseEffort(Some(own))),
            old.runner().cloned().map(Command::ChooseRunner),
        );
        [
            model,
            effort,
            runner,
            Some(Command::ChooseDriver(old.driver())),
            old.is_sandboxed().then_some(Command::ChooseSandbox(true)),
        ]
    });
    let session = caller.open_session(String::new(), scope.root()).await?;
    for setting in Vec::from_iter(settings.into_iter().flatten()) {
        session.execute(&caller.name, setting).await?;
    }
    let id = session.read(|new| new.header().id.clone());
    let mode = shared.exec_policies.lock().get(&scope.id).and_then(|policy| policy.mode);
    shared
        .exec_policies
        .lock()
        .extend(mode.map(|mode| (id.clone(), ExecPolicy { mode: Some(mode), ..ExecPolicy::default() })));
    caller.adopt(id.clone()).await?;
    Ok(ConversationReply::Cleared { session: id, earlier: scope.id.clone() })
}

/// The files go first, newest task first. If one cannot be taken back, it stops there and the conversation stays.
async fn rewind(scope: &Scope, task: TaskId, part: Rewound) -> Result<ConversationReply, Refusal> {
    scope.require_owner().and(scope.read(Session::require_idle))?;
    let found =
        scope.read(|session| session.talk().into_iter().find(|own| own.assignment.task == task).cloned());
    let first = found.ok_or_else(|| {
        Refusal::Declined(format!(
            "Task {task} is not in this conversation. `code rewind` lists those that are."
        ))
    })?;
    let mut undone = Vec::new();
    while part != Rewound::Conversation
        && let Some(step) = changes::undo_since(scope, Some(first.id()), None).await.transpose()
    {
        match step {
            Ok(Reply::Change(change)) => undone.push(change),
            Ok(_) => break,
            Err(refusal) if undone.is_empty() => return Err(refusal),
            Err(refusal) => {
                return Ok(ConversationReply::PartlyRewound { undone, obstacle: refusal.to_string() });
            }
        }
    }
    if part != Rewound::Files {
        let _measured = scope.session.turn().await;
        scope.execute(Command::Rewind(first.id().clone())).await?;
    }
    Ok(ConversationReply::Rewound {
        message: TaskMessage::of(&first),
        conversation: part != Rewound::Files,
        undone,
    })
}
