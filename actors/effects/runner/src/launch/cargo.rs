//! Makes Cargo see changes that it would miss.
//!
//! Cargo rebuilds only for a file that is newer than the last build, so one that was restored with
//! an old time leaves the old code running. We remember each file's inode and change time, which no
//! tool can set back, and give the current time to those that changed without getting it. A content
//! hash would not do: a file may be changed, built by its owner and restored between two of our runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use marina_process::Command;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::ask;
use crate::Runner;
use crate::files::{self, MAX_WALK_ENTRIES};
use crate::unstarted::{Unstarted, broken, unwritable};

pub(super) fn expose_changes(runner: &Runner, cargo: &Command) -> Result<(), Unstarted> {
    let answer =
        ask(runner, cargo.clone().args(["metadata", "--no-deps", "--offline", "--format-version=1"]))?;
    let layout: Layout = serde_json::from_slice(&answer)
        .map_err(|error| broken(format!("Cannot read the output of `cargo metadata`: {error}.")))?;
    let path = runner.cache_dir.join("cargo-sources.json");
    let mut now = Record::take(&layout);
    if layout.build_folder().exists() {
        let before = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok());
        let hidden = before.filter(|before| before.is_whole && now.is_whole).map(|it| now.hidden_since(&it));
        // With no record nothing built can be trusted, but dependencies from a registry never change.
        if !hidden.is_some_and(|files| files.iter().all(|file| now.refresh(file).is_ok())) {
            for file in layout.crate_roots().filter(|file| file.is_file()) {
                now.refresh(&file).map_err(unwritable(&file))?;
            }
        }
    }
    now.save(&runner.cache_dir, &path).map_err(unwritable(&path))
}

/// The part of `cargo metadata` that says where source and builds are.
#[derive(Deserialize)]
struct Layout {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Target {
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Dependency {
    path: Option<PathBuf>,
}

impl Layout {
    fn build_folder(&self) -> &Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    fn path_dependencies(&self) -> impl Iterator<Item = &Path> {
        self.packages.iter().flat_map(|package| &package.dependencies).filter_map(|it| it.path.as_deref())
    }

    fn source_folders(&self) -> BTreeSet<&Path> {
        let members = self.packages.iter().filter_map(|package| package.manifest_path.parent());
        let outside =
            members.chain(self.path_dependencies()).filter(|it| !it.starts_with(&self.workspace_root));
        outside.chain([self.workspace_root.as_path()]).collect()
    }

    fn crate_roots(&self) -> impl Iterator<Item = PathBuf> {
        let members = self.packages.iter().flat_map(|package| &package.targets).map(|it| it.src_path.clone());
        members.chain(self.path_dependencies().flat_map(|it| [it.join("src/lib.rs"), it.join("build.rs")]))
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    taken: Time,
    is_whole: bool,
    files: BTreeMap<PathBuf, Stamp>,
}

/// Seconds and nanoseconds since the epoch.
type Time = (i64, i64);

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: Time,
    changed: Time,
}

impl Record {
    fn take(layout: &Layout) -> Self {
        let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut entries =
            layout.source_folders().into_iter().flat_map(|folder| files::walk(folder, usize::MAX));
        let is_source = |path: &PathBuf| {
            path.to_str().is_some()
                && !path.starts_with(&layout.target_directory)
                && !path.starts_with(layout.build_folder())
        };
        let paths = entries.by_ref().take(MAX_WALK_ENTRIES).map(|entry| entry.into_path()).filter(is_source);
        let files = paths.filter_map(|path| Stamp::of(&path).map(|stamp| (path, stamp))).collect();
        let taken = (clock.as_secs().cast_signed(), clock.subsec_nanos().into());
        Self { taken, is_whole: entries.next().is_none(), files }
    }

    /// The files that changed other than by a plain write, which Cargo notices by itself.
    fn hidden_since(&self, before: &Self) -> Vec<PathBuf> {
        let was_written = |stamp: &Stamp| stamp.modified == stamp.changed && stamp.modified > before.taken;
        let changed = self.files.iter().filter(|&(path, stamp)| before.files.get(path) != Some(stamp));
        changed.filter(|(_, stamp)| !was_written(stamp)).map(|(path, _)| path.clone()).collect()
    }

    fn refresh(&mut self, path: &Path) -> io::Result<()> {
        File::open(path)?.set_modified(SystemTime::now())?;
        self.files.extend(Stamp::of(path).map(|stamp| (path.to_owned(), stamp)));
        Ok(())
    }

    fn save(&self, folder: &Path, path: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let file = NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(self)?)?;
        Ok(file.persist(path).map(drop)?)
    }
}

impl Stamp {
    /// Follows links, as Cargo does.
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            inode: file.ino(),
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}
