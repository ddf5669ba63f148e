//! Why a command about a pool of memories was refused.

use crate::base::ids::{Label, Name};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("There is no pool {0}. `pool list` shows those that exist.")]
    Unknown(Label),
    #[error("The pool {0} exists. Add to it with `pool {0} add <text>`.")]
    Exists(Label),
    #[error("This project has no skill {0}. `code skill list` shows those it has.")]
    UnknownSkill(Label),
    #[error("Nothing there has the number {0}.")]
    UnknownMemory(u64),
    #[error("Only {0}, who wrote it, or the operator can remove it.")]
    NotAuthor(Name),
}
