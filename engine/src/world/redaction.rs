//! What was removed from the journal, by whom and why.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::refusal::Refusal;

/// For each redacted record, by its number, the hash of what is left of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Redactions(pub BTreeMap<u64, String>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    Redacted {
        /// Each with the hash of what is left of it.
        records: Vec<(u64, String)>,
        /// The hashes of the blobs that were removed.
        blobs: Vec<String>,
        reason: String,
    },
}

impl Aggregate for Redactions {
    const KIND: &'static str = "redactions";
    /// A redaction is made while no world runs, so there is nothing to decide.
    type Command = std::convert::Infallible;
    type Event = Event;

    fn decide(&self, command: Self::Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, Event::Redacted { records, .. }: &Event, _: &Stamp) {
        self.0.extend(records.iter().cloned());
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
