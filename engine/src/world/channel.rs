//! A named conversation that anyone may join.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{Label, Name};
use crate::base::limits;
use crate::base::refusal::{ChannelFault, Refusal};

/// Every world has this channel, and sending to it joins it.
pub const PROJECT: &str = "project";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    exists: bool,
    members: BTreeSet<Name>,
    history: VecDeque<(Stamp, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Join,
    Leave,
    Send(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    ChannelCreated,
    ChannelJoined,
    ChannelLeft,
    ChannelMessageSent(String),
}

impl Channel {
    pub fn members(&self) -> &BTreeSet<Name> {
        &self.members
    }

    /// The latest messages, oldest first. Only members read them.
    pub fn history(&self, label: &Label, reader: &Name) -> Result<&VecDeque<(Stamp, String)>, Refusal> {
        self.require_member(label, reader).map(|()| &self.history)
    }

    fn require_member(&self, label: &Label, name: &Name) -> Result<(), Refusal> {
        match (self.exists || label.0 == PROJECT, self.members.contains(name)) {
            (false, _) => Err(ChannelFault::Unknown(label.clone()).into()),
            (true, false) => Err(ChannelFault::NotMember(label.clone()).into()),
            (true, true) => Ok(()),
        }
    }
}

impl Aggregate for Channel {
    const KIND: &'static str = "channel";
    type Command = (Label, Action);
    type Event = Event;

    fn decide(&self, (label, action): (Label, Action), stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        match action {
            Action::Create if self.exists => Err(ChannelFault::Exists(label).into()),
            Action::Create => Ok(vec![Event::ChannelCreated, Event::ChannelJoined]),
            Action::Join if !self.exists && label.0 != PROJECT => Err(ChannelFault::Unknown(label).into()),
            Action::Join if self.members.contains(&stamp.by) => Ok(vec![]),
            Action::Join => Ok(vec![Event::ChannelJoined]),
            Action::Leave => self.require_member(&label, &stamp.by).map(|()| vec![Event::ChannelLeft]),
            Action::Send(text) if label.0 == PROJECT && !self.members.contains(&stamp.by) => {
                Ok(vec![Event::ChannelJoined, Event::ChannelMessageSent(text)])
            }
            Action::Send(text) => {
                self.require_member(&label, &stamp.by).map(|()| vec![Event::ChannelMessageSent(text)])
            }
        }
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event {
            Event::ChannelCreated => self.exists = true,
            Event::ChannelJoined => self.members.extend([stamp.by.clone()]),
            Event::ChannelLeft => self.members.retain(|member| *member != stamp.by),
            Event::ChannelMessageSent(text) => {
                self.history.push_back((stamp.clone(), text.clone()));
                if self.history.len() > limits::KEPT_MESSAGES {
                    self.history.pop_front();
                }
            }
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
