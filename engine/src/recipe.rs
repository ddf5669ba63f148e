//! Recipes, and the words that name a step.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::allowlist;
use crate::check::{Argv, Check, Step};
use crate::limits;
use crate::refusal::Refusal;

/// The saved recipe that `code verify` prefers to detection.
pub const DEFAULT: &str = "default";
/// The project's own chain, which needs no saving.
pub(crate) const DETECTED: &str = "detected";

/// The steps of a verification, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe(pub Vec<Step>);

impl Recipe {
    pub fn detected() -> Self {
        Self(vec![Step::Detected])
    }

    /// Git can check whitespace, and nothing about what the code does.
    pub(crate) fn is_whitespace_only(&self) -> bool {
        self.0.iter().all(|step| matches!(step, Step::Command(argv) if argv.0.first().is_some_and(|program| program == "git")))
    }

    /// Reads steps joined by `then`, such as `typecheck then cargo test`.
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        let words = split(text)?;
        let step = |words: &[String]| match words {
            [word] if word == DETECTED => Ok(Step::Detected),
            _ => Step::from_words(words),
        };
        let steps = words.split(|word| word == "then").map(step).collect::<Result<Vec<_>, _>>()?;
        if steps.len() > limits::STEPS_PER_RECIPE {
            let limit = format!("{} steps", limits::STEPS_PER_RECIPE);
            return Err(Refusal::TooLong { what: "The recipe", limit });
        }
        Ok(Self(steps))
    }
}

impl Step {
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        Self::from_words(&words(text)?)
    }

    pub(crate) fn from_words(words: &[String]) -> Result<Self, Refusal> {
        match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["test", arguments @ ..] => {
                allowlist::require_test_arguments(arguments)?;
                Ok(Self::Test { arguments: Argv::of(arguments).0 })
            }
            ["typecheck"] => Ok(Self::Typecheck),
            ["lint"] => Ok(Self::Lint),
            ["build"] => Ok(Self::Build),
            ["dashboard:build"] => Ok(Self::DashboardBuild),
            _ => {
                let argv = Argv(words.to_vec());
                allowlist::classify(&argv)?;
                Ok(Self::Command(argv))
            }
        }
    }
}

/// Reads one command: words with shell-style quoting, or `--argv` and a JSON array.
pub(crate) fn words(text: &str) -> Result<Vec<String>, Refusal> {
    let Some(json) = text.strip_prefix("--argv") else { return split(text) };
    serde_json::from_str(json)
        .map_err(|error| allowlist::refuse(text, format!("--argv needs a JSON array of strings ({error})")))
}

pub(crate) fn split(text: &str) -> Result<Vec<String>, Refusal> {
    shell_words::split(text).map_err(|_| allowlist::refuse(text, "a quote is not closed".to_owned()))
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Detected => f.write_str(DETECTED),
            Self::Test { arguments } if arguments.is_empty() => f.write_str("test"),
            Self::Test { arguments } => write!(f, "test {}", shell_words::join(arguments)),
            Self::Typecheck => f.write_str("typecheck"),
            Self::Lint => f.write_str("lint"),
            Self::Build => f.write_str("build"),
            Self::DashboardBuild => f.write_str("dashboard:build"),
            Self::Command(argv) => argv.fmt(f),
            Self::Declared(declared) => Check::declared(declared.clone()).fmt(f),
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Step::to_string).collect::<Vec<_>>().join(" then "))
    }
}
