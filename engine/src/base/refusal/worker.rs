//! Why a command about a worker was refused.

use crate::base::ids::Name;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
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
