//! Handlers of the verbs that work on a session's project.

pub(crate) mod attempts;
pub(crate) mod baseline;
pub(crate) mod changes;
pub(crate) mod checks;
pub(crate) mod files;
pub(crate) mod models;
pub(crate) mod records;
pub(crate) mod reviews;
pub(crate) mod sessions;
pub(crate) mod status;
pub(crate) mod tools;
