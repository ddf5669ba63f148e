//! A child that async code talks to over its stdin and stdout.

use std::io;
use std::time::Duration;

use tokio::net::unix::pipe::{Receiver, Sender, pipe};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::{Cancel, Command, Error, Streamed};

/// A running child, which has no time limit, and is ended on drop.
pub struct Peer {
    cancel: Cancel,
    report: oneshot::Receiver<Result<Streamed, Error>>,
    outcome: Option<Result<Streamed, Error>>,
}

impl Peer {
    /// Starts the child, and gives it with its stdin and stdout. Call this inside a Tokio runtime.
    pub fn start(command: Command) -> io::Result<(Self, Sender, Receiver)> {
        let ((input, stdin), (stdout, output)) = (pipe()?, pipe()?);
        let (stdin, stdout) = (stdin.into_blocking_fd()?, stdout.into_blocking_fd()?);
        let (cancel, (reporter, report)) = (Cancel::default(), oneshot::channel());
        let command = command.cancel(&cancel).time_limit(Duration::MAX);
        std::thread::Builder::new()
            .name("marina-peer".into())
            .spawn(move || drop(reporter.send(command.connect(stdin, stdout))))?;
        Ok((Self { cancel, report, outcome: None }, input, output))
    }

    pub fn is_running(&self) -> bool {
        !self.report.is_terminated() && self.report.is_empty()
    }

    /// Waits until its whole group is gone. The wait may be dropped and begun again.
    pub async fn exited(&mut self) {
        if !self.report.is_terminated() {
            self.outcome = (&mut self.report).await.ok();
        }
    }

    /// Ends it, unless it exits by itself within `grace`. `None` if the thread that watched it panicked.
    pub async fn end(mut self, grace: Duration) -> Option<Result<Streamed, Error>> {
        if grace.is_zero() || timeout(grace, self.exited()).await.is_err() {
            self.cancel.cancel();
            self.exited().await;
        }
        self.outcome.take()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
