//! The runners that a package script may start.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::Path;

use marina_engine::project::check::TestCounts;

use super::bun::Bun;
use crate::languages::Part;
use crate::output::{
    Extent, Format, Lines, Listener, Runs, Sign, Source, Tally, Tap, TapNames, failed, number, passed,
    skipped, tally,
};
use crate::project::invocation::Invocation;

pub(super) fn listener(root: &Path, invocation: &Invocation, part: Part) -> Listener {
    let is_node = invocation.program() == "node" && invocation.words.iter().any(|word| word == "--test");
    let extent = if is_node { Extent::Ceiling } else { Extent::Partial };
    Listener {
        formats: if is_node {
            vec![Box::new(Tap::new(root, Runs::One))]
        } else {
            formats(root, invocation, part)
        },
        names: vec![Box::new(TapNames::new(root)), Box::<Bun>::default()],
        source: Some(Source::Injected { name: "node-report", extent, numbers_duplicates: true }),
    }
}

/// The formats of the runners that a package's command names, or all of them if it names none or is no such command.
fn formats(root: &Path, invocation: &Invocation, part: Part) -> Vec<Box<dyn Format>> {
    let words: BTreeSet<&str> = invocation.commands.iter().flat_map(|command| command.programs()).collect();
    let names = |programs: &[&str]| words.iter().any(|word| programs.contains(&word.trim_end_matches(".js")));
    let runs_bun = invocation
        .commands
        .iter()
        .any(|command| command.words.windows(2).any(|pair| pair == ["bun", "test"]));
    let all = [
        (names(&["jest", "react-scripts"]), Lines::of(jest)),
        (names(&["vitest"]), Lines::of(vitest)),
        (names(&["mocha", "_mocha"]), Lines::of(mocha)),
        (runs_bun, Lines::of(bun)),
        (names(&["ava"]), Lines::of(ava)),
        (names(&["uvu"]), Lines::of(uvu)),
        (names(&["tape", "tap", "--tap", "--test", "ava", "bats"]), Box::new(Tap::new(root, Runs::Many))),
    ];
    // A script in another package may start anything.
    let delegates =
        names(&["--filter", "--workspaces", "--recursive"]) || words.contains("pnpm") && words.contains("-r");
    let is_open = part != Part::Direct || delegates || !all.iter().any(|(named, _)| *named);
    all.into_iter().filter(|(named, _)| *named || is_open).map(|(_, format)| format).collect()
}

pub(super) fn sign(line: &str) -> Option<Sign> {
    let starts = |starts: &[&str]| starts.iter().any(|start| line.trim_start().starts_with(start));
    if starts(&["npm error Missing script:", "npm ERR! Missing script:", "error: Script not found"]) {
        return Some(Sign::Missing("package.json has no such script. Add it.".to_owned()));
    }
    if starts(&[
        "gyp ERR! find Python",
        "gyp ERR! stack Error: not found: make",
        "gyp WARN install got an error",
    ]) {
        let reason = "node-gyp cannot rebuild the addon. It needs Node's headers, and `apt install build-essential python3`.";
        return Some(Sign::Missing(reason.to_owned()));
    }
    let found_nothing = starts(&[
        "No tests found",
        "No test files found",
        "Error: No test files found",
        "error: 0 test files matching",
        "The following filters did not match any test files",
        "✘ Couldn’t find any files to test",
        "Could not find '",
        "Error: no test specified",
    ]);
    found_nothing.then_some(Sign::NoTests)
}

/// A file that could not be loaded fails without any failing test.
fn add_after_files(state: &mut Tally, tests: TestCounts) {
    let files = take(&mut state.pending);
    state.add(TestCounts { failed: tests.failed.max(files.failed), ..tests });
}

fn jest(state: &mut Tally, line: &str) {
    if line.starts_with("Test Suites: ") {
        state.pending = tally(line);
    } else if line.starts_with("Tests: ") && line.ends_with(" total") {
        add_after_files(state, tally(line));
    }
}

fn vitest(state: &mut Tally, line: &str) {
    let line = line.trim_start();
    if line.starts_with("Test Files  ") {
        state.pending = tally(line);
    } else if pattern!(r"^Tests  (no tests|[0-9].* \([0-9]+\))$").is_match(line) {
        add_after_files(state, tally(line));
    } else if pattern!("^Errors  [0-9]+ errors?$").is_match(line) {
        state.add(tally(line));
    }
}

fn mocha(state: &mut Tally, line: &str) {
    if pattern!(r"^ +[0-9]+ (passing \([0-9]+[a-z]+\)|pending|failing)$").is_match(line) {
        state.add(tally(line));
    }
}

fn bun(state: &mut Tally, line: &str) {
    if pattern!("^ *[0-9]+ (pass|fail|skip|todo|errors?)$").is_match(line) {
        state.pending = state.pending + tally(line);
    } else if pattern!("^Ran [0-9]+ tests? across [0-9]+ files?").is_match(line) {
        let counts = take(&mut state.pending);
        state.add(counts);
    }
}

fn ava(state: &mut Tally, line: &str) {
    let summary = pattern!(
        "^  [0-9]+ (tests? (passed|failed|skipped|todo)|known failures?|uncaught exceptions?|unhandled rejections?)$"
    );
    if summary.is_match(line) {
        state.add(tally(line));
    } else if pattern!("^  [0-9]+ (hooks? failed|tests? remained pending)").is_match(line) {
        state.add(failed(1));
    }
}

/// uvu's total leaves out the skipped tests, and it prints no number of failures.
fn uvu(state: &mut Tally, line: &str) {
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
