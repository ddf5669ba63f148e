//! Who changed a file, in which attempt, on what evidence, and who approved.

use std::collections::HashMap;

use marina_engine::base::ids::ArtifactId;
use marina_engine::session::{Assignment, EffectOutcome, Ending, Event, Intent, Review};
use marina_journal::{Audit, Record};

use super::{Error, events};

/// One change to the file. The last three fields are of its attempt, if it had one.
pub struct Blame {
    pub seq: u64,
    pub at_ms: i64,
    pub stream: String,
    /// `None` if no write of Marina's made the change.
    pub actor: Option<String>,
    pub change: Change,
    pub attempt: Option<Assignment>,
    pub ending: Option<Ending>,
    /// With the reviewer's name.
    pub review: Option<(String, Review)>,
}

pub enum Change {
    /// The artifact holds the diff.
    Written(ArtifactId),
    /// A write began, and its outcome is not recorded.
    Uncertain,
    /// The file differed at the attempt's end, though Marina did not write it: a command or a person did.
    Measured,
}

/// Oldest first. `path` is relative to the project's folder.
pub fn blame(audit: &Audit, path: &str) -> Result<Vec<Blame>, Error> {
    let mut found = Vec::<Blame>::new();
    // Each session's latest attempt: it is measured after it has ended.
    let mut latest = HashMap::<String, (Assignment, Option<Ending>)>::new();
    let mut writing = HashMap::new();
    for record in audit.records() {
        let record = record?;
        let Some(event) = events::session_event(&record)? else { continue };
        let is_of = |blame: &Blame, id| blame.attempt.as_ref().is_some_and(|attempt| attempt.id == id);
        match event {
            Event::AttemptStarted(assignment) => drop(latest.insert(record.stream, (assignment, None))),
            Event::EffectIntended { id, intent: Intent::Write { files, .. }, .. }
                if files.iter().any(|file| file.path == path) =>
            {
                let active = latest.get(&record.stream).filter(|(_, ending)| ending.is_none());
                writing.insert((record.stream.clone(), id), record.seq);
                let actor = Some(record.actor.clone());
                found.push(Blame { actor, ..Blame::new(record, Change::Uncertain, active) });
            }
            Event::EffectEnded { id, outcome, .. } => {
                let Some(seq) = writing.remove(&(record.stream, id)) else { continue };
                let Some(index) = found.iter().rposition(|blame| blame.seq == seq) else { continue };
                match outcome {
                    EffectOutcome::Produced(draft) => found[index].change = Change::Written(draft.id),
                    EffectOutcome::Failed { .. } => drop(found.remove(index)),
                    _ => {}
                }
            }
            Event::AttemptEnded { attempt, ending, .. } => {
                for blame in found.iter_mut().filter(|blame| is_of(blame, attempt.clone())) {
                    blame.ending = Some(ending.clone());
                }
                latest.entry(record.stream).and_modify(|(_, ended)| *ended = Some(ending));
            }
            Event::AttemptMeasured { attempt, files, .. }
                if files.iter().any(|file| file.path == path)
                    && !found.iter().any(|blame| is_of(blame, attempt.clone())) =>
            {
                let measured = latest.get(&record.stream).filter(|(assignment, _)| assignment.id == attempt);
                found.push(Blame::new(record, Change::Measured, measured));
            }
            Event::AttemptReviewed { attempt, review, .. } => {
                for blame in found.iter_mut().filter(|blame| is_of(blame, attempt.clone())) {
                    blame.review = Some((record.actor.clone(), review.clone()));
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

impl Blame {
    fn new(record: Record, change: Change, attempt: Option<&(Assignment, Option<Ending>)>) -> Self {
        let Record { seq, at_ms, stream, .. } = record;
        let (attempt, ending) = attempt.cloned().unzip();
        Self { seq, at_ms, stream, actor: None, change, attempt, ending: ending.flatten(), review: None }
    }
}
