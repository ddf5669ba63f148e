//! What an automation is: when it starts, and what it then does.

use std::fmt;
use std::time::Duration;

use chrono::{DateTime, TimeZone};
use croner::parser::{CronParser, Seconds, Year};
use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::base::aggregate::Timestamp;
use crate::base::gate::Gate;
use crate::base::ids::Label;
use crate::base::limits;
use crate::base::text::headline;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub name: Label,
    /// In one workspace, the automations with one key have one open run between them.
    pub key: Label,
    pub trigger: Trigger,
    pub steps: Vec<Step>,
    /// The steps that take over when a command of `steps` has run and failed.
    pub recover: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// Only `auto run` starts it.
    Manual,
    Cron(String),
    Every {
        ms: u64,
    },
    Files(String),
    Http {
        url: String,
        every_ms: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Command { line: String, retries: u8 },
    Question(String),
    Pause { ms: u64 },
}

/// Five fields, as in a crontab.
pub struct Schedule(croner::Cron);

/// A pattern for paths from a workspace's root.
#[derive(Clone)]
pub struct FileGlob(GlobMatcher);

impl Definition {
    /// The steps of `recover` are numbered after the others.
    pub fn step(&self, index: usize) -> Option<&Step> {
        self.steps.iter().chain(&self.recover).nth(index)
    }

    pub(super) fn step_after(&self, index: usize) -> Option<usize> {
        Some(index + 1).filter(|&next| next != self.steps.len() && self.step(next).is_some())
    }

    pub(super) fn step_after_failed(&self, index: usize) -> Option<usize> {
        (index < self.steps.len() && !self.recover.is_empty()).then_some(self.steps.len())
    }
}

impl Trigger {
    /// What its author must pass for it to be watched. A request can reach whatever this machine can.
    pub fn gates(&self) -> &'static [Gate] {
        match self {
            Self::Http { .. } => &[Gate::Read, Gate::Unrestricted],
            _ => &[Gate::Read],
        }
    }
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let expected = "give a minute (0-59), an hour (0-23), a day (1-31), a month (1-12) and a weekday (0-7), as in `0 3 * * *`";
        parser.parse(text).map(Self).map_err(|_| expected.to_owned())
    }

    /// By the wall clocks of `zone`. `None` for a date that never comes.
    pub fn next_after(&self, now: Timestamp, zone: &impl TimeZone) -> Option<Timestamp> {
        let now = DateTime::from_timestamp(now.0.div_euclid(1000), 0)?.with_timezone(zone);
        Some(Timestamp(self.0.find_next_occurrence(&now, false).ok()?.timestamp_millis()))
    }
}

impl FileGlob {
    pub fn parse(text: &str) -> Result<Self, String> {
        let pattern = text.trim_start_matches("./").trim_end_matches('/');
        if pattern.starts_with("~/") || pattern.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err("it must lead down from the workspace's root".to_owned());
        }
        if pattern.starts_with('!') || pattern.contains('\\') {
            return Err("it takes no `!` before it, and `/` between folders".to_owned());
        }
        if let Some(part) =
            pattern.split('/').find(|part| [".git", "node_modules", "__pycache__"].contains(part))
        {
            return Err(format!("{part} is never watched"));
        }
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        glob.map(|glob| Self(glob.compile_matcher())).map_err(|why| why.kind().to_string())
    }

    /// A folder that matches stands for everything in it.
    pub fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| path.split_at(at).0);
        folders.chain([path]).any(|path| self.0.is_match(path))
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manual => f.write_str("only by `auto run`"),
            Self::Cron(schedule) => write!(f, "cron {schedule}"),
            Self::Every { ms } => write!(f, "every {}", span(*ms)),
            Self::Files(glob) => write!(f, "when {glob} changes"),
            Self::Http { url, every_ms } => write!(f, "when {url} changes, asked every {}", span(*every_ms)),
        }
    }
}

/// One line.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { line, .. } => f.write_str(&headline(line, limits::TITLE_CHARS)),
            Self::Question(text) => write!(f, "ask: {}", headline(text, limits::TITLE_CHARS)),
            Self::Pause { ms } => write!(f, "pause for {}", span(*ms)),
        }
    }
}

fn span(ms: u64) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_millis(ms))
}
