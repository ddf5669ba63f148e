//! The files of installed packages, and which of them a package manager has written since a given time.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use ignore::{DirEntry, WalkBuilder};
use regex::Regex;

/// Package managers write one of these after all other files.
const RECORDS: &str = ".package-lock.json .modules.yaml .yarn-integrity .yarn-state.yml RECORD pyvenv.cfg \
    installed.json modules.txt .cargo-ok gem.build_complete";
/// The hidden folders among packages that are not some tool's cache.
const STORES: [&str; 4] = [".bin", ".pnpm", ".bun", ".store"];

pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
}

/// What an install that began at some time can have written.
pub(super) struct Install<'a> {
    /// A manager replaces a package whole, so it has not touched these.
    older_packages: HashSet<&'a str>,
    /// Python's packages share folders, so each has a list of its files.
    listed: HashSet<PathBuf>,
    new_environments: Vec<&'a Path>,
}

impl<'a> Install<'a> {
    pub(super) fn since(time: Duration, files: &'a [File]) -> Self {
        let (newer, older): (Vec<_>, Vec<_>) = files.iter().partition(|file| changed(&file.metadata) > time);
        let named = |name| newer.iter().map(|&file| &file.path).filter(move |path| path.ends_with(name));
        let mut listed = HashSet::new();
        for (record, site) in named("RECORD").filter_map(|path| Some((path, path.parent()?.parent()?))) {
            let text = fs::read_to_string(record).unwrap_or_default();
            let paths = text.lines().filter_map(|line| line.rsplitn(3, ',').last());
            listed.extend(paths.map(|path| site.join(path.trim_matches('"'))));
        }
        Self {
            older_packages: older.into_iter().filter_map(|file| package_of(&file.path)).collect(),
            listed,
            new_environments: named("pyvenv.cfg").filter_map(|path| path.parent()).collect(),
        }
    }

    pub(super) fn can_have_written(&self, file: &Path) -> bool {
        if file.iter().any(|part| part == "site-packages") {
            return self.listed.contains(file)
                || self.new_environments.iter().any(|top| file.starts_with(top));
        }
        package_of(file).is_none_or(|package| !self.older_packages.contains(package))
    }
}

/// The folder of the package that a file of npm's, Bundler's, Composer's or Cargo's belongs to.
fn package_of(file: &Path) -> Option<&str> {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"^.*/(node_modules/(@[^/]+/)?[^./@][^/]*|gems/[^/]+|(vendor|registry/src)/[^/]+/[^/]+)/";
        Regex::new(pattern).expect("the pattern is a constant")
    });
    let (path, is_link_to_program) = (file.to_str()?, file.parent()?.ends_with(".bin"));
    let is_bundlers_own = path.contains("/vendor/bundle/") && !path.contains("/gems/");
    FOLDER.find(path).filter(|_| !is_link_to_program && !is_bundlers_own).map(|found| found.as_str())
}

pub(super) fn files(packages: &[PathBuf]) -> Vec<File> {
    let file = |entry: DirEntry| Some(File { metadata: entry.metadata().ok()?, path: entry.into_path() });
    walk(packages).filter_map(file).collect()
}

/// When installs have ended. A new virtual environment gets its `activate` scripts last, and Bundler ends with a
/// gem's specification.
pub(super) fn record_times(packages: &[PathBuf]) -> Vec<Duration> {
    let is_record = |file: &DirEntry| {
        let name = file.file_name().to_string_lossy();
        RECORDS.split_whitespace().any(|record| record == name)
            || name.to_lowercase().starts_with("activate")
                && file.path().parent().is_some_and(|dir| dir.ends_with("bin"))
            || name.ends_with(".gemspec")
    };
    walk(packages).filter(is_record).filter_map(|file| Some(changed(&file.metadata().ok()?))).collect()
}

/// Without what running a package leaves there.
fn walk(packages: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
    let is_cache = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden_folder = name.starts_with('.') && entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.depth() > 0 && (name == "__pycache__" || is_hidden_folder && !STORES.contains(&&*name))
    };
    let walk = move |folder| {
        WalkBuilder::new(folder).standard_filters(false).filter_entry(move |entry| !is_cache(entry)).build()
    };
    packages
        .iter()
        .flat_map(walk)
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
}

pub(super) fn changed(file: &Metadata) -> Duration {
    Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}
