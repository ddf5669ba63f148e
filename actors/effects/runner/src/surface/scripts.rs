//! The files that a recipe runs as scripts, as opposed to those that it only reads.

use std::collections::BTreeSet;

use marina_engine::check::Step;

use crate::files;
use crate::project::javascript;
use crate::project::package::Package;

pub(super) const CHECK_SCRIPTS: [&str; 3] = ["test", "lint", "typecheck"];
const INTERPRETERS: [&str; 11] =
    ["node", "bun", "deno", "tsx", "ts-node", "babel-node", "sh", "bash", "zsh", "python", "python3"];
/// They run the rest of their line.
const WRAPPERS: [&str; 7] = ["npx", "bunx", "env", "cross-env", "c8", "nyc", "exec"];
/// Their value is code or settings that a runner loads.
const LOADING_FLAGS: [&str; 9] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--preload",
    "--config",
    "--file",
    "--test-reporter",
    "--project",
];
/// After one of these, an interpreter runs no file.
const NOT_RUNNING: [&str; 8] = ["-c", "--check", "-e", "--eval", "-p", "-m", "test", "build"];

/// The words of each command in these package scripts and those that they reach, then in the recipe.
pub(super) fn commands(steps: &[Step], package: &Package, names: &[&str]) -> Vec<Vec<String>> {
    let texts = names.iter().flat_map(|name| package.scripts_reached_from(name).into_values());
    let lines = texts.flat_map(|text| text.split(['&', '|', ';', '(', ')', '\n']));
    let scripted = lines.map(|line| {
        shell_words::split(line).unwrap_or_else(|_| line.split_whitespace().map(str::to_owned).collect())
    });
    let typed = steps.iter().filter_map(|step| match step {
        Step::Command(argv) => Some(argv.0.clone()),
        _ => None,
    });
    scripted.chain(typed).collect()
}

pub(super) fn run_by(steps: &[Step], package: &Package) -> BTreeSet<String> {
    let paths = commands(steps, package, &CHECK_SCRIPTS).into_iter().flat_map(|words| loaded_by(&words));
    paths.map(|path| path.trim_start_matches("./").to_owned()).collect()
}

/// Node finds a script without its extension, and a folder's by its index.
pub(super) fn includes(scripts: &BTreeSet<String>, path: &str) -> bool {
    let bare = pattern!(r"(/index)?\.[cm]?[jt]s$").replace(path, "");
    scripts.contains(path) || scripts.contains(&*bare)
}

fn loaded_by(words: &[String]) -> Vec<String> {
    let mut paths = Vec::new();
    let (mut has_program, mut wants_script) = (false, false);
    let searches = words.iter().any(|word| word == "--test");
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        if LOADING_FLAGS.contains(&flag) || flag == "-c" && has_program && !wants_script {
            paths.extend(joined.or_else(|| words.next()));
        } else if NOT_RUNNING.contains(&word) {
            wants_script = false;
        } else if word.starts_with('-') || joined.is_some() || word == "run" {
        } else if !has_program {
            has_program = !WRAPPERS.contains(&word);
            wants_script = INTERPRETERS.contains(&files::name_of(word));
            paths.extend(word.contains('/').then_some(word));
        } else if std::mem::take(&mut wants_script) {
            // A folder that is searched for tests is no script, and its index may be source.
            paths.extend((!searches || files::has_extension(word, javascript::EXTENSIONS)).then_some(word));
        }
    }
    paths.into_iter().map(str::to_owned).collect()
}
