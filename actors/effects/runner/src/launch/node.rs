//! The environment in which JavaScript runners report their tests.

use std::env;
use std::path::PathBuf;

use marina_process::{Cancel, Command};

use super::{ask, base};
use crate::Runner;
use crate::project::package::Package;
use crate::scratch::Scratch;
use crate::unstarted::{Unstarted, unwritable};

const INJECTED: [(&str, &str); 5] = [
    ("report.cjs", include_str!("../languages/javascript/injected/report.cjs")),
    ("preload.cjs", include_str!("../languages/javascript/injected/preload.cjs")),
    ("jest.cjs", include_str!("../languages/javascript/injected/jest.cjs")),
    ("vitest.mjs", include_str!("../languages/javascript/injected/vitest.mjs")),
    ("node-test.cjs", include_str!("../languages/javascript/injected/node-test.cjs")),
];
/// Earlier versions refuse to start with a reporter in `NODE_OPTIONS`.
const FIRST_VERSION_WITH_REPORTERS: u32 = 20;
/// With any of these, Bun does not name the tests that pass.
const QUIET_BUN: [&str; 3] = ["AGENT", "CLAUDECODE", "REPL_ID"];

/// Leads an inherited module path from the live folder to the copy.
pub(super) fn confine(runner: &Runner, command: Command) -> Command {
    let (Some(replica), Some(inherited)) = (&runner.replica, runner.inherited("NODE_PATH")) else {
        return command;
    };
    let moved = |path: PathBuf| replica.in_copy(&path).filter(|_| path.is_absolute()).unwrap_or(path);
    command.env("NODE_PATH", env::join_paths(env::split_paths(&inherited).map(moved)).unwrap_or_default())
}

pub(super) fn report(
    runner: &Runner,
    command: Command,
    program: &str,
    scratch: &Scratch,
    cancel: &Cancel,
) -> Result<Command, Unstarted> {
    for (name, text) in INJECTED {
        scratch.write(name, text).map_err(unwritable(scratch.path()))?;
    }
    let option = |flag: &str, name: &str| {
        let path = runner
            .seen_scratch(scratch)
            .join(name)
            .to_string_lossy()
            .replace('\\', r"\\")
            .replace('"', "\\\"");
        format!(" {flag}=\"{path}\"")
    };
    let inherited = runner.inherited("NODE_OPTIONS").unwrap_or_default().display().to_string();
    let package = Package::read(&runner.root).unwrap_or_default();
    let words = package.words_reached_from("test");
    // Node wants a destination for each reporter once there are two.
    let has_reporter = inherited.contains("--test-reporter")
        || program != "node" && words.iter().any(|word| word.starts_with("--test-reporter"));
    let mut ours = if program == "node" { String::new() } else { option("--require", "preload.cjs") };
    if (program == "node" || words.contains("--test")) && !has_reporter && takes_reporters(runner, cancel) {
        ours += &option("--test-reporter", "node-test.cjs");
    }
    Ok(QUIET_BUN
        .iter()
        .fold(command, Command::env_remove)
        .env("NODE_OPTIONS", inherited + &ours)
        .env("MARINA_NODE_OPTIONS", ours)
        .env("MARINA_ROOT", runner.seen(&runner.root)))
}

fn takes_reporters(runner: &Runner, cancel: &Cancel) -> bool {
    let answer =
        base(runner, "node", cancel).and_then(|node| ask(runner, node.arg("--version"))).unwrap_or_default();
    let answer = String::from_utf8_lossy(&answer);
    let major = answer.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    major.is_some_and(|major| major >= FIRST_VERSION_WITH_REPORTERS)
}
