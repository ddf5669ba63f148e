//! Whether a recorded verdict still says anything about the source as it is now, and what the proof makes of it.

use super::attempt::{Attempt, Ending, Mode, Review};
use super::evidence::{Evidence, EvidenceState, Observed, Withheld};
use super::{Body, RequestState, Session};
use crate::base::ids::{ArtifactId, AttemptId};
use crate::base::text::some_of;
use crate::evidence::findings::{Finding, Flaw};
use crate::evidence::order::{CheckOrder, Target};
use crate::evidence::proof::{Existing, Proof};
use crate::evidence::verdict::{CheckResult, Report, State};
use crate::project::check::Origin;

impl Session {
    /// What the verification that speaks for `attempt`, or the session's latest, says about the source as just observed.
    pub fn evidence(&self, attempt: Option<&Attempt>, observed: &Observed) -> Evidence {
        match (attempt.and_then(Attempt::ending), self.receipt(attempt)) {
            (Some(Ending::Submitted { evidence, .. }), _)
                if evidence.state == EvidenceState::NotApplicable =>
            {
                *evidence.clone()
            }
            (_, Some((id, report))) => Evidence::weigh(id, report, attempt, observed),
            (_, None) => self.missing(attempt),
        }
    }

    /// The attempt's verification, if nothing is newly wrong in it and it has no proof yet.
    pub fn unproved(&self, id: &AttemptId) -> Option<(&ArtifactId, &Report)> {
        let attempt = self.attempt(id)?;
        let (receipt, report) = self.receipt(Some(attempt))?;
        let unchanged = Ok(report.subject.fingerprint()?);
        Evidence::weigh(receipt, report, Some(attempt), &unchanged).lacks_proof().then_some((receipt, report))
    }

    /// Whether running `order` now could tell more about the attempt. Where nothing ran, that takes something new:
    /// other checks, a change, a command, or a person who may have mended the machine.
    pub fn wants_checks(&self, attempt: &Attempt, order: &CheckOrder, observed: &Observed) -> bool {
        let attempt = self.attempt(attempt.id()).unwrap_or(attempt);
        let evidence = self.evidence(Some(attempt), observed);
        match evidence.state {
            _ if evidence.withheld.is_some() => false,
            EvidenceState::Passed | EvidenceState::Failed => false,
            EvidenceState::NotRun if attempt.assignment.contract.unattended && self.pending().is_empty() => {
                let last = self.artifacts.iter().rev().find(|own| !matches!(own.body, Body::Note { .. }));
                !last.is_some_and(
                    |last| matches!(&last.body, Body::Verification(report) if report.order == *order),
                )
            }
            _ => true,
        }
    }

    pub(super) fn not_applicable(&self, attempt: &Attempt) -> Evidence {
        let last = self.last_checks(Some(attempt)).map(|last| format!("; {last}")).unwrap_or_default();
        Evidence::new(
            EvidenceState::NotApplicable,
            if attempt.assignment.contract.only_judges {
                "nothing has changed".to_owned()
            } else {
                format!("the task changed nothing{last}")
            },
        )
    }

    fn missing(&self, attempt: Option<&Attempt>) -> Evidence {
        let lacking = match attempt.and_then(|attempt| attempt.assignment.contract.verification) {
            Some(Mode::Delivery) => Some("no delivery was checked (code verify delivery manifest:<path>)"),
            Some(Mode::Candidate) => Some("no candidate was checked"),
            Some(Mode::Checks) | None => None,
        };
        let reason = match (self.last_checks(attempt), lacking) {
            (Some(last), lacking) => {
                format!("{}; {last}", lacking.unwrap_or("the whole checks have no verdict"))
            }
            (None, lacking) => lacking.unwrap_or("no checks were run").to_owned(),
        };
        Evidence::new(EvidenceState::Missing, reason)
    }

    /// The checks that are running or were cut short, and the last that ended, whether or not they count.
    fn last_checks(&self, attempt: Option<&Attempt>) -> Option<String> {
        let is_own = |id: &Option<AttemptId>| attempt.is_none_or(|attempt| id.as_ref() == Some(attempt.id()));
        let mut told = Vec::new();
        for artifact in self.artifacts.iter().rev().filter(|artifact| is_own(&artifact.attempt)) {
            let verdict = match &artifact.body {
                Body::Verification(report) => report.verdict.clone(),
                Body::Output(result) if result.checks_something() => result.verdict(),
                Body::Request { state, .. } if told.is_empty() => {
                    let fate = if *state == RequestState::Running { "are running" } else { "did not finish" };
                    told.push(format!("checks {fate}"));
                    continue;
                }
                _ => continue,
            };
            told.push(format!("the last result was {}: {}", verdict.state, verdict.reason));
            break;
        }
        (!told.is_empty()).then(|| told.join("; "))
    }
}

impl Evidence {
    /// Why: a verdict describes bytes, so it lapses when they change.
    fn weigh(receipt: &ArtifactId, report: &Report, attempt: Option<&Attempt>, observed: &Observed) -> Self {
        let Report { verdict, subject, order, failures, .. } = report;
        let disturbed = order.target == Target::Live && attempt.is_some_and(|attempt| attempt.disturbed);
        // Later checks no longer count for an attempt that has ended.
        let is_open = attempt.is_none_or(|attempt| attempt.ending().is_none());
        let again = if is_open { format!(" (to check again: {order})") } else { String::new() };
        let stale = |why: &str| (EvidenceState::Stale, format!("{why}{again}"));
        let known_failures = failures.as_ref().map(|failures| failures.old.clone()).unwrap_or_default();
        let are_all_old = attempt.is_some() && failures.as_ref().is_some_and(|failures| failures.are_all_old);
        let state = if are_all_old { State::Passed } else { verdict.state };
        let (state, reason) = match (state, subject.fingerprint(), observed) {
            (_, Some(checked), Ok(now)) if checked != *now => stale("the source changed after the checks"),
            _ if disturbed => stale("a file was written or a command run after the checks"),
            (State::Failed, ..) => (EvidenceState::Failed, verdict.reason.clone()),
            (State::NotRun, ..) => (EvidenceState::NotRun, verdict.reason.clone()),
            (State::Error, ..) => (EvidenceState::Error, verdict.reason.clone()),
            (State::Passed, ..) if let Some(movement) = subject.movement() => {
                (EvidenceState::Stale, movement)
            }
            (State::Passed, None, _) => {
                (EvidenceState::Unbound, "the checks ended, but the source could not be hashed".to_owned())
            }
            (State::Passed, Some(_), Err(why)) => (EvidenceState::Unavailable, why.clone()),
            (State::Passed, Some(_), Ok(_)) => (EvidenceState::Passed, verdict.reason.clone()),
        };
        let mut evidence = Self {
            receipt: Some(receipt.clone()),
            checklist: report.checklist(),
            flaky: report.flaky.clone(),
            known_failures,
            ..Self::new(state, reason)
        };
        if state != EvidenceState::Passed
            && let Some(checklist) = &mut evidence.checklist
        {
            checklist.unverified.append(&mut checklist.verified);
        }
        let Some(attempt) = attempt else { return evidence };
        if let Some(recipe) = attempt.chosen_recipe.as_ref().filter(|recipe| **recipe == order.recipe) {
            evidence.reason += &format!(" (the worker chose the recipe: {recipe})");
        }
        if state == EvidenceState::Passed {
            evidence.withhold(report, attempt, are_all_old);
        }
        match &attempt.proof {
            Some((about, proof)) if about == receipt => evidence.proved(proof.clone(), attempt),
            _ if attempt.ended.is_some() => evidence.without_proof(),
            _ => evidence,
        }
    }

    /// For checks with no new failure, before their proof.
    fn withhold(&mut self, report: &Report, attempt: &Attempt, has_known_failures: bool) {
        let names_tests = |result: &CheckResult| {
            !matches!(result.check.origin, Origin::Declared { .. })
                && result.tests.is_some_and(|it| it.passed > 0)
        };
        let set_its_own_checks = attempt.assignment.recipe.is_none()
            && attempt.chosen_recipe.is_none()
            && !matches!(report.order.target, Target::Delivery { .. })
            && !report.checks.iter().any(names_tests);
        if has_known_failures && !attempt.accepts_failures(&self.known_failures) {
            (self.state, self.withheld) = (EvidenceState::Failed, Some(Withheld::ForKnownFailures));
        } else if set_its_own_checks && !attempt.is_approved() {
            self.reason = format!("the task itself set up the only checks ({})", self.reason);
            self.withheld = Some(Withheld::ForReview);
        } else {
            self.withheld = Some(Withheld::UntilProof);
        }
    }

    /// What is left of it when the attempt is over and no proof will come.
    pub(super) fn without_proof(self) -> Self {
        if !self.lacks_proof() || self.state != EvidenceState::Passed {
            return self;
        }
        let reason =
            "the checks passed, but the tests were never compared with those at the start".to_owned();
        Self { state: EvidenceState::Unbound, reason, withheld: None, ..self }
    }

    /// Why: checks that pass because they were weakened would fail as they were.
    #[must_use]
    pub(super) fn proved(mut self, proof: Proof, attempt: &Attempt) -> Self {
        self.flaky
            .extend(proof.flaky.iter().filter(|id| !self.flaky.contains(id)).cloned().collect::<Vec<_>>());
        if self.withheld.is_none() {
            return Self { proof: Some(proof), ..self };
        }
        let is_allowed = proof.is_fair() || attempt.assignment.contract.tests_may_change;
        let finding = proof.finding().unwrap_or_default();
        let flaws: Vec<String> =
            proof.findings.iter().filter(|own| !attempt.excuses(own.flaw)).map(Finding::to_string).collect();
        let by_proof = |state, reason| Some((state, Withheld::ByProof, reason));
        let objection = match &proof.existing_tests {
            Existing::PackagesEdited(_) => by_proof(
                EvidenceState::Failed,
                format!(
                    "{finding}. No commit would hold that, so install them again, and change the project's own files"
                ),
            ),
            Existing::Weakened(_) if !is_allowed => by_proof(
                EvidenceState::Failed,
                format!(
                    "{finding}. They were skipped, removed, or changed so that they pass where their old form fails, without showing a new behaviour"
                ),
            ),
            _ if !proof.relies_on.is_empty() => by_proof(
                EvidenceState::Failed,
                format!(
                    "the checks do not pass without {}, which Git ignores, so no commit would hold the change",
                    some_of(&proof.relies_on)
                ),
            ),
            _ if !flaws.is_empty() => Some((EvidenceState::Failed, Withheld::ByFindings, listed(&flaws))),
            _ if is_allowed || self.state != EvidenceState::Passed => None,
            Existing::Removed(_) if attempt.is_approved() => None,
            Existing::Removed(_) => Some((EvidenceState::Passed, Withheld::ForReview, finding)),
            _ => by_proof(EvidenceState::Unbound, format!("the checks passed, but {finding}")),
        };
        match objection {
            Some((state, withheld, reason)) => {
                (self.state, self.withheld, self.reason) = (state, Some(withheld), reason)
            }
            None => self.withheld = self.withheld.filter(|withheld| *withheld != Withheld::UntilProof),
        }
        Self { proof: Some(proof), ..self }
    }

    /// Nothing is newly wrong in the checks, and it is still to be shown that they were not weakened.
    pub(super) fn lacks_proof(&self) -> bool {
        self.withheld.is_some() && self.proof.is_none()
    }
}

impl Attempt {
    fn is_approved(&self) -> bool {
        matches!(self.review, Some((_, Review::Approved(_))))
    }

    /// Whether a finding of this kind leaves the verdict as it is.
    pub fn excuses(&self, flaw: Flaw) -> bool {
        let contract = self.assignment.contract;
        match flaw {
            Flaw::Untested => contract.allows_untested,
            Flaw::DroppedTest => contract.tests_may_change || self.test_changes.is_some(),
            Flaw::SkippedTest | Flaw::Tampering => contract.tests_may_change,
            other => other.is_notice(),
        }
    }

    fn accepts_failures(&self, tests: &[String]) -> bool {
        self.assignment.contract.allows_known_failures
            || tests.iter().all(|id| self.assignment.accepted_failures.contains(id))
    }
}

fn listed(flaws: &[String]) -> String {
    const SHOWN: usize = 10;
    let more = flaws.len().checked_sub(SHOWN + 1).map(|rest| format!("and {} more", rest + 1));
    flaws.iter().take(SHOWN).cloned().chain(more).collect::<Vec<_>>().join("; ")
}
