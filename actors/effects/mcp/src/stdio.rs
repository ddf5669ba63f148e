//! A server as a child process.

use std::io;
use std::time::Duration;

use marina_process::{Cancel, Command, Ending, Error, Streamed};
use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::net::unix::pipe::{Receiver, Sender, pipe};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::MESSAGE_BYTES;

/// A server that has closed its output is given this long to exit, so that its own ending is the one reported.
const EXIT_GRACE: Duration = Duration::from_millis(200);

/// It is ended on drop.
pub(crate) struct Process {
    cancel: Cancel,
    ended: oneshot::Receiver<Result<Streamed, Error>>,
}

pub(crate) fn start(
    command: Command,
) -> io::Result<(Process, AsyncRwTransport<RoleClient, Receiver, Sender>)> {
    let ((requests, stdin), (stdout, answers)) = (pipe()?, pipe()?);
    let (stdin, stdout) = (stdin.into_blocking_fd()?, stdout.into_blocking_fd()?);
    let (cancel, (report, ended)) = (Cancel::default(), oneshot::channel());
    let command = command.cancel(&cancel).time_limit(Duration::MAX);
    std::thread::Builder::new()
        .name("marina-mcp".into())
        .spawn(move || drop(report.send(command.connect(stdin, stdout))))?;
    let transport = AsyncRwTransport::new_client(answers, requests).with_max_line_length(MESSAGE_BYTES);
    Ok((Process { cancel, ended }, transport))
}

impl Process {
    pub(crate) fn is_running(&self) -> bool {
        self.ended.is_empty()
    }

    /// Ends it. If it had failed by itself, says how, in sentences that follow others.
    pub(crate) async fn end(mut self) -> String {
        let ended = match timeout(EXIT_GRACE, &mut self.ended).await {
            Ok(ended) => ended,
            Err(_) => {
                self.cancel.cancel();
                (&mut self.ended).await
            }
        };
        match ended {
            Ok(Err(error)) => format!(" {error}"),
            Ok(Ok(Streamed { ending, stderr })) if ending != Ending::Cancelled && !ending.success() => {
                format!(" It {ending}.\n{}", String::from_utf8_lossy(&stderr)).trim_end().to_owned()
            }
            _ => String::new(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
