//! The shape shared by everything that is rebuilt from a journal stream.

use std::fmt::Debug;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::ids::{BlobId, Name};
use crate::base::refusal::Refusal;

/// Differs between any two versions of these rules. States are free to change shape, but for any type that
/// an event holds too.
pub const RULES: u64 = include!(concat!(env!("OUT_DIR"), "/rules"));

/// State that one stream owns. The default value is the state of an empty stream.
pub trait Aggregate: Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The first part of its streams' names.
    const KIND: &'static str;

    type Command: Send + 'static;
    type Event: Fact;

    /// No events means that the command is already true.
    fn decide(&self, command: Self::Command, stamp: &Stamp) -> Result<Vec<Self::Event>, Refusal>;

    /// The only place where state changes.
    fn evolve(&mut self, event: &Self::Event, stamp: &Stamp);

    /// How many things have begun and not ended. It equals the sum of [`Fact::opens`] over the stream.
    fn open_work(&self) -> usize {
        0
    }
}

/// An event. Its stored shape only grows: by variants at the end, and by fields that name their [revision](crate::base::revision).
pub trait Fact: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {
    fn kind(&self) -> &'static str;

    /// 1 if it begins something that a crash would leave open, -1 if it ends such a thing.
    fn opens(&self) -> isize {
        0
    }

    fn blobs(&self) -> Vec<&BlobId> {
        Vec::new()
    }
}

/// Who caused an event, and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub by: Name,
    pub at: Timestamp,
}

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Zero if the clock went backwards.
    pub fn ms_since(self, earlier: Self) -> u64 {
        u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0)
    }
}

/// The [`Aggregate::KIND`] and the key that make up a stream's name.
pub fn split_stream(stream: &str) -> (&str, &str) {
    stream.split_once('/').unwrap_or((stream, ""))
}
