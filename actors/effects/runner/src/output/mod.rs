//! Reads a check's whole output as it arrives, in bounded memory.
//!
//! Tests share the stream with their runner and can print anything. So only the formats that fit
//! the command are read, and no later line takes back a failure that an earlier one reported.

mod absence;
mod account;
mod cargo;
mod go;
mod java;
mod javascript;
mod names;
mod python;
mod tap;

use std::borrow::Cow;

use marina_engine::check::{Cases, Check, CheckKind, Exit, TestCounts};
use marina_process::Ending;

use self::absence::Absence;
pub(crate) use self::absence::not_in_python;
pub(crate) use self::account::{Account, Role};
pub(crate) use self::java::Reports;
use self::names::Names;
pub(crate) use self::names::Roll;
use crate::Runner;
use crate::project::package::Package;

/// A longer line loses its start: a runner's report follows whatever a test left unfinished.
const MAX_LINE_BYTES: usize = 8 * 1024;

/// One runner's way of reporting.
trait Format {
    fn read(&mut self, line: &str);

    fn finish(&mut self) -> Reported;
}

enum Reported {
    Nothing,
    Counts(TestCounts),
    /// A run began and did not reach its end, so what was counted vouches for nothing.
    Unfinished,
}

/// What a finished command showed.
pub(crate) struct Reading {
    pub(crate) exit: Exit,
    pub(crate) tests: Option<TestCounts>,
    pub(crate) cases: Option<Cases>,
}

pub(crate) struct Reader {
    line: Vec<u8>,
    formats: Vec<Box<dyn Format>>,
    names: Vec<Box<dyn Names>>,
    roll: Roll,
    is_script: bool,
    /// The root as a container names it, and as it is here. Some readers look at the files that a line names.
    roots: Option<[String; 2]>,
    absence: Absence,
}

impl Reader {
    pub(crate) fn new(runner: &Runner, check: &Check) -> Self {
        let root = &runner.root;
        let words: Vec<&str> = check.argv.0.iter().map(String::as_str).collect();
        let is_script = matches!(words.first(), Some(&("npm" | "pnpm" | "yarn" | "bun")));
        let formats: Vec<Box<dyn Format>> = match words.as_slice() {
            _ if check.kind != CheckKind::Test => Vec::new(),
            ["pytest", ..] | [_, "-m", "pytest", ..] => vec![Box::new(python::Pytest::new(Runs::One))],
            [_, "-m", "unittest", ..] => vec![Box::new(python::Unittest::new(Runs::One))],
            ["python" | "python3", "manage.py", ..] => {
                vec![Box::new(python::Unittest::new(Runs::One)), Box::new(python::Pytest::new(Runs::One))]
            }
            ["python" | "python3", ..] => vec![Box::new(python::Script::new())],
            ["cargo", ..] => vec![Box::<cargo::Cargo>::default()],
            ["go", ..] => vec![Box::<go::Go>::default()],
            ["mvn" | "gradle", ..] => vec![Box::<java::Console>::default()],
            ["node", ..] => vec![Box::new(tap::Tap::new(root, Runs::One))],
            ["bun", "test", ..] => javascript::formats(root, &["bun", "test"].into()),
            _ if is_script => {
                javascript::formats(root, &Package::read(root).unwrap_or_default().words_reached_from("test"))
            }
            _ => Vec::new(),
        };
        let names: Vec<Box<dyn Names>> = match words.as_slice() {
            _ if check.kind != CheckKind::Test => Vec::new(),
            ["cargo", ..] => vec![Box::new(names::Cargo::new(root))],
            ["go", ..] => vec![Box::<names::Go>::default()],
            ["mvn" | "gradle", ..] => vec![Box::new(java::Compilation)],
            ["node", ..] => vec![Box::new(names::Tap::new(root))],
            _ if is_script => vec![Box::new(names::Tap::new(root)), Box::<names::Bun>::default()],
            _ => Vec::new(),
        };
        Self {
            line: Vec::new(),
            formats,
            names,
            roll: Roll::new(runner),
            is_script,
            roots: runner
                .is_contained()
                .then(|| [&runner.seen(root), root].map(|root| format!(" {}/", root.display()))),
            absence: Absence::new(check),
        }
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            self.line.drain(..self.line.len().saturating_sub(MAX_LINE_BYTES));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(crate) fn finish(mut self, ending: Ending, account: Option<Account>) -> Reading {
        self.end_line();
        let total = self.formats.iter_mut().try_fold(None, |total, format| match format.finish() {
            Reported::Nothing => Some(total),
            Reported::Counts(counts) => Some(Some(total.unwrap_or_default() + counts)),
            Reported::Unfinished => None,
        });
        let printed = total.flatten();
        let tests = account.as_ref().map_or(printed, |account| account.correct(printed));
        let exit = match ending {
            Ending::Code(code) if code != 0 => self.absence.explain(code, tests).unwrap_or(Exit::Code(code)),
            _ => exit_of(ending),
        };
        if matches!(exit, Exit::Missing { .. }) {
            return Reading { exit, tests: None, cases: None };
        }
        self.names.iter_mut().for_each(|names| names.finish(&mut self.roll));
        Reading { exit, tests, cases: cases(self.roll, account, tests) }
    }

    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.line);
        let mut text = without_colour(&text);
        if let Some([theirs, ours]) = &self.roots {
            text = text.replace(theirs, ours).into();
        }
        // As on a terminal, a carriage return starts the line again.
        let mut line = text.trim_end().rsplit('\r').next().unwrap_or_default();
        // pnpm and Turborepo put the package's name before each line.
        if self.is_script
            && let Some((start, rest)) = line.split_once("test: ")
            && pattern!("^[@a-zA-Z0-9_./-]+[ :]$").is_match(start)
        {
            line = rest;
        }
        if !line.is_empty() {
            self.absence.read(line);
            self.formats.iter_mut().for_each(|format| format.read(line));
            self.names.iter_mut().for_each(|names| names.read(line, &mut self.roll));
        }
        self.line.clear();
    }
}

/// A runner's own account is preferred to the names that it printed.
fn cases(mut printed: Roll, account: Option<Account>, tests: Option<TestCounts>) -> Option<Cases> {
    match account {
        Some(account) if account.role == Role::Exact => printed.absorb(account.roll),
        Some(account) => return account.covers(tests).then_some(account.roll)?.into_cases(),
        None if printed.is_empty() => return tests.filter(|&tests| size(tests) == 0).map(|_| Cases::new()),
        None => {}
    }
    printed.into_cases()
}

pub(crate) fn exit_of(ending: Ending) -> Exit {
    match ending {
        Ending::Code(code) => Exit::Code(code),
        Ending::Signal(signal) => Exit::Signal(signal),
        Ending::TimedOut => Exit::TimedOut,
        Ending::Cancelled => Exit::Cancelled,
    }
}

pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    pattern!(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)").replace_all(text, "")
}

/// How many summaries a command is expected to print.
#[derive(Clone, Copy)]
enum Runs {
    /// The last is the runner's own, and any before it came from a test.
    One,
    /// A script may start a runner several times.
    Many,
}

impl Runs {
    fn record(self, total: &mut Option<TestCounts>, summary: TestCounts) {
        let before = total.unwrap_or_default();
        *total = Some(match self {
            Self::One => TestCounts { failed: summary.failed.max(before.failed), ..summary },
            Self::Many => before + summary,
        });
    }
}

impl From<Option<TestCounts>> for Reported {
    fn from(counts: Option<TestCounts>) -> Self {
        counts.map_or(Self::Nothing, Self::Counts)
    }
}

/// Adds up phrases such as "2 passed, 1 failed", which most runners use in some spelling.
fn tally(text: &str) -> TestCounts {
    let phrases = pattern!("([0-9]+) (?:tests? |(subtests?) )?([a-z]+)").captures_iter(text);
    phrases.fold(TestCounts::default(), |counts, phrase| {
        let n = number(&phrase[1]);
        counts
            + match &phrase[3] {
                "failed" | "fail" | "failing" | "error" | "errors" | "uncaught" | "unhandled" => failed(n),
                _ if phrase.get(2).is_some() => TestCounts::default(),
                "passed" | "pass" | "passing" => passed(n),
                "skipped" | "skip" | "ignored" | "pending" | "todo" | "xfailed" | "xpassed" | "known"
                | "expected" => skipped(n),
                _ => TestCounts::default(),
            }
    })
}

/// Digits that a pattern matched. Too many of them are still a great many.
fn number(digits: &str) -> u64 {
    digits.parse().unwrap_or(u64::MAX)
}

fn passed(passed: u64) -> TestCounts {
    TestCounts { passed, ..TestCounts::default() }
}

fn failed(failed: u64) -> TestCounts {
    TestCounts { failed, ..TestCounts::default() }
}

fn skipped(skipped: u64) -> TestCounts {
    TestCounts { skipped, ..TestCounts::default() }
}

fn size(counts: TestCounts) -> u64 {
    counts.passed.saturating_add(counts.failed).saturating_add(counts.skipped)
}

#[cfg(test)]
mod tests;
