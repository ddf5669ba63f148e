//! A test's new form in its old file, for when its new file does not load on the old source.

use std::collections::BTreeMap;

use super::Edits;
use super::outline::Outline;

/// Changes to one file.
#[derive(Debug, PartialEq, Eq)]
pub struct Graft {
    pub path: String,
    /// The old text of each test, with its new text.
    tests: BTreeMap<String, String>,
}

impl Graft {
    pub fn apply(&self, file: &str) -> String {
        let file = Outline::of(file).lines.join("\n") + "\n";
        self.tests.iter().fold(file, |file, (old, new)| file.replacen(old, new, 1))
    }
}

impl Edits {
    /// The file of a test that stayed in it, with the test's old and new text if they differ.
    fn both_forms(&self, old: &str, new: &str) -> Option<(&str, String, String)> {
        let ((file, before), (same, after)) =
            (self.find(old, |file| &file.old)?, self.find(new, |file| &file.new)?);
        let (before, after) =
            (file.old.text(before.definition).join("\n"), same.new.text(after.definition).join("\n"));
        (file.path == same.path && before != after).then_some((&file.path, before, after))
    }

    pub(in crate::evidence) fn can_graft(&self, old: &str, new: &str) -> bool {
        self.both_forms(old, new).is_some()
    }

    /// `tests` are old ids with their successors.
    pub(in crate::evidence) fn grafts(&self, tests: &BTreeMap<String, String>) -> Vec<Graft> {
        let mut by_file = BTreeMap::<&str, BTreeMap<String, String>>::new();
        for (path, before, after) in tests.iter().filter_map(|(old, new)| self.both_forms(old, new)) {
            by_file.entry(path).or_default().insert(before, after);
        }
        by_file.into_iter().map(|(path, tests)| Graft { path: path.to_owned(), tests }).collect()
    }
}
