//! Why an agent, a worker or a crew in a session cannot do something.

use crate::base::ids::{Label, Name};
use crate::base::limits;

/// Why a command about an agent was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AgentFault {
    #[error("{0} is not an agent that can be given work. `agent list` shows those that can.")]
    NotAgent(Name),
    #[error("{0} is stopped. Its owner can start it again with `agent spawn {0}`.")]
    Stopped(Name),
    #[error("{name} belongs to {owner}.")]
    NotYours { name: Name, owner: Name },
    #[error("{name} is not free: it {why}.")]
    Busy { name: Name, why: &'static str },
    #[error("{0} listens only to those who work in its session and hold code.exec.")]
    MayNotMessage(Name),
    #[error(
        "I have made {} model requests since a person last spoke to me, and rest until one does.",
        limits::MODEL_REQUESTS_WITHOUT_A_PERSON
    )]
    Resting,
}

/// Why a command about a session's crew or its write lock was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TeamFault {
    #[error("{0} holds the write lock. They or the session's creator can pass it on: `code writer <name>`.")]
    Locked(Name),
    #[error("{0} takes no part in this session, so the write lock stays where it is.")]
    NotParticipant(String),
    #[error(
        "The crew {0} works in this session. Give it more with `crew dispatch {0} <text>`, or end it with `code stop`."
    )]
    HasCrew(Label),
    #[error("Only a member of the crew that the attempt started with can submit for it.")]
    NotOnRoster,
}

/// Why a command about a worker was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorkerFault {
    #[error(
        "No worker is named `{0}`. `code agents` lists them, and the runtimes are claude, codex, pi and opencode."
    )]
    Unknown(String),
    #[error(
        "{0} is stopped. `/resume {0}` goes on with its conversation, and `/use marina` returns to Marina's coder."
    )]
    Stopped(Name),
    #[error("{name} has ended. {why}")]
    Exited { name: Name, why: String },
    #[error("{0} is running already.")]
    Running(Name),
    #[error(
        "{0} never confirmed a conversation, so there is none to resume. `/use` or `/spawn` starts a new one."
    )]
    NoConversation(Name),
    #[error("{0} is Marina's own coder, which has no process to resume. `/use {0}` gives it tasks.")]
    NotNative(Name),
    #[error("{name} worked in {directory}, which is gone. Nothing was resumed.")]
    Moved { name: Name, directory: String },
    #[error("{0} has no worktree, so there is nothing to merge.")]
    NoWorktree(Name),
    #[error("The worktree of {0} holds nothing that was not merged.")]
    NothingToMerge(Name),
    #[error(
        "{name} is a native agent with its own tools, so {what} is not for it. `/use marina` returns to Marina's coder."
    )]
    OwnTools { name: Name, what: &'static str },
    #[error("A native agent sends only world commands, such as `tell`.")]
    OnlyWorld,
    #[error("In a race each works alone, so it sends no commands.")]
    Racing,
    #[error("Workers run on the machine of their terminal, so a server starts none. Use `marina <folder>`.")]
    OnServer,
}
