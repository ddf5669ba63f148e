//! Why a command about a session's crew or its write lock was refused.

use crate::base::ids::{Label, Name};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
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
