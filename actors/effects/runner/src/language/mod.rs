//! Which language a folder is checked as, and the command that each step means there.

mod go;
pub(crate) mod javascript;
pub(crate) mod package;
mod python;
mod rust;
mod unittest;

use std::cmp::Reverse;
use std::path::Path;

use marina_engine::check::{Argv, NotReady, Step};
use marina_process::Cancel;

use crate::{Runner, files, selectors};

/// In the order that settles a tie.
const LANGUAGES: [&dyn Language; 4] = [&python::Python, &rust::Rust, &go::Go, &javascript::JavaScript];

pub(crate) trait Language {
    fn name(&self) -> &'static str;

    fn extensions(&self) -> &'static [&'static str];

    fn claim(&self, root: &Path) -> Option<Claim>;

    fn package_manager(&self, root: &Path) -> Option<String>;

    /// The whole chain, as far as files alone can tell.
    fn expected(&self, root: &Path) -> Vec<Argv>;

    fn chain(&self, planning: &mut Planning<'_>) -> Result<Vec<Argv>, NotReady> {
        Ok(vec![self.test(planning, &[])?])
    }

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

/// The making of one plan.
pub(crate) struct Planning<'a> {
    runner: &'a Runner,
    changed: &'a [String],
    cancel: &'a Cancel,
    notes: Vec<String>,
    /// Asked once for each plan, and never kept longer: pytest may be installed at any moment.
    has_pytest: Option<bool>,
}

impl<'a> Planning<'a> {
    pub(crate) fn new(runner: &'a Runner, changed: &'a [String], cancel: &'a Cancel) -> Self {
        Self { runner, changed, cancel, notes: Vec::new(), has_pytest: None }
    }

    pub(crate) fn resolve(&mut self, step: &Step) -> Result<Vec<Argv>, NotReady> {
        let root = self.root();
        let argv = match step {
            Step::Detected => return self.language()?.chain(self),
            Step::Test { arguments } => {
                selectors::require_inside(root, arguments)?;
                self.language()?.test(self, arguments)?
            }
            Step::Typecheck => self.language()?.tool(root, Tool::Typecheck)?,
            Step::Lint => self.language()?.tool(root, Tool::Lint)?,
            Step::Build => self.language()?.tool(root, Tool::Build)?,
            Step::DashboardBuild => javascript::script(root, "dashboard:build")?,
            Step::Command(argv) => argv.clone(),
        };
        Ok(vec![argv])
    }

    pub(crate) fn into_notes(self) -> Vec<String> {
        self.notes
    }

    fn root(&self) -> &'a Path {
        &self.runner.root
    }

    fn language(&self) -> Result<&'static dyn Language, NotReady> {
        choose(self.root(), self.changed).map(|(language, _)| language).ok_or_else(|| {
            NotReady(
                "No tests were found: this folder has no Cargo.toml, go.mod, package.json, pyproject.toml \
                 or test files. Add a test, or open the project's own folder."
                    .to_owned(),
            )
        })
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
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
