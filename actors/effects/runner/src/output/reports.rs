//! Files of JUnit XML or TAP. Only those that this run wrote are read.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use marina_engine::base::text::decode;
use marina_engine::project::check::{CaseOutcome, NotReady};
use walkdir::WalkDir;

use super::account::{Account, Extent};
use super::ids::TestIds;
use super::tap::Tap;
use super::tap_names::TapNames;
use super::{Format, Names, Reported, Runs, junit};
use crate::project::files::{self, MAX_WALK_ENTRIES};

const MAX_REPORT_BYTES: u64 = 256 << 20;

/// The reports that lay in a project before its tests ran.
pub(crate) struct Reports {
    root: PathBuf,
    kind: Kind,
    stale: BTreeMap<PathBuf, Stamp>,
}

enum Kind {
    /// The check names them, so there must be one.
    Declared(String, Option<GlobMatcher>),
    /// A build tool leaves them at paths that this accepts.
    Known { is_report: fn(&str) -> bool, may_retry: bool },
    /// Named as reports usually are. One that is something else is passed over.
    Guessed,
}

/// The inode and its change time, which no tool can set back.
type Stamp = (u64, i64, i64);

impl Reports {
    pub(super) fn matching(root: &Path, glob: &str) -> Self {
        let glob = glob.trim_start_matches("./");
        let matcher = GlobBuilder::new(glob).literal_separator(true).case_insensitive(true).build();
        Self::before_run(
            root,
            Kind::Declared(glob.to_owned(), matcher.ok().map(|glob| glob.compile_matcher())),
        )
    }

    /// With `may_retry`, a test that failed and then passed in a command that succeeded has passed.
    pub(crate) fn known(root: &Path, is_report: fn(&str) -> bool, may_retry: bool) -> Self {
        Self::before_run(root, Kind::Known { is_report, may_retry })
    }

    pub(super) fn anywhere(root: &Path) -> Self {
        Self::before_run(root, Kind::Guessed)
    }

    pub(crate) fn stale(&self) -> impl Iterator<Item = &PathBuf> {
        self.stale.keys()
    }

    fn before_run(root: &Path, kind: Kind) -> Self {
        Self { root: root.to_owned(), stale: find(root, &kind), kind }
    }

    /// `None` if this run wrote no report. What is wrong with any goes to `faults`.
    pub(super) fn read(&self, blank: &TestIds, succeeded: bool, faults: &mut Vec<String>) -> Option<Account> {
        let mut fresh = find(&self.root, &self.kind);
        fresh.retain(|path, stamp| self.stale.get(path) != Some(stamp));
        if let (Kind::Declared(glob, _), true) = (&self.kind, fresh.is_empty()) {
            faults
                .push(format!("It wrote no report at {glob}. Correct the check's `report`, or its command."));
        }
        let may_retry = succeeded && matches!(self.kind, Kind::Known { may_retry: true, .. });
        let (mut account, mut has_report) = (Account::new(blank.clone(), Extent::Exact), false);
        for path in fresh.keys() {
            let name = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
            let text = text_of(&self.root, &name);
            let is_report = |text: &String| pattern!(r"(?mi)<testsuite|^(not )?ok\b").is_match(text);
            if matches!(self.kind, Kind::Guessed) && !text.as_ref().is_ok_and(is_report) {
                continue;
            }
            let module = pattern!("^(.*/)?(?:target|build)/").captures(&name).and_then(|found| found.get(1));
            let module = module.map_or("", |module| module.as_str());
            let read = text.and_then(|text| {
                let is_xml = text.trim_start().starts_with('<');
                if is_xml {
                    junit::read(&text, module, may_retry, &mut account)
                } else {
                    tap(&text, &mut account)
                }
                .map_err(|problem| files::malformed(&name, problem))
            });
            has_report = true;
            if let Err(NotReady(fault)) = read {
                faults.push(fault);
                // A build tool's report breaks off when a test takes its process down.
                if matches!(self.kind, Kind::Known { .. }) {
                    account.ids.merge(&name, CaseOutcome::Unloadable);
                }
            }
        }
        has_report.then_some(account)
    }
}

/// A report that Marina asked for. It is empty if the runner did not reach its end.
pub(super) fn read_shared(path: &Path, blank: &TestIds) -> Option<Account> {
    let text = text_of(path.parent()?, path.file_name()?.to_str()?).ok()?;
    let mut account = Account::new(blank.clone(), Extent::Exact);
    junit::read(&text, "", false, &mut account).ok().map(|()| account)
}

fn text_of(root: &Path, name: &str) -> Result<String, NotReady> {
    let bytes = files::read_bytes(root, name, MAX_REPORT_BYTES)?;
    Ok(decode(&bytes))
}

fn tap(text: &str, account: &mut Account) -> Result<(), String> {
    let root = account.ids.root().to_owned();
    let (mut counts, mut names) = (Tap::new(&root, Runs::Many), TapNames::new(&root));
    for line in text.lines().map(str::trim_end) {
        counts.read(line);
        names.read(line, &mut account.ids);
    }
    let last = text.lines().count().max(1);
    match counts.finish() {
        Reported::Counts(_) => Ok(()),
        Reported::Unfinished => {
            Err(format!("its TAP has not as many tests as its plan says when it ends at line {last}"))
        }
        Reported::Nothing => {
            Err(format!("it is neither JUnit's XML nor TAP with a plan, and ends at line {last}"))
        }
    }
}

fn find(root: &Path, kind: &Kind) -> BTreeMap<PathBuf, Stamp> {
    let is_report = |path: &str| match kind {
        Kind::Declared(glob, matcher) => {
            files::within(glob, path)
                .is_some_and(|inner| inner.is_empty() || files::has_extension(inner, &["xml", "tap"]))
                || matcher.as_ref().is_some_and(|matcher| matcher.is_match(path))
        }
        Kind::Known { is_report, .. } => is_report(path),
        Kind::Guessed => {
            pattern!(r"(?i)(junit|test|report|result).*\.xml$|\.tap$").is_match(path)
                && !pattern!("(^|/)(fixtures|testdata|resources|test-classes)/").is_match(path)
        }
    };
    let entries: Box<dyn Iterator<Item = _>> = match kind {
        Kind::Declared(glob, _) => Box::new(walk_for(root, glob)),
        _ => Box::new(files::walk(root, usize::MAX)),
    };
    let stamped = |entry: walkdir::DirEntry| {
        entry.path().strip_prefix(root).ok()?.to_str().filter(|path| is_report(path))?;
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.into_path(), (file.ino(), file.ctime(), file.ctime_nsec())))
    };
    entries.take(MAX_WALK_ENTRIES).filter_map(stamped).collect()
}

/// Everything that `glob` may match. A declared report may lie in a hidden folder, or beside the check's own.
fn walk_for(root: &Path, glob: &str) -> impl Iterator<Item = walkdir::DirEntry> {
    let fixed: Vec<_> = glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    let start = root.join(fixed.join("/"));
    let is_deep = glob.contains("**") || start.is_dir() && !glob.contains('*');
    let depth = if is_deep { usize::MAX } else { glob.split('/').count() };
    let entries = WalkDir::new(if start.exists() { start } else { root.to_owned() }).max_depth(depth);
    entries
        .into_iter()
        .filter_entry(|it| it.file_name() != "node_modules" && it.file_name() != ".git")
        .flatten()
}
