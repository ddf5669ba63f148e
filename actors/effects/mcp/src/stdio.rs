//! A server as a child process.

use std::io;
use std::time::Duration;

use marina_process::{Command, Ending, Peer, Streamed};
use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::MESSAGE_BYTES;

/// A server that has closed its output is given this long to exit, so that its own ending is the one reported.
const EXIT_GRACE: Duration = Duration::from_millis(200);

/// It is ended on drop.
pub(crate) struct Process(Peer);

pub(crate) fn start(
    command: Command,
) -> io::Result<(Process, AsyncRwTransport<RoleClient, Receiver, Sender>)> {
    let (peer, requests, answers) = Peer::start(command)?;
    let transport = AsyncRwTransport::new_client(answers, requests).with_max_line_length(MESSAGE_BYTES);
    Ok((Process(peer), transport))
}

impl Process {
    pub(crate) fn is_running(&self) -> bool {
        self.0.is_running()
    }

    /// Ends it. If it had failed by itself, says how, in sentences that follow others.
    pub(crate) async fn end(self) -> String {
        match self.0.end(EXIT_GRACE).await {
            Some(Err(error)) => format!(" {error}"),
            Some(Ok(Streamed { ending, stderr })) if ending != Ending::Cancelled && !ending.success() => {
                format!(" It {ending}.\n{}", String::from_utf8_lossy(&stderr)).trim_end().to_owned()
            }
            _ => String::new(),
        }
    }
}
