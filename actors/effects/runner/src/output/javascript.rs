//! The runners that a package script may start.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::Path;

use marina_engine::check::TestCounts;

use super::tap::Tap;
use super::{Format, Reported, Runs, failed, number, passed, skipped, tally};
use crate::files;

/// The formats of the runners that a script's `words` name, or all of them if it names none.
pub(super) fn formats(root: &Path, words: &BTreeSet<&str>) -> Vec<Box<dyn Format>> {
    let names = |programs: &[&str]| {
        words.iter().any(|word| programs.contains(&files::name_of(word).trim_end_matches(".js")))
    };
    let summary = |read| Box::new(Summary { read, state: State::default() }) as Box<dyn Format>;
    let all = [
        (names(&["jest", "react-scripts"]), summary(jest)),
        (names(&["vitest"]), summary(vitest)),
        (names(&["mocha", "_mocha"]), summary(mocha)),
        (names(&["bun"]) && words.contains("test"), summary(bun)),
        (names(&["ava"]), summary(ava)),
        (names(&["uvu"]), summary(uvu)),
        (names(&["tape", "tap", "--tap", "--test"]), Box::new(Tap::new(root, Runs::Many))),
    ];
    // `bun run test` in other packages has the words of `bun test`, and may start anything.
    let delegates = words.contains("run") && names(&["--filter", "--cwd", "--workspaces", "--prefix"]);
    let is_open = delegates || !all.iter().any(|(named, _)| *named);
    all.into_iter().filter(|(named, _)| *named || is_open).map(|(_, format)| format).collect()
}

struct Summary {
    read: fn(&mut State, &str),
    state: State,
}

#[derive(Default)]
struct State {
    /// What the lines so far of a summary said.
    pending: TestCounts,
    total: Option<TestCounts>,
}

impl State {
    fn add(&mut self, counts: TestCounts) {
        Runs::Many.record(&mut self.total, counts);
    }

    /// A file that could not be loaded fails without any failing test.
    fn add_after_files(&mut self, tests: TestCounts) {
        let files = take(&mut self.pending);
        self.add(TestCounts { failed: tests.failed.max(files.failed), ..tests });
    }
}

impl Format for Summary {
    fn read(&mut self, line: &str) {
        (self.read)(&mut self.state, line);
    }

    fn finish(&mut self) -> Reported {
        self.state.total.into()
    }
}

fn jest(state: &mut State, line: &str) {
    if line.starts_with("Test Suites: ") {
        state.pending = tally(line);
    } else if line.starts_with("Tests: ") && line.ends_with(" total") {
        state.add_after_files(tally(line));
    }
}

fn vitest(state: &mut State, line: &str) {
    let line = line.trim_start();
    if line.starts_with("Test Files  ") {
        state.pending = tally(line);
    } else if pattern!(r"^Tests  (no tests|[0-9].* \([0-9]+\))$").is_match(line) {
        state.add_after_files(tally(line));
    } else if pattern!("^Errors  [0-9]+ errors?$").is_match(line) {
        state.add(tally(line));
    }
}

fn mocha(state: &mut State, line: &str) {
    if pattern!(r"^ +[0-9]+ (passing \([0-9]+[a-z]+\)|pending|failing)$").is_match(line) {
        state.add(tally(line));
    }
}

fn bun(state: &mut State, line: &str) {
    if pattern!("^ *[0-9]+ (pass|fail|skip|todo|errors?)$").is_match(line) {
        state.pending = state.pending + tally(line);
    } else if pattern!("^Ran [0-9]+ tests? across [0-9]+ files?").is_match(line) {
        let counts = take(&mut state.pending);
        state.add(counts);
    }
}

fn ava(state: &mut State, line: &str) {
    let summary = pattern!(
        "^  [0-9]+ (tests? (passed|failed|skipped|todo)|known failures?|uncaught exceptions?|unhandled rejections?)$"
    );
    if summary.is_match(line) {
        state.add(tally(line));
    } else if pattern!("^  [0-9]+ (hooks? failed|tests? remained pending)").is_match(line) {
        state.add(failed(1));
    }
}

/// Its total leaves out the skipped tests, and it prints no number of failures.
fn uvu(state: &mut State, line: &str) {
    let Some(found) = pattern!("^  (Total|Passed|Skipped): +([0-9]+)$").captures(line) else { return };
    let n = number(&found[2]);
    match &found[1] {
        "Total" => state.pending = failed(n),
        "Passed" => state.pending = passed(n) + failed(state.pending.failed.saturating_sub(n)),
        _ => {
            let counts = take(&mut state.pending);
            state.add(counts + skipped(n));
        }
    }
}
