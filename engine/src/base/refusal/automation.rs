//! Why a command about an automation was refused.

use crate::base::ids::Label;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "The automation {0} has a task under way in this folder, and each would take the other's edits as its own. Wait, or use `auto cancel {0}`."
    )]
    AtWork(Label),
    #[error("{path}, line {line}: {problem}\nNothing was added.")]
    BadFile { path: String, line: usize, problem: String },
    #[error("{0} holds one of your keys, which the journal must not keep. Nothing was added.")]
    HoldsSecret(String),
    #[error("You have no automation {0}. `auto list` shows them, and `auto add <file.toml>` adds one.")]
    Unknown(Label),
    #[error("The name {0} is taken by an automation of another author or workspace. Nothing was added.")]
    Taken(Label),
    #[error("A run of {0} is still open. `auto runs {0}` shows it, and `auto cancel {0}` ends it.")]
    Busy(Label),
    #[error("The automation {0} is paused. `auto resume {0}` arms it again.")]
    Paused(Label),
    #[error("The automation {0} has no open run. `auto run {0}` starts one.")]
    Idle(Label),
    #[error("Run {1} of {0} is not among those that are kept. `auto runs {0}` lists them.")]
    NoRun(Label, u64),
    #[error("The automation {0} does not wait for that answer. `auto runs {0}` shows where it is.")]
    NotAsked(Label),
    #[error(
        "The automation {0} was added on another machine or in another folder, so it does not run here. \
        Read its file, then use `auto remove {0}` and `auto add`."
    )]
    Foreign(Label),
    #[error("Only a person adds, starts or answers an automation.")]
    NotPerson,
}
