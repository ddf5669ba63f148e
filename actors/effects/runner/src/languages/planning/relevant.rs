//! The tests that a change bears on: those that changed, are named after a changed file, or import one.

use std::collections::BTreeSet;
use std::path::Path;

use super::projects::PROSE;
use crate::languages::Language;
use crate::project::files::{self, MAX_WALK_ENTRIES};

pub(crate) const MAX_TARGETS: usize = 25;
/// With more changed files or more tests than these, nothing is gained by reading them.
const MAX_CHANGED_FILES: usize = 200;
const MAX_TESTS_READ: usize = 5_000;

/// How a language's tests are tied to its source.
pub(crate) enum Relation {
    Files {
        is_test: fn(&str) -> bool,
        /// Whether the test at this path, with this text, uses that source file.
        uses: fn(&str, &str, &str) -> bool,
    },
    /// Tests lie beside their source in files whose names end so, and run by folder.
    Folders(&'static str),
}

impl Relation {
    pub(crate) fn holds_tests(&self, root: &Path, target: &str) -> bool {
        let path = root.join(target);
        match self {
            Self::Files { .. } => path.is_file(),
            Self::Folders(ending) => {
                files::walk(&path, 1).any(|it| it.file_name().to_string_lossy().ends_with(ending))
            }
        }
    }
}

pub(crate) struct Relevant {
    /// Changed tests come first.
    pub(crate) targets: Vec<String>,
    /// Changed tests that are not there.
    pub(crate) deleted: Vec<String>,
    /// Whether every changed file, prose aside, has a target that answers for it.
    pub(crate) covers_change: bool,
}

pub(crate) fn find(
    root: &Path,
    language: &dyn Language,
    relation: &Relation,
    changed: &[String],
) -> Relevant {
    let changed = changed.iter().map(String::as_str).filter(|path| !files::has_extension(path, PROSE));
    let (own, other): (Vec<&str>, Vec<&str>) = changed.partition(|path| language.facts().owns(path));
    let mut relevant = match *relation {
        Relation::Folders(_) => by_folder(root, relation, &own),
        Relation::Files { is_test, uses } => {
            let is_test = |path: &str| language.facts().owns(path) && is_test(path) && !files::is_aside(path);
            by_file(root, &own, is_test, uses)
        }
    };
    relevant.covers_change &= other.is_empty();
    relevant
}

fn by_folder(root: &Path, relation: &Relation, changed: &[&str]) -> Relevant {
    let folder =
        |path: &&str| path.rsplit_once('/').map_or(".".to_owned(), |(folder, _)| format!("./{folder}"));
    let has_tests = |folder: &String| !files::is_aside(folder) && relation.holds_tests(root, folder);
    let folders: BTreeSet<String> = changed.iter().map(folder).collect();
    let (targets, deleted): (Vec<String>, Vec<String>) = folders.into_iter().partition(has_tests);
    Relevant { targets, covers_change: deleted.is_empty(), deleted }
}

fn by_file(
    root: &Path,
    changed: &[&str],
    is_test: impl Fn(&str) -> bool,
    uses: fn(&str, &str, &str) -> bool,
) -> Relevant {
    let (tests, sources): (Vec<&str>, Vec<&str>) = changed.iter().partition(|path| is_test(path));
    let (mut targets, deleted): (Vec<String>, Vec<String>) =
        tests.iter().map(|&path| path.to_owned()).partition(|path| root.join(path).is_file());
    let mut others = if sources.is_empty() { Vec::new() } else { files::list(root, "", MAX_WALK_ENTRIES) };
    others.retain(|path| is_test(path));
    let is_readable = sources.len() <= MAX_CHANGED_FILES && others.len() <= MAX_TESTS_READ;
    let mut uncovered: BTreeSet<&str> = sources.iter().copied().collect();
    for test in others {
        let text = if is_readable { files::read(root, &test).unwrap_or_default() } else { String::new() };
        let subject = subject_of(&test);
        let mut is_relevant = false;
        for source in sources.iter().take(MAX_CHANGED_FILES) {
            if subject == files::stem_of(source) || uses(&test, &text, source) {
                uncovered.remove(source);
                is_relevant = true;
            }
        }
        if is_relevant && !tests.contains(&test.as_str()) {
            targets.push(test);
        }
    }
    Relevant { targets, deleted, covers_change: is_readable && uncovered.is_empty() }
}

/// `parser` for test_parser.py, parser.test.ts and the like.
fn subject_of(test: &str) -> String {
    let affix = pattern!("^(?:test[_-]|Test)|(?:[._-](?:test|spec)|Tests?|TestCase)$");
    affix.replace(files::stem_of(test), "").into_owned()
}
