//! What can be said of a piece of work: the state of its evidence, and the reasons for it.

use serde::{Deserialize, Serialize};

use crate::base::ids::ArtifactId;
use crate::base::revision::{before_2, since_2};
use crate::base::text::some_of;
use crate::evidence::delivery::Checklist;
use crate::evidence::findings::Reached;
use crate::evidence::proof::{Existing, Proof};
use crate::evidence::subject::Fingerprint;

/// A fresh hash of the source, or why there is none.
pub type Observed = Result<Fingerprint, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(rename = "standing")]
    pub state: EvidenceState,
    pub reason: String,
    pub receipt: Option<ArtifactId>,
    pub proof: Option<Proof>,
    /// For a delivery.
    pub checklist: Option<Checklist>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub withheld: Option<Withheld>,
    /// Failing tests that failed at the attempt's start too.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub known_failures: Vec<String>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub flaky: Vec<String>,
}

/// Nothing but `Passed` can be verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum EvidenceState {
    Passed,
    Failed,
    NotRun,
    Error,
    /// No verification counts for it.
    Missing,
    /// The source is no longer what was checked.
    Stale,
    /// The checks passed, but on bytes that were not recorded, or with no proof.
    Unbound,
    /// The source cannot be read now, or its candidate was retired.
    Unavailable,
    /// The task changed nothing.
    NotApplicable,
}

/// Why work is not verified, though the checks found nothing wrong that is new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Withheld {
    /// The proof is made at submission.
    UntilProof,
    /// The owner has not accepted the failures that were there at the start.
    ForKnownFailures,
    /// Only the task's words can tell whether it was right, so the owner's approval settles it.
    ForReview,
    /// Tests were weakened, or that cannot be ruled out, or the change needs an ignored file.
    ByProof,
    /// The proof found a flaw in the change itself.
    ByFindings,
}

/// What an assignee's summary is turned back for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Objection {
    Unchanged,
    NothingRan,
    KnownFailures,
    NeedsReview,
    Unproved,
    Checklist,
    Weakened,
    /// The checks failed, or say nothing of the present source.
    Checks,
    Findings,
}

/// What a reader elsewhere may make of a submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    Passed,
    /// The verdict rests on something that its owner allowed, or that was never shown.
    Warned,
    Failed,
}

impl Evidence {
    pub(super) fn new(state: EvidenceState, reason: String) -> Self {
        let (known_failures, flaky) = (Vec::new(), Vec::new());
        let (receipt, proof, checklist, withheld) = (None, None, None, None);
        Self { state, reason, receipt, proof, checklist, withheld, known_failures, flaky }
    }

    /// Why the work is not verified. `None` means that it is.
    pub fn doubt(&self) -> Option<String> {
        match (self.state, self.withheld) {
            (EvidenceState::Passed, Some(Withheld::UntilProof)) => {
                Some("the tests have not yet been compared with those at the start".to_owned())
            }
            (EvidenceState::Passed, Some(_)) => {
                Some(format!("passed, and needs your review: {}", self.reason))
            }
            (EvidenceState::Passed, None) => self.checklist.as_ref()?.gap(),
            _ => Some(self.reason.clone()),
        }
    }

    pub fn is_verified(&self) -> bool {
        self.doubt().is_none()
    }

    pub fn reached(&self) -> Option<&Reached> {
        self.proof.as_ref()?.reached.as_ref()
    }

    /// The doubt, or else the grounds.
    pub fn explanation(&self) -> String {
        self.doubt().unwrap_or_else(|| self.reason.clone())
    }

    /// `None` if it is verified.
    pub fn objection(&self) -> Option<Objection> {
        self.doubt()?;
        Some(match (self.state, self.withheld) {
            _ if self.is_weakened() => Objection::Weakened,
            (EvidenceState::NotApplicable, _) => Objection::Unchanged,
            (EvidenceState::NotRun, _) => Objection::NothingRan,
            (_, Some(Withheld::ByFindings)) => Objection::Findings,
            (_, Some(Withheld::ForKnownFailures)) => Objection::KnownFailures,
            (_, Some(Withheld::ForReview)) => Objection::NeedsReview,
            (EvidenceState::Unbound, Some(Withheld::ByProof)) => Objection::Unproved,
            (EvidenceState::Passed, None) => Objection::Checklist,
            _ => Objection::Checks,
        })
    }

    /// Whether weakened tests are what stands in the way.
    pub fn is_weakened(&self) -> bool {
        self.state == EvidenceState::Failed
            && matches!(self.proof, Some(Proof { existing_tests: Existing::Weakened(_), .. }))
    }

    /// Whether the checks passed, and what was done to get there is in doubt.
    pub fn is_suspect(&self) -> bool {
        self.is_weakened()
            || matches!(self.withheld, Some(Withheld::ByProof | Withheld::ByFindings | Withheld::ForReview))
    }

    /// What a reader should know even when the work is verified.
    pub fn notices(&self) -> Vec<String> {
        let proof = self.proof.iter().filter(|_| !self.is_suspect()).flat_map(Proof::notices);
        let flaky = (!self.flaky.is_empty())
            .then(|| format!("flaky, so counted neither way: {}", some_of(&self.flaky)));
        let unobservable = self.checklist.iter().flat_map(|checklist| &checklist.not_checkable);
        proof
            .chain(flaky)
            .chain(unobservable.map(|(text, reason)| format!("not machine-checkable: \"{text}\" ({reason})")))
            .collect()
    }

    /// Why stricter than a contract: an owner may allow weakened tests, but a reader elsewhere never agreed to that.
    pub fn grade(&self) -> (Grade, String) {
        let Some(proof) = &self.proof else {
            let unproved =
                (Grade::Warned, "the tests were never compared with those at the start".to_owned());
            return self.doubt().map_or(unproved, |doubt| (Grade::Failed, doubt));
        };
        let finding = || proof.finding().unwrap_or_default();
        match (self.doubt(), &proof.existing_tests) {
            (Some(doubt), _) => (Grade::Failed, doubt),
            (None, Existing::Weakened(_)) => (Grade::Failed, finding()),
            (None, Existing::Removed(_) | Existing::Unavailable { .. }) => (Grade::Warned, finding()),
            (None, _) if let Some(allowed) = proof.findings.iter().find(|own| !own.flaw.is_notice()) => {
                (Grade::Warned, allowed.to_string())
            }
            (None, _) if !self.known_failures.is_empty() => (Grade::Warned, self.reason.clone()),
            (None, _) => (Grade::Passed, self.reason.clone()),
        }
    }
}
