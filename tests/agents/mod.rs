//! Marina's coder, crews and native agents at work.

pub(crate) mod coder;
pub(crate) mod conduct;
pub(crate) mod context;
pub(crate) mod crews;
pub(crate) mod customs;
mod deadline;
mod hooks;
pub(crate) mod mcp;
pub(crate) mod mentions;
pub(crate) mod providers;
mod shell;
pub(crate) mod shots;
pub(crate) mod tools;
pub(crate) mod workers;
