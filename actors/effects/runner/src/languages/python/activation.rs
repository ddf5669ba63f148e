//! Gives a command its project's virtual environment. A copy uses the live folder's, and installs nothing there.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{FACTS, environment};
use crate::languages::Part;
use crate::launch::Launch;
use crate::replica::Replica;
use crate::unstarted::{Unstarted, unwritable};

const INSTALLERS: [&str; 5] = ["uv", "poetry", "pip", "pdm", "pipenv"];
/// A command with one of these words may make an environment, or fill one.
const INSTALLING: [&str; 4] = ["install", "sync", "venv", "virtualenv"];

pub(super) fn activate(launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
    let (runner, commands) = (launch.runner, &launch.invocation.commands);
    if runner.is_contained() {
        return Ok(());
    }
    // A line may go to another project's folder before it starts Python.
    let in_python = commands.iter().filter(|command| FACTS.is_named_by(command));
    let mut folders: BTreeSet<&str> = in_python.map(|command| command.folder.as_str()).collect();
    folders.extend(folders.is_empty().then_some(runner.folder.as_str()));
    let projects = folders.into_iter().filter_map(|folder| runner.entering(folder).ok());
    let environments: BTreeSet<PathBuf> =
        projects.filter_map(|project| environment::of_live(&project)).collect();
    let only = environments.first().filter(|_| environments.len() == 1);
    if let Some(environment) = only {
        launch.add_programs(&environment.join("bin"));
        launch.set("VIRTUAL_ENV", environment);
    }
    let Some((replica, _)) = &environment::confinement(runner).filter(|_| !environments.is_empty()) else {
        return Ok(());
    };
    only.into_iter().for_each(|environment| launch.set("UV_PROJECT_ENVIRONMENT", environment));
    launch.set("UV_NO_SYNC", "1");
    let says =
        |words: &[&str]| commands.iter().flat_map(|it| &it.words).any(|word| words.contains(&word.as_str()));
    for environment in &environments {
        if says(&INSTALLERS) {
            launch.protect(environment);
        }
        if part != Part::Direct && !says(&INSTALLING) {
            lend(launch, replica, environment)?;
        }
    }
    Ok(())
}

/// Links the environment into a copy, for a script that names it by its place, as in `.venv/bin/pytest`.
fn lend(launch: &mut Launch<'_>, replica: &Replica, environment: &Path) -> Result<(), Unstarted> {
    let place = environment.strip_prefix(&replica.live_top).map(|inner| replica.top.join(inner)).ok();
    let is_free =
        |place: &PathBuf| place.symlink_metadata().is_err() && place.parent().is_some_and(Path::is_dir);
    if let Some(place) = place.filter(is_free) {
        symlink(environment, &place).map_err(unwritable(&place))?;
        launch.hold(Link(place));
    }
    Ok(())
}

/// A link that the copy came without, and must be left without.
struct Link(PathBuf);

impl Drop for Link {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
