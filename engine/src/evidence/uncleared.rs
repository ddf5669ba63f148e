//! What attempts have changed in a folder, and neither a proof nor its owner has cleared.
//!
//! A later attempt is compared with these files as they were, besides its own start. Otherwise a test that one
//! attempt weakened would be the standard for the next. The record belongs to the folder and not to a journal,
//! since a run with a throwaway journal must both see it and add to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::aggregate::Timestamp;
use crate::base::ids::AttemptId;
use crate::base::limits;
use crate::project::source::TreeId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncleared {
    /// Attempts whose changes are not in here yet. A crash leaves one behind.
    pub open: BTreeMap<AttemptId, Opening>,
    files: BTreeMap<String, Held>,
    /// The folder had no checks before the first of those changes.
    had_no_checks: bool,
    /// Ignored files, whose earlier bytes no tree holds, each with the start of the last attempt that wrote it.
    ignored: BTreeMap<String, (Ignored, Timestamp)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    pub base: TreeId,
    pub at: Timestamp,
    pub had_no_checks: bool,
}

/// What an attempt did to an ignored file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ignored {
    Created,
    Edited,
}

/// A file's bytes, or `None` if it is absent.
pub type Content = Option<Vec<u8>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Held {
    original: Content,
    /// Set if the attempt itself left the file as HEAD has it, so that being committed clears nothing.
    left_committed: Option<(Content,)>,
    /// The start of the last attempt that changed it.
    at: Timestamp,
}

/// A file as it is found.
#[derive(Clone, Debug)]
pub struct Found {
    pub content: Content,
    /// The file does not differ from HEAD.
    pub is_committed: bool,
}

impl Uncleared {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.files.is_empty() && self.ignored.is_empty()
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    pub fn originals(&self) -> Vec<(String, Content)> {
        self.files.iter().map(|(path, held)| (path.clone(), held.original.clone())).collect()
    }

    pub fn had_no_checks(&self) -> bool {
        self.had_no_checks
    }

    pub fn ignored(&self) -> BTreeMap<String, Ignored> {
        self.ignored.iter().map(|(path, (how, _))| (path.clone(), *how)).collect()
    }

    /// A file that several attempts changed is held to what it was before the first.
    pub fn hold(&mut self, path: String, before: Content, after: Found, by: &Opening) {
        if self.files.is_empty() {
            self.had_no_checks = by.had_no_checks;
        }
        let at = by.at;
        let original = self.files.remove(&path).map_or(before, |held| held.original);
        let held = Held { original, left_committed: after.is_committed.then_some((after.content,)), at };
        self.files.insert(path, held);
    }

    /// Past the limit, the largest files are let go.
    pub fn trim(&mut self) {
        let size = |content: &Content| content.as_ref().map_or(0, Vec::len);
        let bytes =
            |held: &Held| size(&held.original) + held.left_committed.as_ref().map_or(0, |(it,)| size(it));
        let mut by_size: Vec<_> = self.files.iter().map(|(path, held)| (bytes(held), path.clone())).collect();
        by_size.sort();
        let mut total = 0;
        for (bytes, path) in by_size {
            total += bytes;
            if total > limits::UNCLEARED_BYTES {
                self.files.remove(&path);
            }
        }
    }

    pub fn hold_ignored(&mut self, path: String, how: Ignored, at: Timestamp) {
        self.ignored.entry(path).or_insert((how, at)).1 = at;
    }

    /// Lets go of a file that is back as it was, or that someone has committed since.
    pub fn look_again(&mut self, path: &str, now: Found) {
        let is_settled = |held: &Held| {
            held.original == now.content
                || now.is_committed && held.left_committed.as_ref().is_none_or(|(left,)| *left != now.content)
        };
        if self.files.get(path).is_some_and(is_settled) {
            self.files.remove(path);
        }
    }

    pub fn keep_ignored(&mut self, is_still_ignored: impl Fn(&String) -> bool) {
        self.ignored.retain(|path, _| is_still_ignored(path));
    }

    /// For the attempt that started `at`, once it is proved or accepted. What later ones changed stays held.
    pub fn clear(&mut self, at: Timestamp) {
        self.files.retain(|_, held| held.at > at);
        self.ignored.retain(|_, (_, written)| *written > at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opening(at: i64) -> Opening {
        Opening { base: TreeId("start".into()), at: Timestamp(at), had_no_checks: false }
    }

    fn found(text: &str, is_committed: bool) -> Found {
        Found { content: Some(text.into()), is_committed }
    }

    #[test]
    fn a_file_is_held_until_it_is_put_back_or_someone_else_commits_it() {
        for (what, left, now, is_held) in [
            ("left alone", found("weak", false), found("weak", false), true),
            ("edited since", found("weak", false), found("weak, tidied", false), true),
            ("put back", found("weak", false), found("strict", false), false),
            ("committed by its owner", found("weak", false), found("weak", true), false),
            ("committed by the attempt", found("weak", true), found("weak", true), true),
            ("and then changed in another commit", found("weak", true), found("other", true), false),
        ] {
            let mut uncleared = Uncleared::default();
            uncleared.hold("t".into(), Some("strict".into()), left, &opening(1));
            uncleared.look_again("t", now);
            assert_eq!(!uncleared.paths().is_empty(), is_held, "{what}");
        }
    }

    #[test]
    fn clearing_an_attempt_leaves_what_later_ones_changed() {
        let mut uncleared = Uncleared::default();
        for (path, before, at) in [("a", "first", 1), ("b", "first", 1), ("b", "second", 2)] {
            uncleared.hold(path.into(), Some(before.into()), found("weak", false), &opening(at));
        }
        uncleared.clear(Timestamp(1));
        assert_eq!(uncleared.originals(), [("b".to_owned(), Some("first".into()))]);
        uncleared.clear(Timestamp(2));
        assert!(uncleared.is_empty());
    }
}
