//! What spans every resident and session: names, the list of sessions, task numbers and engine-wide limits.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::aggregate::{Aggregate, Fact, Stamp};
use crate::ids::{ArtifactId, Name, SessionId, TaskId};
use crate::limits;
use crate::refusal::Refusal;
use crate::text::some_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// In lower case.
    names: BTreeSet<String>,
    sessions: Vec<(Name, SessionId)>,
    last_task: TaskId,
    background: BTreeSet<ArtifactId>,
}

#[derive(Debug)]
pub enum Command {
    TakeName(Name),
    /// Takes the first free name of the form `coder<n>`.
    NameCoder,
    ListSession(SessionId),
    NumberTask,
    /// Takes one of the places for a verification in the background.
    Admit(ArtifactId),
    Release(ArtifactId),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    NameTaken(Name),
    SessionListed(SessionId),
    TaskNumbered(TaskId),
    BackgroundAdmitted(ArtifactId),
    BackgroundReleased(ArtifactId),
}

impl World {
    pub fn knows(&self, name: &Name) -> bool {
        self.names.contains(&name.0.to_lowercase())
    }

    /// Newest first.
    pub fn sessions_of<'a>(&'a self, creator: &'a Name) -> impl Iterator<Item = &'a SessionId> {
        self.sessions.iter().rev().filter(move |(by, _)| by == creator).map(|(_, id)| id)
    }

    /// Finds one of `creator`'s sessions by the start of its id.
    pub fn find_session(&self, creator: &Name, given: &str) -> Result<SessionId, Refusal> {
        let ids = self.sessions_of(creator).map(|id| id.0.as_str());
        match ids.filter(|id| id.starts_with(given)).collect::<Vec<_>>().as_slice() {
            [] => Err(Refusal::UnknownSession(given.to_owned())),
            [id] => Ok(SessionId((*id).to_owned())),
            several => Err(Refusal::Ambiguous { given: given.to_owned(), matches: some_of(several) }),
        }
    }
}

impl Aggregate for World {
    const KIND: &'static str = "world";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::TakeName(name) => {
                if !(2..=20).contains(&name.0.len()) || !name.0.chars().all(|c| c.is_ascii_alphanumeric()) {
                    return Err(Refusal::BadName(name.0));
                }
                if self.knows(&name) || name.0.eq_ignore_ascii_case(&Name::system().0) {
                    return Err(Refusal::NameTaken(name));
                }
                Event::NameTaken(name)
            }
            Command::NameCoder => {
                let mut names = (1..=u32::MAX).map(|number| Name(format!("coder{number}")));
                Event::NameTaken(
                    names.find(|name| !self.knows(name)).ok_or(Refusal::Internal("no free name"))?,
                )
            }
            Command::ListSession(id) => Event::SessionListed(id),
            Command::NumberTask => Event::TaskNumbered(TaskId(self.last_task.0 + 1)),
            Command::Admit(_) if self.background.len() >= limits::BACKGROUND_VERIFICATIONS => {
                return Err(Refusal::TooManyVerifications);
            }
            Command::Admit(id) => Event::BackgroundAdmitted(id),
            Command::Release(id) if self.background.contains(&id) => Event::BackgroundReleased(id),
            Command::Release(_) => return Ok(vec![]),
            Command::Recover => {
                return Ok(self.background.iter().cloned().map(Event::BackgroundReleased).collect());
            }
        }])
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event {
            Event::NameTaken(name) => {
                self.names.insert(name.0.to_lowercase());
            }
            Event::SessionListed(id) => self.sessions.push((stamp.by.clone(), id.clone())),
            Event::TaskNumbered(id) => self.last_task = *id,
            Event::BackgroundAdmitted(id) => {
                self.background.insert(id.clone());
            }
            Event::BackgroundReleased(id) => {
                self.background.remove(id);
            }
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
    use crate::aggregate::Timestamp;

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
            Some(&Err(Refusal::TooManyVerifications))
        );
        assert_eq!([run(Command::Release(id(2))), run(Command::Admit(id(5)))], [Ok(()), Ok(())]);
    }
}
