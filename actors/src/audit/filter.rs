//! Which records a log shows.

use std::collections::HashSet;

use marina_engine::aggregate::{Aggregate, split_stream};
use marina_engine::ids::{AttemptId, IntentId};
use marina_engine::session::{Event, Intent};
use marina_engine::verification::Verification;
use marina_journal::Record;

use super::{Error, events};

/// A record must meet every condition that is given.
#[derive(Default)]
pub struct Filter {
    /// A stream's name, or its kind.
    pub stream: Option<String>,
    pub actor: Option<String>,
    pub kind: Option<String>,
    pub since_ms: Option<i64>,
    /// Exclusive.
    pub until_ms: Option<i64>,
    attempt: Option<Trail>,
}

/// Follows an attempt: its session while it is active, what it began, and what names it later.
#[derive(Default)]
struct Trail {
    id_prefix: String,
    found: bool,
    active_in: HashSet<String>,
    intents: HashSet<(String, IntentId)>,
    verifications: HashSet<String>,
}

impl Filter {
    /// Admits only the records of the attempt whose id starts so.
    pub fn require_attempt(&mut self, id_prefix: String) {
        self.attempt = Some(Trail { id_prefix, ..Trail::default() });
    }

    /// Must be shown every record, in order, since earlier ones say which belong to an attempt.
    pub fn admits(&mut self, record: &Record) -> Result<bool, Error> {
        let is_stream = |name: &String| *name == record.stream || name == split_stream(&record.stream).0;
        Ok(self.attempt.as_mut().map_or(Ok(true), |trail| trail.includes(record))?
            && self.stream.as_ref().is_none_or(is_stream)
            && self.actor.as_ref().is_none_or(|actor| actor.eq_ignore_ascii_case(&record.actor))
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&record.kind))
            && self.since_ms.is_none_or(|since| record.at_ms >= since)
            && self.until_ms.is_none_or(|until| record.at_ms < until))
    }

    /// Refuses if the attempt was in none of the records, which a mistyped id would otherwise hide.
    pub fn finish(self) -> Result<(), Error> {
        self.attempt
            .filter(|trail| !trail.found)
            .map_or(Ok(()), |trail| Err(Error::NoAttempt(trail.id_prefix)))
    }
}

impl Trail {
    fn includes(&mut self, record: &Record) -> Result<bool, Error> {
        let stream = &record.stream;
        let Some(event) = events::session_event(record)? else {
            return Ok(self.verifications.contains(stream));
        };
        let is_meant = |attempt: &AttemptId| attempt.0.starts_with(&self.id_prefix);
        let is_active = self.active_in.contains(stream);
        Ok(match event {
            Event::AttemptStarted(assignment) if is_meant(&assignment.id) => {
                self.found = true;
                self.active_in.insert(stream.clone());
                true
            }
            Event::AttemptEnded { .. } => self.active_in.remove(stream),
            Event::AttemptMeasured { attempt, .. } | Event::AttemptReviewed { attempt, .. } => {
                is_meant(&attempt)
            }
            Event::EffectIntended { id, intent, .. } if is_active => {
                if let Intent::Verify { id, .. } = intent {
                    self.verifications.insert(format!("{}/{id}", Verification::KIND));
                }
                self.intents.insert((stream.clone(), id));
                true
            }
            Event::EffectEnded { id, .. } => self.intents.remove(&(stream.clone(), id)),
            _ => is_active,
        })
    }
}
