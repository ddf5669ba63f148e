//! Why a command about a crew was refused.

use crate::base::ids::{Label, Name};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("You are in no crew named {0}. `crew list` shows yours.")]
    Unknown(Label),
    #[error("A crew named {0} is active. Choose another name.")]
    Exists(Label),
    #[error("The crew {0} is {1}.")]
    Ended(Label, String),
    #[error("Only {0}, who formed the crew, can do that.")]
    NotOwner(Name),
    #[error("{0} is not a member of this crew.")]
    NotMember(Name),
    #[error("A crew needs a member besides its owner.")]
    Empty,
}
