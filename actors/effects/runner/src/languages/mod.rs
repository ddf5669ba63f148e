//! The toolchains that Marina knows. Each is a folder here and a row of [`LANGUAGES`]. Its [`Facts`] are data,
//! and its [`Language`] says how to detect, plan, launch and read it.

mod bats;
mod cmake;
mod facts;
mod go;
mod java;
mod javascript;
mod make;
mod php;
mod planning;
mod programs;
mod python;
mod ruby;
mod rust;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{Argv, NotReady};

pub(crate) use self::facts::Facts;
use self::planning::Planning;
pub(crate) use self::planning::participants::Participants;
pub(crate) use self::planning::projects::installs_javascript;
use self::planning::relevant::Relation;
pub(crate) use self::planning::{describe, plan};
pub(crate) use self::programs::{caches, command, fence, locate, not_found, owner, require};
pub(crate) use self::python::PYTEST_SETTINGS;
use crate::Runner;
use crate::launch::Launch;
use crate::output::Listener;
use crate::project::files;
use crate::project::invocation::Invocation;
use crate::unstarted::Unstarted;

/// PCRE and CMake compile a pattern to at most 64 KiB, and PCRE takes two bytes for each character.
const MAX_FILTER_BYTES: usize = 16 << 10;

/// The languages, in the order that settles a tie.
const LANGUAGES: [&dyn Language; 10] = [
    &python::Python,
    &rust::Rust,
    &go::Go,
    &java::Java,
    &javascript::JavaScript,
    &ruby::Ruby,
    &php::Php,
    &cmake::Cmake,
    &bats::Bats,
    &make::Make,
];

pub(crate) fn facts() -> impl Iterator<Item = &'static Facts> {
    LANGUAGES.into_iter().map(|language| language.facts())
}

/// The facts of the language that a file is written in.
pub(crate) fn facts_of(path: &str) -> Option<&'static Facts> {
    facts().find(|facts| facts.owns(path))
}

pub(crate) fn is_source(path: &str) -> bool {
    facts_of(path).is_some()
}

/// Whether a file may be source of an interpreted language's compiled extension.
fn is_compiled(path: &str) -> bool {
    const EXTENSIONS: &[&str] =
        &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "pyx", "pxd", "pxi", "rs", "f90"];
    files::has_extension(path, EXTENSIONS) && !path.split('/').any(files::is_test_folder)
}

pub(crate) trait Language {
    fn facts(&self) -> &'static Facts;

    /// Reads a bounded number of files, and starts no process.
    fn claim(&self, root: &Path) -> Option<Claim>;

    /// Whether the tests that run in `root` take in those of this language's project in `folder` below it.
    fn covers(&self, _root: &Path, _folder: &str) -> bool {
        false
    }

    /// Whether `root` is a project without tests that can still show a change to `path`, in it, to be broken.
    fn checks_untested(&self, root: &Path, path: &str) -> bool {
        self.facts().owns(path) && self.claim(root).is_some_and(|claim| claim.strength == Strength::Untested)
    }

    /// With no tests to run, a test command still shows that the source compiles.
    fn add_untested(&self, planning: &mut Planning<'_>) -> Result<(), NotReady> {
        let argv = self.plan_test(planning, &[])?;
        planning.add_build(argv)
    }

    fn package_manager(&self, root: &Path) -> Option<String> {
        let found = self.facts().managers.iter().find(|(file, _)| root.join(file).exists());
        found.map(|(_, manager)| (*manager).to_owned())
    }

    /// The whole chain, as far as files alone can tell.
    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady> {
        Ok(vec![self.test(root, &[])?])
    }

    /// Adds to a plan what comes before the tests. Returns whether there are tests.
    fn before_tests(&self, _: &mut Planning<'_>) -> Result<bool, NotReady> {
        Ok(true)
    }

    fn after_tests(&self, _: &mut Planning<'_>) -> Result<(), NotReady> {
        Ok(())
    }

    /// `None` if only the whole suite can be run.
    fn relation(&self, _root: &Path) -> Option<Relation> {
        None
    }

    /// The command that runs the tests which `arguments` select, or all of them, as far as files alone can tell.
    fn test(&self, root: &Path, arguments: &[String]) -> Result<Argv, NotReady>;

    /// The command of [`Self::test`] for a plan, which may probe the environment and take notes.
    fn plan_test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady> {
        self.test(planning.root(), arguments)
    }

    fn tool(&self, _root: &Path, _: Tool) -> Result<Argv, NotReady> {
        Err(NotReady(format!("A {} project has only its tests. Run `code test`.", self.facts().name)))
    }

    /// Refuses a command of one of its programs whose environment is known not to be ready.
    fn probe(&self, _: &mut Planning<'_>, _: &Argv) -> Result<(), NotReady> {
        Ok(())
    }

    /// The project's own copy of one of its programs, or what stands in for it.
    fn locate(&self, _: &Runner, _program: &str) -> Option<PathBuf> {
        None
    }

    /// Writable places that its facts cannot list.
    fn more_caches(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Gives the command the project's environment, guards it against stale caches, and narrows it.
    fn launch(&self, launch: &mut Launch<'_>, part: Part) -> Result<(), Unstarted>;

    /// Gives a shell the project's own programs, as a person at work on it would have them.
    fn activate(&self, _: &mut Launch<'_>) {}

    /// The folders of installed packages that lie outside the project.
    fn packages(&self, _root: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Called just before a test command starts.
    fn listen(&self, _: &Runner, _: &Invocation, _: Part) -> Listener {
        Listener::default()
    }
}

/// How a language takes part in a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// The command is one of its programs, whose arguments it may rewrite.
    Direct,
    /// The command reaches one of its programs, which only the environment can steer.
    Reached,
    /// The command may run anything.
    Possible,
}

/// The checks that are not tests.
#[derive(Clone, Copy)]
pub(crate) enum Tool {
    Typecheck,
    Lint,
    Build,
}

/// Why a folder may be a project in some language.
pub(crate) struct Claim {
    marker: String,
    strength: Strength,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// No manifest, and files in a test folder that may only serve the tests of another language.
    Scripts,
    /// A manifest with no tests in sight, which may be there only for tooling.
    Manifest,
    /// A manifest that only a project in the language has, with no tests in sight.
    Untested,
    Tests,
    ManifestAndTests,
}

impl Claim {
    fn of(manifest: Option<&str>, test_file: Option<String>) -> Option<Self> {
        let (marker, strength) = match (manifest, test_file) {
            (Some(manifest), Some(_)) => (manifest.to_owned(), Strength::ManifestAndTests),
            (Some(manifest), None) => (manifest.to_owned(), Strength::Manifest),
            (None, test_file) => (test_file?, Strength::Tests),
        };
        Some(Self { marker, strength })
    }

    /// The claim of a language that has no project without one of its manifests.
    fn by_manifest(root: &Path, facts: &Facts, has_tests: impl FnOnce() -> bool) -> Option<Self> {
        let marker = files::first_present(root, facts.manifests)?.to_owned();
        Some(Self {
            marker,
            strength: if has_tests() { Strength::ManifestAndTests } else { Strength::Untested },
        })
    }
}

fn argv(start: &[&str], rest: impl IntoIterator<Item = impl Into<String>>) -> Argv {
    let mut argv = Argv::of(start);
    argv.0.extend(rest.into_iter().map(Into::into));
    argv
}

/// Rewrites the words that are neither a flag nor the value of one of `valued_flags`.
fn map_selectors(
    arguments: &[String],
    valued_flags: &[&str],
    mut rewrite: impl FnMut(&str) -> Vec<String>,
) -> Vec<String> {
    let mut is_value = false;
    let mut words = Vec::new();
    for word in arguments {
        words.extend(if is_value || word.starts_with('-') { vec![word.clone()] } else { rewrite(word) });
        is_value = valued_flags.contains(&word.as_str());
    }
    words
}

/// A pattern for any one of these texts, in the syntax that every runner's regular expressions share.
fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let escaped = |text| pattern!(r"[\\^$.|?*+()\[\]{}/]").replace_all(text, r"\$0");
    let mut seen = HashSet::new();
    let distinct = texts.into_iter().filter(|text| seen.insert(*text));
    format!("({})", distinct.map(escaped).collect::<Vec<_>>().join("|"))
}

/// A pattern that selects the tests with these names. `None` if a runner might refuse it as too long, and so run
/// nothing. The caller then runs more tests than were wanted.
fn filter_for<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(any_of(names)).filter(|pattern| pattern.len() <= MAX_FILTER_BYTES)
}

pub(crate) fn activate(launch: &mut Launch<'_>) {
    LANGUAGES.iter().for_each(|language| language.activate(launch));
}

pub(crate) fn packages(root: &Path) -> Vec<PathBuf> {
    LANGUAGES.iter().flat_map(|language| language.packages(root)).collect()
}
