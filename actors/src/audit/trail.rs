//! Which attempt a record belongs to: its session's while it is active, what it began, and what names it later.

use std::collections::HashMap;

use marina_engine::base::aggregate::Aggregate;
use marina_engine::base::ids::{AttemptId, IntentId};
use marina_engine::evidence::verification::Verification;
use marina_engine::session::{Event, Intent};

#[derive(Default)]
pub(super) struct Trail {
    /// For each session, and for each verification's stream.
    by_stream: HashMap<String, AttemptId>,
    by_intent: HashMap<(String, IntentId), AttemptId>,
}

impl Trail {
    /// Must be shown every record, in order. `event` is there for those of a session.
    pub(super) fn attempt_of(&mut self, stream: &str, event: Option<&Event>) -> Option<AttemptId> {
        match event {
            Some(Event::AttemptStarted(assignment)) => {
                self.by_stream.insert(stream.to_owned(), assignment.id.clone());
                Some(assignment.id.clone())
            }
            Some(Event::AttemptEnded { .. }) => self.by_stream.remove(stream),
            Some(Event::AttemptMeasured { attempt, .. } | Event::AttemptReviewed { attempt, .. }) => {
                Some(attempt.clone())
            }
            Some(Event::EffectIntended { id, intent }) => {
                let attempt = self.by_stream.get(stream)?.clone();
                if let Intent::Verify { id, .. } = intent {
                    self.by_stream.insert(format!("{}/{id}", Verification::KIND), attempt.clone());
                }
                self.by_intent.insert((stream.to_owned(), *id), attempt.clone());
                Some(attempt)
            }
            Some(Event::EffectEnded { id, .. }) => self.by_intent.remove(&(stream.to_owned(), *id)),
            _ => self.by_stream.get(stream).cloned(),
        }
    }
}
