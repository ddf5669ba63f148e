//! How far a task has come.

use serde::{Deserialize, Serialize};

use super::intent::Intent;

/// The steps of a task. A coder may skip one, or go back.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    #[default]
    Inspect,
    Plan,
    Patch,
    Verify,
    Submit,
}

impl Stage {
    /// Running the tests before any change is still a look at the project.
    pub(super) fn after(self, intent: &Intent) -> Self {
        match intent {
            Intent::Write { .. } => Self::Patch,
            Intent::Verify { .. } | Intent::Run(_) if self >= Self::Patch => Self::Verify,
            Intent::Prove => Self::Submit,
            _ => self,
        }
    }
}
