//! Who is in each session and who holds its lock, worked out from events without the engine's rules.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::ids::{Label, Name};
use marina_engine::session::{Assignment, Event};

#[derive(Clone, Default)]
pub(super) struct Rooms(BTreeMap<String, Room>);

#[derive(Clone, Default)]
pub(super) struct Room {
    pub(super) creator: Name,
    /// The latest worker, who may still look.
    pub(super) bound: Option<Name>,
    pub(super) attempt: Option<Assignment>,
    pub(super) crew: Option<Label>,
    pub(super) members: BTreeSet<Name>,
    pub(super) holder: Option<Name>,
    pub(super) have_acted: BTreeSet<Name>,
}

impl Rooms {
    pub(super) fn of(&mut self, session: &str) -> &mut Room {
        self.0.entry(session.to_owned()).or_default()
    }
}

impl Room {
    pub(super) fn worker(&self) -> Option<&Name> {
        self.attempt.as_ref().map(|given| &given.assignee)
    }

    pub(super) fn is_at_work(&self, name: &Name) -> bool {
        self.creator == *name || self.members.contains(name) || self.worker() == Some(name)
    }

    pub(super) fn is_inside(&self, name: &Name) -> bool {
        self.is_at_work(name) || self.bound.as_ref() == Some(name)
    }

    pub(super) fn follow(&mut self, event: &Event, by: &Name) {
        match event.clone() {
            Event::SessionStarted { .. } => self.creator = by.clone(),
            Event::ArtifactRecorded(_) | Event::EffectIntended { .. } => self.have_acted.extend([by.clone()]),
            Event::WorkerBound(name) => self.bound = Some(name),
            Event::AttemptStarted(given) => self.attempt = Some(given),
            Event::AttemptEnded { .. } => {
                let worker = self.attempt.take().map(|given| given.assignee);
                if worker == self.holder {
                    self.holder = self.crew.is_some().then(|| self.creator.clone());
                }
            }
            Event::CrewPosted(team) => (self.crew, self.members) = (Some(team.crew), team.members),
            Event::MemberJoined(name) => self.members.extend([name]),
            Event::MemberLeft(name) => drop(self.members.remove(&name)),
            Event::CrewReleased(_) => (self.crew, self.members, self.holder) = Default::default(),
            Event::WriterChanged(name) => self.holder = Some(name),
            _ => {}
        }
    }
}
