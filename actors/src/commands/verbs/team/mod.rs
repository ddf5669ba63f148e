//! Handlers of the verbs that say who works in a session, and with what permission.

pub(super) mod approvals;
pub(super) mod rules;
pub(super) mod setup;
pub(super) mod teamwork;
pub(super) mod workers;
