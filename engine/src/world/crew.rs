//! A group of residents with one goal, perhaps at work in a session.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{Label, Name, SessionId};
use crate::base::limits;
use crate::base::refusal::{CrewFault, Refusal};

/// Once it has ended, its name is free for another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Crew {
    pub name: Label,
    pub owner: Name,
    pub goal: String,
    pub session: Option<SessionId>,
    /// Each with its role. They stay listed when it has ended.
    pub members: BTreeMap<Name, String>,
    pub invited: BTreeSet<Name>,
    pub status: Status,
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Unformed,
    Active,
    Completed,
    Dissolved,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Form {
        goal: String,
        session: Option<SessionId>,
        members: BTreeMap<Name, String>,
    },
    Dispatch(String),
    Invite(Name),
    /// An invited resident joins, or the owner brings in an agent.
    Join {
        name: Name,
        role: String,
    },
    /// A member leaves, or the owner removes it. An invitation ends in the same ways.
    Leave(Name),
    Complete(String),
    Dissolve,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    CrewFormed { name: Label, goal: String, session: Option<SessionId>, members: BTreeMap<Name, String> },
    CrewDispatched(String),
    CrewInvited(Name),
    CrewJoined { name: Name, role: String },
    CrewLeft(Name),
    CrewCompleted(String),
    CrewDissolved,
}

impl Crew {
    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub fn has_member(&self, name: &Name) -> bool {
        self.is_active() && self.members.contains_key(name)
    }

    /// A crew's goal is a session's task, so outsiders are not even told that it exists.
    pub fn is_visible_to(&self, name: &Name) -> bool {
        let is_inside = self.owner == *name || self.members.contains_key(name) || self.invited.contains(name);
        self.status != Status::Unformed && is_inside
    }

    fn require_owner(&self, by: &Name) -> Result<(), CrewFault> {
        if self.owner == *by || *by == Name::system() {
            Ok(())
        } else {
            Err(CrewFault::NotOwner(self.owner.clone()))
        }
    }

    fn require_member(&self, name: &Name) -> Result<(), CrewFault> {
        if self.has_member(name) { Ok(()) } else { Err(CrewFault::NotMember(name.clone())) }
    }

    fn require_inside(&self, by: &Name) -> Result<(), CrewFault> {
        self.require_owner(by).or_else(|_| self.require_member(by))
    }
}

fn require_room(present: usize) -> Result<(), Refusal> {
    Refusal::unless_room(present, limits::CREW_MEMBERS, "members in a crew")
}

impl Aggregate for Crew {
    const KIND: &'static str = "crew";
    type Command = (Label, Action);
    type Event = Event;

    fn decide(
        &self,
        (label, action): (Label, Action),
        Stamp { by, .. }: &Stamp,
    ) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match action {
            Action::Form { .. } if self.is_active() => return Err(CrewFault::Exists(label).into()),
            Action::Form { goal, session, members } => {
                require_room(members.len().checked_sub(1).ok_or(CrewFault::Empty)?)?;
                Event::CrewFormed { name: label, goal, session, members }
            }
            _ if !self.is_visible_to(by) && *by != Name::system() => {
                return Err(CrewFault::Unknown(label).into());
            }
            _ if !self.is_active() => return Err(CrewFault::Ended(label, self.status.to_string()).into()),
            Action::Dispatch(text) => self.require_inside(by).map(|()| Event::CrewDispatched(text))?,
            Action::Invite(name) => {
                self.require_owner(by)?;
                require_room(self.members.len() + self.invited.len())?;
                Event::CrewInvited(name)
            }
            Action::Join { name, .. } if self.has_member(&name) || name == self.owner => return Ok(vec![]),
            Action::Join { name, role } => {
                if name != *by {
                    self.require_owner(by)?;
                }
                require_room(self.members.len())?;
                Event::CrewJoined { name, role }
            }
            Action::Leave(name) => {
                if name != *by {
                    self.require_owner(by)?;
                }
                if !self.invited.contains(&name) {
                    self.require_member(&name)?;
                }
                Event::CrewLeft(name)
            }
            Action::Complete(summary) => self.require_inside(by).map(|()| Event::CrewCompleted(summary))?,
            Action::Dissolve => self.require_owner(by).map(|()| Event::CrewDissolved)?,
        }])
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event.clone() {
            Event::CrewFormed { name, goal, session, members } => {
                let (owner, status) = (stamp.by.clone(), Status::Active);
                *self = Self { name, owner, goal, session, members, status, ..Self::default() };
            }
            Event::CrewDispatched(_) => {}
            Event::CrewInvited(name) => self.invited.extend([name]),
            Event::CrewJoined { name, role } => {
                self.invited.remove(&name);
                self.members.insert(name, role);
            }
            Event::CrewLeft(name) => {
                self.invited.remove(&name);
                self.members.remove(&name);
            }
            Event::CrewCompleted(summary) => (self.status, self.summary) = (Status::Completed, Some(summary)),
            Event::CrewDissolved => self.status = Status::Dissolved,
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
