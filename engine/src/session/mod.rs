//! A coding session: its artifacts, its effects in flight, and its worker's attempts at tasks.

mod artifact;
mod attempt;
mod conversation;
mod decide;
mod evidence;
mod evolve;
mod intent;
mod message;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::artifact::{Artifact, Body, Cause, Draft, Kind, NoteKind, PatchState, Reference};
pub use self::attempt::{Assignment, Attempt, Blocker, Contract, Ending, Mode, Task};
use self::conversation::Conversation;
pub use self::evidence::{Evidence, Observed, Standing};
pub use self::intent::{Intent, Outcome, Pending};
pub use self::message::{Command, Event};
use crate::aggregate::{Aggregate, Stamp, Timestamp};
use crate::ids::{ArtifactId, AttemptId, IntentId, Name, SessionId};
use crate::refusal::Refusal;
use crate::transcript::Message;
use crate::verdict::Report;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    header: Header,
    worker: Option<Name>,
    tasks: Vec<Task>,
    attempts: Vec<Attempt>,
    artifacts: Vec<Artifact>,
    last_intent: IntentId,
    pending: BTreeMap<IntentId, Pending>,
    /// Effects that the latest crash cut short. They are shown until the next attempt starts.
    uncertain: Vec<Pending>,
    conversation: Conversation,
    history: VecDeque<(Stamp, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub id: SessionId,
    pub title: String,
    pub root: String,
    pub creator: Name,
    pub started: Timestamp,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    #[default]
    Unstarted,
    Open,
    Closed,
}

impl Aggregate for Session {
    const KIND: &'static str = "session";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        decide::decide(self, command, &stamp.by)
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        evolve::evolve(self, event, stamp);
    }

    fn open_work(&self) -> usize {
        self.pending.len() + self.active().iter().len()
    }
}

impl Session {
    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn admits(&self, name: &Name) -> bool {
        self.header.phase != Phase::Unstarted && (self.header.creator == *name || self.worker() == Some(name))
    }

    pub fn worker(&self) -> Option<&Name> {
        self.worker.as_ref()
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Oldest first.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    pub fn attempt(&self, id: &AttemptId) -> Option<&Attempt> {
        self.attempts.iter().rev().find(|attempt| attempt.id() == id)
    }

    pub fn active(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.ended.is_none())
    }

    /// Oldest first.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    pub fn artifact(&self, id: &ArtifactId) -> Option<&Artifact> {
        self.artifacts.iter().rev().find(|artifact| artifact.id == *id)
    }

    pub fn find(&self, reference: &Reference, kind: Option<Kind>) -> Result<&Artifact, Refusal> {
        reference.find(&self.artifacts, kind)
    }

    pub fn pending(&self) -> &BTreeMap<IntentId, Pending> {
        &self.pending
    }

    pub fn uncertain(&self) -> &[Pending] {
        &self.uncertain
    }

    /// What the next model request carries.
    pub fn messages(&self) -> &[Message] {
        self.conversation.messages()
    }

    /// The latest things that happened, oldest first.
    pub fn history(&self) -> &VecDeque<(Stamp, String)> {
        &self.history
    }

    /// The verification that speaks for `attempt`, or with `None` the session's latest.
    pub fn receipt(&self, attempt: Option<&Attempt>) -> Option<(&ArtifactId, &Report)> {
        let artifact = match attempt {
            Some(attempt) => self.artifact(attempt.receipt.as_ref()?)?,
            None => self.find(&Reference::Last(None), Some(Kind::Verification)).ok()?,
        };
        let Body::Verification(report) = &artifact.body else { return None };
        Some((&artifact.id, report))
    }

    /// What that verification says about the source as just observed.
    pub fn evidence(&self, attempt: Option<&Attempt>, observed: &Observed) -> Evidence {
        let disturbed = attempt.is_some_and(|attempt| attempt.disturbed);
        self.receipt(attempt)
            .map_or_else(Evidence::missing, |(id, report)| Evidence::weigh(id, report, disturbed, observed))
    }

    /// The paths that edits, writes, patches and reverts touched during `attempt`.
    pub fn written_paths(&self, attempt: &AttemptId) -> BTreeSet<&str> {
        let own = self.artifacts.iter().filter(|artifact| artifact.attempt.as_ref() == Some(attempt));
        let files =
            own.filter_map(
                |artifact| if let Body::Change { files, .. } = &artifact.body { Some(files) } else { None },
            );
        files.flatten().map(|file| file.path.as_str()).collect()
    }

    /// Refuses unless `patch` can still be applied or rejected.
    pub fn require_pending_patch(&self, patch: &ArtifactId) -> Result<(), Refusal> {
        match self.artifact(patch).map(|artifact| &artifact.body) {
            Some(Body::Patch { state: PatchState::Pending, .. }) => Ok(()),
            Some(Body::Patch { state, .. }) => {
                Err(Refusal::PatchSettled { id: patch.clone(), state: state.to_string() })
            }
            _ => Err(Refusal::UnknownArtifact { kind: Kind::Patch.to_string(), given: patch.to_string() }),
        }
    }
}
