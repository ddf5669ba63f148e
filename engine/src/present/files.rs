//! Listings, excerpts, search hits and diffs.

use super::{Document, Tone};
use crate::base::ids::ArtifactId;
use crate::base::text::count;
use crate::project::source::{ChangeKind, Diff, Excerpt, FileChange, Listing, Matches};
use crate::session::Cause;

const STAT_ROWS: usize = 100;
const PREVIEW_LINES: usize = 40;

pub(super) fn listing(listing: &Listing) -> Document {
    let mut document = Document::rows(listing.paths.iter().cloned(), "No files.");
    if listing.omitted > 0 {
        document.push(Tone::Quiet, format!("… and {} more. List a directory to see them.", listing.omitted));
    }
    document
}

/// The gutter holds no tab, so the file's own indentation cannot be mistaken.
pub(super) fn excerpt(excerpt: &Excerpt) -> Document {
    let width = excerpt.total_lines.to_string().len();
    let numbered =
        (excerpt.first_line..).zip(&excerpt.lines).map(|(number, line)| format!("{number:>width$}|{line}"));
    let mut document = Document::rows(numbered, "The file is empty.");
    let next = excerpt.first_line + excerpt.lines.len() as u64;
    if excerpt.first_line > 1 || next <= excerpt.total_lines {
        let (first, total) = (excerpt.first_line, excerpt.total_lines);
        document.push(Tone::Quiet, format!("Lines {first}-{} of {total} in {}.", next - 1, excerpt.path));
    }
    document
}

pub(super) fn matches(matches: &Matches) -> Document {
    let rows = matches.hits.iter().map(|hit| format!("{}:{}:{}", hit.path, hit.line, hit.text));
    let mut document = Document::rows(rows, "No matches.");
    if matches.cut {
        document.push(Tone::Quiet, "More lines match. Narrow the query, or give a path.");
    }
    document
}

/// The totals, then a line for each file.
pub(super) fn stat(files: &[FileChange]) -> Document {
    if files.is_empty() {
        return Document::of(Tone::Quiet, "No changes.");
    }
    let (added, removed) =
        files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    let mut document =
        Document::of(Tone::Heading, format!("{} · +{added} −{removed}", count(files.len(), "file")));
    for file in files.iter().take(STAT_ROWS) {
        let size =
            if file.binary { "binary".to_owned() } else { format!("+{} −{}", file.added, file.removed) };
        let kind = match file.kind {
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

/// The totals of a diff that comes as text alone.
pub(super) fn totals(diff: &str) -> Document {
    let (mut files, mut added, mut removed, mut in_hunk) = (0, 0, 0, false);
    for line in diff.lines() {
        files += usize::from(line.starts_with("diff "));
        in_hunk = line.starts_with("@@") || in_hunk && !line.starts_with("diff ");
        added += usize::from(in_hunk && line.starts_with('+'));
        removed += usize::from(in_hunk && line.starts_with('-'));
    }
    Document::of(Tone::Heading, format!("{} · +{added} −{removed}", count(files.max(1), "file")))
}

pub(super) fn diff(diff: &Diff) -> Document {
    stat(&diff.files).then(diff_text(diff))
}

/// The hunks, and a notice if they are cut.
pub fn diff_text(diff: &Diff) -> Document {
    let mut document = Document::of(Tone::Diff, &diff.text);
    if diff.total_bytes > diff.text.len() as u64 {
        let (shown, total) = (diff.text.len(), diff.total_bytes);
        document.push(
            Tone::Warning,
            format!("Cut: {shown} of {total} bytes are shown. `code diff <path>` shows one file, and `git diff` all."),
        );
    }
    document
}

pub(super) fn proposed(id: &ArtifactId, diff: &Diff) -> Document {
    let mut hunks = 0;
    let first_hunk = diff.text.lines().enumerate().take_while(|(at, line)| {
        hunks += usize::from(line.starts_with("@@") || *at > 0 && line.starts_with("diff "));
        hunks < 2
    });
    Document::of(Tone::Plain, format!("Patch proposed: {id}"))
        .then(stat(&diff.files))
        .then(preview(first_hunk.map(|(_, line)| line)))
        .and(Tone::Quiet, format!("Next: code apply last patch | code show {id}"))
}

/// The start of a diff.
pub(super) fn preview<'a>(mut lines: impl Iterator<Item = &'a str>) -> Document {
    let shown: Vec<&str> = lines.by_ref().take(PREVIEW_LINES).collect();
    let document = Document::of(Tone::Diff, shown.join("\n"));
    match lines.count() {
        0 => document,
        more => document.and(Tone::Quiet, format!("… {}", count(more, "more line"))),
    }
}

pub(super) fn changed(cause: &Cause, diff: &Diff, by_commands: &[String], left: &[String]) -> Document {
    match cause {
        Cause::Edit => Document::of(Tone::Plain, "Edited.").then(stat(&diff.files)),
        Cause::Write => Document::of(Tone::Plain, "Written.").then(stat(&diff.files)),
        Cause::Apply { patch } => {
            Document::of(Tone::Plain, format!("Patch applied: {patch}")).then(stat(&diff.files))
        }
        Cause::Merge { worker, undo } => {
            Document::of(Tone::Plain, format!("Merged the work of {worker}.")).then(stat(&diff.files)).and(
                Tone::Quiet,
                format!("No check has run on the result: code verify. To take this back: code revert {undo}"),
            )
        }
        Cause::Undo { attempt, redo } => {
            let (indirect, written): (Vec<_>, Vec<_>) =
                diff.files.iter().cloned().partition(|file| by_commands.contains(&file.path));
            let mut document = Document::of(Tone::Plain, format!("Undid {attempt}"));
            if !written.is_empty() || indirect.is_empty() {
                document = document.then(stat(&written));
            }
            if !indirect.is_empty() {
                document = document
                    .and(Tone::Warning, "These changed while its commands ran. If one is yours, take this back, and then use `code undo spare:<path>`.")
                    .then(stat(&indirect));
            }
            if !left.is_empty() {
                let why = "Left as they are, since they were spared, are as before, or are too large for a checkpoint";
                document.push(Tone::Warning, format!("{why}: {}", crate::base::text::some_of(left)));
            }
            document.and(Tone::Quiet, format!("To take this back: code revert {redo}"))
        }
        Cause::Revert { checkpoint, undo } => Document::of(Tone::Plain, format!("Reverted to {checkpoint}"))
            .then(stat(&diff.files))
            .and(Tone::Quiet, format!("To take this back: code revert {undo}")),
    }
}
