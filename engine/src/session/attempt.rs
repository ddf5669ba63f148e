//! One worker's try at one task, and the contract that it works under.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Standing};
use crate::aggregate::Timestamp;
use crate::ids::{ArtifactId, AttemptId, Name, TaskId};
use crate::limits;
use crate::recipe::Recipe;
use crate::source::{FileChange, TreeId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub assignment: Assignment,
    pub started: Timestamp,
    /// `None` while it is active.
    pub ended: Option<(Timestamp, Ending)>,
    /// What differs from its start, once that has been measured.
    pub files: Option<Vec<FileChange>>,
    pub(super) model_requests: u32,
    pub(super) refused_submissions: u32,
    /// The latest verification of its recipe. The artifact exists once that has ended.
    pub(super) receipt: Option<ArtifactId>,
    /// A write or a command followed the start of that verification. It may have changed an ignored
    /// file or a service, which no hash of the source would show.
    pub(super) disturbed: bool,
}

/// What is fixed when an attempt starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub id: AttemptId,
    pub task: TaskId,
    pub request: String,
    pub worker: Name,
    pub model: String,
    pub contract: Contract,
    /// The checkpoint that it starts from.
    pub checkpoint: ArtifactId,
    pub base: TreeId,
    pub recipe: Recipe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    /// What must pass before the worker can submit.
    pub verification: Option<Mode>,
    /// Nobody is there to answer, so the attempt must come to an end by itself.
    pub unattended: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Mode {
    /// The project's checks, in the live folder.
    Checks,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// `evidence` is as it stood at that moment.
    Submitted {
        summary: String,
        evidence: Evidence,
    },
    Blocked {
        kind: Blocker,
        reason: String,
    },
    Cancelled {
        reason: String,
    },
    Failed {
        reason: String,
    },
    /// Marina died while it was active.
    Interrupted,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Blocker {
    /// A person has to choose.
    #[default]
    Decision,
    Impossible,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
}

impl Attempt {
    pub(super) fn new(assignment: Assignment, started: Timestamp) -> Self {
        Self {
            assignment,
            started,
            ended: None,
            files: None,
            model_requests: 0,
            refused_submissions: 0,
            receipt: None,
            disturbed: false,
        }
    }

    pub fn id(&self) -> &AttemptId {
        &self.assignment.id
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.ended.as_ref().map(|(_, ending)| ending)
    }

    pub fn status(&self) -> &'static str {
        match self.ending() {
            None => "active",
            Some(Ending::Submitted { .. }) => "submitted",
            Some(Ending::Blocked { .. }) => "blocked",
            Some(Ending::Cancelled { .. }) => "cancelled",
            Some(Ending::Failed { .. }) => "failed",
            Some(Ending::Interrupted) => "interrupted",
        }
    }

    /// It was submitted with passing checks, or under no contract with none that failed.
    pub(crate) fn met_contract(&self) -> bool {
        let Some(Ending::Submitted { evidence, .. }) = self.ending() else { return false };
        match self.assignment.contract.verification {
            Some(_) => evidence.standing == Standing::Passed,
            None => evidence.standing != Standing::Failed,
        }
    }

    /// Why an unattended attempt gives way in the end: it must finish, and unverified work that is
    /// labelled so serves its owner better than a timeout.
    pub(super) fn may_submit(&self, evidence: &Evidence) -> bool {
        let Contract { verification, unattended } = self.assignment.contract;
        let patience = match evidence.standing {
            Standing::Passed => return true,
            Standing::NotRun => limits::REFUSED_SUBMISSIONS_NOT_RUN,
            _ => limits::REFUSED_SUBMISSIONS,
        };
        verification.is_none() || unattended && self.refused_submissions >= patience
    }
}

impl Ending {
    /// Why the attempt ended without a submission.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Submitted { .. } => None,
            Self::Blocked { reason, .. } => Some(format!("Blocked: {reason}")),
            Self::Cancelled { reason } | Self::Failed { reason } => Some(reason.clone()),
            Self::Interrupted => Some("Marina ended while it was active. Nothing was run again.".to_owned()),
        }
    }
}
