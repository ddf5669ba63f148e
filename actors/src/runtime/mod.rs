//! What hosts an aggregate: its actor, its stored bytes, and the seams to everything outside the process.

pub(crate) mod codec;
pub(crate) mod config;
pub(crate) mod host;
pub(crate) mod jobs;
pub(crate) mod registry;
pub mod seams;
pub(crate) mod snapshot;
