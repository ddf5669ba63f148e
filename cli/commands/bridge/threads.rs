//! Work that reaches a folder from a thread of its own, as another process would.
//!
//! Waiting for a journal's lock blocks, so two visitors on one thread would keep each other out. And a
//! runtime that ends with its visit leaves nothing behind that could still hold the lock.

use std::io;
use std::time::Duration;

use tokio_util::task::TaskTracker;

use crate::process::error::Error;

const AT_ONCE: usize = 64;
/// As much as the main thread has, where a world usually runs.
const STACK_BYTES: usize = 8 << 20;
/// What is still running after this is recovered like a crash.
const CLOSING_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub(super) struct Threads(TaskTracker);

impl Threads {
    /// `what` names the pieces of work, in the plural.
    pub(super) fn start(&self, what: &str, work: impl AsyncFnOnce() + Send + 'static) -> Result<(), Error> {
        let unstarted = Error::io("start another thread");
        if self.0.len() >= AT_ONCE {
            return Err(unstarted(io::Error::other(format!("{AT_ONCE} {what} are open already"))));
        }
        let running = self.0.token();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            actix::System::new().block_on(work());
            drop(running);
        });
        thread.map(drop).map_err(unstarted)
    }

    pub(super) async fn finish(&self) {
        self.0.close();
        drop(tokio::time::timeout(CLOSING_TIME, self.0.wait()).await);
    }
}
