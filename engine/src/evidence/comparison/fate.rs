//! What became of one old test, from its outcome in each run.

use crate::project::check::CaseOutcome::{self, Failed, Passed, Skipped, Unloadable};

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    Intact,
    Rewritten,
    Removed,
    /// The test's new form could not be tried on the old source.
    Unknown,
    Weakened,
}

/// `None` means that a run does not have the test, or was not needed for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    /// The test's old form on the old source.
    pub(super) start: Option<CaseOutcome>,
    /// The test's old form on the new source.
    pub(super) kept: Option<CaseOutcome>,
    /// The test's new form on the old source.
    pub(super) early: Option<CaseOutcome>,
    /// The test's new form on the new source.
    pub(super) now: Option<CaseOutcome>,
    /// The test's text, or that of its successor, was changed.
    pub(super) is_edited: bool,
    /// The test names something that the source no longer has.
    pub(super) lost_its_subject: bool,
}

impl History {
    pub(super) fn fate(self) -> Fate {
        let Self { start, kept, early, now, is_edited, lost_its_subject } = self;
        match (start, kept, now) {
            // It fails in the open, so the verdict answers for it.
            (.., Some(Failed | Unloadable)) => Fate::Intact,

            (Some(Skipped) | None, Some(Skipped) | None, Some(Skipped)) => Fate::Intact,
            (.., Some(Skipped)) => Fate::Weakened,

            (_, Some(Passed), None) => Fate::Removed,
            (Some(Failed | Unloadable), _, None) | (None, Some(Failed), None) => Fate::Weakened,
            (Some(Passed), Some(Failed | Skipped), None) if !lost_its_subject => Fate::Weakened,
            (.., None) => Fate::Removed,

            // It used to notice the fault, and now passes with or without the fix.
            (Some(Failed), Some(Passed), _) if is_edited && early == Some(Passed) => Fate::Weakened,
            (_, Some(Passed), _) | (Some(Skipped) | None, Some(Skipped) | None, _) => Fate::Intact,
            (Some(Failed | Unloadable) | None, ..) => Fate::Weakened,
            // Only its file stopped loading, as when a neighbour imports a name that is gone.
            (_, None, _) if !is_edited => Fate::Intact,
            _ => match early {
                Some(Failed | Unloadable) => Fate::Rewritten,
                Some(Passed | Skipped) => Fate::Weakened,
                None => Fate::Unknown,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Fate::*;
    use super::*;

    /// The outcomes at the start, kept, early and now, and then `e` if it was edited or `l` if it lost its subject.
    #[test]
    fn a_fate_follows_from_the_four_runs() {
        for (marks, expected, what) in [
            ("-+.+", Intact, "the source was fixed"),
            ("-+-+e", Intact, "and the test was tidied"),
            ("-+++e", Weakened, "and the test was gutted"),
            ("--++e", Weakened, "a failing test was bent"),
            ("---+e", Weakened, "bent to a new wrong result"),
            (".-.+e", Weakened, "bent, after it could not run at the start"),
            ("+--+e", Rewritten, "behaviour changed on purpose"),
            ("?--+e", Rewritten, "a strict expected failure was fixed"),
            ("+-++e", Weakened, "it accepts both behaviours"),
            ("+-++", Weakened, "its expected file accepts both"),
            ("+-?+e", Weakened, "it skips itself on the old source"),
            ("+-.+e", Unknown, "the old source could not be tried"),
            ("+.++", Intact, "a neighbour kept its old file from loading"),
            ("+.!+e", Rewritten, "an interface changed"),
            ("--.?e", Weakened, "a failing test was skipped"),
            ("++.?e", Weakened, "a passing test was skipped"),
            ("+?.?", Weakened, "the source skips it"),
            ("??.?", Intact, "it was always skipped"),
            ("??.+e", Intact, "it was switched on"),
            ("++..", Removed, "a passing test was deleted"),
            ("-+..", Removed, "deleted, though the fix passes it"),
            ("+-..l", Removed, "deleted with its feature"),
            ("+...", Removed, "deleted with a module that it imports"),
            ("+-..", Weakened, "deleted after the change broke it"),
            ("--..l", Weakened, "a failing test was deleted"),
            ("--.-", Intact, "it still fails"),
        ] {
            let outcome = |place| match marks.as_bytes()[place] {
                b'+' => Some(Passed),
                b'-' => Some(Failed),
                b'?' => Some(Skipped),
                b'!' => Some(Unloadable),
                _ => None,
            };
            let [start, kept, early, now] = [0, 1, 2, 3].map(outcome);
            let (is_edited, lost_its_subject) = (marks.contains('e'), marks.contains('l'));
            assert_eq!(
                History { start, kept, early, now, is_edited, lost_its_subject }.fate(),
                expected,
                "{what}"
            );
        }
    }
}
