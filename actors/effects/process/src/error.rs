use std::io;
use std::path::PathBuf;

/// A command that could not be run. One that ran and failed has an [`Ending`](crate::Ending) instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` was not found. Install it or add its folder to PATH.")]
    NotFound { program: String },
    #[error(
        "Marina does not run {}, since the project's commands can write there. Install `{program}` in another folder of the PATH.",
        .path.display()
    )]
    Untrusted { program: String, path: PathBuf },
    #[error("Cannot run `{program}` in {}: that folder does not exist.", .dir.display())]
    NoDirectory { program: String, dir: PathBuf },
    #[error("Cannot start `{program}`: {source}.")]
    Start { program: String, source: io::Error },
    #[error("Cannot start /bin/sh, which ends child processes if Marina dies: {0}.")]
    Watchdog(#[source] io::Error),
    #[error("`{program}` was stopped because its input or output failed: {source}.")]
    Io { program: String, source: io::Error },
    #[error("`{program}` was stopped because it printed more than {limit_bytes} bytes.")]
    TooMuchOutput { program: String, limit_bytes: usize },
}
