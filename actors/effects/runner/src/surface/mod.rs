//! Tells the part of a change that checks from the part that is checked. Nothing here reads a disk.

mod inline;
mod manifests;
mod names;
mod outline;
mod scripts;
mod selection;

use std::collections::BTreeSet;

use marina_engine::check::Step;

use self::manifests::Manifest;
use self::names::Likeness;
use self::selection::Selection;
use crate::files;
use crate::project::package::{MANIFEST, Package};

/// The tests and check configuration of a project. Paths are relative to the project's folder.
#[derive(Clone, Debug)]
pub struct TestSurface {
    /// The files that the checks run as scripts.
    scripts: BTreeSet<String>,
    selection: Selection,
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
    Manifest(Manifest),
    /// It matters only by being there.
    Marker,
}

impl TestSurface {
    /// The files that say where the tests are.
    pub const SETTINGS: [&str; 8] = [
        MANIFEST,
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        ".pytest.toml",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
    ];

    /// `settings` has the name and bytes of each of [`Self::SETTINGS`] that the starting tree holds.
    pub fn new(steps: &[Step], settings: &[(&str, Vec<u8>)]) -> Self {
        let (mut package, mut selection) = (Package::default(), Selection::default());
        for (name, bytes) in settings {
            let text = String::from_utf8_lossy(bytes);
            let text = text.trim_start_matches('\u{feff}');
            if *name == MANIFEST {
                package = Package::parse(text).unwrap_or_default();
            } else {
                selection.add_pytest_settings(name, text);
            }
        }
        scripts::commands(steps, &package, &["test"]).iter().for_each(|words| selection.add_command(words));
        for step in steps {
            if let Step::Test { arguments } = step {
                selection.add_arguments(arguments);
            }
        }
        Self { scripts: scripts::run_by(steps, &package), selection }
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
            Kind::Rust => inline::part(old, new),
            // A new package further down is source, which the rest may already depend on.
            Kind::Manifest(manifest) if old.is_none() && path.contains('/') => manifest.part_added(new?),
            Kind::Manifest(_) if comes_or_goes => Some(Parted::whole(true)),
            Kind::Manifest(manifest) => manifest.part(old?, new?),
        }
    }

    fn kind(&self, path: &str, holds_tests: impl FnOnce() -> bool) -> Option<Kind> {
        let likeness = names::likeness(path).max(self.selection.likeness(path));
        let name = files::name_of(path);
        if names::is_configuration(path) {
            Some(Kind::Configuration)
        } else if likeness == Likeness::Certain || likeness == Likeness::Possible && holds_tests() {
            Some(Kind::Test)
        } else if scripts::includes(&self.scripts, path) {
            Some(Kind::Configuration)
        } else if name.ends_with(".rs") {
            Some(Kind::Rust)
        } else if name == "go.mod" || path == "setup.py" {
            Some(Kind::Marker)
        } else {
            Manifest::named(name).map(Kind::Manifest)
        }
    }
}

impl Parted {
    fn whole(is_configuration: bool) -> Self {
        Self { is_configuration, kept: Version::Old, early: Version::New }
    }
}
