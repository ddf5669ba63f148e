//! Why the program could not do what it was started for.

use std::io;
use std::path::{Path, PathBuf};

use marina_actors::audit;
use marina_actors::real::JournalError;
use marina_engine::base::refusal::Refusal;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} See `marina --help`.")]
    Usage(String),
    #[error("Cannot open the folder {}: {cause}. Name a project folder that exists.", .path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("{name} is `{value}`, but it must be {expected}.")]
    Setting { name: String, value: String, expected: String },
    #[error("Cannot keep Marina's state in {}: {cause}. Set MARINA_HOME to a folder that you can write.", .path.display())]
    Home { path: PathBuf, cause: io::Error },
    #[error("Marina is already open in this folder{}. Close it, or work in a copy such as a Git worktree.",
        .pid.map(|pid| format!(", as process {pid}")).unwrap_or_default())]
    AlreadyOpen { pid: Option<u32> },
    #[error("The shared world is already being served{}. Stop that, or set MARINA_HOME for another world.",
        .pid.map(|pid| format!(", by process {pid}")).unwrap_or_default())]
    AlreadyServed { pid: Option<u32> },
    #[error("Cannot listen on {address}: {cause}. Choose another address with {flag}.")]
    Listen { address: String, cause: io::Error, flag: &'static str },
    #[error("Cannot reach {url}: {cause}. Is `marina serve` running there?")]
    Unreachable { url: String, cause: String },
    #[error(
        "The connection ended: {0}. Nothing is sent again: look at `code status` and `code history` before you repeat a command."
    )]
    Lost(String),
    /// A world's refusal, in its own words.
    #[error("{0}")]
    Declined(String),
    #[error("{0}.")]
    Journal(JournalError),
    #[error("{0}.")]
    Audit(audit::Error),
    #[error("Cannot read {}: {cause}.", .path.display())]
    File { path: PathBuf, cause: io::Error },
    /// What a part of the program has its own enum for.
    #[error(transparent)]
    Fault(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Kit(#[from] marina_kit::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("Interrupted. `code status` shows where things stand.")]
    Interrupted,
    #[error("Timed out after {} ms. MARINA_CODE_TASK_TIMEOUT_MS sets the limit.", .0.as_millis())]
    TimedOut(std::time::Duration),
    #[error("Cannot {action}: {cause}.")]
    Io { action: &'static str, cause: io::Error },
}

impl Error {
    /// For `map_err`, when `path` cannot be read.
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    /// For `map_err`, when Marina's own state at `path` cannot be written.
    pub(crate) fn home(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Home { path: path.to_owned(), cause }
    }

    pub(crate) fn usage(problem: &str) -> Self {
        Self::Usage(problem.to_owned())
    }

    /// For `map_err`, when `action` has failed.
    pub(crate) fn io(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, cause }
    }
}

/// An error that a part of the program has its own type for, and that is shown as it is.
pub(crate) trait OwnFault: std::error::Error + Send + Sync + 'static {}

impl<F: OwnFault> From<F> for Error {
    fn from(fault: F) -> Self {
        Self::Fault(Box::new(fault))
    }
}

impl From<audit::Error> for Error {
    fn from(error: audit::Error) -> Self {
        match error {
            audit::Error::Journal(error) => error.into(),
            other => Self::Audit(other),
        }
    }
}

impl From<JournalError> for Error {
    fn from(error: JournalError) -> Self {
        match error {
            JournalError::Locked { pid } => Self::AlreadyOpen { pid },
            other => Self::Journal(other),
        }
    }
}
