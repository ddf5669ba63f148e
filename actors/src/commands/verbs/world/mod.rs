//! Handlers of the verbs that residents use outside a session.

pub(super) mod agents;
mod automation_actions;
pub(super) mod automations;
pub(super) mod comments;
pub(super) mod crews;
pub(super) mod memories;
pub(super) mod residents;
pub(super) mod talk;
pub(super) mod tasks;
