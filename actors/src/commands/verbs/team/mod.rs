//! Handlers of the verbs that say who works in a session, and with what permission.

pub(crate) mod approvals;
pub(crate) mod setup;
pub(crate) mod teamwork;
pub(crate) mod workers;
