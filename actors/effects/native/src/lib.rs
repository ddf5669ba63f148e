//! Other makers' coding agents as child processes, behind one set of orders and signals.

use std::ffi::OsString;
use std::time::Duration;

use marina_engine::native::{Launch, Order, Signal};
use tokio::sync::mpsc;

#[derive(Clone)]
pub struct Settings {
    /// All of the agent's environment, in which its program is also looked for.
    pub environment: Vec<(OsString, OsString)>,
    /// How long it may be silent in a turn while it waits for no answer, and at most a minute while it starts.
    pub patience: Duration,
    /// For an agent that can be given the world's tool only as an MCP server: that server's command, to which
    /// the agent's name is added.
    pub world_server: Option<Vec<String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {}

/// Call it inside a Tokio runtime. Dropping the sender ends the process.
pub fn start(_: &Launch, _: &Settings) -> Result<(mpsc::UnboundedSender<Order>, mpsc::Receiver<Signal>), Error> {
    Ok((mpsc::unbounded_channel().0, mpsc::channel(1).1))
}
