use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use marina_engine::project::diff::{Diff, FilePatch, Hunk};
use marina_engine::project::source::{ChangeKind, FileChange, Rename};
use similar::{Algorithm, DiffOp, DiffTag};

use super::renames::Candidates;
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
    /// What is left of the limit on the unified text.
    room_bytes: usize,
    candidates: Candidates,
}

impl Renderer {
    pub(crate) fn up_to(limit_bytes: usize) -> Self {
        Self { diff: Diff::default(), room_bytes: limit_bytes, candidates: Candidates::default() }
    }

    /// Adds nothing if the two sides are the same.
    pub(crate) fn add(&mut self, path: &Path, old: Option<Side>, new: Option<Side>) {
        let (old_bytes, new_bytes) = (content(&old), content(&new));
        let same_bytes = old_bytes.is_some() && old_bytes == new_bytes;
        let path = shown(path);
        let (kind, modes) = match (old.as_ref().map(|side| side.mode), new.as_ref().map(|side| side.mode)) {
            (None, None) => return,
            (None, Some(mode)) => (ChangeKind::Added, vec![format!("new file mode {}", mode.octal())]),
            (Some(mode), None) => (ChangeKind::Deleted, vec![format!("deleted file mode {}", mode.octal())]),
            (Some(old), Some(new)) if old != new => (
                ChangeKind::Modified,
                vec![format!("old mode {}", old.octal()), format!("new mode {}", new.octal())],
            ),
            _ if same_bytes => return,
            _ => (ChangeKind::Modified, Vec::new()),
        };
        let from = old.as_ref().map_or("/dev/null".into(), |_| format!("a/{path}"));
        let to = new.as_ref().map_or("/dev/null".into(), |_| format!("b/{path}"));
        let texts = old_bytes.zip(new_bytes).filter(|(old, new)| !is_binary(old) && !is_binary(new));
        let binary = !same_bytes && texts.is_none();
        let names = (!same_bytes).then_some((from, to));
        let patch = FilePatch { path: path.clone(), modes, names, is_binary: binary, hunks: Vec::new() };
        if self.has_room(patch.header().len()) {
            self.diff.patches.push(patch);
        }
        // A credential file's lines are withheld by its name, so they must show under no other.
        if let (Some(Side { mode: Mode::File | Mode::Executable, bytes: Some(bytes) }), None)
        | (None, Some(Side { mode: Mode::File | Mode::Executable, bytes: Some(bytes) })) = (&old, &new)
            && !crate::credentials::is_shaped(Path::new(&path))
        {
            self.candidates.add(&path, bytes, new.is_none());
        }
        let mut change = FileChange { path, kind, added: 0, removed: 0, binary, rename: None };
        if let Some((old, new)) = texts {
            self.push_hunks(old, new, &mut change);
        }
        self.diff.files.push(change);
    }

    pub(crate) fn finish(mut self) -> Diff {
        let mut room_bytes = MAX_DIFF_BYTES;
        for (old, new) in self.candidates.pairs() {
            let [before, after] =
                [old, new].map(|file| Side { mode: Mode::File, bytes: Some(Cow::Borrowed(&file.bytes)) });
            let mut between = Self::up_to(room_bytes);
            between.add(Path::new(&new.path), Some(before), Some(after));
            let (added, removed) =
                between.diff.files.first().map_or((0, 0), |file| (file.added, file.removed));
            if let Some(file) = self.diff.files.iter_mut().find(|file| file.path == new.path) {
                file.rename = Some(Rename { from: old.path.clone(), added, removed });
            }
            room_bytes = between.room_bytes;
            self.diff.omitted_bytes += between.diff.omitted_bytes;
            let patch = between.diff.patches.pop().unwrap_or_default();
            let names = patch.names.clone().map(|(_, to)| (format!("a/{}", old.path), to));
            let modes = vec![format!("rename from {}", old.path), format!("rename to {}", new.path)];
            self.diff
                .renames
                .push((old.path.clone(), FilePatch { path: new.path.clone(), modes, names, ..patch }));
        }
        self.diff
    }

    fn push_hunks(&mut self, old: &[u8], new: &[u8], change: &mut FileChange) {
        let [old, new] =
            [old, new].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let deadline = Some(Instant::now() + FILE_DIFF_TIME);
        let ops = similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
        for ops in similar::group_diff_ops(ops, CONTEXT_LINES) {
            let mut hunk = Hunk {
                old: span(&ops, DiffOp::old_range),
                new: span(&ops, DiffOp::new_range),
                lines: Vec::new(),
            };
            let is_kept = self.has_room(hunk.header().len() + 1);
            for (tag, old_range, new_range) in ops.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    self.push_lines(&mut hunk, ' ', &old[old_range]);
                } else {
                    change.removed += old_range.len() as u64;
                    change.added += new_range.len() as u64;
                    self.push_lines(&mut hunk, '-', &old[old_range]);
                    self.push_lines(&mut hunk, '+', &new[new_range]);
                }
            }
            if is_kept && let Some(patch) = self.diff.patches.last_mut() {
                patch.hunks.push(hunk);
            }
        }
    }

    fn push_lines(&mut self, hunk: &mut Hunk, sign: char, lines: &[&[u8]]) {
        for line in lines {
            let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line)).into_owned();
            let remark = (!line.ends_with(b"\n")).then(|| ('\\', " No newline at end of file".to_owned()));
            hunk.lines.extend(
                [(sign, text)].into_iter().chain(remark).filter(|(_, text)| self.has_room(text.len() + 2)),
            );
        }
    }

    /// Once one line does not fit, it and all later ones are only counted.
    fn has_room(&mut self, bytes: usize) -> bool {
        if self.diff.omitted_bytes > 0 || bytes > self.room_bytes {
            self.diff.omitted_bytes += bytes as u64;
            return false;
        }
        self.room_bytes -= bytes;
        true
    }
}

/// An absent file compares as an empty one.
fn content<'a>(side: &'a Option<Side>) -> Option<&'a [u8]> {
    side.as_ref().map_or(Some(&[]), |side| side.bytes.as_deref())
}

/// One side's `start,count` in a hunk header. With context around it, only an empty file has no lines.
fn span(hunk: &[DiffOp], range: fn(&DiffOp) -> Range<usize>) -> (u64, u64) {
    let start = hunk.iter().map(range).find(|range| !range.is_empty()).map_or(0, |range| range.start + 1);
    (start as u64, hunk.iter().map(|op| range(op).len() as u64).sum())
}
