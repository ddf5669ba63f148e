//! Other makers' coding agents as child processes, behind one set of orders and signals.
//!
//! Each protocol is a state machine that never touches the process: it reads messages, and writes to a
//! `Conversation`, which holds the rules that all of them share. The `driver` moves the bytes and keeps the time.

mod conversation;
mod driver;
mod headless;
mod json;
mod opencode;
mod paths;
mod preview;
mod program;
mod protocols;
mod rpc;
mod spending;
mod stray_output;
mod world_tool;

use std::ffi::{OsStr, OsString};
use std::io;
use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Launch, Runtime, Signal};
use marina_process::{Command, Peer};
use tokio::sync::mpsc;

use self::protocols::{acp, claude, codex, pi};
use crate::conversation::{Conversation, Protocol};
use crate::headless::Headless;
pub use crate::headless::Options as HeadlessOptions;
pub use crate::program::{detect, find};

/// With so many signals unread, the agent's output is left in its pipe.
const MAX_UNREAD_SIGNALS: usize = 256;

#[derive(Clone)]
pub struct Settings {
    /// All of the agent's environment, in which its program is also looked for.
    pub environment: Vec<(OsString, OsString)>,
    /// How long it may be silent in a turn while it waits for no answer, and at most a minute while it starts.
    pub patience: Duration,
    /// For an agent that can be given the world's tool only as an MCP server: that server's command, to which
    /// the agent's name is added.
    pub world_server: Option<Vec<String>>,
    pub headless: HeadlessOptions,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "Marina's own coder is no separate program. Choose claude, codex, pi, opencode or \"acp:<command>\"."
    )]
    NotNative,
    #[error("`{program}` is not on PATH. {advice}")]
    NotInstalled { program: String, advice: String },
    #[error("Cannot start an agent in {0}: that folder does not exist.")]
    NoDirectory(String),
    #[error("Claude has no recorded session `{id}` in {directory}. Start a new agent instead.")]
    NoSession { id: String, directory: String },
    #[error("Cannot start `{program}`: {source}")]
    Start { program: String, source: io::Error },
}

/// Starts an agent, inside a Tokio runtime. This may block for a few seconds. Dropping the sender ends the process.
pub fn start(
    launch: &Launch,
    settings: &Settings,
) -> Result<(mpsc::UnboundedSender<AgentInput>, mpsc::Receiver<Signal>), Error> {
    let (program, command) = program::command(launch, settings)?;
    let failed = |source| Error::Start { program: program.clone(), source };
    let (orders, ordered) = mpsc::unbounded_channel();
    let (signal, signals) = mpsc::channel(MAX_UNREAD_SIGNALS);
    let (command, protocol): (Command, Box<dyn Protocol>) = match &launch.runtime {
        Runtime::Marina => return Err(Error::NotNative),
        Runtime::Headless(harness) => {
            let agent =
                Headless::new(*harness, program.clone(), command, launch, settings).map_err(failed)?;
            tokio::spawn(agent.drive(ordered, signal));
            return Ok((orders, signals));
        }
        Runtime::Claude => claude::prepare(command, launch, settings)?,
        Runtime::Codex => codex::prepare(command),
        Runtime::Pi => pi::prepare(command, launch).map_err(failed)?,
        Runtime::Opencode => {
            acp::prepare(opencode::asking(command, settings).map_err(failed)?.arg("acp"), settings)
        }
        Runtime::Acp(_) => acp::prepare(command, settings),
    };
    let process = Peer::start(command).map_err(failed)?;
    let conversation = Conversation::new(program, launch.clone());
    tokio::spawn(driver::drive(process, protocol, conversation, settings.patience, ordered, signal));
    Ok((orders, signals))
}

impl Settings {
    fn variable(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.environment.iter().rfind(|(found, _)| found == name)?;
        (!value.is_empty()).then_some(value)
    }
}
