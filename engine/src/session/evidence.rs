//! Whether a recorded verdict still says anything about the source as it is now.

use serde::{Deserialize, Serialize};

use crate::ids::ArtifactId;
use crate::source::TreeId;
use crate::verdict::{Report, State, Subject};

/// A fresh hash of the source, or why there is none.
pub type Observed = Result<TreeId, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub standing: Standing,
    pub reason: String,
    pub receipt: Option<ArtifactId>,
}

/// Only `Passed` means verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Standing {
    Passed,
    Failed,
    NotRun,
    Error,
    /// No verification was run.
    Missing,
    /// The source is no longer what was checked.
    Stale,
    /// The checks passed, but on bytes that were not recorded.
    Unbound,
    /// The source cannot be read now.
    Unavailable,
}

impl Evidence {
    pub(super) fn missing() -> Self {
        Self { standing: Standing::Missing, reason: "no checks were run".to_owned(), receipt: None }
    }

    /// Why: a verdict describes bytes, so it lapses when they change.
    pub(super) fn weigh(receipt: &ArtifactId, report: &Report, disturbed: bool, observed: &Observed) -> Self {
        let recorded = |standing| (standing, report.verdict.reason.clone());
        let (standing, reason) = match (report.verdict.state, &report.subject, observed) {
            (_, Subject::Live(checked), Ok(now)) if checked != now => {
                (Standing::Stale, "the source changed after the checks".to_owned())
            }
            _ if disturbed => {
                (Standing::Stale, "a file was written or a command run after the checks".to_owned())
            }
            (State::Failed, ..) => recorded(Standing::Failed),
            (State::NotRun, ..) => recorded(Standing::NotRun),
            (State::Error, ..) => recorded(Standing::Error),
            (State::Passed, Subject::Live(_), Ok(_)) => recorded(Standing::Passed),
            (State::Passed, Subject::Live(_), Err(why)) => {
                (Standing::Unavailable, format!("the source could not be hashed: {why}"))
            }
            (State::Passed, subject @ Subject::Moving { .. }, _) => {
                (Standing::Stale, subject.doubt().unwrap_or_default())
            }
            (State::Passed, subject @ Subject::Unknown { .. }, _) => {
                (Standing::Unbound, subject.doubt().unwrap_or_default())
            }
        };
        Self { standing, reason, receipt: Some(receipt.clone()) }
    }

    /// Whether running the checks now could tell something new.
    pub fn wants_checks(&self) -> bool {
        !matches!(self.standing, Standing::Passed | Standing::Failed)
    }
}
