//! A candidate's checks on another machine: what a remote checker (`marina worker`) is asked, and what it answers.
//!
//! Both travel as JSON between programs that may differ in version, so a field may only be added, with a default.

use serde::{Deserialize, Serialize};

use super::verdict::{CheckResult, State, Verdict};
use crate::base::ids::ArtifactId;
use crate::base::refusal::{CheckFault, Refusal};
use crate::base::text::Stored;
use crate::project::check::{Installation, Plan, Ran};
use crate::project::options::Options;
use crate::project::recipe::Recipe;
use crate::project::source::TreeId;

pub const DEFAULT_QUEUE: &str = "marina";

/// A job names the tree and holds none of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub request: ArtifactId,
    /// An id that is the same for every job of one folder, so that a checker can keep its build caches.
    pub project: String,
    pub tree: TreeId,
    pub subfolder: String,
    pub recipe: Recipe,
    pub options: Options,
    pub changed: Vec<String>,
}

/// What a checker saw. The verdict is not its to give.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt<Text = String, Result = Ran> {
    #[serde(rename = "worker")]
    pub checker: String,
    /// The hash of what it fetched; `None` if that failed.
    pub tree: Option<TreeId>,
    pub installation: Option<Installation<Text>>,
    pub plan: Plan,
    pub results: Vec<Result>,
    /// The tree's files that the checks changed.
    pub altered: Vec<String>,
    /// Why it did not get to the end.
    pub obstacle: Option<Obstacle>,
}

/// A receipt whose texts are in the journal.
pub type StoredReceipt = Receipt<Stored, CheckResult>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// The source or the environment was declined.
    Declined(String),
    Fault(String),
}

impl<Text, Result> Receipt<Text, Result> {
    pub fn empty(checker: String) -> Self {
        let (plan, results, altered) = (Plan::default(), Vec::new(), Vec::new());
        Self { checker, tree: None, installation: None, plan, results, altered, obstacle: None }
    }
}

impl StoredReceipt {
    /// Why it cannot stand for the checks of `tree`, if it cannot.
    pub(crate) fn objection(&self, tree: &TreeId) -> Option<Verdict> {
        let said =
            |state, why: &str| Some(Verdict::new(state, format!("on the worker {}: {why}", self.checker)));
        let ran = self.results.iter().map(|result| &result.check);
        let is_whole =
            self.results.len() == self.plan.checks.len() || self.results.iter().any(CheckResult::halts);
        match &self.obstacle {
            Some(obstacle) => said(obstacle.verdict().state, &obstacle.verdict().reason),
            None if self.tree.as_ref() != Some(tree) => said(State::Error, "its receipt is for another tree"),
            None if !is_whole || !ran.eq(self.plan.checks.iter().take(self.results.len())) => {
                said(State::Error, "its results are not those of its plan")
            }
            None => None,
        }
    }
}

impl Obstacle {
    /// The one rule for checks that could not be carried out, here or remotely. When the source or the environment
    /// was declined they are `not_run`, and when anything else went wrong they are an `error`.
    pub fn of(refusal: &Refusal) -> Self {
        match refusal {
            Refusal::Check(CheckFault::NotReady(_)) | Refusal::Declined(_) => {
                Self::Declined(refusal.to_string())
            }
            other => Self::Fault(other.to_string()),
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Declined(why) => Verdict::new(State::NotRun, why),
            Self::Fault(why) => Verdict::new(State::Error, why),
        }
    }
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::check::{Argv, Check, CheckKind, Exit};

    #[test]
    fn a_receipt_counts_only_for_its_tree_and_with_every_result() {
        let tree = TreeId("a".repeat(40));
        let check = Check::new(CheckKind::Lint, Argv::of(&["lint"]));
        let (output, exit) = (Stored::Inline(String::new()), Exit::Code(0));
        let result = CheckResult {
            check: check.clone(),
            exit,
            duration_ms: 1,
            tests: None,
            output,
            cases: None,
            is_exit_only: false,
            coverage: None,
            failing: Vec::new(),
        };
        let plan = Plan { checks: vec![check; 2], ..Plan::default() };
        let whole = Receipt {
            tree: Some(tree.clone()),
            plan,
            results: vec![result; 2],
            ..Receipt::empty("w".into())
        };
        let error = |why| Some(Verdict::new(State::Error, format!("on the worker w: {why}")));
        assert_eq!(whole.objection(&tree), None);
        assert_eq!(whole.objection(&TreeId("b".repeat(40))), error("its receipt is for another tree"));
        let short = Receipt { results: whole.results[..1].to_vec(), ..whole.clone() };
        assert_eq!(short.objection(&tree), error("its results are not those of its plan"));
    }
}
