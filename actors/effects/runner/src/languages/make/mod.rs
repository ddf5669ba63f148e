//! Projects in any language whose Makefile has a target that runs their tests.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use marina_engine::project::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, Planning, cmake, is_compiled};
use crate::launch::{Launch, Stamps};
use crate::project::files::{self, MAX_WALK_ENTRIES};
use crate::project::makefile::{self, Makefile};
use crate::replica::Replica;
use crate::unstarted::{Unstarted, unwritable};
use crate::{Runner, git};

const FORCING: &str = "force.mk";

const FACTS: Facts = Facts {
    name: "Make",
    manifests: &makefile::NAMES,
    programs: &[
        ("make", "apt install make"),
        ("cc", "apt install gcc"),
        ("gcc", "apt install gcc"),
        ("g++", "apt install g++"),
    ],
    is_task_runner: true,
    ..Facts::NONE
};

pub(super) struct Make;

impl Language for Make {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    /// Beside CMake's tests, a Makefile is another way to the same ones.
    fn claim(&self, root: &Path) -> Option<Claim> {
        let manifest = files::first_present(root, FACTS.manifests).filter(|_| !cmake::has_tests(root))?;
        Claim::of(Some(manifest), Some(target(root)?.to_owned()))
    }

    fn checks_untested(&self, root: &Path, path: &str) -> bool {
        is_compiled(path) && building_target(root).is_some()
    }

    fn add_untested(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        building_target(planning.root())
            .map_or(Ok(()), |target| planning.add_build(Argv::of(&["make", target])))
    }

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        Ok(target(root).map(|target| Argv::of(&["make", target])).into_iter().collect())
    }

    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady> {
        let whole = self.expected(root)?.pop().filter(|_| arguments.is_empty());
        whole.ok_or_else(|| {
            NotReady("A Makefile's tests run only as a whole. Run `code test` alone.".to_owned())
        })
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let runner = launch.runner;
        if part == Part::Possible || !launch.invocation.is_test || !launch.invocation.names("make") {
            return Ok(());
        }
        if part == Part::Direct {
            force_target(launch)?;
        }
        match &runner.replica {
            _ if runner.needs_changes() => Ok(()),
            Some(replica) => take_live_times(replica).map_err(unwritable(&replica.top)),
            None => expose_changes(runner),
        }
    }
}

fn read(root: &Path) -> Option<Makefile> {
    Makefile::read(None, &|path| files::read(root, path).ok().filter(|_| root.join(path).is_file()))
}

fn target(root: &Path) -> Option<&'static str> {
    read(root)?.test_target()
}

/// A target that is named for tests, where none does more than build.
fn building_target(root: &Path) -> Option<&'static str> {
    let makefile =
        read(root).filter(|makefile| makefile.test_target().is_none() && !cmake::has_tests(root))?;
    makefile::TEST_TARGETS.into_iter().find(|target| !makefile.recipes(target).is_empty())
}

/// A file or a folder of the target's name would make it up to date, and nothing would run. The remedy is a second
/// makefile, which unlike `--eval` does not reach the Makefiles further down, where `test` may be a program to build.
fn force_target(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let root = &launch.runner.root;
    let is_shadowed =
        |word: &&String| makefile::TEST_TARGETS.contains(&word.as_str()) && root.join(word).exists();
    let is_usual = !launch.words.iter().any(|word| pattern!("^(-[Cf]|--(directory|file))").is_match(word));
    let own = files::first_present(root, FACTS.manifests).filter(|_| is_usual);
    if let (Some(own), Some(target)) = (own, launch.words.iter().find(is_shadowed)) {
        launch.inject(&[(FORCING, &format!(".PHONY: {target}\n"))])?;
        launch.add_words(["-f".to_owned(), own.to_owned(), "-f".to_owned(), launch.shared(FORCING)]);
    }
    Ok(())
}

fn expose_changes(runner: &Runner) -> Result<(), Unstarted> {
    // Only Git can tell the sources from what was built, whose times must stay.
    let Ok(tracked) = git::tracked(&runner.root) else { return Ok(()) };
    let paths: Vec<PathBuf> = tracked.into_iter().map(|(path, _)| runner.root.join(path)).collect();
    Stamps::take(paths.clone()).expose(runner, "make", [])?;
    date_sources(&runner.root, &paths).map_err(unwritable(&runner.root))
}

/// Few Makefiles say that objects depend on the Makefile itself, and many do not say so of headers. So each source is
/// made as new as those.
fn date_sources(root: &Path, paths: &[PathBuf]) -> io::Result<()> {
    let lists_headers =
        |name: &&str| pattern!(r"-M[MD]|\bDEPDIR\b").is_match(&files::read(root, name).unwrap_or_default());
    let headers: &[&str] = if FACTS.manifests.iter().any(lists_headers) { &[] } else { &["h", "hh", "hpp"] };
    let is_unlisted =
        |path: &str| makefile::is_makefile(files::name_of(path)) || files::has_extension(path, headers);
    let times = |is_meant: &dyn Fn(&str) -> bool| {
        let meant = paths.iter().filter(|path| is_meant(&path.to_string_lossy()));
        let time = |path: &Path| path.symlink_metadata().ok().filter(fs::Metadata::is_file)?.modified().ok();
        meant.filter_map(|path| Some((time(path)?, path))).collect::<Vec<_>>()
    };
    let newest = times(&is_unlisted).into_iter().map(|(time, _)| time).max();
    let sources = times(&|path| files::has_extension(path, &["c", "cc", "cpp", "cxx"])).into_iter();
    let mut older = sources.filter(|(time, _)| Some(*time) < newest);
    older.try_for_each(|(_, path)| File::open(path)?.set_modified(SystemTime::now()))
}

/// Gives each file of a copy the time of its twin in the live folder, and the present time if it has none. Make then
/// rebuilds what it would if those edits had been made there, and does not trust a binary that the copy borrowed.
fn take_live_times(replica: &Replica) -> io::Result<()> {
    let entries =
        files::walk(&replica.top, usize::MAX).take(MAX_WALK_ENTRIES).filter(|it| it.file_type().is_file());
    let twin_time = |path: &Path| {
        let twin = replica.in_live(path)?;
        let (own, theirs) = (path.metadata().ok()?, twin.metadata().ok()?);
        (own.len() == theirs.len() && fs::read(path).ok()? == fs::read(twin).ok()?)
            .then(|| theirs.modified().ok())?
    };
    let (paths, now): (Vec<PathBuf>, _) =
        (entries.map(|entry| entry.into_path()).collect(), SystemTime::now());
    paths.iter().try_for_each(|path| File::open(path)?.set_modified(twin_time(path).unwrap_or(now)))?;
    date_sources(&replica.top, &paths)
}
