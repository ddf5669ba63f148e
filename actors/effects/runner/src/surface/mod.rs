//! Tells the part of a change that checks from the part that is checked. No text here comes from a disk.

mod builds;
mod data;
mod inline;
mod manifests;
mod modules;
mod names;
mod outline;
mod scripts;
mod selection;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use marina_engine::base::text::decode;
use marina_engine::project::check::Step;

use self::builds::BuildFile;
use self::manifests::Manifest;
use self::names::Likeness;
use self::scripts::Commands;
use self::selection::Selection;
use crate::languages::{self, PYTEST_SETTINGS};
use crate::project::package::MANIFEST;
use crate::project::{declared, files, makefile};

/// Past this many folders above changed files, the deepest are not asked whether they are projects.
const MAX_FOLDERS: usize = 2_000;

/// The tests and check configuration of a project. Paths are relative to the workspace's root.
#[derive(Clone, Debug)]
pub struct TestSurface {
    /// The files that the checks run as scripts.
    scripts: BTreeSet<String>,
    /// The files that they compare a program's output with, and other data that only tests read.
    expectations: BTreeSet<String>,
    selection: Selection,
    /// Folders of source that are only named like test folders.
    modules: BTreeSet<String>,
}

/// A changed file as each of a proof's two mixed trees should hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parted {
    pub is_configuration: bool,
    /// The old tests with the new source.
    pub kept: Version,
    /// The new tests with the old source.
    pub early: Version,
}

/// `Old` and `New` mean no file where that side has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    Old,
    New,
    Mixed(Vec<u8>),
}

enum Kind {
    Test,
    Configuration,
    Rust,
    /// Python source, whose docstrings may hold examples.
    Python,
    /// A page whose examples may be run as tests.
    Prose,
    Manifest(Manifest),
    Build(BuildFile),
    /// A file that matters only by being there.
    Marker,
}

impl TestSurface {
    /// The test surface of the projects that `changed` files lie in. `read` gives each of some files as the starting
    /// tree holds it.
    pub fn new<Error>(
        steps: &[Step],
        changed: &[String],
        read: impl Fn(&[String]) -> Result<Vec<Option<Vec<u8>>>, Error>,
    ) -> Result<Self, Error> {
        let mut folders = Vec::from_iter(
            changed.iter().flat_map(|path| files::folders_above(path)).chain([""]).collect::<BTreeSet<_>>(),
        );
        folders.sort_by_key(|folder| folder.matches('/').count());
        let folders: BTreeSet<&str> = folders.into_iter().take(MAX_FOLDERS).collect();
        let usual = [&PYTEST_SETTINGS[..], &makefile::NAMES, &[MANIFEST, "Rakefile"]].concat();
        let usual =
            folders.iter().flat_map(|folder| usual.iter().filter_map(|name| files::join(folder, name)));
        let usual: Vec<String> = usual.chain(declared::FILE_NAMES.map(str::to_owned)).collect();
        // Most of what is needed comes in one call.
        let known: BTreeMap<String, _> = usual.iter().cloned().zip(read(&usual)?).collect();
        let failure = RefCell::new(None);
        let text = |path: &str| {
            let ask =
                || read(&[path.to_owned()]).map_err(|error| failure.replace(Some(error))).ok()?.pop()?;
            let bytes = known.get(path).map_or_else(|| (!path.is_empty()).then(ask)?, Clone::clone)?;
            Some(decode(&bytes))
        };
        let mut selection = Selection::default();
        for (folder, name) in folders.iter().flat_map(|folder| PYTEST_SETTINGS.map(|name| (folder, name))) {
            if let Some(text) = files::join(folder, name).and_then(|path| text(&path)) {
                selection.add_pytest_settings(folder, name, &text);
            }
        }
        let commands = Commands::of(steps, &folders, &text);
        commands.tests.iter().for_each(|command| selection.add_command(command));
        for step in steps {
            if let Step::Test { arguments } = step {
                selection.add_arguments("", arguments);
            }
        }
        let surface = Self {
            scripts: commands.scripts(),
            expectations: commands.expectations(),
            selection,
            modules: BTreeSet::new(),
        };
        failure.into_inner().map_or(Ok(surface), Err)
    }

    /// Takes a nested `spec` or `test` folder for source where the source imports it. `root` is the workspace's, and is
    /// only listed; the other arguments are those of [`Self::new`].
    pub fn with_modules<Error>(
        self,
        root: &Path,
        changed: &[String],
        read: impl Fn(&[String]) -> Result<Vec<Option<Vec<u8>>>, Error>,
    ) -> Result<Self, Error> {
        Ok(Self { modules: modules::find(root, changed, read)?, ..self })
    }

    /// Takes for tests the `changed` data files that only tests read. `naming` lists the starting tree's files that
    /// hold any of some texts.
    pub fn with_data<Error>(
        mut self,
        changed: &[String],
        naming: impl Fn(&[String]) -> Result<Vec<String>, Error>,
    ) -> Result<Self, Error> {
        let is_test = |path: &str| matches!(self.kind(path, || true), Some(Kind::Test));
        let is_open = |path: &&String| matches!(self.kind(path, || true), None | Some(Kind::Prose));
        let found = data::only_tests_read(changed.iter().filter(is_open), is_test, naming)?;
        self.expectations.extend(found);
        Ok(self)
    }

    /// Whether [`Self::part`] could find anything in a file of this name.
    pub fn may_include(&self, path: &str) -> bool {
        self.kind(path, || true).is_some()
    }

    /// `None` if the change touches neither tests nor check configuration.
    pub fn part(&self, path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<Parted> {
        let comes_or_goes = old.is_some() != new.is_some();
        let holds_tests = || {
            let mut texts = [old, new].into_iter().flatten().map(String::from_utf8_lossy);
            // An ignored file comes as new and empty, which leaves only its name to go by.
            old.is_none() && new.is_some_and(<[u8]>::is_empty) && names::likeness(path) == Likeness::Possible
                || texts.any(|text| self.selection.holds_tests(path, &text))
        };
        match self.kind(path, holds_tests).filter(|_| old != new)? {
            Kind::Test => Some(Parted::whole(false)),
            Kind::Configuration => Some(Parted::whole(true)),
            Kind::Marker => comes_or_goes.then(|| Parted::whole(true)),
            // A new one further down is source, which the rest may already depend on.
            Kind::Build(_)
                if comes_or_goes && path.contains('/') && names::likeness(path) != Likeness::Certain =>
            {
                None
            }
            Kind::Build(_) if comes_or_goes => Some(Parted::whole(true)),
            Kind::Build(file) => file.part(old?, new?),
            Kind::Rust => inline::part(old, new),
            Kind::Python => inline::part_doctests(&decode(old?), &decode(new?)),
            Kind::Prose => inline::alters_examples(&decode(old?), &decode(new.unwrap_or_default()))
                .then(|| Parted::whole(false)),
            // A new package further down is source, which the rest may already depend on.
            Kind::Manifest(manifest) if old.is_none() && path.contains('/') => manifest.part_added(new?),
            Kind::Manifest(_) if comes_or_goes => Some(Parted::whole(true)),
            Kind::Manifest(manifest) => manifest.part(old?, new?),
        }
    }

    fn kind(&self, path: &str, holds_tests: impl FnOnce() -> bool) -> Option<Kind> {
        let in_module = self.modules.iter().find_map(|folder| files::within(folder, path));
        let by_name =
            in_module.map_or(names::likeness(path), |rest| names::likeness(rest).max(Likeness::Possible));
        let likeness = by_name.max(self.selection.likeness(path));
        let name = files::name_of(path);
        if names::is_configuration(path) {
            Some(Kind::Configuration)
        } else if let Some(file) = BuildFile::named(name).filter(|_| !files::is_aside(path)) {
            Some(Kind::Build(file))
        } else if self.expectations.contains(path)
            || likeness == Likeness::Certain
            || likeness == Likeness::Possible && holds_tests()
        {
            Some(Kind::Test)
        } else if scripts::includes(&self.scripts, path) {
            Some(Kind::Configuration)
        } else if name.ends_with(".rs") {
            Some(Kind::Rust)
        } else if languages::facts().any(|facts| (facts.markers)().is_match(path)) {
            Some(Kind::Marker)
        } else if let Some(manifest) = Manifest::named(name) {
            Some(Kind::Manifest(manifest))
        } else if name.ends_with(".py") {
            Some(Kind::Python)
        } else {
            files::has_extension(name, &["rst", "md", "txt"]).then_some(Kind::Prose)
        }
    }
}

impl Parted {
    fn whole(is_configuration: bool) -> Self {
        Self { is_configuration, kept: Version::Old, early: Version::New }
    }
}
