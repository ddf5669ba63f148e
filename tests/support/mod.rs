//! What the tests share: scratch projects, and ways to drive real terminals, servers and containers.

pub(crate) mod in_process;
pub(crate) mod node;
pub(crate) mod podman;
pub(crate) mod project;
#[cfg(feature = "temporal")]
pub(crate) mod temporal;
pub(crate) mod tmux;
pub(crate) mod wire;
