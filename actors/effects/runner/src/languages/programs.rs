//! Where a toolchain's programs are, how to get them, and where they may write.

use std::fs;
use std::path::PathBuf;

use marina_engine::project::check::Exit;
use marina_process::{Cancel, Command, Fence};

use super::{LANGUAGES, Language, facts};
use crate::Runner;
use crate::launch::{self, Cache};
use crate::project::files;
use crate::unstarted::{Unstarted, unwritable};

pub(crate) fn owner(program: &str) -> Option<&'static dyn Language> {
    LANGUAGES.into_iter().find(|language| language.facts().has_program(program))
}

/// Where a program is: the project's own copy comes before the machine's.
pub(crate) fn locate(runner: &Runner, program: &str) -> Option<PathBuf> {
    let own = owner(program).and_then(|language| language.locate(runner, program));
    if runner.is_contained() {
        // Whether the image has it is learnt when it runs.
        return Some(own.map_or(program.into(), |path| runner.seen(&path)));
    }
    own.or_else(|| on_path(runner, program))
}

pub(super) fn on_path(runner: &Runner, program: &str) -> Option<PathBuf> {
    which::which_in(program, runner.inherited("PATH"), &runner.root).ok()
}

pub(crate) fn require(runner: &Runner, program: &str) -> Result<PathBuf, Unstarted> {
    locate(runner, program).ok_or_else(|| {
        let advice = installer(program).unwrap_or("Install it or add its folder to PATH.".to_owned());
        Unstarted::Because(Exit::Missing { reason: format!("`{program}` was not found. {advice}") })
    })
}

/// The advice for a program that a script could not start.
pub(crate) fn not_found(program: &str) -> String {
    let advice =
        installer(files::name_of(program)).unwrap_or("Install the project's dependencies.".to_owned());
    format!("`{program}` was not found. {advice}")
}

fn installer(program: &str) -> Option<String> {
    let (_, command) = facts().flat_map(|facts| facts.programs).find(|(own, _)| *own == program)?;
    Some(format!("Install it, as with `{command}`.")).filter(|_| !command.is_empty())
}

/// The command for a question to a toolchain.
pub(crate) fn command(runner: &Runner, program: &str, cancel: &Cancel) -> Result<Command, Unstarted> {
    let path = require(runner, program)?;
    let Some(fence) = fence(runner, |user| user == program)? else {
        return Ok(launch::base(runner, &path, cancel));
    };
    let set = |command: Command, (name, value)| match value {
        Some(value) => command.env(name, value),
        None => command.env_remove(name),
    };
    Ok(launch::fence_variables()
        .into_iter()
        .fold(launch::base(runner, &path, cancel), set)
        .fenced(Some(fence)))
}

pub(crate) fn caches() -> Vec<PathBuf> {
    let listed = facts().flat_map(|facts| facts.caches).chain([&Cache::USERS]).filter_map(Cache::path);
    listed.chain(LANGUAGES.iter().flat_map(|language| language.more_caches())).collect()
}

/// A rule can name only what exists, and a fenced program could not make its own cache. So the caches of the
/// programs for which `is_used` holds are made for them.
pub(crate) fn fence(runner: &Runner, is_used: impl Fn(&str) -> bool) -> Result<Option<Fence>, Unstarted> {
    let Some(fence) = runner.fence.as_ref().filter(|_| !runner.is_contained()) else { return Ok(None) };
    fs::create_dir_all(&runner.cache_dir).map_err(unwritable(&runner.cache_dir))?;
    let used = facts().flat_map(|facts| facts.caches).filter(|cache| is_used(cache.user));
    // One that cannot be made is one that the program could not have used anyway.
    used.chain([&Cache::USERS]).filter_map(Cache::path).for_each(|path| drop(fs::create_dir_all(path)));
    Ok(Some(fence.around(runner, caches())))
}
