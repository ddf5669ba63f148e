//! What spans every resident and session: names, lists of what exists, task numbers and engine-wide limits.

pub mod approval;
pub mod authority;
pub mod board;
pub mod canvas;
pub mod channel;
pub mod crew;
pub mod dashboard;
pub mod dialect;
pub mod inbox;
pub mod pool;
pub mod quota;
pub mod redaction;
pub mod resident;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{ArtifactId, Label, Name, SessionId, TaskId};
use crate::base::limits;
use crate::base::refusal::{CheckFault, Refusal, ResidentFault, SessionFault};
use crate::base::text::{headline, some_of};

/// `marina` is the world's own voice, and `tell inbox` is a command.
const RESERVED_NAMES: [&str; 2] = ["marina", "inbox"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// By their lower case.
    names: BTreeMap<String, Name>,
    /// By creator, oldest first.
    sessions: BTreeMap<Name, Vec<SessionId>>,
    last_task: TaskId,
    /// Other tasks are on the board.
    coding_tasks: BTreeMap<TaskId, SessionId>,
    background: BTreeSet<ArtifactId>,
    /// The agents that wake on messages, with their owners.
    agents: BTreeMap<Name, Name>,
    listed: BTreeSet<(List, Label)>,
    /// Oldest first.
    workers: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum List {
    Channels,
    Pools,
    /// The active ones.
    Crews,
}

#[derive(Debug)]
pub enum Command {
    TakeName(Name),
    /// Takes the first free name of the form `<stem><n>`.
    NumberName(&'static str),
    ListSession(SessionId),
    NumberTask(Option<SessionId>),
    /// Takes one of the places for a verification in the background.
    Admit(ArtifactId),
    Release(ArtifactId),
    ListAgent(Name),
    List(List, Label),
    Unlist(List, Label),
    ListWorker(Name),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    NameTaken(Name),
    SessionListed(SessionId),
    TaskNumbered { id: TaskId, session: Option<SessionId> },
    BackgroundAdmitted(ArtifactId),
    BackgroundReleased(ArtifactId),
    AgentListed(Name),
    Listed(List, Label),
    Unlisted(List, Label),
    WorkerListed(Name),
}

impl World {
    /// A resident's name, from any letter case.
    pub fn resolve(&self, given: &str) -> Result<Name, Refusal> {
        let name = self.names.get(&given.to_lowercase()).cloned();
        name.ok_or_else(|| ResidentFault::Unknown(Name(headline(given, 40))).into())
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.names.values()
    }

    /// Each with its owner.
    pub fn agents(&self) -> &BTreeMap<Name, Name> {
        &self.agents
    }

    /// Oldest first.
    pub fn workers(&self) -> &[Name] {
        &self.workers
    }

    pub fn listed(&self, list: List) -> impl Iterator<Item = &Label> {
        self.listed.iter().filter(move |(own, _)| *own == list).map(|(_, label)| label)
    }

    pub fn channels(&self) -> BTreeSet<Label> {
        self.listed(List::Channels).cloned().chain([Label(channel::PROJECT.to_owned())]).collect()
    }

    pub fn session_of_task(&self, task: TaskId) -> Option<&SessionId> {
        self.coding_tasks.get(&task)
    }

    /// Newest first.
    pub fn sessions_of(&self, creator: &Name) -> impl Iterator<Item = &SessionId> {
        self.sessions.get(creator).into_iter().flatten().rev()
    }

    /// Finds one of `creator`'s sessions by the start of its id.
    pub fn find_session(&self, creator: &Name, given: &str) -> Result<SessionId, Refusal> {
        let ids = self.sessions_of(creator).map(|id| id.0.as_str());
        match ids.filter(|id| id.starts_with(given)).collect::<Vec<_>>().as_slice() {
            [] => Err(SessionFault::Unknown(headline(given, 60)).into()),
            [id] => Ok(SessionId((*id).to_owned())),
            several => Err(Refusal::Ambiguous { given: given.to_owned(), matches: some_of(several) }),
        }
    }

    pub fn require_room_for_agents(&self, owner: &Name, more: usize) -> Result<(), Refusal> {
        let owned = self.agents.values().filter(|other| *other == owner).count();
        let before_the_last = (owned + more).saturating_sub(1);
        Refusal::unless_room(before_the_last, limits::AGENTS_PER_OWNER, "agents of one owner")
    }

    fn take_name(&self, name: Name) -> Result<Event, Refusal> {
        if !(2..=20).contains(&name.0.len()) || !name.0.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(ResidentFault::BadName(headline(&name.0, 40)).into());
        }
        if self.resolve(&name.0).is_ok() || RESERVED_NAMES.contains(&name.0.to_lowercase().as_str()) {
            return Err(ResidentFault::NameTaken(name).into());
        }
        Refusal::unless_room(self.names.len(), limits::RESIDENTS, "residents")?;
        Ok(Event::NameTaken(name))
    }
}

impl Aggregate for World {
    const KIND: &'static str = "world";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::TakeName(name) => self.take_name(name)?,
            Command::NumberName(stem) => {
                let mut names = (1..=u32::MAX).map(|number| format!("{stem}{number}"));
                let free = names.find(|name| !self.names.contains_key(name));
                self.take_name(Name(free.ok_or(Refusal::Internal("no free name"))?))?
            }
            Command::ListWorker(name) => Event::WorkerListed(name),
            Command::ListSession(id) => Event::SessionListed(id),
            Command::NumberTask(session) => Event::TaskNumbered { id: TaskId(self.last_task.0 + 1), session },
            Command::Admit(_) if self.background.len() >= limits::BACKGROUND_VERIFICATIONS => {
                return Err(CheckFault::TooManyVerifications.into());
            }
            Command::Admit(id) => Event::BackgroundAdmitted(id),
            Command::Release(id) if self.background.contains(&id) => Event::BackgroundReleased(id),
            Command::ListAgent(name) if !self.agents.contains_key(&name) => Event::AgentListed(name),
            Command::List(list, label) if !self.listed.contains(&(list, label.clone())) => {
                let what = match list {
                    List::Channels => "channels",
                    List::Pools => "pools",
                    List::Crews => "active crews",
                };
                Refusal::unless_room(self.listed(list).count(), limits::LABELS, what)?;
                Event::Listed(list, label)
            }
            Command::Unlist(list, label) if self.listed.contains(&(list, label.clone())) => {
                Event::Unlisted(list, label)
            }
            Command::Release(_) | Command::ListAgent(_) | Command::List(..) | Command::Unlist(..) => {
                return Ok(vec![]);
            }
            Command::Recover => {
                return Ok(self.background.iter().cloned().map(Event::BackgroundReleased).collect());
            }
        }])
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event {
            Event::NameTaken(name) => drop(self.names.insert(name.0.to_lowercase(), name.clone())),
            Event::SessionListed(id) => self.sessions.entry(stamp.by.clone()).or_default().push(id.clone()),
            Event::TaskNumbered { id, session } => {
                self.last_task = *id;
                self.coding_tasks.extend(session.clone().map(|session| (*id, session)));
            }
            Event::BackgroundAdmitted(id) => self.background.extend([id.clone()]),
            Event::BackgroundReleased(id) => self.background.retain(|other| other != id),
            Event::AgentListed(name) => drop(self.agents.insert(name.clone(), stamp.by.clone())),
            Event::WorkerListed(name) => self.workers.push(name.clone()),
            Event::Listed(list, label) => self.listed.extend([(*list, label.clone())]),
            Event::Unlisted(list, label) => self.listed.retain(|other| (&other.0, &other.1) != (list, label)),
        }
    }

    fn open_work(&self) -> usize {
        self.background.len()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::BackgroundAdmitted(_) => 1,
            Self::BackgroundReleased(_) => -1,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::aggregate::Timestamp;

    #[test]
    fn a_fifth_background_verification_waits_for_a_place() {
        let (mut world, stamp) = (World::default(), Stamp { by: Name::system(), at: Timestamp(0) });
        let mut run = |command| {
            world
                .decide(command, &stamp)
                .map(|events| events.iter().for_each(|event| world.evolve(event, &stamp)))
        };
        let id = |number: u32| ArtifactId(number.to_string());
        assert_eq!(
            [1, 2, 3, 4, 5].map(|number| run(Command::Admit(id(number)))).last(),
            Some(&Err(Refusal::Check(CheckFault::TooManyVerifications)))
        );
        assert_eq!([run(Command::Release(id(2))), run(Command::Admit(id(5)))], [Ok(()), Ok(())]);
    }
}
