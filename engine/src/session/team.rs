//! Who works in a session besides its creator and its assignee, and which of them may change files.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attempt, Session};
use crate::base::ids::{Label, Name};
use crate::base::refusal::{AttemptFault, Refusal, TeamFault};
use crate::base::text::headline;

/// A crew as its session knows it. Access to the session follows this list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Team {
    pub crew: Label,
    pub members: BTreeSet<Name>,
    /// The crew was formed around one attempt, and ends with it.
    pub is_for_attempt: bool,
}

/// Who takes the session's tasks.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    #[default]
    Single,
    Crew,
}

impl Session {
    pub fn team(&self) -> Option<&Team> {
        self.team.as_ref()
    }

    /// The holder of the write lock. With none, whoever works here may write.
    pub fn writer(&self) -> Option<&Name> {
        self.writer.as_ref()
    }

    pub fn driver(&self) -> Driver {
        self.driver
    }

    pub fn members(&self) -> impl Iterator<Item = &Name> {
        self.team.iter().flat_map(|team| &team.members)
    }

    /// Whether `name` is in the crew or works on the active attempt.
    pub fn is_at_work(&self, name: &Name) -> bool {
        self.has_member(name) || self.require_assignee(name).is_ok()
    }

    pub fn has_member(&self, name: &Name) -> bool {
        self.team.as_ref().is_some_and(|team| team.members.contains(name))
    }

    /// Everyone who may see the session now.
    pub fn participants(&self) -> BTreeSet<&Name> {
        self.members().chain(&self.assignee).chain([&self.header.creator]).collect()
    }

    /// The active attempt, if `by` was in its crew at the start and still is.
    pub fn require_roster(&self, by: &Name) -> Result<&Attempt, Refusal> {
        let attempt = self.active().ok_or(AttemptFault::NoneActive)?;
        let is_on_roster = attempt.assignment.roster.contains(by) && self.has_member(by);
        if is_on_roster { Ok(attempt) } else { Err(TeamFault::NotOnRoster.into()) }
    }

    pub fn require_lock(&self, by: &Name) -> Result<(), Refusal> {
        match &self.writer {
            Some(holder) if holder != by => Err(TeamFault::Locked(holder.clone()).into()),
            _ => Ok(()),
        }
    }

    pub fn require_no_team(&self) -> Result<(), Refusal> {
        self.team.as_ref().map_or(Ok(()), |team| Err(TeamFault::HasCrew(team.crew.clone()).into()))
    }

    pub(super) fn recipient(&self, given: &str) -> Result<Name, TeamFault> {
        let mut known = self.participants().into_iter().chain(&self.actors);
        let found = known.find(|name| name.0.eq_ignore_ascii_case(given)).cloned();
        found.ok_or_else(|| TeamFault::NotParticipant(headline(given, 40)))
    }
}
