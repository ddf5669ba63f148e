//! Effects that began and have no known outcome.

use std::collections::HashMap;

use marina_engine::ids::AttemptId;
use marina_engine::session::{Event, Intent, Outcome};
use marina_journal::Audit;

use super::{Error, events};

/// An intent, and where the journal has it.
pub struct Action {
    pub seq: u64,
    pub at_ms: i64,
    pub stream: String,
    pub actor: String,
    pub attempt: Option<AttemptId>,
    pub intent: Intent,
}

#[derive(Clone, Copy)]
pub enum Doubt {
    /// Recovery closed it after a crash.
    Interrupted,
    /// Marina died, and has not been started since.
    Unrecovered,
    /// Marina is running, and may yet record the outcome.
    InFlight,
}

/// Oldest first. Unlike a session's state, this forgets none when the next attempt starts.
pub fn uncertain(audit: &Audit) -> Result<Vec<(Action, Doubt)>, Error> {
    let (mut active, mut open, mut found) = (HashMap::new(), HashMap::new(), Vec::new());
    for record in audit.records() {
        let record = record?;
        match events::session_event(&record)? {
            Some(Event::AttemptStarted(assignment)) => drop(active.insert(record.stream, assignment.id)),
            Some(Event::AttemptEnded { .. }) => drop(active.remove(&record.stream)),
            Some(Event::EffectIntended { id, intent, .. }) => {
                let (attempt, key) = (active.get(&record.stream).cloned(), (record.stream.clone(), id));
                let (seq, at_ms, stream, actor) = (record.seq, record.at_ms, record.stream, record.actor);
                open.insert(key, Action { seq, at_ms, stream, actor, attempt, intent });
            }
            Some(Event::EffectEnded { id, outcome, .. }) => {
                let action =
                    open.remove(&(record.stream, id)).filter(|_| matches!(outcome, Outcome::Interrupted));
                found.extend(action.map(|action| (action, Doubt::Interrupted)));
            }
            _ => {}
        }
    }
    let doubt = if audit.has_writer() { Doubt::InFlight } else { Doubt::Unrecovered };
    found.extend(open.into_values().map(|action| (action, doubt)));
    found.sort_by_key(|(action, _)| action.seq);
    Ok(found)
}
