//! Entries of several lines.

use std::sync::atomic::{AtomicUsize, Ordering};

use reedline::{ValidationResult, Validator};

use super::Pastes;
use super::marks::has_body;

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
            is_typed && last.trim_end() != "." && !last.starts_with(">>>>>>>")
        } else {
            draft.ends_with('\\')
        };
        self.typed_lines.store(if is_open { breaks + 1 } else { 0 }, Ordering::Relaxed);
        if is_open { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}
