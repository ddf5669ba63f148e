//! A coding session: its artifacts, its effects in flight, and its assignee's attempts at tasks.

mod artifact;
mod attempt;
mod budget;
mod conclusion;
mod decide;
mod evidence;
mod evolve;
mod freshness;
mod history;
mod intent;
mod message;
mod pace;
mod review;
mod stage;
mod talk;
mod team;
mod teamwork;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::artifact::{
    Artifact, Body, Cause, Draft, Export, Kind, NoteKind, PatchState, Reference, RequestState, TextKind,
};
pub use self::attempt::{
    Assignment, Assumption, Attempt, Blocker, Contract, Ending, Inherited, Mode, Review, Task,
};
pub use self::budget::Forced;
pub use self::conclusion::Conclusion;
pub use self::evidence::{Evidence, EvidenceState, Grade, Objection, Observed, Withheld};
pub use self::history::Happening;
pub use self::intent::{EffectOutcome, Intent, Pending};
pub use self::message::{Command, Event};
pub use self::pace::Pace;
pub use self::stage::Stage;
pub use self::team::{Driver, Team};
use crate::agents::conversation::Conversation;
use crate::agents::transcript::{Effort, Message};
use crate::agents::worker::Occupant;
use crate::base::aggregate::{Aggregate, Stamp, Timestamp};
use crate::base::ids::{ArtifactId, AttemptId, IntentId, Name, SessionId, TaskId};
use crate::base::refusal::{AttemptFault, ChangeFault, Refusal, ReviewFault, SessionFault};
use crate::base::text::{headline, some_of};
use crate::evidence::proof::Proof;
use crate::evidence::verdict::Report;
use crate::isolation::container::Runner;
use crate::project::source::FileChange;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    header: Header,
    assignee: Option<Name>,
    /// In a assignee's session.
    occupant: Option<Occupant>,
    team: Option<Team>,
    writer: Option<Name>,
    driver: Driver,
    model: Option<String>,
    effort: Option<Effort>,
    runner: Option<Runner>,
    is_sandboxed: bool,
    /// Whoever has left an artifact here.
    actors: BTreeSet<Name>,
    tasks: Vec<Task>,
    attempts: Vec<Attempt>,
    artifacts: Vec<Artifact>,
    last_intent: IntentId,
    pending: BTreeMap<IntentId, Pending>,
    /// Effects that the latest crash cut short. They are shown until the next attempt starts.
    uncertain: Vec<Pending>,
    conversation: Conversation,
    /// What the owner has shown the coder since the last task, for the next.
    asides: Vec<String>,
    history: VecDeque<Happening>,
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
        self.pending.len()
            + self.active().iter().len()
            + self.team.iter().filter(|team| team.is_for_attempt).count()
    }
}

impl Session {
    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn admits(&self, name: &Name) -> bool {
        self.may_be_targeted_by(name) || self.has_member(name)
    }

    pub fn may_be_targeted_by(&self, name: &Name) -> bool {
        self.header.phase != Phase::Unstarted
            && (self.header.creator == *name || self.assignee() == Some(name))
    }

    /// Whether the assignee's next request has news for it. A assignee that runs elsewhere makes none.
    pub fn has_unread(&self) -> bool {
        self.conversation.unread() > 0 && !self.messages().is_empty()
    }

    pub fn assignee(&self) -> Option<&Name> {
        self.assignee.as_ref()
    }

    pub fn occupant(&self) -> Option<&Occupant> {
        self.occupant.as_ref()
    }

    /// The native agent that does its tasks, if one does.
    pub fn native(&self) -> Option<&Occupant> {
        self.occupant().filter(|occupant| occupant.is_native())
    }

    /// The latest attempt at a task.
    pub fn attempt_at(&self, task: TaskId) -> Option<&Attempt> {
        self.attempts.iter().rfind(|attempt| attempt.assignment.task == task)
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

    /// The attempt `id`, if it is still the active one.
    pub fn require_active(&self, id: &AttemptId) -> Result<&Attempt, Refusal> {
        self.active().filter(|active| active.id() == id).ok_or_else(|| AttemptFault::Moved(id.clone()).into())
    }

    /// The attempt that an undo would take back.
    pub fn next_to_undo(&self) -> Option<&Attempt> {
        self.attempts.iter().rfind(|attempt| attempt.may_have_changes())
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

    /// The effects under way that someone waits for, which background jobs are not.
    pub fn awaited(&self) -> impl Iterator<Item = &Pending> {
        self.pending
            .values()
            .filter(|pending| !matches!(&pending.intent, Intent::Shell(shell) if shell.is_job))
    }

    pub fn uncertain(&self) -> &[Pending] {
        &self.uncertain
    }

    /// The model that was chosen for its tasks.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    pub fn effort(&self) -> Option<Effort> {
        self.effort
    }

    pub fn runner(&self) -> Option<&Runner> {
        self.runner.as_ref()
    }

    /// The sandbox outranks the runner, which applies again once the sandbox is left.
    pub fn is_sandboxed(&self) -> bool {
        self.is_sandboxed
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// The active attempt, if `name` is its assignee or in its crew.
    pub fn attempt_of(&self, name: &Name) -> Option<&Attempt> {
        self.active().filter(|attempt| attempt.assignment.assignee == *name || self.has_member(name))
    }

    /// What the next model request carries.
    pub fn messages(&self) -> &[Message] {
        self.conversation.messages()
    }

    /// The latest things that happened, oldest first.
    pub fn history(&self) -> &VecDeque<Happening> {
        &self.history
    }

    /// An attempt by the start of its id, or with `None` the latest.
    pub fn find_attempt(&self, given: Option<&str>) -> Result<&Attempt, Refusal> {
        let Some(given) = given else {
            return self.attempts.last().ok_or(ReviewFault::NothingToReview.into());
        };
        let found: Vec<_> =
            self.attempts.iter().filter(|attempt| attempt.id().0.starts_with(given)).collect();
        match found.as_slice() {
            [] => Err(AttemptFault::Unknown(headline(given, 60)).into()),
            [attempt] => Ok(attempt),
            several => {
                let ids: Vec<&String> = several.iter().map(|attempt| &attempt.id().0).collect();
                Err(Refusal::Ambiguous { given: given.to_owned(), matches: some_of(&ids) })
            }
        }
    }

    /// The verifications that reached a verdict, newest first.
    pub fn reports(&self) -> impl Iterator<Item = (&ArtifactId, &Report)> {
        self.artifacts.iter().rev().filter_map(|artifact| match &artifact.body {
            Body::Verification(report) => Some((&artifact.id, &**report)),
            _ => None,
        })
    }

    /// The verification that speaks for `attempt`, or with `None` the session's latest.
    pub fn receipt(&self, attempt: Option<&Attempt>) -> Option<(&ArtifactId, &Report)> {
        let Some(attempt) = attempt else { return self.reports().next() };
        let wanted = attempt.receipt.as_ref()?;
        self.reports().find(|(id, _)| *id == wanted)
    }

    /// The proof that a submission gave for a verification.
    pub fn proof_of(&self, receipt: &ArtifactId) -> Option<&Proof> {
        let mut proofs = self.attempts.iter().filter_map(|attempt| attempt.proof.as_ref());
        proofs.find(|(about, _)| about == receipt).map(|(_, proof)| proof)
    }

    /// What the edits, writes and patches of `attempt` did, added up by path.
    pub fn written(&self, attempt: &AttemptId) -> BTreeMap<String, FileChange> {
        let mut written = BTreeMap::<String, FileChange>::new();
        let assignee = self.attempt(attempt).map(|attempt| &attempt.assignment.assignee);
        let is_own = |Artifact { attempt: during, stamp: Stamp { by, .. }, .. }: &&Artifact| {
            during.as_ref() == Some(attempt) && (*by != self.header.creator || Some(by) == assignee)
        };
        for artifact in self.artifacts.iter().filter(is_own) {
            let Body::Change { files, .. } = &artifact.body else { continue };
            for file in files {
                let nothing = FileChange { added: 0, removed: 0, ..file.clone() };
                let sum = written.entry(file.path.clone()).or_insert(nothing);
                (sum.added, sum.removed) = (sum.added + file.added, sum.removed + file.removed);
            }
        }
        written
    }

    /// Refuses unless `patch` can still be applied or rejected.
    pub fn require_pending_patch(&self, patch: &ArtifactId) -> Result<(), Refusal> {
        match self.artifact(patch).map(|artifact| &artifact.body) {
            Some(Body::Patch { state: PatchState::Pending, .. }) => Ok(()),
            Some(Body::Patch { state, .. }) => {
                Err(ChangeFault::PatchSettled { id: patch.clone(), state: state.to_string() }.into())
            }
            _ => {
                Err(SessionFault::UnknownArtifact { kind: Kind::Patch.to_string(), given: patch.to_string() }
                    .into())
            }
        }
    }
}
