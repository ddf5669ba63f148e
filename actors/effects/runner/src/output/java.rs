//! Maven and Gradle, which print next to nothing and leave JUnit's XML reports behind.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use marina_engine::check::{CaseOutcome, TestCounts};

use super::account::{Account, Role};
use super::names::{BUILD, Names, Roll};
use super::{Format, Reported, Runs, number};
use crate::files::{self, MAX_WALK_ENTRIES};

const MAX_REPORT_BYTES: u64 = 256 << 20;
const REPORT_FOLDERS: [&str; 2] = ["surefire-reports", "test-results"];

/// The reports that lay in a project before its tests ran.
pub(crate) struct Reports {
    root: PathBuf,
    stale: BTreeMap<PathBuf, Stamp>,
}

/// The inode and its change time, which no tool can set back.
type Stamp = (u64, i64, i64);

impl Reports {
    pub(crate) fn before_run(root: &Path) -> Self {
        Self { root: root.to_owned(), stale: find(root) }
    }

    /// `None` if this run wrote no report.
    pub(crate) fn read(&self, roll: Roll) -> Option<Account> {
        let mut fresh = find(&self.root);
        fresh.retain(|path, stamp| self.stale.get(path) != Some(stamp));
        let mut account = Account::new(roll, Role::Exact);
        for path in fresh.keys() {
            let inner = path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
            let module = pattern!("^(.*/)?(?:target|build)/").captures(&inner).and_then(|found| found.get(1));
            if read_report(path, module.map_or("", |module| module.as_str()), &mut account).is_none() {
                account.record(&inner, CaseOutcome::Unloadable, false);
            }
        }
        (!fresh.is_empty()).then_some(account)
    }
}

fn find(root: &Path) -> BTreeMap<PathBuf, Stamp> {
    let is_report = |path: &Path| {
        let inner = path.strip_prefix(root).unwrap_or(path);
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("TEST-")
            && name.ends_with(".xml")
            && inner.iter().any(|part| REPORT_FOLDERS.iter().any(|folder| part == *folder))
            // A build copies the test resources, and reports may be among them.
            && !inner.iter().any(|part| part == "test-classes" || part == "resources")
    };
    let reports = files::walk(root, usize::MAX).take(MAX_WALK_ENTRIES).filter(|it| is_report(it.path()));
    reports
        .filter_map(|entry| {
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((entry.into_path(), (file.ino(), file.ctime(), file.ctime_nsec())))
        })
        .collect()
}

fn read_report(path: &Path, module: &str, account: &mut Account) -> Option<()> {
    path.metadata().ok().filter(|file| file.len() <= MAX_REPORT_BYTES)?;
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let document = roxmltree::Document::parse(&text).ok()?;
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let has = |tag| case.children().any(|child| child.has_tag_name(tag));
        let [class, name] = ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
        let is_failure = has("failure") || has("error");
        if is_failure && ["", "initializationError", "classMethod", class].contains(&name) {
            account.record(&format!("{module}{class}"), CaseOutcome::Unloadable, false);
            continue;
        }
        let outcome = match (is_failure, has("skipped")) {
            (true, _) => CaseOutcome::Failed,
            (_, true) => CaseOutcome::Skipped,
            _ => CaseOutcome::Passed,
        };
        account.record(&format!("{module}{class}::{name}"), outcome, true);
    }
    Some(())
}

/// Maven's summary for each module, and the one that Gradle prints after a failure.
#[derive(Default)]
pub(super) struct Console {
    total: Option<TestCounts>,
}

impl Format for Console {
    fn read(&mut self, line: &str) {
        let maven = pattern!(
            r"^(?:\[[A-Z]+\] )?Tests run: ([0-9]+), Failures: ([0-9]+), Errors: ([0-9]+), Skipped: ([0-9]+)(?:, Flakes: [0-9]+)?$"
        );
        let gradle = pattern!("^([0-9]+) tests? completed, ([0-9]+) failed()(?:, ([0-9]+) skipped)?$");
        if let Some(found) = maven.captures(line).or_else(|| gradle.captures(line)) {
            let [ran, failures, errors, skipped] = [1, 2, 3, 4].map(|group| {
                found.get(group).filter(|it| !it.is_empty()).map_or(0, |it| number(it.as_str()))
            });
            let failed = failures.saturating_add(errors);
            let passed = ran.saturating_sub(failed).saturating_sub(skipped);
            Runs::Many.record(&mut self.total, TestCounts { passed, failed, skipped });
        }
    }

    fn finish(&mut self) -> Reported {
        self.total.into()
    }
}

/// The one thing that no report tells.
pub(super) struct Compilation;

impl Names for Compilation {
    fn read(&mut self, line: &str, roll: &mut Roll) {
        if pattern!(r"^\[ERROR\] COMPILATION ERROR|^Execution failed for task '\S*:compile").is_match(line) {
            roll.merge(BUILD, CaseOutcome::Unloadable);
        }
    }
}
