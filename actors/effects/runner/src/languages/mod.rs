//! Which language a folder is checked as, and the command that each step means there.

mod go;
mod java;
mod javascript;
mod planning;
mod python;
mod relevant;
mod rust;

use std::cmp::Reverse;
use std::path::Path;

use marina_engine::check::{Argv, NotReady};

pub(crate) use self::planning::Planning;
use self::relevant::Relation;
use crate::files;
use crate::project::package;

/// In the order that settles a tie.
const LANGUAGES: [&dyn Language; 5] =
    [&python::Python, &rust::Rust, &go::Go, &java::Java, &javascript::JavaScript];

pub(crate) trait Language {
    fn name(&self) -> &'static str;

    fn extensions(&self) -> &'static [&'static str];

    fn claim(&self, root: &Path) -> Option<Claim>;

    fn package_manager(&self, root: &Path) -> Option<String>;

    /// The whole chain, as far as files alone can tell.
    fn expected(&self, root: &Path) -> Result<Vec<Argv>, NotReady>;

    /// Adds the whole chain to a plan.
    fn chain(&self, planning: &mut Planning<'_>) -> Result<(), NotReady>;

    /// `None` if only the whole suite can be run.
    fn relation(&self, root: &Path) -> Option<Relation>;

    fn test(&self, planning: &mut Planning<'_>, arguments: &[String]) -> Result<Argv, NotReady>;

    fn tool(&self, root: &Path, tool: Tool) -> Result<Argv, NotReady>;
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
    /// A manifest with no tests in sight, which may be there only for tooling.
    Manifest,
    /// No manifest, and files in a test folder that may only serve the tests of another language.
    Scripts,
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

    /// For a language whose tests sit among its source.
    fn by_manifest(root: &Path, manifest: &str) -> Option<Self> {
        let claim = Self { marker: manifest.to_owned(), strength: Strength::ManifestAndTests };
        root.join(manifest).is_file().then_some(claim)
    }
}

/// The language with the most changed files among those that the folder shows, and its marker.
pub(crate) fn choose(root: &Path, changed: &[String]) -> Option<(&'static dyn Language, String)> {
    let claims = LANGUAGES.into_iter().filter_map(|language| Some((language, language.claim(root)?)));
    let (language, claim) = claims.min_by_key(|(language, claim)| {
        let changes = changed.iter().filter(|path| files::has_extension(path, language.extensions()));
        Reverse((changes.count(), claim.strength))
    })?;
    Some((language, claim.marker))
}

/// The chosen language, then each other one with tests and changed files.
fn concerned(root: &Path, changed: &[String]) -> Vec<&'static dyn Language> {
    let Some((first, _)) = choose(root, changed) else { return Vec::new() };
    let others = LANGUAGES.into_iter().filter(|language| {
        language.name() != first.name()
            && changed.iter().any(|path| files::has_extension(path, language.extensions()))
            && language.claim(root).is_some_and(|claim| claim.strength >= Strength::Tests)
    });
    [first].into_iter().chain(others).collect()
}

/// Not so where a package.json only brings tools to a project in another language.
pub(crate) fn installs_javascript(root: &Path) -> bool {
    let own = javascript::JavaScript;
    root.join(package::MANIFEST).is_file()
        && (own.claim(root).is_some_and(|claim| claim.strength == Strength::ManifestAndTests)
            || choose(root, &[]).is_some_and(|(language, _)| language.name() == own.name()))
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
