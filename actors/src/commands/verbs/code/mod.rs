//! Handlers of the verbs that work on a session's project.

pub(super) mod attempts;
mod baseline;
pub(super) mod changes;
pub(super) mod checks;
pub(super) mod conversation;
pub(super) mod customs;
pub(super) mod files;
pub(super) mod judging;
pub(super) mod models;
mod pages;
pub(super) mod records;
mod review_actions;
pub(super) mod reviews;
pub(super) mod sessions;
pub(super) mod shell;
pub(super) mod status;
pub(super) mod tools;
