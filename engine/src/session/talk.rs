//! The tasks of the present conversation.

use super::{Attempt, Session};
use crate::base::ids::AttemptId;

impl Session {
    /// The attempts of the present conversation, oldest first.
    pub fn talk(&self) -> Vec<&Attempt> {
        let kept = self.attempts.iter().filter(|own| !own.is_rewound && !own.assignment.contract.only_judges);
        let mut kept: Vec<_> = kept.collect();
        kept.split_off(kept.iter().rposition(|own| own.assignment.contract.starts_conversation).unwrap_or(0))
    }

    pub(super) fn rewind(&mut self, to: &AttemptId) {
        self.attempts.iter_mut().skip_while(|own| own.id() != to).for_each(|own| own.is_rewound = true);
        self.conversation.rewind(to);
        self.asides.clear();
    }
}
