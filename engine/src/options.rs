//! How a verification is to be run: its scope, its budget, its type check and its dependencies.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub scope: Scope,
    /// The time that the whole suite may take.
    pub budget_ms: Option<u64>,
    pub typecheck: Typecheck,
    pub dependencies: Dependencies,
}

/// The options that a command or the operator named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    pub scope: Option<Scope>,
    pub budget_ms: Option<u64>,
    pub typecheck: Option<Typecheck>,
    pub dependencies: Option<Dependencies>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Scope {
    /// The tests relevant to the change, or the whole suite if there are none.
    #[default]
    Auto,
    Changed,
    Full,
    #[strum(serialize = "changed+full")]
    ChangedThenFull,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Typecheck {
    /// Run the type checker if the project configures one.
    #[default]
    #[strum(to_string = "auto", serialize = "on")]
    Auto,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Dependencies {
    /// Probe the environment, and install nothing.
    #[default]
    Check,
    /// Do not even probe.
    None,
    /// Install locked dependencies with the lockfile's manager, where that can be isolated.
    Auto,
    Npm,
    Bun,
    Pnpm,
    Yarn,
    Uv,
    Pip,
}

impl Options {
    #[must_use]
    pub fn with(self, choices: Choices) -> Self {
        Self {
            scope: choices.scope.unwrap_or(self.scope),
            budget_ms: choices.budget_ms.or(self.budget_ms),
            typecheck: choices.typecheck.unwrap_or(self.typecheck),
            dependencies: choices.dependencies.unwrap_or(self.dependencies),
        }
    }
}
