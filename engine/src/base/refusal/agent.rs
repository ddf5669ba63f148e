//! Why a command about an agent was refused.

use crate::base::ids::Name;
use crate::base::limits;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{0} is not an agent that can be given work. `agent list` shows those that can.")]
    NotAgent(Name),
    #[error("{0} is stopped. Its owner can start it again with `agent spawn {0}`.")]
    Stopped(Name),
    #[error("{name} belongs to {owner}.")]
    NotYours { name: Name, owner: Name },
    #[error("{name} is not free: it {why}.")]
    Busy { name: Name, why: &'static str },
    #[error("{0} listens only to those who work in its session and hold code.exec.")]
    OutOfEarshot(Name),
    #[error(
        "I have made {} model requests since a person last spoke to me, and rest until one does.",
        limits::MODEL_REQUESTS_WITHOUT_A_PERSON
    )]
    Resting,
}
