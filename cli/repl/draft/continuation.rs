//! Entries of several lines.

use std::sync::atomic::{AtomicUsize, Ordering};

use marina_engine::verb::wants_body;
use reedline::{ValidationResult, Validator};

use super::Pastes;

/// Decides whether Enter sends. It counts the lines that it has let through, to tell a typed body from a pasted one.
pub(in crate::repl) struct Continuation {
    pastes: Pastes,
    typed_lines: AtomicUsize,
}

impl Continuation {
    pub(in crate::repl) fn new(pastes: Pastes) -> Self {
        Self { pastes, typed_lines: AtomicUsize::new(0) }
    }
}

impl Validator for Continuation {
    fn validate(&self, draft: &str) -> ValidationResult {
        let entry = &self.pastes.unfold(draft).unwrap_or_default();
        let (breaks, last) = (entry.matches('\n').count(), entry.rsplit('\n').next().unwrap_or(entry));
        let is_open = if has_body(entry) {
            let is_typed = breaks == 0 || breaks == self.typed_lines.load(Ordering::Relaxed);
            is_typed && last != "." && !last.starts_with(">>>>>>>")
        } else {
            draft.ends_with('\\')
        };
        self.typed_lines.store(if is_open { breaks + 1 } else { 0 }, Ordering::Relaxed);
        if is_open { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}

fn has_body(entry: &str) -> bool {
    entry.lines().next().is_some_and(wants_body)
}

/// Takes out the marks that ended or continued lines. Backslashes count as such only if every line but the
/// last has one; in a paste or a body they are text.
pub(super) fn without_marks(entry: String) -> String {
    if has_body(&entry) {
        return entry.strip_suffix("\n.").map_or(entry.clone(), |body| format!("{body}\n"));
    }
    let is_continued = entry.matches('\n').count() == entry.matches("\\\n").count();
    if is_continued { entry.replace("\\\n", "\n") } else { entry }
}
