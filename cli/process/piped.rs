//! Text that is piped beside a task. A caller may leave stdin open and never write to it, so nothing waits for ever.

use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use marina_engine::base::limits;
use marina_engine::base::text::decode;
use tokio::sync::mpsc;

use crate::process::error::Error;

const FIRST_WAIT: Duration = Duration::from_secs(1);
/// Once something has come, its writer is at work, as a test suite is.
const LATER_WAIT: Duration = Duration::from_secs(30);

pub(crate) struct Piped {
    chunks: mpsc::Receiver<Vec<u8>>,
    bytes: Vec<u8>,
}

impl Piped {
    pub(crate) fn open() -> Self {
        let (sender, chunks) = mpsc::channel(1);
        if !io::stdin().is_terminal() {
            std::thread::spawn(move || {
                let mut buffer = vec![0; 64 << 10];
                while let Ok(size @ 1..) = io::stdin().read(&mut buffer)
                    && sender.blocking_send(buffer[..size].to_vec()).is_ok()
                {}
            });
        }
        Self { chunks, bytes: Vec::new() }
    }

    /// What comes before the task starts.
    pub(crate) async fn first(&mut self) -> Result<Option<String>, Error> {
        self.gather(FIRST_WAIT).await
    }

    /// Something may still come.
    pub(crate) fn is_open(&self) -> bool {
        !self.chunks.is_closed()
    }

    /// What comes later. It never resolves without any, and it is safe to drop this future.
    pub(crate) async fn later(&mut self) -> Result<String, Error> {
        match self.gather(Duration::MAX).await? {
            Some(text) => Ok(text),
            None => std::future::pending().await,
        }
    }

    async fn gather(&mut self, first_wait: Duration) -> Result<Option<String>, Error> {
        while let Ok(Some(chunk)) = tokio::time::timeout(
            if self.bytes.is_empty() { first_wait } else { LATER_WAIT },
            self.chunks.recv(),
        )
        .await
        {
            self.bytes.extend(chunk);
            if self.bytes.len() > limits::TEXT_BYTES {
                (self.chunks, self.bytes) = (mpsc::channel(1).1, Vec::new());
                let limit = limits::TEXT_BYTES >> 10;
                return Err(Error::Usage(format!(
                    "The piped text is over the limit of {limit} KiB. Cut it, as with `tail -c {limit}K`."
                )));
            }
        }
        Ok(Some(decode(&std::mem::take(&mut self.bytes))).filter(|text| !text.trim().is_empty()))
    }
}
