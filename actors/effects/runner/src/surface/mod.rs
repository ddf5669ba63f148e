//! Tells the part of a change that checks from the part that is checked. Nothing here reads a disk.

mod inline;
mod manifests;
mod names;
mod outline;
mod scripts;

use std::collections::BTreeSet;

use marina_engine::check::Step;

use self::manifests::Manifest;
use crate::files;

/// The tests and check configuration of a project. Paths are relative to the project's folder.
#[derive(Clone, Debug)]
pub struct TestSurface {
    /// The files that the checks run as scripts.
    scripts: BTreeSet<String>,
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
    pub fn new(steps: &[Step], starting_package_json: Option<&[u8]>) -> Self {
        Self { scripts: scripts::run_by(steps, starting_package_json) }
    }

    /// Whether [`Self::part`] could find anything in a file of this name.
    pub fn may_include(&self, path: &str) -> bool {
        self.kind(path).is_some()
    }

    /// `None` if the change touches neither tests nor check configuration.
    pub fn part(&self, path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<Parted> {
        let comes_or_goes = old.is_some() != new.is_some();
        match self.kind(path).filter(|_| old != new)? {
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

    fn kind(&self, path: &str) -> Option<Kind> {
        let name = files::name_of(path);
        if names::is_configuration(path) {
            Some(Kind::Configuration)
        } else if names::is_test(path) {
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
