//! Nested folders that are named like test folders, and are modules of the source.

use std::collections::BTreeSet;
use std::path::Path;

use super::names::{self, Likeness};
use crate::languages;
use crate::project::files::{self, MAX_WALK_ENTRIES};

/// The search for an import reads no more files than this.
const MAX_READS: usize = 2_000;

/// The folders above `changed` files that hold no tests, and that source outside test folders imports. The disk gives
/// only names: the texts are those of the start, so that a change cannot turn a test's helper into source.
pub(super) fn find<Error>(
    root: &Path,
    changed: &[String],
    read: impl Fn(&[String]) -> Result<Vec<Option<Vec<u8>>>, Error>,
) -> Result<BTreeSet<String>, Error> {
    let is_doubtful = |folder: &&str| {
        folder.contains('/')
            && ["spec", "test"].contains(&files::name_of(folder))
            && names::likeness(folder) == Likeness::Unlike
    };
    let code = changed.iter().filter(|path| languages::is_source(path));
    let folders: BTreeSet<&str> =
        code.flat_map(|path| files::folders_above(path)).filter(is_doubtful).collect();
    let mut modules = BTreeSet::new();
    if folders.is_empty() {
        return Ok(modules);
    }
    let mut paths = [files::list(root, "", MAX_WALK_ENTRIES), changed.to_vec()].concat();
    paths.retain(|path| languages::is_source(path));
    let any_text = |paths: &[String], holds: &dyn Fn(&str, &str) -> bool| {
        let mut texts = paths.iter().zip(read(paths)?);
        Ok(texts
            .any(|(path, bytes)| bytes.is_some_and(|bytes| holds(path, &String::from_utf8_lossy(&bytes)))))
    };
    for folder in folders {
        let (inside, mut outside): (Vec<String>, Vec<String>) =
            paths.iter().cloned().partition(|path| files::within(folder, path).is_some());
        let is_named_so = |path: &String| names::likeness(files::name_of(path)) == Likeness::Certain;
        if inside.iter().any(is_named_so) || any_text(&inside, &names::holds_tests)? {
            continue;
        }
        outside.retain(|path| names::likeness(path) == Likeness::Unlike && !names::is_configuration(path));
        outside.sort_by_key(|path| files::within(files::folder_of(folder), path).is_none());
        outside.truncate(MAX_READS);
        let imports = |path: &str, text: &str| {
            languages::facts_of(path).is_some_and(|facts| (facts.imports_from)(path, text, folder))
                && !names::holds_tests(path, text)
        };
        modules.extend(any_text(&outside, &imports)?.then(|| folder.to_owned()));
    }
    Ok(modules)
}
