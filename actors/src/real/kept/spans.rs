//! When attempts' commands ran in a folder. A file's change time then tells which kind of command changed it last.
//!
//! Installed packages are too large to save or hash around each command, and this needs neither.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ignore::{DirEntry, WalkBuilder};
use marina_runner::Tooling;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const KEPT_SPANS: usize = 300;
/// A file's times come from a clock that lags by up to this.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// Package managers write one of these after all other files.
const RECORDS: [&str; 9] = [
    ".package-lock.json",
    ".modules.yaml",
    ".yarn-integrity",
    ".yarn-state.yml",
    "RECORD",
    "pyvenv.cfg",
    "installed.json",
    ".cargo-ok",
    "gem.build_complete",
];
/// The hidden folders among packages that are not some tool's cache.
const STORES: [&str; 4] = [".bin", ".pnpm", ".bun", ".store"];
/// Held from a file's reading to its writing, since a job may end while a command starts.
static UPDATING: Mutex<()> = Mutex::new(());

/// It lies in Marina's home, since a run with a throwaway journal must both see it and add to it.
#[derive(Clone)]
pub(crate) struct SpansFile(PathBuf);

/// Times count from 1970.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Span {
    from: Duration,
    /// Up to this time it was package managers and build tools that changed the installed packages.
    tools_until: Duration,
    to: Duration,
    has_tool: bool,
}

impl SpansFile {
    pub(crate) fn new(marina_home: &Path, root: &str) -> Self {
        Self(marina_home.join("commands").join(crate::runtime::registry::workspace_key(root)))
    }

    /// A command that a crash cuts short is taken to have run for its whole `time_limit`.
    pub(crate) fn around<T>(
        &self,
        tooling: Tooling,
        time_limit: Duration,
        packages: impl FnOnce() -> Vec<PathBuf>,
        command: impl FnOnce() -> T,
    ) -> T {
        let span = |from, to| {
            let tools_until = if tooling == Tooling::All { to } else { from };
            Span { from, tools_until, to, has_tool: tooling != Tooling::None }
        };
        let from = now() - CLOCK_TICK;
        let open = span(from, from + time_limit);
        self.update(|spans| spans.push(open));
        let result = command();
        let mut ended = span(from, now());
        if tooling == Tooling::Part {
            let packages = packages();
            let records =
                files(&packages).filter(is_record).filter_map(|file| Some(changed(&file.metadata().ok()?)));
            ended.tools_until = records.fold(from, Duration::max).min(ended.to);
        }
        self.update(|spans| spans.iter_mut().filter(|span| **span == open).for_each(|span| *span = ended));
        result
    }

    pub(crate) fn edited_by_hand(&self, packages: impl FnOnce() -> Vec<PathBuf>) -> Vec<PathBuf> {
        let spans = self.read();
        let is_by_hand = |time: Duration| {
            spans.iter().any(|span| span.tools_until < time && time <= span.to)
                && !spans.iter().any(|span| span.from < time && time <= span.tools_until)
        };
        // A new link to a file, as from another project's install, sets its change time too.
        let written = |file: &Metadata| Duration::new(file.mtime().unsigned_abs(), file.mtime_nsec() as u32);
        let is_edited =
            |file: &Metadata| is_by_hand(changed(file)) && (file.nlink() == 1 || is_by_hand(written(file)));
        let packages =
            if spans.iter().any(|span| span.tools_until < span.to) { packages() } else { Vec::new() };
        files(&packages)
            .filter(|file| file.metadata().is_ok_and(|own| is_edited(&own)))
            .map(DirEntry::into_path)
            .collect()
    }

    pub(crate) fn is_made_by_tool(&self, file: &Path) -> bool {
        let is_within =
            |time| self.read().iter().any(|span| span.has_tool && span.from < time && time <= span.to);
        file.symlink_metadata().is_ok_and(|own| is_within(changed(&own)))
    }

    pub(crate) fn forget(&self) {
        drop(fs::remove_file(&self.0));
    }

    fn read(&self) -> Vec<Span> {
        fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Span>)) {
        let (_updating, mut spans, draft) = (UPDATING.lock(), self.read(), self.0.with_extension("new"));
        change(&mut spans);
        let write = || {
            self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&draft, serde_json::to_vec(&spans[spans.len().saturating_sub(KEPT_SPANS)..])?)?;
            fs::rename(&draft, &self.0)
        };
        if let Err(why) = write() {
            tracing::warn!(%why, "a command's time was not recorded");
        }
    }
}

/// Without what running a package leaves there.
fn files(packages: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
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

/// A new virtual environment gets its `activate` scripts last, and Bundler ends with a gem's specification.
fn is_record(file: &DirEntry) -> bool {
    let name = file.file_name().to_string_lossy();
    RECORDS.contains(&&*name) || name.to_lowercase().starts_with("activate") || name.ends_with(".gemspec")
}

fn changed(file: &Metadata) -> Duration {
    Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or(CLOCK_TICK)
}
