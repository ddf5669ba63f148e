//! A person or an agent: what they may do, and where they left off.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::aggregate::{Aggregate, Fact, Stamp};
use crate::ids::{Name, SessionId};
use crate::refusal::Refusal;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resident {
    /// `None` until the resident has arrived.
    principal: Option<Principal>,
    gates: BTreeSet<Gate>,
    session: Option<SessionId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Principal {
    Person,
    Agent { owner: Name },
}

/// A permission that some verbs need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum Gate {
    /// Changing files, running allowed commands and giving tasks to the coder.
    #[strum(to_string = "code.exec")]
    Exec,
}

#[derive(Debug)]
pub enum Command {
    Arrive { principal: Principal, gates: BTreeSet<Gate> },
    Select(Option<SessionId>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    Arrived { principal: Principal, gates: BTreeSet<Gate> },
    SessionSelected(Option<SessionId>),
}

impl Resident {
    pub fn principal(&self) -> Option<&Principal> {
        self.principal.as_ref()
    }

    pub fn holds(&self, gate: Gate) -> bool {
        self.gates.contains(&gate)
    }

    /// The session that a new connection starts in.
    pub fn session(&self) -> Option<&SessionId> {
        self.session.as_ref()
    }
}

impl Aggregate for Resident {
    const KIND: &'static str = "resident";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Arrive { .. } if self.principal.is_some() => vec![],
            Command::Arrive { principal, gates } => vec![Event::Arrived { principal, gates }],
            Command::Select(session) if session == self.session => vec![],
            Command::Select(session) => vec![Event::SessionSelected(session)],
        })
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::Arrived { principal, gates } => {
                self.principal = Some(principal.clone());
                self.gates.clone_from(gates);
            }
            Event::SessionSelected(session) => self.session.clone_from(session),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
