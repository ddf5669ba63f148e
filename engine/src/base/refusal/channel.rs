//! Why a command about a channel was refused.

use crate::base::ids::Label;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "There is no channel {0}. `channel list` shows those that exist, and `channel create {0}` makes it."
    )]
    Unknown(Label),
    #[error("The channel {0} exists. Join it with `channel join {0}`.")]
    Exists(Label),
    #[error("You are not in {0}. Join it with `channel join {0}`.")]
    NotMember(Label),
}
