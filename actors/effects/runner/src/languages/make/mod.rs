//! Projects in any language whose Makefile has a target that runs their tests.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use marina_engine::check::{Argv, NotReady};

use super::{Claim, Facts, Language, Part, Planning, cmake};
use crate::files::{self, MAX_WALK_ENTRIES};
use crate::invocation::Invocation;
use crate::launch::{Launch, Stamps};
use crate::output::Witness;
use crate::project::makefile::{self, Makefile};
use crate::replica::Replica;
use crate::unstarted::{Unstarted, unwritable};
use crate::{Runner, git};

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

    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        Ok(target(root).map(|target| Argv::of(&["make", target])).into_iter().collect())
    }

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        let whole = self.expected(planning.root())?.pop().filter(|_| arguments.is_empty());
        whole.ok_or_else(|| {
            NotReady("A Makefile's tests run only as a whole. Run `code test` alone.".to_owned())
        })
    }

    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted> {
        let runner = launch.runner;
        if part == Part::Possible || !launch.invocation.is_test || !launch.invocation.names("make") {
            return Ok(());
        }
        // A file or a folder of the target's name would make it up to date, and nothing would run.
        let is_shadowed = |word: &&String| {
            makefile::TEST_TARGETS.contains(&word.as_str()) && runner.root.join(word).exists()
        };
        let shadowed = launch.words.iter().filter(|_| part == Part::Direct).find(is_shadowed);
        launch.add_words(shadowed.map(|target| format!("--eval=.PHONY: {target}")));
        match &runner.replica {
            _ if runner.needs_changes() => Ok(()),
            Some(replica) => take_live_times(replica).map_err(unwritable(&replica.top)),
            // Only Git can tell the sources from what was built, whose times must stay.
            None => git::tracked(&runner.root).map_or(Ok(()), |tracked| {
                Stamps::take(tracked.into_iter().map(|(path, _)| runner.root.join(path))).expose(
                    runner,
                    "make",
                    [],
                )
            }),
        }
    }

    fn listen(&self, _: &Runner, _: &Invocation, _: Part) -> Witness {
        Witness::default()
    }
}

fn target(root: &Path) -> Option<&'static str> {
    Makefile::read(None, &|path| files::read(root, path).ok().filter(|_| root.join(path).is_file()))?
        .test_target()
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
    let times: Vec<_> = entries.map(|entry| (twin_time(entry.path()), entry.into_path())).collect();
    let has = |path: &Path, extensions: &[&str]| files::has_extension(&path.to_string_lossy(), extensions);
    // Many Makefiles do not say what depends on a header.
    let has_new_header = times.iter().any(|(time, path)| time.is_none() && has(path, &["h", "hh", "hpp"]));
    let now = SystemTime::now();
    times.iter().try_for_each(|(time, path)| {
        let time = time.filter(|_| !(has_new_header && has(path, &["c", "cc", "cpp", "cxx"])));
        File::open(path)?.set_modified(time.unwrap_or(now))
    })
}
