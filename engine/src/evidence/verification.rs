//! One verification request: each process's intent and result, then the verdict.

use serde::{Deserialize, Serialize};

use super::order::CheckOrder;
use super::proof::Role;
use super::remote::{Receipt, StoredReceipt};
use super::subject::Subject;
use super::verdict::{CheckResult, Failures, Report, State, Venue, Verdict};
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{BlobId, SessionId};
use crate::base::refusal::Refusal;
use crate::base::text::Stored;
use crate::project::allowlist;
use crate::project::check::{Check, Installation, Plan, Step};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    phase: Phase,
    order: Option<CheckOrder>,
    subject: Option<Subject>,
    installation: Option<Installation<Stored>>,
    plan: Plan,
    results: Vec<CheckResult>,
    queue: Option<String>,
    checker: Option<String>,
    failures: Option<Failures>,
    flaky: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Unrequested,
    /// The source is being captured, or the environment probed.
    Preparing,
    Installing,
    BetweenChecks,
    Checking,
    /// A check runs that is not in the plan.
    Trying,
    /// The verification's checks are, or may be, on a task queue. That outlasts a crash.
    Delegated,
    Concluded(Verdict),
    Interrupted,
}

#[derive(Debug)]
pub enum Command {
    Request {
        session: SessionId,
        order: CheckOrder,
    },
    /// Says which bytes are being checked: before the checks for a copy, and again after them.
    Identify(Subject),
    StartInstall,
    FinishInstall(Option<Installation<Stored>>),
    Adopt(Plan),
    StartNextCheck,
    FinishCheck(CheckResult),
    /// After the planned checks, to explain what they showed.
    StartTrial(Role, Check),
    FinishTrial(CheckResult),
    /// A second run of a whole check takes the place of its first.
    Replace {
        place: usize,
        result: CheckResult,
        flaky: Vec<String>,
    },
    /// The checks begin again, in a copy that has been lent more.
    Restart,
    Sort(Failures),
    Note(String),
    Conclude,
    /// To this task queue.
    Delegate(String),
    Collect(Box<StoredReceipt>),
    /// Ends the request early, as `not_run` or `error`.
    GiveUp(Verdict),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    VerificationRequested {
        session: SessionId,
        order: CheckOrder,
    },
    SubjectIdentified(Subject),
    InstallStarted,
    /// `None` if there was nothing to install.
    InstallFinished(Option<Installation<Stored>>),
    ChecksPlanned(Plan),
    CheckStarted(Check),
    CheckFinished(CheckResult),
    VerificationConcluded(Verdict),
    /// Marina died meanwhile. If a process had started, its outcome is unknown.
    VerificationInterrupted,
    ChecksDelegated {
        queue: String,
    },
    ReceiptCollected(Box<StoredReceipt>),
    TrialStarted {
        role: Role,
        check: Check,
    },
    TrialFinished(CheckResult),
    CheckReplaced {
        place: usize,
        result: CheckResult,
        flaky: Vec<String>,
    },
    FailuresSorted(Failures),
    VerificationNoted(String),
    ChecksRestarted,
}

impl Verification {
    /// `None` unless the request reached a verdict.
    pub fn report(&self) -> Option<Report> {
        let Phase::Concluded(verdict) = &self.phase else { return None };
        Some(Report {
            order: self.order.clone()?,
            verdict: verdict.clone(),
            installation: self.installation.clone(),
            checks: self.results.clone(),
            notes: self.plan.notes.clone(),
            failures: self.failures.clone(),
            flaky: self.flaky.clone(),
            venue: Venue {
                image: self.plan.image.clone(),
                queue: self.queue.clone(),
                checker: self.checker.clone(),
            },
            subject: self
                .subject
                .clone()
                .unwrap_or_else(|| Subject::Unknown { reason: "the checks did not finish".to_owned() }),
        })
    }

    /// Checks go on after a failure, so that one run shows all that is wrong.
    pub fn next_check(&self) -> Option<&Check> {
        self.plan.checks.get(self.results.len()).filter(|_| !self.results.iter().any(CheckResult::halts))
    }

    pub fn is_delegated(&self) -> bool {
        self.phase == Phase::Delegated
    }

    /// The results of the planned checks, so far.
    pub fn results(&self) -> &[CheckResult] {
        &self.results
    }

    pub fn image(&self) -> Option<String> {
        self.plan.image.clone()
    }

    fn judge(&self, results: &[CheckResult]) -> Verdict {
        let excused = self.failures.as_ref().map_or(&[][..], |failures| &failures.excused);
        let counted = results.iter().enumerate().filter(|(place, _)| !excused.contains(place));
        let mut verdict = Verdict::of(
            &counted.map(|(_, result)| result.clone()).collect::<Vec<_>>(),
            self.order.as_ref().is_some_and(|order| order.recipe.0.contains(&Step::Detected)),
        );
        let failures = self.failures.as_ref().map(Failures::to_string).unwrap_or_default();
        if !failures.is_empty() && verdict.state == State::Failed {
            verdict.reason += &format!("; {failures}");
        }
        match self.subject.as_ref().and_then(Subject::loan) {
            Some(loan) => loan.qualify(verdict),
            None => verdict,
        }
    }

    /// Why the verdict is made here: a checker only reports, so every machine judges by the same rules.
    fn collect(&self, receipt: Box<StoredReceipt>) -> Result<Vec<Event>, Refusal> {
        let candidate = self.subject.as_ref().and_then(Subject::candidate);
        let tree = &candidate.ok_or(Refusal::Internal("only a candidate is delegated"))?.capture.tree;
        let verdict = receipt.objection(tree).unwrap_or_else(|| self.judge(&receipt.results));
        let moved = (!receipt.altered.is_empty())
            .then(|| Event::SubjectIdentified(Subject::Moving { paths: receipt.altered.clone() }));
        let events = [Event::ReceiptCollected(receipt)].into_iter().chain(moved);
        Ok(events.chain([Event::VerificationConcluded(verdict)]).collect())
    }
}

impl Aggregate for Verification {
    const KIND: &'static str = "verification";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        let is_open = self.open_work() > 0;
        let has_run_all = self.phase == Phase::BetweenChecks && self.next_check().is_none();
        Ok(vec![match (&self.phase, command) {
            (Phase::Unrequested, Command::Request { session, order }) => {
                Event::VerificationRequested { session, order }
            }
            (_, Command::Identify(subject)) if self.subject.as_ref() == Some(&subject) => return Ok(vec![]),
            (_, Command::Identify(subject)) if is_open => Event::SubjectIdentified(subject),
            (Phase::Preparing, Command::StartInstall) => Event::InstallStarted,
            (Phase::Installing, Command::FinishInstall(installation)) => Event::InstallFinished(installation),
            (Phase::Preparing, Command::Adopt(plan)) => {
                plan.checks.iter().try_for_each(allowlist::admit)?;
                Event::ChecksPlanned(plan)
            }
            (Phase::BetweenChecks, Command::StartNextCheck) if let Some(check) = self.next_check() => {
                Event::CheckStarted(check.clone())
            }
            (Phase::Checking, Command::FinishCheck(result)) if self.next_check() == Some(&result.check) => {
                Event::CheckFinished(result)
            }
            (_, Command::StartTrial(role, check)) if has_run_all => {
                allowlist::admit(&check)?;
                Event::TrialStarted { role, check }
            }
            (Phase::Trying, Command::FinishTrial(result)) => Event::TrialFinished(result),
            (_, Command::Replace { place, result, flaky })
                if has_run_all && self.plan.checks.get(place) == Some(&result.check) =>
            {
                Event::CheckReplaced { place, result, flaky }
            }
            (_, Command::Restart) if has_run_all => Event::ChecksRestarted,
            (_, Command::Sort(failures)) if has_run_all => Event::FailuresSorted(failures),
            (_, Command::Note(note)) if has_run_all => Event::VerificationNoted(note),
            (_, Command::Conclude) if has_run_all => Event::VerificationConcluded(self.judge(&self.results)),
            (Phase::Preparing, Command::Delegate(queue)) => Event::ChecksDelegated { queue },
            (Phase::Delegated, Command::Collect(receipt)) => return self.collect(receipt),
            (_, Command::GiveUp(verdict))
                if is_open && matches!(verdict.state, State::NotRun | State::Error) =>
            {
                Event::VerificationConcluded(verdict)
            }
            (_, Command::Recover) => return Ok(vec![Event::VerificationInterrupted; self.open_work()]),
            _ => return Err(Refusal::Internal("a verification step came out of order")),
        }])
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::VerificationRequested { order, .. } => {
                (self.phase, self.order) = (Phase::Preparing, Some(order.clone()))
            }
            Event::SubjectIdentified(subject) => self.subject = Some(subject.clone()),
            Event::InstallStarted => self.phase = Phase::Installing,
            Event::InstallFinished(installation) => {
                (self.phase, self.installation) = (Phase::Preparing, installation.clone())
            }
            Event::ChecksPlanned(plan) => (self.phase, self.plan) = (Phase::BetweenChecks, plan.clone()),
            Event::CheckStarted(_) => self.phase = Phase::Checking,
            Event::CheckFinished(result) => {
                self.results.push(result.clone());
                self.phase = Phase::BetweenChecks;
            }
            Event::TrialStarted { .. } => self.phase = Phase::Trying,
            Event::TrialFinished(_) => self.phase = Phase::BetweenChecks,
            Event::CheckReplaced { place, result, flaky } => {
                self.results.get_mut(*place).into_iter().for_each(|first| *first = result.clone());
                self.flaky.extend(flaky.iter().cloned());
            }
            Event::ChecksRestarted => {
                (self.phase, self.results, self.flaky) = (Phase::Preparing, Vec::new(), Vec::new())
            }
            Event::FailuresSorted(failures) => self.failures = Some(failures.clone()),
            Event::VerificationNoted(note) => self.plan.notes.push(note.clone()),
            Event::VerificationConcluded(verdict) => self.phase = Phase::Concluded(verdict.clone()),
            Event::VerificationInterrupted => self.phase = Phase::Interrupted,
            Event::ChecksDelegated { queue } => {
                (self.phase, self.queue) = (Phase::Delegated, Some(queue.clone()))
            }
            Event::ReceiptCollected(receipt) => {
                let Receipt { checker, installation, plan, results, .. } = (**receipt).clone();
                (self.checker, self.installation, self.plan, self.results) =
                    (Some(checker), installation, plan, results);
            }
        }
    }

    fn open_work(&self) -> usize {
        usize::from(!matches!(self.phase, Phase::Unrequested | Phase::Concluded(_) | Phase::Interrupted))
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::VerificationRequested { .. } => 1,
            Self::VerificationConcluded(_) | Self::VerificationInterrupted => -1,
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::CheckFinished(result)
            | Self::TrialFinished(result)
            | Self::CheckReplaced { result, .. } => result.stored().filter_map(Stored::blob).collect(),
            Self::InstallFinished(Some(installation)) => installation.output.blob().into_iter().collect(),
            Self::ReceiptCollected(receipt) => {
                let installed = receipt.installation.iter().map(|installation| &installation.output);
                let outputs = receipt.results.iter().flat_map(CheckResult::stored);
                outputs.chain(installed).filter_map(Stored::blob).collect()
            }
            _ => Vec::new(),
        }
    }
}
