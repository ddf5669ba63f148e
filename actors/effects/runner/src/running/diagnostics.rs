//! The errors of a type checker, each as a failed case whose id stays the same when lines move.

use marina_engine::project::check::{CaseOutcome, Cases};

use crate::Runner;
use crate::output::{TestIds, without_colour};

const MAX_LINE_BYTES: usize = 8 * 1024;

pub(super) struct Errors {
    /// The check's folder as the type checker names it, with a slash.
    root: String,
    line: Vec<u8>,
    ids: TestIds,
}

impl Errors {
    pub(super) fn new(runner: &Runner) -> Self {
        Self {
            root: format!("{}/", runner.seen(&runner.root).display()),
            line: Vec::new(),
            ids: TestIds::new(runner),
        }
    }

    pub(super) fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            self.line.truncate(MAX_LINE_BYTES);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// `None` if it failed and named no error, so that nothing can be compared.
    pub(super) fn finish(mut self, succeeded: bool) -> Option<Cases> {
        self.end_line();
        if succeeded { Some(Cases::new()) } else { self.ids.into_cases().filter(|cases| !cases.is_empty()) }
    }

    fn end_line(&mut self) {
        // As mypy, Pyright and tsc put it.
        let error = pattern!(
            r"^\s*(\S.*?)(?:(?::[0-9]+)*: error: |:[0-9]+:[0-9]+ - error: |(?:\([0-9]+,[0-9]+\):|:[0-9]+:[0-9]+ -) error )(.*)$"
        );
        let text = String::from_utf8_lossy(&self.line);
        if let Some(found) = error.captures(without_colour(&text).trim_end()) {
            let file = found[1].strip_prefix(&self.root).unwrap_or(&found[1]);
            let message = pattern!(r"\bline [0-9]+").replace_all(&found[2], "another line");
            self.ids.number(&format!("{file}: {message}"), CaseOutcome::Failed);
        }
        self.line.clear();
    }
}
