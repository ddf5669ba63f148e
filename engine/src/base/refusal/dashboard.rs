//! Why a command about a dashboard was refused.

use crate::base::ids::Label;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "That link was used already, or has expired or been revoked. Type /dashboard in Marina for a new one."
    )]
    BadPass,
    #[error("A dashboard is for people. An agent has its own connection.")]
    NotPerson,
    #[error("This connection is no dashboard view. `dashboard close all` disconnects every one of yours.")]
    NoView,
    #[error("You have no layout {0}. `dashboard layouts` lists them.")]
    NoLayout(Label),
}
