//! How a job ended, as its caller is told.

use marina_engine::base::text::{count, some_of};
use marina_engine::isolation::kit::Limits;
use marina_engine::isolation::kit::job::{Ending, JobOutcome};
use serde::{Deserialize, Serialize};

use crate::Error;

/// As with the engines themselves: the status of a job that Marina could not run, or had to end.
pub const EXIT_REFUSED: u8 = 125;
const EXIT_TIMED_OUT: u8 = 124;
const EXIT_KILLED: u8 = 137;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub status: u8,
    /// What Marina has to say, after the program's own output.
    pub notices: Vec<String>,
}

impl Report {
    pub(crate) fn of(outcome: &JobOutcome, limits: Limits) -> Self {
        let over = |limit: String| Some(format!("The job was ended at its limit of {limit}."));
        let (status, why) = match &outcome.ending {
            Ending::Exited(EXIT_KILLED) => {
                let memory = format!("{} MB of memory (MARINA_KIT_MEMORY)", limits.memory_mb);
                (EXIT_KILLED, Some(format!("The job was killed, as happens past its {memory}.")))
            }
            Ending::Exited(status) => (*status, None),
            Ending::TimedOut => {
                (EXIT_TIMED_OUT, over(format!("{} ms (MARINA_KIT_TIMEOUT_MS)", limits.time.as_millis())))
            }
            Ending::TooMuchOutput => (
                EXIT_REFUSED,
                over(format!("{} bytes of output (MARINA_KIT_OUTPUT_BYTES)", limits.output_bytes)),
            ),
            Ending::Failed(why) => (EXIT_REFUSED, Some(why.clone())),
            Ending::Abandoned | Ending::Interrupted => (EXIT_REFUSED, None),
        };
        let blocked = Some(&outcome.blocked).filter(|hosts| !hosts.is_empty());
        let blocked = blocked.map(|hosts| format!("The Kit's network policy blocked {}.", some_of(hosts)));
        let left = "The job's container could not be removed. `marina kit reset all` tries again.";
        let patch = outcome.patch.as_ref().map(|patch| match patch.files {
            0 => "The job changed no file.".to_owned(),
            files => format!(
                "The job changed {}: git apply {}",
                count(files, "file"),
                shell_words::quote(&patch.path)
            ),
        });
        let notices = [why, blocked, (!outcome.is_removed).then(|| left.to_owned()), patch];
        Self { status, notices: notices.into_iter().flatten().collect() }
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self { status: EXIT_REFUSED, notices: vec![error.to_string()] }
    }
}
