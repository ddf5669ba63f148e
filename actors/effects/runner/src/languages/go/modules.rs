//! Where a workspace's modules lie, and in which file a package has a test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::project::files;

/// The modules that are checked in `root`: those that its go.work uses, or else its own.
pub(super) fn folders(root: &Path) -> Vec<String> {
    let text = files::read(root, "go.work").unwrap_or_default();
    let text = pattern!("//.*").replace_all(&text, "");
    let uses = pattern!(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(\S+))").captures_iter(&text);
    let lists = uses.filter_map(|found| found.get(1).or(found.get(2)));
    let paths = lists.flat_map(|list| list.as_str().split_whitespace());
    let used: Vec<String> = paths.filter_map(|path| files::join("", path.trim_matches('"'))).collect();
    if used.is_empty() { vec![String::new()] } else { used }
}

pub(super) fn tests_in(text: &str) -> Vec<String> {
    let tests = pattern!(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(").captures_iter(text);
    tests.map(|found| found[1].to_owned()).collect()
}

pub(super) struct Modules {
    root: PathBuf,
    /// The folder of each import path. Longer paths come later.
    folders: BTreeMap<String, String>,
}

impl Modules {
    /// `started_in` are the folders where Go may be started.
    pub(super) fn of(root: &Path, started_in: BTreeSet<&str>) -> Self {
        let inner = |top: &str| {
            folders(&root.join(top)).iter().filter_map(|it| files::join(top, it)).collect::<Vec<_>>()
        };
        let named = |folder: String| {
            let text = files::read(&root.join(&folder), "go.mod").ok()?;
            Some((pattern!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&text)?[1].to_owned(), folder))
        };
        Self {
            root: root.to_owned(),
            folders: started_in.into_iter().flat_map(inner).filter_map(named).collect(),
        }
    }

    /// Each test file of a package, with its tests.
    pub(super) fn test_files(&self, package: &str) -> Vec<(String, Vec<String>)> {
        let mut modules = self.folders.iter().rev();
        let folder =
            modules.find_map(|(module, folder)| files::join(folder, files::within(module, package)?));
        let entries = folder.iter().flat_map(|folder| files::walk(&self.root.join(folder), 1));
        let paths = entries.filter_map(|entry| files::join(folder.as_ref()?, entry.file_name().to_str()?));
        let paths: BTreeSet<String> = paths.filter(|path| path.ends_with("_test.go")).collect();
        let with_tests = |path: String| {
            let tests = tests_in(&files::read(&self.root, &path).unwrap_or_default());
            (path, tests)
        };
        paths.into_iter().map(with_tests).collect()
    }
}
