//! One resident's direct messages. They wait here until their recipient is there to take them.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::Name;
use crate::base::limits;
use crate::base::refusal::{Refusal, ResidentFault};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inbox {
    /// Oldest first.
    letters: VecDeque<Letter>,
    /// Every letter up to this number.
    delivered: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    /// Counts from 1 within an inbox.
    pub number: u64,
    pub from: Name,
    pub from_person: bool,
    pub text: String,
    pub at: Timestamp,
}

#[derive(Debug)]
pub enum Command {
    Receive {
        to: Name,
        text: String,
        from_person: bool,
    },
    /// Every letter up to this number.
    MarkDelivered(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    LetterReceived { text: String, from_person: bool },
    LettersDelivered(u64),
}

impl Letter {
    /// As a model reads it.
    pub fn quoted(&self) -> String {
        format!("Message from {}: {}", self.from, self.text)
    }
}

impl Inbox {
    /// Oldest first.
    pub fn letters(&self) -> &VecDeque<Letter> {
        &self.letters
    }

    pub fn undelivered(&self) -> impl Iterator<Item = &Letter> {
        self.letters.iter().filter(|letter| letter.number > self.delivered)
    }

    /// The letters before number `before`, or else the latest with all that are undelivered. Also how many are older.
    pub fn page(&self, before: Option<u64>) -> (Vec<Letter>, usize) {
        let end = self.letters.partition_point(|letter| before.is_none_or(|before| letter.number < before));
        let undelivered = if before.is_none() { self.undelivered().count() } else { 0 };
        let older = end.saturating_sub(undelivered.max(limits::LISTED_ROWS));
        (self.letters.range(older..end).cloned().collect(), older)
    }

    pub fn is_delivered(&self, number: u64) -> bool {
        number <= self.delivered
    }

    pub fn has_undelivered(&self) -> bool {
        self.undelivered().next().is_some()
    }

    /// The number of the latest letter.
    pub fn last(&self) -> u64 {
        self.letters.back().map_or(0, |letter| letter.number)
    }
}

impl Aggregate for Inbox {
    const KIND: &'static str = "inbox";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Receive { to, text, from_person } => {
                let own = self.undelivered().filter(|letter| letter.from == stamp.by).count();
                if own >= limits::UNDELIVERED_PER_SENDER
                    || self.undelivered().count() >= limits::UNDELIVERED_PER_INBOX
                {
                    return Err(ResidentFault::InboxFull(to).into());
                }
                Ok(vec![Event::LetterReceived { text, from_person }])
            }
            Command::MarkDelivered(number) if number > self.delivered => {
                Ok(vec![Event::LettersDelivered(number)])
            }
            Command::MarkDelivered(_) => Ok(vec![]),
        }
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event {
            Event::LetterReceived { text, from_person } => self.letters.push_back(Letter {
                number: self.last() + 1,
                from: stamp.by.clone(),
                from_person: *from_person,
                text: text.clone(),
                at: stamp.at,
            }),
            Event::LettersDelivered(number) => {
                self.delivered = *number;
                self.letters.retain(|letter| letter.number + limits::KEPT_MESSAGES as u64 > *number);
            }
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
