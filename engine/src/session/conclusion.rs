//! How an attempt came out, and when its summary is turned back. Every edge words the same answer.

use super::attempt::{Attempt, Ending, Review};
use super::evidence::{Evidence, EvidenceState, Objection};
use crate::base::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Verified,
    /// The attempt was submitted, and something stands in the way.
    Unverified,
    /// The attempt changed nothing, and did not have to.
    Unchanged,
    Planned,
    Answered,
    OutOfTime,
    /// The attempt is active, or ended with no submission.
    Unfinished,
}

impl Attempt {
    pub fn conclusion(&self, evidence: &Evidence) -> Conclusion {
        let contract = self.assignment.contract;
        match self.ending() {
            Some(Ending::Submitted { .. }) if contract.is_question => Conclusion::Answered,
            Some(Ending::Submitted { .. }) if contract.is_plan => Conclusion::Planned,
            Some(Ending::Submitted { .. }) if evidence.is_verified() => Conclusion::Verified,
            Some(Ending::Submitted { .. }) if self.need_not_change(evidence) => Conclusion::Unchanged,
            Some(Ending::Submitted { .. }) => Conclusion::Unverified,
            Some(Ending::Cancelled { .. }) if self.forced.is_some() => Conclusion::OutOfTime,
            _ => Conclusion::Unfinished,
        }
    }

    /// Whether the attempt was submitted as its contract asked, or under no contract with no checks that failed or
    /// were bent.
    pub(crate) fn met_contract(&self) -> bool {
        let Some(Ending::Submitted { evidence, .. }) = self.ending() else { return false };
        self.conclusion(evidence) != Conclusion::Unverified
            || self.assignment.contract.verification.is_none()
                && evidence.state != EvidenceState::Failed
                && !evidence.is_suspect()
    }

    /// Whether the tests as it left them are the standard from now on. A task that changed nothing, or one that
    /// was approved with no checks, says nothing about what earlier ones did.
    pub fn clears_its_changes(&self) -> bool {
        let submitted =
            if let Some(Ending::Submitted { evidence, .. }) = self.ending() { Some(evidence) } else { None };
        match (self.review.as_ref().map(|(_, review)| review), submitted) {
            (_, Some(evidence)) if evidence.state == EvidenceState::NotApplicable => false,
            (Some(Review::AcceptedUnverified { .. }), _) => true,
            (Some(Review::Approved(evidence)), _) | (_, Some(evidence)) => {
                !evidence.is_suspect()
                    && evidence.proof.as_ref().is_some_and(|it| it.is_fair() || evidence.is_verified())
            }
            _ => false,
        }
    }

    /// Why it gives way in the end: work that is labelled unverified serves its owner better than a coder
    /// who goes round in circles.
    pub(super) fn may_submit(&self, evidence: &Evidence) -> bool {
        let Some(objection) = evidence.objection() else { return true };
        self.assignment.contract.verification.is_none()
            || self.assignment.contract.only_judges
            || self.need_not_change(evidence)
            || !turns_back(objection, &self.objections, self.test_changes.is_some())
    }

    fn need_not_change(&self, evidence: &Evidence) -> bool {
        let contract = self.assignment.contract;
        evidence.state == EvidenceState::NotApplicable
            && (contract.verification.is_none() || contract.may_change_nothing)
    }
}

/// What an assignee can rarely mend, or may be right about, is put to it once. An assignee that has declared its
/// changes to the tests is not told to undo them.
fn turns_back(objection: Objection, earlier: &[Objection], has_declared: bool) -> bool {
    earlier.len() < limits::REFUSED_SUBMISSIONS
        && match objection {
            Objection::Weakened | Objection::NeedsReview if has_declared => false,
            Objection::Weakened | Objection::Checks | Objection::Findings => true,
            once => !earlier.contains(&once),
        }
}

#[cfg(test)]
mod tests {
    use super::Objection::*;
    use super::*;

    #[test]
    fn a_summary_is_turned_back_three_times_at_most_and_for_some_causes_once() {
        for (objection, earlier, has_declared, expected) in [
            (Checks, &[Checks, Checks][..], false, true),
            (Checks, &[Checks, Weakened, Unchanged], false, false),
            (Weakened, &[Weakened], false, true),
            (Weakened, &[], true, false),
            (Checks, &[], true, true),
            (NeedsReview, &[Checks], false, true),
            (NeedsReview, &[], true, false),
            (NeedsReview, &[NeedsReview], false, false),
            (KnownFailures, &[Checks], false, true),
            (KnownFailures, &[KnownFailures], false, false),
            (Unchanged, &[Unchanged], false, false),
            (NothingRan, &[NothingRan], false, false),
            (Unproved, &[Unproved], false, false),
            (Checklist, &[Checklist], false, false),
        ] {
            assert_eq!(
                turns_back(objection, earlier, has_declared),
                expected,
                "{objection:?} after {earlier:?}"
            );
        }
    }
}
