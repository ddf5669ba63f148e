//! What can be said of a piece of work: its standing, and the grounds for it.

use serde::{Deserialize, Serialize};

use crate::evidence::delivery::Checklist;
use crate::evidence::proof::{Existing, Proof};
use crate::evidence::subject::Fingerprint;
use crate::ids::ArtifactId;

/// A fresh hash of the source, or why there is none.
pub type Observed = Result<Fingerprint, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub standing: Standing,
    pub reason: String,
    pub receipt: Option<ArtifactId>,
    pub proof: Option<Proof>,
    /// For a delivery.
    pub checklist: Option<Checklist>,
}

/// Nothing but `Passed` can be verified.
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
    /// The source cannot be read now, or its candidate was retired.
    Unavailable,
}

impl Evidence {
    /// Why the work is not verified. `None` means that it is.
    pub fn doubt(&self) -> Option<String> {
        match self.standing {
            Standing::Passed => self.checklist.as_ref()?.gap(),
            _ => Some(self.reason.clone()),
        }
    }

    /// Whether weakened tests are what stands in the way.
    pub fn is_weakened(&self) -> bool {
        self.standing == Standing::Failed
            && matches!(self.proof, Some(Proof { existing_tests: Existing::Weakened(_), .. }))
    }

    /// What a reader should know even when the work is verified.
    pub fn notices(&self) -> Vec<String> {
        let proof = self.proof.iter().filter(|_| !self.is_weakened()).flat_map(Proof::notices);
        let unobservable = self.checklist.iter().flat_map(|checklist| &checklist.not_checkable);
        proof
            .chain(unobservable.map(|(text, reason)| format!("not machine-checkable: \"{text}\" ({reason})")))
            .collect()
    }

    /// Whether running the checks now could tell something new.
    pub fn wants_checks(&self) -> bool {
        !matches!(self.standing, Standing::Passed | Standing::Failed)
    }
}
