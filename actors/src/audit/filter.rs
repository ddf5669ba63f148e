//! Which records a log shows.

use marina_engine::base::aggregate::split_stream;
use marina_journal::Record;

use super::trail::Trail;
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
    attempt: Option<Wanted>,
}

struct Wanted {
    id_prefix: String,
    is_found: bool,
    trail: Trail,
}

impl Filter {
    /// Admits only the records of the attempt whose id starts so.
    pub fn require_attempt(&mut self, id_prefix: String) {
        self.attempt = Some(Wanted { id_prefix, is_found: false, trail: Trail::default() });
    }

    /// Must be shown every record, in order, since earlier ones say which belong to an attempt.
    pub fn admits(&mut self, record: &Record) -> Result<bool, Error> {
        let is_stream = |name: &String| *name == record.stream || name == split_stream(&record.stream).0;
        Ok(self.attempt.as_mut().map_or(Ok(true), |wanted| wanted.includes(record))?
            && self.stream.as_ref().is_none_or(is_stream)
            && self.actor.as_ref().is_none_or(|actor| actor.eq_ignore_ascii_case(&record.actor))
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&record.kind))
            && self.since_ms.is_none_or(|since| record.at_ms >= since)
            && self.until_ms.is_none_or(|until| record.at_ms < until))
    }

    /// Refuses if the attempt was in none of the records, which a mistyped id would otherwise hide.
    pub fn finish(self) -> Result<(), Error> {
        let missing = self.attempt.filter(|wanted| !wanted.is_found);
        missing.map_or(Ok(()), |wanted| Err(Error::NoAttempt(wanted.id_prefix)))
    }
}

impl Wanted {
    fn includes(&mut self, record: &Record) -> Result<bool, Error> {
        let attempt = self.trail.attempt_of(&record.stream, events::session_event(record)?.as_ref());
        let is_meant = attempt.is_some_and(|id| id.0.starts_with(&self.id_prefix));
        self.is_found |= is_meant;
        Ok(is_meant)
    }
}
