//! Effects that began and have no known outcome.

use std::collections::HashMap;
use std::fmt;

use marina_engine::base::aggregate::{Aggregate, split_stream};
use marina_engine::base::ids::AttemptId;
use marina_engine::isolation::kit::job::{self, Job};
use marina_engine::session::{EffectOutcome, Event, Intent};
use marina_journal::{Audit, Record};

use super::{Error, events};

/// An intent, and where the journal has it.
pub struct Action {
    pub seq: u64,
    pub at_ms: i64,
    pub stream: String,
    pub actor: String,
    pub attempt: Option<AttemptId>,
    pub intent: Deed,
}

#[derive(serde::Serialize)]
pub enum Deed {
    Job(job::Intent),
    #[serde(untagged)]
    InSession(Intent),
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Doubt {
    /// Recovery closed it after a crash.
    Interrupted,
    /// Marina died, and has not been started since.
    Unrecovered,
    /// Marina is running, and may yet record the outcome.
    InFlight,
}

/// Oldest first. Unlike a session's state, this forgets none when the next attempt starts.
pub fn uncertain(
    audit: &Audit,
    is_job_running: impl Fn(&str) -> bool,
) -> Result<Vec<(Action, Doubt)>, Error> {
    let (mut active, mut open, mut found) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut jobs = HashMap::new();
    for record in audit.records() {
        let record = record?;
        if split_stream(&record.stream).0 == Job::KIND && !events::is_lost(&record) {
            match events::event::<Job>(&record)? {
                job::Event::JobIntended(intent) => {
                    jobs.insert(record.stream.clone(), Action::new(record, None, Deed::Job(intent)));
                }
                job::Event::JobEnded(outcome) => {
                    let action =
                        jobs.remove(&record.stream).filter(|_| outcome.ending == job::Ending::Interrupted);
                    found.extend(action.map(|action| (action, Doubt::Interrupted)));
                }
            }
            continue;
        }
        match events::session_event(&record)? {
            Some(Event::AttemptStarted(assignment)) => drop(active.insert(record.stream, assignment.id)),
            Some(Event::AttemptEnded { .. }) => drop(active.remove(&record.stream)),
            Some(Event::EffectIntended { id, intent, .. }) => {
                let (attempt, key) = (active.get(&record.stream).cloned(), (record.stream.clone(), id));
                open.insert(key, Action::new(record, attempt, Deed::InSession(intent)));
            }
            Some(Event::EffectEnded { id, outcome, .. }) => {
                let action =
                    open.remove(&(record.stream, id)).filter(|_| outcome == EffectOutcome::Interrupted);
                found.extend(action.map(|action| (action, Doubt::Interrupted)));
            }
            _ => {}
        }
    }
    let doubt = if audit.has_writer() { Doubt::InFlight } else { Doubt::Unrecovered };
    found.extend(open.into_values().map(|action| (action, doubt)));
    found.extend(jobs.into_iter().map(|(stream, action)| {
        (action, if is_job_running(split_stream(&stream).1) { Doubt::InFlight } else { Doubt::Unrecovered })
    }));
    found.sort_by_key(|(action, _)| action.seq);
    Ok(found)
}

impl Action {
    fn new(
        Record { seq, at_ms, stream, actor, .. }: Record,
        attempt: Option<AttemptId>,
        intent: Deed,
    ) -> Self {
        Self { seq, at_ms, stream, actor, attempt, intent }
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(intent) => intent.fmt(f),
            Self::InSession(intent) => intent.fmt(f),
        }
    }
}
