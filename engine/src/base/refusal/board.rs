//! Why a command about a posted task was refused.

use crate::base::ids::{Name, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("There is no task {0} that you can see. `task list` shows the open ones.")]
    Unknown(TaskId),
    #[error("Task {0} is {1}.")]
    Ended(TaskId, String),
    #[error("Only {0}, who created the task, can do that.")]
    NotCreator(Name),
    #[error("Claim it first: `task claim {0}`.")]
    NotClaimed(TaskId),
    #[error("Task {0} has no such submission. `task info {0}` shows what it has.")]
    NoSubmission(TaskId),
    #[error("Several have submitted to task {0}: {1}. Name one after the number.")]
    SeveralSubmissions(TaskId, String),
    #[error(
        "Task {0} belongs to a coding session. Work on it there, with `code do`, `code summary` and `code stop`."
    )]
    InSession(TaskId),
}
