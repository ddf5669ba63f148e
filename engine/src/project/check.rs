//! Commands that check a project, and what running one showed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::refusal::{CheckFault, Refusal};
use crate::base::revision::{before_2, since_2};
use crate::project::coverage::Coverage;

/// A program and its arguments. No shell ever reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argv(pub Vec<String>);

impl Argv {
    pub fn of(words: &[&str]) -> Self {
        Self(words.iter().map(|&word| word.to_owned()).collect())
    }
}

impl fmt::Display for Argv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_words::join(&self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CheckKind {
    Test,
    Typecheck,
    Lint,
    Build,
    /// Git's whitespace check, the last resort for a project with no checks of its own.
    Whitespace,
    /// A command that checks nothing, such as `git status`.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub kind: CheckKind,
    pub argv: Argv,
    /// In place of the usual time limit.
    pub budget_ms: Option<u64>,
    /// Where it runs, relative to the workspace's root. It is empty for the root itself.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub folder: String,
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub origin: Origin,
    /// Set when only some of its tests are wanted.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub only: Option<Wanted>,
}

/// Who chose a check's command, which decides what it may be and how its failures count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// The check has one of the allowlist's shapes.
    #[default]
    Listed,
    /// Detection found it in the project's files, such as `make test`.
    Detected,
    /// A type checker that the project configures and does not run in its own checks. Each error is a
    /// failed case, and only those that are new count.
    Added,
    /// A [`Declared`] line. The check's command is `sh -c <line>`.
    Declared { report: Option<String> },
}

/// A shell line that the owner or the repository names as a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declared {
    pub line: String,
    /// Relative to the workspace's root, and empty for the root itself.
    pub folder: String,
    /// The JUnit XML or TAP files that it writes: a path or a glob, relative to `folder`.
    pub report: Option<String>,
}

/// The tests that a run is for: those with one of these ids, and those in one of these files.
///
/// A runner leaves out the others where it can, and otherwise runs them too. It never runs a test that
/// the whole check would leave out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    pub tests: BTreeSet<String>,
    /// Relative to the workspace's root. Some may be absent, or belong to another check.
    pub files: BTreeSet<String>,
}

/// One part of a recipe, before the project says which command it means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// The project's whole chain.
    Detected,
    /// The project's tests, with selectors or flags for its runner.
    Test {
        arguments: Vec<String>,
    },
    Typecheck,
    Lint,
    Build,
    /// The package script `dashboard:build`.
    DashboardBuild,
    Command(Argv),
    Declared(Declared),
}

/// What a project's files say about how it is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Such as "Python".
    pub language: String,
    /// The marker that decided, such as "pyproject.toml".
    pub marker: String,
    pub package_manager: Option<String>,
    pub checks: Vec<Check>,
    /// Programs that the checks need and that are not installed.
    pub missing: Vec<String>,
    /// Why it has no checks, if that is a fault in its files.
    pub problem: Option<NotReady>,
}

/// How much of the fence holds around commands on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Confined {
    Off,
    /// `home_exposed_by` is a writable folder that holds Marina's home.
    Partly {
        why: String,
        has_landlock: bool,
        home_exposed_by: Option<String>,
    },
    Wholly,
}

/// Steps resolved to commands that the environment can run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub checks: Vec<Check>,
    /// What a reader of the verdict should know, such as "runner: unittest (pytest unavailable)".
    pub notes: Vec<String>,
    /// The container image that they run in.
    pub image: Option<String>,
}

/// Why nothing can be checked, and the way forward.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NotReady(pub String);

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
    /// A test runner failed with this code only because it found no tests.
    NoTests(i32),
    /// The program, or the runner that it should load, is not installed.
    Missing {
        reason: String,
    },
    /// Marina could not start or follow the process.
    Broken {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: u64,
    /// Errors count as failures.
    pub failed: u64,
    /// Ignored, to-do and expected-failure tests count as skipped.
    pub skipped: u64,
}

/// One finished command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub exit: Exit,
    pub duration_ms: u64,
    /// Both output streams as written, cut to a head and a tail with a mark between them.
    pub output: String,
    /// What a test runner reported, read from the whole output. `None` if none reported.
    pub tests: Option<TestCounts>,
    /// `None` if the runner does not name its tests.
    pub cases: Option<Cases>,
    /// No known test runner was expected or seen, so the exit code is all there is to judge by.
    #[serde(default)]
    pub is_exit_only: bool,
    /// The hosts that it asked for, and that the fence kept it from.
    #[serde(skip)]
    pub denied_hosts: Vec<String>,
    /// Of the places that were watched.
    #[serde(skip)]
    pub coverage: Coverage,
}

/// Each test by an id that stays the same in another directory and when lines move. An id is one line.
pub type Cases = BTreeMap<String, CaseOutcome>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaseOutcome {
    Passed,
    Failed,
    /// Also ignored, to-do and expected to fail.
    Skipped,
    /// The id names a file, a package or a build that did not load, so its tests are unknown.
    Unloadable,
}

/// An isolated install of locked dependencies, made before the checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation<Output = String> {
    pub argv: Argv,
    /// What was and was not allowed, in a few words.
    pub policy: String,
    pub lockfile: String,
    pub lockfile_sha256: String,
    pub exit: Exit,
    pub duration_ms: u64,
    pub output: Output,
}

impl Check {
    /// A whole check of the allowlist, in the workspace's root.
    pub fn new(kind: CheckKind, argv: Argv) -> Self {
        Self { kind, argv, budget_ms: None, folder: String::new(), origin: Origin::Listed, only: None }
    }

    pub fn declared(Declared { line, folder, report }: Declared) -> Self {
        let origin = Origin::Declared { report };
        Self { folder, origin, ..Self::new(CheckKind::Test, Argv::of(&["sh", "-c", &line])) }
    }
}

/// As a person would type it in the workspace's root.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.folder.is_empty() {
            write!(f, "cd {} && ", shell_words::quote(&self.folder))?;
        }
        match (&self.origin, self.argv.0.last()) {
            (Origin::Declared { .. }, Some(line)) => f.write_str(line),
            _ => self.argv.fmt(f),
        }
    }
}

impl Ran {
    /// For a command that left nothing to read.
    pub fn silent(exit: Exit) -> Self {
        Self {
            exit,
            duration_ms: 0,
            output: String::new(),
            tests: None,
            cases: None,
            is_exit_only: false,
            denied_hosts: Vec::new(),
            coverage: Coverage::new(),
        }
    }
}

impl CaseOutcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unloadable)
    }
}

impl Exit {
    /// Whether no further check should start.
    pub fn halts(&self) -> bool {
        matches!(self, Self::Cancelled | Self::Broken { .. })
    }
}

impl<Output> Installation<Output> {
    pub fn with_output<Other>(self, output: Other) -> Installation<Other> {
        let Self { argv, policy, lockfile, lockfile_sha256, exit, duration_ms, .. } = self;
        Installation { argv, policy, lockfile, lockfile_sha256, exit, duration_ms, output }
    }

    /// A fault of the machine's is told from an install that failed.
    pub fn require_success(&self) -> Result<(), Refusal> {
        let failure = format!("the dependencies were not installed: `{}`: {}", self.argv, self.exit);
        match self.exit {
            Exit::Code(0) => Ok(()),
            Exit::Broken { .. } => Err(Refusal::Broken(failure)),
            _ => Err(Refusal::Declined(failure)),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) | Self::NoTests(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("stopped"),
            Self::Missing { reason } | Self::Broken { reason } => f.write_str(reason),
        }
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

impl std::ops::Add for TestCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}

impl From<NotReady> for Refusal {
    fn from(NotReady(reason): NotReady) -> Self {
        CheckFault::NotReady(reason).into()
    }
}
