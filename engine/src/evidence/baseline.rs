//! What a folder's checks showed at the starts of recent attempts, and the failures that its owner has accepted.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::order::CheckOrder;
use super::verdict::CheckResult;
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::BlobId;
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::Stored;
use crate::project::options::Options;
use crate::project::recipe::Recipe;
use crate::project::source::TreeId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baselines {
    /// Newest first.
    runs: VecDeque<Baseline>,
    accepted: BTreeSet<String>,
}

/// A whole run of the checks on one tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    pub key: Key,
    /// The commands that it was made to be compared with. Which checks run depends on the files that changed.
    pub commands: BTreeSet<String>,
    pub checks: Vec<CheckResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    tree: TreeId,
    recipe: Recipe,
    options: Options,
    image: Option<String>,
}

#[derive(Debug)]
pub enum Command {
    Keep(Box<Baseline>),
    Accept(Vec<String>),
    /// Takes back every acceptance, and forgets every run.
    Clear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    BaselineKept(Box<Baseline>),
    FailuresAccepted(Vec<String>),
    BaselinesCleared,
}

impl Key {
    pub fn new(tree: TreeId, order: &CheckOrder, image: Option<String>) -> Self {
        Self { tree, recipe: order.recipe.clone(), options: order.options, image }
    }
}

impl Baselines {
    /// A run of the start that can be compared with these checks.
    pub fn find(&self, key: &Key, checks: &[CheckResult]) -> Option<&Baseline> {
        self.runs.iter().find(|run| run.key == *key && commands(checks).is_subset(&run.commands))
    }

    pub fn accepted(&self) -> &BTreeSet<String> {
        &self.accepted
    }
}

pub fn commands(checks: &[CheckResult]) -> BTreeSet<String> {
    checks.iter().map(|result| result.check.to_string()).collect()
}

impl Aggregate for Baselines {
    const KIND: &'static str = "baselines";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::Keep(baseline) => Event::BaselineKept(baseline),
            Command::Accept(tests)
                if self.accepted.iter().chain(&tests).collect::<BTreeSet<_>>().len()
                    > limits::KNOWN_FAILURES =>
            {
                return Err(Refusal::Full { what: "accepted failures", limit: limits::KNOWN_FAILURES });
            }
            Command::Accept(tests) => Event::FailuresAccepted(tests),
            Command::Clear => Event::BaselinesCleared,
        }])
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::BaselineKept(baseline) => {
                self.runs.retain(|run| run.key != baseline.key);
                self.runs.push_front((**baseline).clone());
                self.runs.truncate(limits::KEPT_BASELINES);
            }
            Event::FailuresAccepted(tests) => self.accepted.extend(tests.iter().cloned()),
            Event::BaselinesCleared => *self = Self::default(),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn blobs(&self) -> Vec<&BlobId> {
        let Self::BaselineKept(baseline) = self else { return Vec::new() };
        baseline.checks.iter().flat_map(CheckResult::stored).filter_map(Stored::blob).collect()
    }
}
