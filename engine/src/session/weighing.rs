//! Whether a recorded verdict still says anything about the source as it is now.

use super::Session;
use super::attempt::{Assignment, Attempt, Ending, Mode, Review};
use super::evidence::{Evidence, Observed, Standing};
use crate::evidence::order::Target;
use crate::evidence::proof::{Existing, Proof};
use crate::evidence::verdict::{Report, State};
use crate::ids::ArtifactId;

impl Evidence {
    pub(super) fn missing(attempt: Option<&Attempt>) -> Self {
        let reason = match attempt.and_then(|attempt| attempt.assignment.contract.verification) {
            Some(Mode::Delivery) => "no delivery was checked (code verify delivery manifest:<path>)",
            Some(Mode::Candidate) => "no candidate was checked",
            Some(Mode::Checks) | None => "no checks were run",
        };
        Self {
            standing: Standing::Missing,
            reason: reason.to_owned(),
            receipt: None,
            proof: None,
            checklist: None,
        }
    }

    /// Why: a verdict describes bytes, so it lapses when they change.
    pub(super) fn weigh(
        receipt: &ArtifactId,
        report: &Report,
        attempt: Option<&Attempt>,
        observed: &Observed,
    ) -> Self {
        let Report { verdict, subject, order, .. } = report;
        let disturbed = order.target == Target::Live && attempt.is_some_and(|attempt| attempt.disturbed);
        // Later checks no longer count for an attempt that has ended.
        let is_open = attempt.is_none_or(|attempt| attempt.ending().is_none());
        let again = if is_open { format!(" (to check again: {order})") } else { String::new() };
        let stale = |why: &str| (Standing::Stale, format!("{why}{again}"));
        let (standing, reason) = match (verdict.state, subject.fingerprint(), observed) {
            (_, Some(checked), Ok(now)) if checked != *now => stale("the source changed after the checks"),
            _ if disturbed => stale("a file was written or a command run after the checks"),
            (State::Failed, ..) => (Standing::Failed, verdict.reason.clone()),
            (State::NotRun, ..) => (Standing::NotRun, verdict.reason.clone()),
            (State::Error, ..) => (Standing::Error, verdict.reason.clone()),
            (State::Passed, ..) if let Some(movement) = subject.movement() => (Standing::Stale, movement),
            (State::Passed, None, _) => {
                (Standing::Unbound, "the checks passed, but the source could not be hashed".to_owned())
            }
            (State::Passed, Some(_), Err(why)) => (Standing::Unavailable, why.clone()),
            (State::Passed, Some(_), Ok(_)) => (Standing::Passed, verdict.reason.clone()),
        };
        let mut evidence = Self {
            standing,
            reason,
            receipt: Some(receipt.clone()),
            proof: None,
            checklist: report.checklist(),
        };
        if standing != Standing::Passed
            && let Some(checklist) = &mut evidence.checklist
        {
            checklist.unverified.append(&mut checklist.verified);
        }
        let Some(attempt) = attempt else { return evidence };
        if let Some(recipe) = attempt.chosen_recipe.as_ref().filter(|recipe| **recipe == order.recipe) {
            evidence.reason += &format!(" (the worker chose the recipe: {recipe})");
        }
        match &attempt.proof {
            Some((about, proof)) if about == receipt => evidence.proved(proof.clone(), attempt),
            _ if attempt.ended.is_some() => evidence.without_proof_for(attempt),
            _ => evidence,
        }
    }

    /// What is left of it when the attempt is over and no proof will come.
    pub(super) fn without_proof_for(self, attempt: &Attempt) -> Self {
        if !self.lacks_proof(attempt) {
            return self;
        }
        let reason =
            "the checks passed, but the tests were never compared with those at the start".to_owned();
        Self { standing: Standing::Unbound, reason, ..self }
    }

    /// Why: checks that pass because they were weakened would fail as they were.
    #[must_use]
    pub fn proved(mut self, proof: Proof, attempt: &Attempt) -> Self {
        if let Existing::Weakened(tests) = &proof.existing_tests
            && self.standing == Standing::Passed
            && !attempt.assignment.contract.tests_may_change
        {
            self.standing = Standing::Failed;
            self.reason = format!(
                "tests were weakened: {tests}. As they were at the start they do not pass on this source, \
                and they have since been changed, skipped or removed"
            );
        }
        Self { proof: Some(proof), ..self }
    }

    /// The checks passed, and the contract still wants to know that they were not weakened.
    pub(crate) fn lacks_proof(&self, attempt: &Attempt) -> bool {
        self.standing == Standing::Passed && self.proof.is_none() && attempt.assignment.contract.needs_proof()
    }
}

impl Session {
    /// The earlier attempts whose starting tests `attempt` is held to besides its own, latest first. Why: what they
    /// did to the tests must not become the standard before a proof or the owner has cleared it.
    pub fn uncleared_before(&self, attempt: &Attempt) -> Vec<Attempt> {
        let (mut source, mut uncleared) = (&attempt.assignment.base, Vec::new());
        let pairs = self.attempts().array_windows().rev().skip_while(|[_, next]| next.id() != attempt.id());
        for [earlier, next] in pairs {
            // One that a crash left unmeasured answers for all that changed until the next began.
            if earlier.end.as_ref().unwrap_or(&next.assignment.base) != source {
                continue;
            }
            let Assignment { contract, base, .. } = &earlier.assignment;
            let is_free = contract.tests_may_change || !contract.needs_proof() && base != source;
            if is_free || is_cleared(earlier) {
                break;
            }
            uncleared.extend(contract.needs_proof().then(|| earlier.clone()));
            source = base;
        }
        uncleared
    }
}

fn is_cleared(attempt: &Attempt) -> bool {
    let is_accepted = attempt.review.as_ref().is_some_and(|(_, review)| *review != Review::Rejected);
    let is_fair = |proof: &Proof| !matches!(proof.existing_tests, Existing::Weakened(_));
    is_accepted
        || matches!(attempt.ending(), Some(Ending::Submitted { evidence, .. }) if evidence.proof.as_ref().is_some_and(is_fair))
}
