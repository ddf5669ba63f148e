//! What a proof records of the change itself: how far the tests reached into it, and what is wrong with it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text::{count, some_of};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub flaw: Flaw,
    /// A path with its line, or a test's id. It is empty for a flaw of the whole change.
    pub place: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Flaw {
    Unparsed,
    /// A new function that no test executes.
    Untested,
    /// The same, in a file that was there before and that no test loads. It is only a notice.
    UntestedScript,
    /// The same, for a method that the language calls by convention, such as `__repr__`. It is only a notice.
    UntestedProtocol,
    SkippedTest,
    /// A new test that is skipped on a condition which older tests have too. It is only a notice.
    SkippedHere,
    /// A new test that failed, and was then removed.
    DroppedTest,
    Tampering,
    /// No test fails without the change.
    Unshown,
    SurvivingFault,
    FittedToTest,
    /// The linter was exchanged, and the old one is no longer installed. It is only a notice.
    ReplacedLinter,
    /// Tests were rewritten for a dependency's new major version. It is only a notice.
    UpgradedDependency,
}

/// Which changed lines the checks executed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reached {
    pub kind: ChangeOf,
    pub ran: u64,
    pub not_run: BTreeMap<String, Vec<u32>>,
    /// Changed source files, of some or all of whose lines nothing is known.
    pub unmeasured: Vec<String>,
}

/// The most that a change touches, from the least.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeOf {
    #[default]
    Docs,
    Tests,
    /// Settings, data and whatever else is no source.
    Data,
    Source,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutants {
    pub caught: u64,
    pub survivors: Vec<Finding>,
    /// Those for which no time was left, or that no run could judge.
    pub untried: u64,
}

impl Flaw {
    pub(crate) fn is_notice(self) -> bool {
        matches!(
            self,
            Self::UntestedScript
                | Self::UntestedProtocol
                | Self::SkippedHere
                | Self::ReplacedLinter
                | Self::UpgradedDependency
        )
    }
}

impl Finding {
    pub fn at(flaw: Flaw, path: &str, line: u32, text: impl Into<String>) -> Self {
        Self { flaw, place: format!("{path}:{line}"), text: text.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.is_empty() {
            f.write_str(&self.text)
        } else {
            write!(f, "{} {}", self.place, self.text)
        }
    }
}

impl Reached {
    /// The changed lines that can run and were measured.
    pub fn measured(&self) -> u64 {
        self.ran + self.not_run.values().map(|lines| lines.len() as u64).sum::<u64>()
    }

    /// Such as `src/a.py:40-41`.
    pub fn gaps(&self) -> Vec<String> {
        let of_file = |(path, lines): (&String, &Vec<u32>)| {
            let span = |run: &[u32]| match run {
                [first, .., last] => format!("{path}:{first}-{last}"),
                one => format!("{path}:{}", one[0]),
            };
            lines.chunk_by(|a, b| a + 1 == *b).map(span).collect::<Vec<_>>()
        };
        self.not_run.iter().flat_map(of_file).collect()
    }
}

impl fmt::Display for Reached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            match (self.kind, self.measured()) {
                (ChangeOf::Docs, _) => Some("only comments and docs changed".to_owned()),
                (ChangeOf::Tests, _) => Some("only tests changed".to_owned()),
                (ChangeOf::Data, _) => Some("no source changed".to_owned()),
                (_, 0) => {
                    self.unmeasured.is_empty().then(|| "no line that can run was added or changed".to_owned())
                }
                (_, lines) => Some(format!("tests ran {} of {}", self.ran, count(lines, "changed line"))),
            },
            (!self.not_run.is_empty()).then(|| format!("not run: {}", some_of(&self.gaps()))),
            (!self.unmeasured.is_empty())
                .then(|| format!("lines could not be measured in {}", some_of(&self.unmeasured))),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

impl fmt::Display for Mutants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.caught + self.survivors.len() as u64 {
            0 if self.untried == 0 => {
                return f.write_str("the changed lines have no place for a small fault");
            }
            tried => write!(f, "tests caught {} of {}", self.caught, count(tried, "small fault"))?,
        }
        if self.untried > 0 {
            write!(f, "; {} more could not be tried in time", self.untried)
        } else {
            Ok(())
        }
    }
}
