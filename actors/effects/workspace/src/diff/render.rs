use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use marina_engine::project::source::{ChangeKind, Diff, FileChange};
use similar::{Algorithm, DiffOp, DiffTag};

use crate::Error;
use crate::files::text::is_binary;
use crate::git::{Blob, Mode};
use crate::limits::{FILE_DIFF_TIME, MAX_DIFF_BYTES, MAX_TEXT_BYTES};
use crate::paths::shown;

const CONTEXT_LINES: usize = 3;

/// A file before or after a change.
pub(crate) struct Side<'a> {
    pub(crate) mode: Mode,
    /// `None` if it is too large to compare, which is shown like a binary change.
    pub(crate) bytes: Option<Cow<'a, [u8]>>,
}

impl Side<'_> {
    pub(crate) fn stored(path: &Path, mode: Mode, blob: &Blob) -> Result<Self, Error> {
        let bytes = (blob.size <= MAX_TEXT_BYTES).then(|| blob.load(path)).transpose()?;
        Ok(Self { mode, bytes: bytes.map(Cow::Owned) })
    }
}

pub(crate) struct Renderer {
    diff: Diff,
    limit_bytes: usize,
}

impl Default for Renderer {
    fn default() -> Self {
        Self::up_to(MAX_DIFF_BYTES)
    }
}

impl Renderer {
    pub(crate) fn up_to(limit_bytes: usize) -> Self {
        Self { diff: Diff::default(), limit_bytes }
    }

    /// Adds nothing if the two sides are the same.
    pub(crate) fn add(&mut self, path: &Path, old: Option<Side>, new: Option<Side>) {
        let (old_bytes, new_bytes) = (content(&old), content(&new));
        let same_bytes = old_bytes.is_some() && old_bytes == new_bytes;
        let path = shown(path);
        let (kind, modes) = match (old.as_ref().map(|side| side.mode), new.as_ref().map(|side| side.mode)) {
            (None, None) => return,
            (None, Some(mode)) => (ChangeKind::Added, format!("new file mode {}\n", mode.octal())),
            (Some(mode), None) => (ChangeKind::Deleted, format!("deleted file mode {}\n", mode.octal())),
            (Some(old), Some(new)) if old != new => {
                (ChangeKind::Modified, format!("old mode {}\nnew mode {}\n", old.octal(), new.octal()))
            }
            _ if same_bytes => return,
            _ => (ChangeKind::Modified, String::new()),
        };
        self.push(&format!("diff --git a/{path} b/{path}\n{modes}"));
        let from = old.as_ref().map_or("/dev/null".into(), |_| format!("a/{path}"));
        let to = new.as_ref().map_or("/dev/null".into(), |_| format!("b/{path}"));
        let mut change = FileChange { path, kind, added: 0, removed: 0, binary: false };
        match (old_bytes, new_bytes) {
            _ if same_bytes => {}
            (Some(old), Some(new)) if !is_binary(old) && !is_binary(new) => {
                self.push(&format!("--- {from}\n+++ {to}\n"));
                self.push_hunks(old, new, &mut change);
            }
            _ => {
                change.binary = true;
                self.push(&format!("Binary files {from} and {to} differ\n"));
            }
        }
        self.diff.files.push(change);
    }

    pub(crate) fn finish(self) -> Diff {
        self.diff
    }

    fn push_hunks(&mut self, old: &[u8], new: &[u8], change: &mut FileChange) {
        let [old, new] =
            [old, new].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let deadline = Some(Instant::now() + FILE_DIFF_TIME);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
        for hunk in similar::group_diff_ops(ops, CONTEXT_LINES) {
            self.push(&format!(
                "@@ -{} +{} @@\n",
                span(&hunk, DiffOp::old_range),
                span(&hunk, DiffOp::new_range)
            ));
            for (tag, old_range, new_range) in hunk.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    self.push_lines(' ', &old[old_range]);
                } else {
                    change.removed += old_range.len() as u64;
                    change.added += new_range.len() as u64;
                    self.push_lines('-', &old[old_range]);
                    self.push_lines('+', &new[new_range]);
                }
            }
        }
    }

    fn push_lines(&mut self, sign: char, lines: &[&[u8]]) {
        for line in lines {
            let end = if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" };
            self.push(&format!("{sign}{}{end}", String::from_utf8_lossy(line)));
        }
    }

    /// Takes whole lines. Once one does not fit, the rest are only counted.
    fn push(&mut self, lines: &str) {
        self.diff.total_bytes += lines.len() as u64;
        if self.diff.total_bytes <= self.limit_bytes as u64 {
            self.diff.text.push_str(lines);
        }
    }
}

/// An absent file compares as an empty one.
fn content<'a>(side: &'a Option<Side>) -> Option<&'a [u8]> {
    side.as_ref().map_or(Some(&[]), |side| side.bytes.as_deref())
}

/// One side's `start,count` in a hunk header. With context around it, only an empty file has no lines.
fn span(hunk: &[DiffOp], range: fn(&DiffOp) -> Range<usize>) -> String {
    let start = hunk.iter().map(range).find(|range| !range.is_empty()).map_or(0, |range| range.start + 1);
    match hunk.iter().map(|op| range(op).len()).sum() {
        1 => start.to_string(),
        count => format!("{start},{count}"),
    }
}
