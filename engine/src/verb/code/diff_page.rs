//! One page of a diff, as numbered rows.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::count;
use crate::project::diff::{Diff, FilePatch, NOT_RUN};
use crate::project::source::{ChangeKind, FileChange};

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffPage {
    /// From 1.
    pub page: usize,
    pub pages: usize,
    /// Of the whole diff.
    pub files: Vec<Listed>,
    pub sections: Vec<Section>,
    /// The diff was too long to make, so its last files have no rows.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Listed {
    pub path: String,
    pub kind: &'static str,
    pub added: u64,
    pub removed: u64,
    /// Where it starts.
    pub page: Option<usize>,
}

/// The part of one file that is on this page.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Section {
    pub path: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// As in a unified diff: `+`, `-`, a space, `@` for a hunk's header, or `\` for a remark.
    pub sign: char,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub text: String,
    /// An added line that no test ran.
    pub is_not_run: bool,
}

impl DiffPage {
    pub fn of(diff: &Diff, page: usize) -> Result<Self, Refusal> {
        let (mut made, mut seen) = (Self { page, is_cut: diff.omitted_bytes > 0, ..Self::default() }, 0);
        let page_of = |row: usize| row / limits::DIFF_PAGE_ROWS + 1;
        for (at, FileChange { path, kind, added, removed, .. }) in diff.files.iter().enumerate() {
            let all = diff.patches.get(at).map(rows_of).unwrap_or_default();
            let start = (!all.is_empty()).then(|| page_of(seen));
            let numbered = (seen..).zip(&all).filter(|(number, _)| page_of(*number) == page);
            let rows: Vec<Row> = numbered.map(|(_, row)| row.clone()).collect();
            seen += all.len();
            let kind = match kind {
                ChangeKind::Added => "added",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            let (added, removed) = (*added, *removed);
            made.files.push(Listed { path: path.clone(), kind, added, removed, page: start });
            made.sections.extend((!rows.is_empty()).then(|| Section { path: path.clone(), rows }));
        }
        made.pages = page_of(seen.saturating_sub(1));
        if (1..=made.pages).contains(&page) {
            Ok(made)
        } else {
            Err(Refusal::Declined(format!("The diff has {}, from 1.", count(made.pages, "page"))))
        }
    }

    /// As a unified diff, or the part of one.
    pub(super) fn unified(&self) -> String {
        let mut text = String::new();
        for Section { path, rows } in &self.sections {
            let _ = writeln!(text, "diff --git a/{path} b/{path}");
            if rows.iter().find(|row| row.sign != '\\').is_some_and(|row| row.sign != '@') {
                text += "@@ continued @@\n";
            }
            let _ = rows.iter().try_for_each(|row| {
                writeln!(text, "{}{}", if row.is_not_run { NOT_RUN } else { row.sign }, row.text)
            });
        }
        text
    }
}

fn rows_of(patch: &FilePatch) -> Vec<Row> {
    let unnumbered =
        |sign, text: &str| Row { sign, old: None, new: None, text: text.to_owned(), is_not_run: false };
    let mut rows: Vec<Row> = patch.modes.iter().map(|mode| unnumbered('\\', &format!(" {mode}"))).collect();
    if patch.is_binary {
        rows.push(unnumbered('\\', " A binary file, or one too large to compare"));
    }
    for hunk in &patch.hunks {
        // The sign stands for the header's first character.
        rows.push(unnumbered('@', hunk.header().get(1..).unwrap_or_default()));
        let (mut old, mut new) = (hunk.old.0.., hunk.new.0..);
        for (sign, text) in &hunk.lines {
            let is_not_run = *sign == NOT_RUN;
            let sign = if is_not_run { '+' } else { *sign };
            let old = if matches!(sign, ' ' | '-') { old.next() } else { None };
            let new = if matches!(sign, ' ' | '+') { new.next() } else { None };
            rows.push(Row { sign, old, new, text: shortened(text), is_not_run });
        }
    }
    rows
}

fn shortened(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(limits::READ_LINE_BYTES)) {
        (whole, "") => whole.to_owned(),
        (start, cut) => format!("{start}[… {} left out]", count(cut.len(), "byte")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::diff::Hunk;

    fn diff(files: &[(&str, ChangeKind)], patches: Vec<FilePatch>) -> Diff {
        let file = |(path, kind): &(&str, ChangeKind)| FileChange {
            path: (*path).to_owned(),
            kind: *kind,
            added: 0,
            removed: 0,
            binary: false,
            rename: None,
        };
        Diff { files: files.iter().map(file).collect(), patches, ..Diff::default() }
    }

    fn rows(page: &DiffPage) -> Vec<(char, Option<u64>, Option<u64>, &str)> {
        let rows = page.sections.iter().flat_map(|section| &section.rows);
        rows.map(|row| (row.sign, row.old, row.new, row.text.as_str())).collect()
    }

    #[test]
    fn neither_a_path_nor_a_line_passes_for_a_header() {
        let path = "a\n@@ -9 +9 @@\n+forged";
        let lines =
            [(' ', "same"), ('-', "-- a/q"), ('+', "++ b/q")].map(|(sign, text)| (sign, text.to_owned()));
        let hunks = vec![Hunk { old: (4, 2), new: (7, 2), lines: lines.into() }];
        let patch = FilePatch { path: path.to_owned(), hunks, ..FilePatch::default() };
        let page = DiffPage::of(&diff(&[(path, ChangeKind::Modified)], vec![patch]), 1).unwrap();
        let expected = [
            ('@', None, None, "@ -4,2 +7,2 @@"),
            (' ', Some(4), Some(7), "same"),
            ('-', Some(5), None, "-- a/q"),
            ('+', None, Some(8), "++ b/q"),
        ];
        assert_eq!(rows(&page), expected);
    }

    #[test]
    fn numbers_go_on_across_pages_and_each_file_knows_its_page() {
        let lines = (1..=600).map(|number| ('+', format!("{number}"))).collect();
        let (modes, hunks) =
            (vec!["new file mode 100644".to_owned()], vec![Hunk { old: (0, 0), new: (1, 600), lines }]);
        let patches = vec![
            FilePatch { modes, hunks, ..FilePatch::default() },
            FilePatch { is_binary: true, ..FilePatch::default() },
        ];
        let diff = diff(
            &[("a", ChangeKind::Added), ("b", ChangeKind::Modified), ("cut", ChangeKind::Added)],
            patches,
        );
        let page = DiffPage::of(&diff, 2).unwrap();
        let starts: Vec<_> = page.files.iter().map(|file| file.page).collect();
        assert_eq!((page.pages, starts), (2, vec![Some(1), Some(2), None]));
        assert_eq!((rows(&page).len(), rows(&page)[0]), (103, ('+', None, Some(499), "499")));
        assert_eq!(DiffPage::of(&diff, 3).unwrap_err().to_string(), "The diff has 2 pages, from 1.");
    }
}
