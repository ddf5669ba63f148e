//! Handlers of the verbs that residents use outside a session.

pub(crate) mod agents;
pub(crate) mod automations;
pub(crate) mod comments;
pub(crate) mod crews;
pub(crate) mod memories;
pub(crate) mod residents;
pub(crate) mod talk;
pub(crate) mod tasks;
