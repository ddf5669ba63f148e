//! Whoever does a task: Marina's coder or a native agent, in an attempt.

pub(crate) mod attempts;
pub(crate) mod coder;
mod native;
pub(crate) mod workers;
