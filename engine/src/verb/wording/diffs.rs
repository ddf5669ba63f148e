//! Changed files and their hunks.

use super::quiet;
use crate::base::text::count;
use crate::project::diff::{Diff, NOT_RUN};
use crate::project::source::{ChangeKind, FileChange, Rename};
use crate::verb::wording::{Document, Tone, view};

const STAT_ROWS: usize = 100;
const PREVIEW_LINES: usize = 40;
pub(in crate::verb) const NOT_RUN_LEGEND: &str = "A line with ! in place of + is one that no test ran.";

view! {
    FileJson(file => &FileChange) {
        path: String = file.path.clone(),
        added: u64 = file.added,
        removed: u64 = file.removed,
    }
}

impl FileJson {
    pub fn all(files: &[FileChange]) -> Vec<Self> {
        files.iter().map(Self::of).collect()
    }
}

view! {
    impl Diff as DiffJson(diff) {
        files: Vec<FileJson> = FileJson::all(&diff.files),
    }
}

/// The totals, then a line for each file.
pub(in crate::verb) fn stat(files: &[FileChange]) -> Document {
    if files.is_empty() {
        return quiet("No changes.");
    }
    let sources: Vec<&String> = files.iter().filter_map(|file| Some(&file.rename.as_ref()?.from)).collect();
    let as_renamed = |file: &FileChange| match file.rename.clone() {
        Some(Rename { from, added, removed }) => {
            FileChange { path: format!("{from} → {}", file.path), added, removed, ..file.clone() }
        }
        None => file.clone(),
    };
    let files: Vec<_> = files.iter().filter(|file| !sources.contains(&&file.path)).map(as_renamed).collect();
    let sum = |lines: fn(&FileChange) -> u64| files.iter().map(lines).sum();
    let mut document =
        Document::of(Tone::Heading, totals(files.len(), sum(|file| file.added), sum(|file| file.removed)));
    for file in files.iter().take(STAT_ROWS) {
        let size =
            if file.binary { "binary".to_owned() } else { format!("+{} −{}", file.added, file.removed) };
        let kind = match file.kind {
            _ if file.rename.is_some() => " (renamed)",
            ChangeKind::Added => " (new)",
            ChangeKind::Modified => "",
            ChangeKind::Deleted => " (deleted)",
        };
        document.push(Tone::Plain, format!("  {}  {size}{kind}", file.path));
    }
    if files.len() > STAT_ROWS {
        document.push(Tone::Quiet, format!("  … and {} more", files.len() - STAT_ROWS));
    }
    document
}

/// The hunks, and a notice if they are cut.
pub fn diff_text(diff: &Diff) -> Document {
    let text: String = diff.shown().map(ToString::to_string).collect();
    let (shown, total) = (text.len(), text.len() as u64 + diff.omitted_bytes);
    let cut = format!(
        "Cut: {shown} of {total} bytes are shown. `code diff <path>` shows one file, and `git diff` all."
    );
    Document::of(Tone::Diff, text)
        .maybe(Tone::Warning, diff.lines().any(|(sign, _)| *sign == NOT_RUN).then_some(NOT_RUN_LEGEND))
        .maybe(Tone::Warning, (diff.omitted_bytes > 0).then_some(cut))
}

/// The first lines of a diff, from its first hunk on.
pub(in crate::verb) fn first_hunks(diff: &Diff) -> Document {
    let mut patches =
        diff.shown().skip_while(|patch| patch.hunks.is_empty() && diff.renames.is_empty()).peekable();
    let first = patches
        .next_if(|_| diff.renames.is_empty())
        .into_iter()
        .flat_map(|patch| &patch.hunks)
        .map(ToString::to_string);
    preview(&first.chain(patches.map(ToString::to_string)).collect::<String>())
}

/// The first lines of a unified text.
pub(in crate::verb) fn preview(text: &str) -> Document {
    let shown: Vec<&str> = text.lines().take(PREVIEW_LINES).collect();
    let more = text.lines().count() - shown.len();
    Document::of(Tone::Diff, shown.join("\n"))
        .maybe(Tone::Quiet, (more > 0).then(|| format!("… {}", count(more, "more line"))))
}

/// The totals of a patch that was stored as its author wrote it.
pub(in crate::verb) fn totals_of_stored(patch: &str) -> String {
    let (mut files, mut added, mut removed, mut in_hunk) = (0, 0, 0, false);
    for line in patch.lines() {
        files += usize::from(line.starts_with("diff "));
        in_hunk = line.starts_with("@@") || in_hunk && !line.starts_with("diff ");
        added += u64::from(in_hunk && line.starts_with('+'));
        removed += u64::from(in_hunk && line.starts_with('-'));
    }
    totals(files.max(1), added, removed)
}

fn totals(files: usize, added: u64, removed: u64) -> String {
    format!("{} · +{added} −{removed}", count(files, "file"))
}
