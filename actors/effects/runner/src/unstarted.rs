//! What can stop a check before its own process starts.

use std::io;
use std::path::Path;
use std::time::Duration;

use marina_engine::project::check::Exit;
use marina_process::{Captured, Command, Ending, Error};

/// The time for the commands that only ask a toolchain about itself.
pub(crate) const PROBE_TIME_LIMIT: Duration = Duration::from_secs(60);

/// Why a check's own process was not started.
pub(crate) enum Unstarted {
    Because(Exit),
    /// The toolchain failed at a question that the check depends on, as it would have at the check.
    Rejected {
        ending: Ending,
        output: String,
    },
}

impl Unstarted {
    pub(crate) const NO_TESTS: Self = Self::Because(Exit::NoTests(0));
}

/// The standard output of a question that must be answered, asked on the host.
pub(crate) fn answer(question: Command) -> Result<Vec<u8>, Unstarted> {
    match question.time_limit(PROBE_TIME_LIMIT).capture()? {
        Captured { ending: Ending::Code(0), stdout, .. } => Ok(stdout),
        Captured { ending, stderr, .. } => {
            Err(Unstarted::Rejected { ending, output: String::from_utf8_lossy(&stderr).into_owned() })
        }
    }
}

pub(crate) fn broken(reason: String) -> Unstarted {
    Unstarted::Because(Exit::Broken { reason })
}

pub(crate) fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Unstarted {
    move |error| {
        broken(format!("Cannot write {}: {error}. Check its permissions and free space.", path.display()))
    }
}

impl From<Error> for Unstarted {
    fn from(error: Error) -> Self {
        let reason = error.to_string();
        match error {
            Error::NotFound { .. } | Error::Untrusted { .. } => Self::Because(Exit::Missing { reason }),
            _ => broken(reason),
        }
    }
}
