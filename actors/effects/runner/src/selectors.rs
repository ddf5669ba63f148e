//! The allowlist judges a selector's spelling. Only the disk can say where it leads.

use std::path::Path;

use marina_engine::project::allowlist;
use marina_engine::project::check::{Argv, NotReady};

use crate::Runner;

const VALUED_FLAGS: [&str; 9] =
    ["-k", "-s", "-t", "-p", "-run", "--package", "--test", "--tests", "--features"];

/// The words that may name a file. In `npm run build`, `build` does not.
pub(crate) fn of(argv: &Argv) -> impl Iterator<Item = &String> {
    let is_command = |&length: &usize| allowlist::classify(&Argv(argv.0[..length].to_vec())).is_ok();
    let (fixed, free) = argv.0.split_at((1..argv.0.len()).find(is_command).unwrap_or(argv.0.len()));
    fixed.iter().filter(|word| word.ends_with(".py")).chain(free)
}

/// Whether a command names single files or tests, and so runs only a part of its suite.
pub(crate) fn select_part(root: &Path, argv: &Argv) -> bool {
    of(argv).any(|word| !word.starts_with('-') && !root.join(word.trim_end_matches("...")).is_dir())
}

pub(crate) fn require_inside<'a>(
    root: &Path,
    words: impl IntoIterator<Item = &'a String>,
) -> Result<(), NotReady> {
    for word in words {
        let value = word.strip_prefix('-').and_then(|flag| flag.split_once('=')).map_or(&**word, |it| it.1);
        if readings(value).iter().any(|path| leaves(root, path)) {
            return Err(NotReady(format!(
                "`{word}` leads outside the workspace. Select something inside it."
            )));
        }
    }
    Ok(())
}

/// Leaves out the selectors for files that only the live folder has, which would keep a runner from
/// running the others. `None` if no selector remains.
pub(crate) fn without_absent(runner: &Runner, argv: &Argv) -> Option<Argv> {
    // Cargo's selectors are filters, whatever they look like.
    if argv.0.first().is_some_and(|program| program == "cargo") {
        return Some(argv.clone());
    }
    let free: Vec<&String> = of(argv).collect();
    let (mut words, mut kept, mut dropped) = (Vec::<String>::new(), 0, 0);
    for word in &argv.0 {
        let is_value = words.last().is_some_and(|flag| VALUED_FLAGS.contains(&flag.as_str()));
        if !is_value && !word.starts_with('-') && free.iter().any(|it| std::ptr::eq(*it, word)) {
            let is_in = |root: &Path| readings(word).iter().any(|path| root.join(path).exists());
            if is_in(&runner.live_root) && !is_in(&runner.root) {
                dropped += 1;
                continue;
            }
            kept += 1;
        }
        words.push(word.clone());
    }
    (kept > 0 || dropped == 0).then_some(Argv(words))
}

/// The paths that a selector may name, itself or as a dotted module.
fn readings(selector: &str) -> Vec<String> {
    let path = selector.split_once("::").map_or(selector, |(path, _)| path);
    let mut readings = vec![path.to_owned()];
    if !path.starts_with('.') && !path.contains('/') {
        let module = path.split('.').collect::<Vec<_>>();
        readings.push(module.join("/"));
        readings.extend((1..=module.len()).map(|parts| module[..parts].join("/") + ".py"));
    }
    readings
}

/// The end of a selector may be a pattern or a test's name, so the part that exists decides.
fn leaves(root: &Path, path: &str) -> bool {
    let real = root.join(path).ancestors().find_map(|part| part.canonicalize().ok());
    root.is_dir() && real.is_some_and(|real| !real.starts_with(root))
}
