//! One assignee's try at one task, and the contract that it works under.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::budget::Forced;
use super::evidence::{Evidence, Objection};
use super::stage::Stage;
use crate::agents::transcript::Effort;
use crate::base::aggregate::{Stamp, Timestamp};
use crate::base::ids::{ArtifactId, AttemptId, Name, TaskId};
use crate::base::limits;
use crate::base::revision::{before_2, since_2};
use crate::evidence::findings::Reached;
use crate::evidence::order::{CheckOrder, Target};
use crate::evidence::proof::Proof;
use crate::evidence::uncleared::Ignored;
use crate::project::options::Options;
use crate::project::ownership::{Act, Share};
use crate::project::recipe::Recipe;
use crate::project::source::{FileChange, TreeId};
use crate::world::board::Status;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub assignment: Assignment,
    pub started: Timestamp,
    /// `None` while it is active.
    pub ended: Option<(Timestamp, Ending)>,
    /// The member who submitted it for the crew.
    pub submitted_by: Option<Name>,
    pub assumptions: Vec<Assumption>,
    /// The assignee's reason for changing or removing tests.
    pub test_changes: Option<String>,
    /// The parts of its task that its last summary says are not done.
    pub not_done: Vec<String>,
    pub forced: Option<Forced>,
    /// The workspace as it left it, once that has been measured.
    pub end: Option<TreeId>,
    /// What it has done to the files, until that has been measured.
    pub acts: Vec<Act>,
    pub(super) share: Option<Box<Share>>,
    pub is_undone: bool,
    pub is_committed: bool,
    /// What it was doing when Marina ended. Whether that was done is unknown.
    pub uncertain: Vec<String>,
    /// The conversation has gone back to before it.
    pub is_rewound: bool,
    pub stage: Stage,
    /// The attempt's own changes, once that has been measured.
    pub files: Option<Vec<FileChange>>,
    pub review: Option<(Stamp, Review)>,
    /// The recipe that its assignee set, where there was none.
    pub chosen_recipe: Option<Recipe>,
    /// The latest verification that could count, so that the next can keep its options.
    pub last_order: Option<CheckOrder>,
    /// The latest proof, with the verification that it is about.
    pub(super) proof: Option<(ArtifactId, Proof)>,
    pub(super) model_requests: u32,
    /// What its summaries were turned back for.
    pub(super) objections: Vec<Objection>,
    /// The latest verification of its recipe. The artifact exists once that has ended.
    pub(super) receipt: Option<ArtifactId>,
    /// A write or a command followed the start of that verification. It may have changed an ignored
    /// file or a service, which no hash of the source would show.
    pub(super) disturbed: bool,
}

/// An interpretation that was made where nobody could be asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumption {
    pub text: String,
    /// The assumption is a question that Marina answered, and not the assignee's own statement.
    pub is_block: bool,
}

/// What is fixed when an attempt starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub id: AttemptId,
    pub task: TaskId,
    pub request: String,
    #[serde(rename = "worker")]
    pub assignee: Name,
    pub model: String,
    pub contract: Contract,
    /// The checkpoint that it starts from.
    pub checkpoint: ArtifactId,
    pub base: TreeId,
    /// `None` if nothing was saved and no tests were detected.
    pub recipe: Option<Recipe>,
    /// The least that a verification must check to count.
    pub options: Options,
    /// The crew around its assignee.
    pub roster: BTreeSet<Name>,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub inherited: Inherited,
    /// Tests that may go on failing, if they failed at its start.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub accepted_failures: BTreeSet<String>,
    /// Without its acts, nothing tells its changes from anyone else's.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub records_acts: bool,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub effort: Option<Effort>,
}

/// What earlier attempts left in the folder, and nothing has cleared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inherited {
    /// The starting tree without their changes.
    pub start: Option<TreeId>,
    /// The inherited start had no checks.
    pub had_no_checks: bool,
    pub ignored: BTreeMap<String, Ignored>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    /// What must pass before the assignee can submit.
    pub verification: Option<Mode>,
    /// Nobody is there to answer, so the attempt must come to an end by itself.
    pub unattended: bool,
    /// The owner allows tests to be weakened. The proof still says that they were.
    pub tests_may_change: bool,
    /// After this long, the attempt ends.
    pub budget_ms: Option<u64>,
    /// The attempt only reads, and its summary is a proposal.
    pub is_plan: bool,
    /// Words alone may answer it, and then there is nothing to check.
    pub may_change_nothing: bool,
    /// With `is_plan`: its summary is an answer.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub is_question: bool,
    /// Tests that failed at its start too do not withhold the verdict.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub allows_known_failures: bool,
    /// The owner named its checks, so they count even if it changes nothing.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub has_named_checks: bool,
    /// The assignee is told nothing of the session's earlier tasks.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub starts_conversation: bool,
    /// A test must fail without the change, and the tests must notice small faults in it.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub is_strict: bool,
    /// A new function need not be run by any test.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub allows_untested: bool,
    /// Nobody works on it: it only judges a change that is already there.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub only_judges: bool,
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
    /// The project's checks, on a captured Git tree in a directory of its own.
    Candidate,
    /// A manifest's checks, on its files alone.
    Delivery,
}

/// The owner's decision on an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Review {
    /// With the evidence as it was re-read at that moment.
    Approved(Box<Evidence>),
    Rejected,
    AcceptedUnverified {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// `evidence` is as it stood at that moment.
    Submitted {
        summary: String,
        evidence: Box<Evidence>,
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
            submitted_by: None,
            assumptions: Vec::new(),
            forced: None,
            end: None,
            acts: Vec::new(),
            share: None,
            is_undone: false,
            is_committed: false,
            uncertain: Vec::new(),
            is_rewound: false,
            stage: Stage::default(),
            files: None,
            review: None,
            chosen_recipe: None,
            last_order: None,
            proof: None,
            test_changes: None,
            not_done: Vec::new(),
            model_requests: 0,
            objections: Vec::new(),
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

    /// Which changes are its own, once that has been measured.
    pub fn share(&self) -> Option<Share> {
        let everything = || Some(Share::all_between(self.assignment.base.clone(), self.end.clone()?));
        self.share.as_deref().cloned().or_else(everything)
    }

    /// Whether changes of its own are still in the files. Until it has been measured, they may be.
    pub fn may_have_changes(&self) -> bool {
        let Contract { is_plan, only_judges, .. } = self.assignment.contract;
        !(self.is_undone || is_plan || only_judges)
            && self.share().is_none_or(|share| share.before != share.after)
    }

    /// How far the tests reached into what it submitted.
    pub fn reached(&self) -> Option<&Reached> {
        if let Some(Ending::Submitted { evidence, .. }) = self.ending() { evidence.reached() } else { None }
    }

    pub fn summary(&self) -> Option<&str> {
        if let Some(Ending::Submitted { summary, .. }) = self.ending() { Some(summary) } else { None }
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

    /// Only a review completes a task. An attempt that came to nothing leaves it open.
    pub fn task_status(&self) -> Status {
        match (self.review.as_ref().map(|(_, review)| review), self.ending()) {
            (Some(Review::Approved(_) | Review::AcceptedUnverified { .. }), _) => Status::Completed,
            (None, None) => Status::Claimed,
            (None, Some(Ending::Submitted { .. })) => Status::Submitted,
            _ => Status::Open,
        }
    }

    pub(super) fn automatic_answers(&self) -> usize {
        self.assumptions.iter().filter(|assumption| assumption.is_block).count()
    }

    /// With nobody to ask, a question need not end the attempt. The answer opens no gate.
    pub fn would_answer(&self, kind: Blocker) -> bool {
        self.assignment.contract.unattended
            && kind == Blocker::Decision
            && self.automatic_answers() < limits::AUTOMATIC_ANSWERS
    }

    /// What `verify` runs for it.
    pub fn recipe(&self) -> Recipe {
        self.assignment.recipe.clone().or_else(|| self.chosen_recipe.clone()).unwrap_or_else(Recipe::detected)
    }

    /// Whether a verification speaks for it. A narrower one is only a look.
    pub(super) fn counts(&self, order: &CheckOrder) -> bool {
        let is_whole = order.recipe == self.recipe() && order.options.cover(self.assignment.options);
        match (self.assignment.contract.verification, &order.target) {
            (None | Some(Mode::Delivery), Target::Delivery { .. }) => true,
            (None | Some(Mode::Checks), Target::Live | Target::Candidate)
            | (Some(Mode::Candidate), Target::Candidate) => is_whole,
            _ => false,
        }
    }

    /// The verification that Marina runs itself when a summary comes without one.
    pub fn missing_order(&self) -> Option<CheckOrder> {
        let target = match self.assignment.contract.verification? {
            Mode::Checks => Target::Live,
            Mode::Candidate => Target::Candidate,
            Mode::Delivery => return None,
        };
        let first = CheckOrder { target, recipe: self.recipe(), options: self.assignment.options };
        Some(self.last_order.clone().unwrap_or(first))
    }

    /// Keeps what a submission showed, whether or not it went through.
    pub(super) fn remember(&mut self, evidence: &Evidence) {
        self.proof = evidence.receipt.clone().zip(evidence.proof.clone());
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
