//! What a workspace held at other times, and whose changes lie between two of them.

pub(crate) mod amend;
pub(crate) mod checkpoints;
mod commit;
mod filters;
pub(crate) mod heartbeat;
pub(crate) mod revisions;
pub(crate) mod share;
