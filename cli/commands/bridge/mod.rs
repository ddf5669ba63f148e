//! Other programs' protocols over stdio. Each is a client of a world, as a terminal is.

pub(crate) mod acp;
pub(crate) mod mcp;
mod threads;
