//! The way in: a client, the one path of every command, and a handler for each family of verbs.

pub(crate) mod client;
pub(crate) mod dispatch;
mod verbs;
