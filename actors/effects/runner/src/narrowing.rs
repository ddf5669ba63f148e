//! The tests that a run is for, sorted by what a runner can select.

use std::collections::BTreeSet;

use marina_engine::project::check::Wanted;

use crate::Runner;
use crate::project::files;

/// Paths are relative to the check's folder, and each names a file that is there.
#[derive(Default)]
pub(crate) struct Narrowing {
    /// Every test in these is wanted.
    pub(crate) files: BTreeSet<String>,
    /// A file, and the rest of a test's id from the separator on.
    pub(crate) tests: BTreeSet<(String, String)>,
    /// The ids that do not start with a file, which could be any runner's.
    pub(crate) unplaced: BTreeSet<String>,
}

impl Narrowing {
    /// `is_source` tells by its name whether an absent file was one, and so took its tests with it.
    pub(crate) fn new(runner: &Runner, wanted: &Wanted, is_source: fn(&str) -> bool) -> Self {
        let present = |path: &str| {
            let path = files::within(&runner.folder, path)?;
            runner.root.join(path).is_file().then(|| path.to_owned())
        };
        let mut narrowing =
            Self { files: wanted.files.iter().filter_map(|path| present(path)).collect(), ..Self::default() };
        for id in &wanted.tests {
            // Tests that share a name run together, so that each keeps its number.
            let id = pattern!(" #[0-9]+$").replace(id, "");
            let (path, rest) =
                id.split_at(pattern!("::| > ").find(&id).map_or(id.len(), |found| found.start()));
            match present(path) {
                Some(path) if rest.is_empty() || is_inexact(rest) => drop(narrowing.files.insert(path)),
                Some(path) => drop(narrowing.tests.insert((path, rest.to_owned()))),
                None if !rest.is_empty() && (is_source(path) || runner.workspace.join(path).is_file()) => {}
                None => drop(
                    narrowing.unplaced.insert(files::within(&runner.folder, &id).unwrap_or(&id).to_owned()),
                ),
            }
        }
        narrowing.unplaced.retain(|id| !(is_source(id) && id.contains('/')));
        narrowing.tests.retain(|(path, _)| !narrowing.files.contains(path));
        narrowing
    }

    /// Widens to whole files, since a report's ids may name tests otherwise than the runner does.
    pub(crate) fn by_file(self) -> Self {
        Self { files: self.paths().into_iter().map(str::to_owned).collect(), tests: BTreeSet::new(), ..self }
    }

    /// Only the tests in files with these extensions. `None` if some test's file is not known.
    pub(crate) fn of_kind(&self, extensions: &[&str]) -> Option<Self> {
        self.unplaced.is_empty().then(|| self.placed(extensions))
    }

    pub(crate) fn placed(&self, extensions: &[&str]) -> Self {
        let is_own = |path: &String| files::has_extension(path, extensions);
        Self {
            files: self.files.iter().filter(|path| is_own(path)).cloned().collect(),
            tests: self.tests.iter().filter(|(path, _)| is_own(path)).cloned().collect(),
            unplaced: BTreeSet::new(),
        }
    }

    /// The files that hold a wanted test.
    pub(crate) fn paths(&self) -> BTreeSet<&str> {
        self.files.iter().chain(self.tests.iter().map(|(path, _)| path)).map(String::as_str).collect()
    }

    /// The list for injected code: on each line a file or an id, which stands for every id that continues it.
    pub(crate) fn lines(&self, runner: &Runner) -> Option<String> {
        let whole = self.files.iter().map(|path| (path, ""));
        let all = whole.chain(self.tests.iter().map(|(path, rest)| (path, rest.as_str())));
        self.unplaced
            .is_empty()
            .then(|| all.map(|(path, rest)| format!("{}{rest}\n", runner.in_workspace(path))).collect())
    }
}

/// The last part of an id, without its parameters.
pub(crate) fn own_name(rest: &str) -> &str {
    let bare = rest.split('[').next().unwrap_or(rest);
    pattern!("::| > ").split(bare).last().unwrap_or(bare)
}

/// Whether a name may have been shortened, or had a path or a control character replaced, to make the id.
fn is_inexact(rest: &str) -> bool {
    ["… ", "./", "\\n", "  "].iter().any(|sign| rest.contains(sign))
}
