//! One verification request: each check's intent and result, then the verdict.

use serde::{Deserialize, Serialize};

use crate::aggregate::{Aggregate, Fact, Stamp};
use crate::allowlist;
use crate::check::{Check, Exit, Plan, Step};
use crate::ids::{BlobId, SessionId};
use crate::recipe::Recipe;
use crate::refusal::Refusal;
use crate::verdict::{CheckResult, Report, State, Subject, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    phase: Phase,
    tests_expected: bool,
    plan: Plan,
    results: Vec<CheckResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Unrequested,
    /// The runner is probing the environment.
    Planning,
    BetweenChecks,
    Checking,
    Concluded(Verdict, Subject),
    Interrupted,
}

#[derive(Debug)]
pub enum Command {
    Request {
        session: SessionId,
        recipe: Recipe,
    },
    Adopt(Plan),
    /// Causes no event when no check is left.
    StartNextCheck,
    FinishCheck(CheckResult),
    Conclude(Subject),
    /// Ends the request early, as `not_run` or `error`.
    GiveUp(Verdict),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    VerificationRequested {
        session: SessionId,
        recipe: Recipe,
    },
    ChecksPlanned(Plan),
    CheckStarted(Check),
    CheckFinished(CheckResult),
    VerificationConcluded {
        verdict: Verdict,
        subject: Subject,
    },
    /// Marina died meanwhile. If a check had started, its outcome is unknown.
    VerificationInterrupted,
}

impl Verification {
    /// `None` unless the request reached a verdict.
    pub fn report(&self) -> Option<Report> {
        let Phase::Concluded(verdict, subject) = &self.phase else { return None };
        Some(Report {
            verdict: verdict.clone(),
            checks: self.results.clone(),
            notes: self.plan.notes.clone(),
            subject: subject.clone(),
        })
    }

    /// The check whose intent is recorded and whose result is not.
    pub fn running(&self) -> Option<&Check> {
        self.plan.checks.get(self.results.len()).filter(|_| self.phase == Phase::Checking)
    }

    /// Checks go on after a failure, so that one run shows all that is wrong.
    fn next_check(&self) -> Option<&Check> {
        let halted =
            self.results.iter().any(|result| matches!(result.exit, Exit::Cancelled | Exit::Broken { .. }));
        self.plan.checks.get(self.results.len()).filter(|_| !halted)
    }
}

impl Aggregate for Verification {
    const KIND: &'static str = "verification";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match (&self.phase, command) {
            (Phase::Unrequested, Command::Request { session, recipe }) => {
                vec![Event::VerificationRequested { session, recipe }]
            }
            (Phase::Planning, Command::Adopt(plan)) => {
                plan.checks.iter().try_for_each(|check| allowlist::classify(&check.argv).map(drop))?;
                vec![Event::ChecksPlanned(plan)]
            }
            (Phase::BetweenChecks, Command::StartNextCheck) => {
                self.next_check().cloned().map(Event::CheckStarted).into_iter().collect()
            }
            (Phase::Checking, Command::FinishCheck(result)) if self.running() == Some(&result.check) => {
                vec![Event::CheckFinished(result)]
            }
            (Phase::BetweenChecks, Command::Conclude(subject)) if self.next_check().is_none() => {
                vec![Event::VerificationConcluded {
                    verdict: Verdict::of(&self.results, self.tests_expected),
                    subject,
                }]
            }
            (_, Command::GiveUp(verdict))
                if self.open_work() > 0 && matches!(verdict.state, State::NotRun | State::Error) =>
            {
                let subject = Subject::Unknown { reason: "the checks did not finish".to_owned() };
                vec![Event::VerificationConcluded { verdict, subject }]
            }
            (_, Command::Recover) => vec![Event::VerificationInterrupted; self.open_work()],
            _ => return Err(Refusal::Internal("a verification step came out of order")),
        })
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        self.phase = match event {
            Event::VerificationRequested { recipe, .. } => {
                self.tests_expected = recipe.0.contains(&Step::Detected);
                Phase::Planning
            }
            Event::ChecksPlanned(plan) => {
                self.plan = plan.clone();
                Phase::BetweenChecks
            }
            Event::CheckStarted(_) => Phase::Checking,
            Event::CheckFinished(result) => {
                self.results.push(result.clone());
                Phase::BetweenChecks
            }
            Event::VerificationConcluded { verdict, subject } => {
                Phase::Concluded(verdict.clone(), subject.clone())
            }
            Event::VerificationInterrupted => Phase::Interrupted,
        };
    }

    fn open_work(&self) -> usize {
        usize::from(matches!(self.phase, Phase::Planning | Phase::BetweenChecks | Phase::Checking))
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::VerificationRequested { .. } => 1,
            Self::VerificationConcluded { .. } | Self::VerificationInterrupted => -1,
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::CheckFinished(result) => result.output.blob().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
