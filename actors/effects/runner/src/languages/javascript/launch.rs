//! The environment in which JavaScript runners report their tests, and run only the wanted ones.

use std::env;
use std::path::PathBuf;

use crate::languages::{Part, programs};
use crate::launch::{Launch, ask};
use crate::project::invocation::Command;
use crate::project::javascript::EXTENSIONS;
use crate::project::package::Package;
use crate::project::shell;
use crate::unstarted::Unstarted;

const INJECTED: [(&str, &str); 6] = [
    ("report.cjs", include_str!("injected/report.cjs")),
    ("preload.cjs", include_str!("injected/preload.cjs")),
    ("jest.cjs", include_str!("injected/jest.cjs")),
    ("jest-filter.cjs", include_str!("injected/jest-filter.cjs")),
    ("vitest.mjs", include_str!("injected/vitest.mjs")),
    ("node-test.cjs", include_str!("injected/node-test.cjs")),
];
/// Earlier versions refuse to start with a reporter in `NODE_OPTIONS`.
const FIRST_VERSION_WITH_REPORTERS: u32 = 20;
/// Task runners that replay a remembered pass, and would remember that of a few tests as the whole suite's.
const REMEMBERING: [&str; 3] = ["turbo", "nx", "lerna"];
/// With any of these variables, Bun does not name the tests that pass.
const QUIET_BUN: [&str; 3] = ["AGENT", "CLAUDECODE", "REPL_ID"];

pub(super) fn prepare(launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
    let runner = launch.runner;
    // From version 11, pnpm installs before a script if the folder is not the one that it installed into.
    launch.set("pnpm_config_verify_deps_before_run", "false");
    if launch.invocation.names("pnpm") {
        launch.set("npm_config_verify_deps_before_run", "false");
    }
    if let (Some(replica), Some(inherited)) = (&runner.replica, runner.inherited("NODE_PATH")) {
        let moved = |path: PathBuf| replica.in_copy(&path).filter(|_| path.is_absolute()).unwrap_or(path);
        launch.set("NODE_PATH", env::join_paths(env::split_paths(&inherited).map(moved)).unwrap_or_default());
    }
    // A package manager does this for its scripts. Yarn does so only for the versions in its lockfile, and a copy of
    // an earlier tree borrows later ones.
    if part != Part::Direct || runner.replica.is_some() && launch.invocation.names("yarn") {
        let folders = runner.folders_upward().map(|folder| folder.join("node_modules/.bin"));
        folders.filter(|folder| folder.is_dir()).for_each(|folder| launch.add_programs(&folder));
    }
    if !launch.invocation.is_test || runner.needs_changes() {
        return Ok(());
    }
    if REMEMBERING.iter().any(|program| launch.invocation.names(program)) {
        launch.set("TURBO_FORCE", "true");
        launch.set("NX_SKIP_NX_CACHE", "true");
        launch.run_every_test()?;
    }
    launch.inject(&INJECTED)?;
    QUIET_BUN.iter().for_each(|name| launch.unset(name));
    let option = |flag: &str, name: &str| {
        format!("{flag}=\"{}\"", launch.shared(name).replace('\\', r"\\").replace('"', "\\\""))
    };
    let mut ours = vec![option("--require", "preload.cjs")];
    ours.extend(takes_our_reporter(launch).then(|| option("--test-reporter", "node-test.cjs")));
    launch.add_options("NODE_OPTIONS", &ours.join(" "));
    launch.set("MARINA_NODE_OPTIONS", ours.join("\n"));
    if part == Part::Direct { steer_bun(launch) } else { Ok(()) }
}

/// Node wants a destination for each reporter once there are two.
fn takes_our_reporter(launch: &Launch<'_>) -> bool {
    let (runner, commands) = (launch.runner, &launch.invocation.commands);
    let runs_node =
        |command: &Command| command.names("--test") && (command.names("node") || command.names("tsx"));
    let has_reporter = runner
        .inherited("NODE_OPTIONS")
        .is_some_and(|it| it.to_string_lossy().contains("--test-reporter"))
        || commands.iter().flat_map(|command| &command.words).any(|word| word.starts_with("--test-reporter"));
    if has_reporter || !commands.iter().any(runs_node) {
        return false;
    }
    let node = programs::command(runner, "node", launch.cancel);
    let answer = node.and_then(|node| ask(runner, node.arg("--version"))).unwrap_or_default();
    let answer = String::from_utf8_lossy(&answer);
    let major = answer.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    major.is_some_and(|major| major >= FIRST_VERSION_WITH_REPORTERS)
}

/// Bun loads no code of ours. A script that is only `bun test` is run as that, without a watch flag and with the
/// wanted files.
fn steer_bun(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let package = Package::read(&launch.runner.root).unwrap_or_default();
    let is_alone = launch.words[1..] == ["run", "test"]
        && !package.has_script("pretest")
        && !package.has_script("posttest");
    let words = if is_alone {
        package.script("test").and_then(shell::plain_words)
    } else {
        Some(launch.words.clone())
    };
    let is_bare = |words: &Vec<String>| {
        words.split_at_checked(2).is_some_and(|(start, flags)| {
            start == ["bun", "test"] && flags.iter().all(|flag| flag.starts_with("--"))
        })
    };
    let Some(mut words) = words.filter(is_bare) else { return Ok(()) };
    let selection = launch.selection(EXTENSIONS)?;
    if selection.is_some() || words.iter().any(|word| word == "--watch") {
        words.retain(|word| word != "--watch" && !(selection.is_some() && word == "--coverage"));
        words.extend(selection.iter().flat_map(|selection| selection.paths()).map(str::to_owned));
        launch.words = words;
    }
    Ok(())
}
