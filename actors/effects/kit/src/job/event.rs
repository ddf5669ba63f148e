//! What a job's threads tell its supervisor.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use marina_process as process;
use marina_process::Finished;

pub(super) enum Event {
    /// The container's first process, with what it handed over.
    Ready(UnixStream, Vec<OwnedFd>),
    Called(UnixStream),
    Signal(i32),
    Resized,
    Flooded,
    Drained,
    CallerGone,
    EngineEnded(Result<Finished, process::Error>),
}
