//! The record of one call of a Kit.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::refusal::Refusal;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Job {
    #[default]
    Unknown,
    Running(Intent),
    Ended(Intent, JobOutcome),
}

/// Each can be sent twice, since the process that holds the journal may end before it answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Begin(Intent),
    End(JobOutcome),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    JobIntended(Intent),
    JobEnded(JobOutcome),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    pub kit: String,
    /// The id of the image.
    pub image: String,
    /// As one line of the shell, cut if it is long.
    pub arguments: String,
    /// The job that started it.
    pub parent: Option<String>,
    pub is_split: bool,
    pub hosts: Vec<String>,
    /// The services whose secrets the proxy adds.
    pub services: Vec<String>,
    /// The optional capabilities and credentials that it does not get.
    pub skipped: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobOutcome {
    pub ending: Ending,
    pub output_bytes: u64,
    /// The first of the hosts that the proxy refused.
    pub blocked: Vec<String>,
    /// The engine was asked, and no longer has the container.
    pub is_removed: bool,
    pub patch: Option<Patch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// As a shell reports it: 128 and the signal's number, if one ended it.
    Exited(u8),
    TimedOut,
    TooMuchOutput,
    /// The job or the process that called it has ended.
    Abandoned,
    Failed(String),
    /// Marina died before it could record what happened.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub path: String,
    pub sha256: String,
    pub files: u64,
}

impl JobOutcome {
    pub fn of(ending: Ending) -> Self {
        Self { ending, output_bytes: 0, blocked: Vec::new(), is_removed: false, patch: None }
    }
}

impl Aggregate for Job {
    const KIND: &'static str = "job";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match (self, command) {
            (Self::Unknown, Command::Begin(intent)) => vec![Event::JobIntended(intent)],
            (Self::Running(_), Command::End(outcome)) => vec![Event::JobEnded(outcome)],
            _ => Vec::new(),
        })
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match (&*self, event) {
            (_, Event::JobIntended(intent)) => *self = Self::Running(intent.clone()),
            (Self::Running(intent), Event::JobEnded(outcome)) => {
                *self = Self::Ended(intent.clone(), outcome.clone());
            }
            (_, Event::JobEnded(_)) => {}
        }
    }

    fn open_work(&self) -> usize {
        usize::from(matches!(self, Self::Running(_)))
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        if matches!(self, Self::JobIntended(_)) { 1 } else { -1 }
    }
}

/// The words that follow "was".
impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "running the Kit `{}`", format!("{} {}", self.kit, self.arguments).trim_end())
    }
}
