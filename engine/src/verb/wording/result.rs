//! The JSON that `-p` and `marina check` end with.

use schemars::JsonSchema;
use serde::Serialize;

use super::checks::{ChecklistJson, ProofJson, ReachJson};
use super::diffs::FileJson;
use super::evidence::{AssumptionJson, ForcedJson, SpendJson};
use super::view;
use crate::agents::ledger::Spend;
use crate::base::ids::{AttemptId, TaskId};
use crate::evidence::delivery::Checklist;
use crate::session::{Attempt, Conclusion, Ending, Evidence, EvidenceState, Mode};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Verified,
    Answered,
    Unverified,
    Failed,
    Timeout,
}

impl Outcome {
    pub fn of(attempt: &Attempt, evidence: &Evidence) -> Self {
        match attempt.conclusion(evidence) {
            Conclusion::Verified => Self::Verified,
            Conclusion::Answered | Conclusion::Planned => Self::Answered,
            Conclusion::Unverified | Conclusion::Unchanged => Self::Unverified,
            Conclusion::OutOfTime => Self::Timeout,
            Conclusion::Unfinished => Self::Failed,
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Verified | Self::Answered => 0,
            Self::Failed => 1,
            Self::Timeout => 2,
            Self::Unverified => 3,
        }
    }
}

view! {
    ResultJson(outcome => Outcome, attempt => Option<&Attempt>, evidence => Option<&Evidence>, spend => Spend) {
        status: Outcome = outcome,
        exit_code: u8 = outcome.exit_code(),
        verification: String = evidence.map_or(EvidenceState::Missing, |own| own.state).to_string(),
        verification_reason: Option<String> = evidence.map(Evidence::explanation),
        summary: Option<String> = attempt.and_then(Attempt::summary).map(str::to_owned),
        not_done: Vec<String> = attempt.iter().flat_map(|own| own.not_done.clone()).collect(),
        known_failures: Vec<String> = evidence.iter().flat_map(|own| own.known_failures.clone()).collect(),
        flaky: Vec<String> = evidence.iter().flat_map(|own| own.flaky.clone()).collect(),
        test_changes: Option<String> = attempt.and_then(|own| own.test_changes.clone()),
        proof: Option<ProofJson> = evidence.and_then(|own| own.proof.as_ref()).map(ProofJson::of),
        reach: Option<ReachJson> = evidence.and_then(Evidence::reached).map(ReachJson::of),
        notices: Vec<String> = evidence.iter().flat_map(|own| own.notices()).collect(),
        requirements: Option<ChecklistJson> = attempt
            .filter(|own| own.assignment.contract.verification == Some(Mode::Delivery))
            .map(|_| ChecklistJson::of(evidence.and_then(|own| own.checklist.as_ref()).unwrap_or(&Checklist::default()))),
        /// Why it failed or timed out.
        reason: Option<String> = attempt.and_then(Attempt::ending).and_then(Ending::reason),
        assumptions: Vec<AssumptionJson> = attempt.iter().flat_map(|own| &own.assumptions).map(AssumptionJson::of).collect(),
        budget_forced: Option<ForcedJson> = attempt.and_then(|own| own.forced).map(ForcedJson::of),
        cost: SpendJson = SpendJson::of(spend),
        task_id: Option<TaskId> = attempt.map(|own| own.assignment.task),
        run_id: Option<AttemptId> = attempt.map(|own| own.id().clone()),
        files: Vec<FileJson> = FileJson::all(attempt.and_then(|own| own.files.as_deref()).unwrap_or_default()),
        duration_ms: u64 = attempt.and_then(|own| Some(own.ended.as_ref()?.0.ms_since(own.started))).unwrap_or(0),
    }
}
