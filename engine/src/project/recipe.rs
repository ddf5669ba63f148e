//! Recipes, and the words that name a step.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::project::allowlist;
use crate::project::check::{Argv, Check, Declared, Step};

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

    /// Each line is a check of its own.
    pub(crate) fn of_lines(lines: &[String]) -> Result<Self, Refusal> {
        Self::bounded(lines.iter().map(|line| Step::declared(line)).collect::<Result<_, _>>()?)
    }

    /// Whether any step is outside the allowlist.
    pub fn has_shell_lines(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Declared(_)))
    }

    /// Reads steps joined by `then`, such as `typecheck then make test`. One that the allowlist lacks is a shell line.
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        let step = |text: &str| match split(text)?.as_slice() {
            [word] if word == DETECTED => Ok(Step::Detected),
            [quoted] if quoted.contains(' ') => Step::declared(quoted),
            words => Step::from_words(words).or_else(|_| Step::declared(text)),
        };
        Self::bounded(parts(text).into_iter().map(step).collect::<Result<_, _>>()?)
    }

    fn bounded(steps: Vec<Step>) -> Result<Self, Refusal> {
        if steps.len() > limits::STEPS_PER_RECIPE {
            let limit = format!("{} steps", limits::STEPS_PER_RECIPE);
            return Err(Refusal::TooLong { what: "The recipe", limit });
        }
        Ok(Self(steps))
    }
}

/// Cuts at each `then` that is outside quotes and is not the shell's own, which follows a semicolon.
fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, word) in text.match_indices("then") {
        let (Some(before), Some(after)) = (text.get(start..at), text.get(at + word.len()..)) else {
            continue;
        };
        let is_word = before.ends_with(' ') && (after.is_empty() || after.starts_with(char::is_whitespace));
        if is_word
            && !before.trim_end_matches(' ').ends_with([';', '\n'])
            && shell_words::split(before).is_ok()
        {
            parts.push(before);
            start = at + word.len();
        }
    }
    parts.into_iter().chain(text.get(start..)).collect()
}

impl Step {
    fn declared(line: &str) -> Result<Self, Refusal> {
        match line.trim() {
            "" => Err(allowlist::refuse(line, "it is empty".to_owned())),
            line if line.len() > limits::MESSAGE_BYTES => Err(Refusal::TooLong {
                what: "The check",
                limit: format!("{} KiB", limits::MESSAGE_BYTES >> 10),
            }),
            line => Ok(Self::Declared(Declared { line: line.to_owned(), ..Declared::default() })),
        }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_outside_the_allowlist_is_a_shell_line() {
        let shell = |line| Step::declared(line).unwrap();
        for (text, expected) in [
            ("lint then make test", vec![Step::Lint, shell("make test")]),
            ("'uv run pytest' then detected", vec![shell("uv run pytest"), Step::Detected]),
            ("pytest && grep -q 'a then b' out", vec![shell("pytest && grep -q 'a then b' out")]),
            ("if true; then tox; fi", vec![shell("if true; then tox; fi")]),
        ] {
            assert_eq!(Recipe::parse(text), Ok(Recipe(expected)), "{text}");
        }
        assert!(Recipe::parse("lint then").is_err());
    }
}
