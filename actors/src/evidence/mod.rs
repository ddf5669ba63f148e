//! From a change to its verdict: writes and who owns them, checks, and the submission.

pub(crate) mod changes;
pub(crate) mod checking;
pub(crate) mod commands;
pub(crate) mod ownership;
pub(crate) mod shots;
pub(crate) mod submission;
pub(crate) mod uncleared;
