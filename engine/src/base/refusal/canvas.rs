//! Why a command about a canvas was refused.

use crate::base::ids::{Label, Name};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("There is no canvas {0}. `canvas list` shows them, and `canvas create {0}` makes it.")]
    Unknown(Label),
    #[error("The canvas {0} exists already.")]
    Exists(Label),
    #[error("The canvas {0} has no desk {1}. `canvas list` shows those that are published.")]
    NoNode(Label, u64),
    #[error("Only {0}, who put it there, or the operator can remove it.")]
    NotYours(Name),
    #[error("The canvas {0} stays, because {1}.")]
    Stays(Label, &'static str),
}
