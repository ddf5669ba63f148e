//! One page of a diff, as numbered rows.

use std::fmt::Write;

use serde::Serialize;

use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::count;
use crate::project::source::{ChangeKind, Diff, FileChange};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listed {
    pub path: String,
    pub kind: &'static str,
    pub added: u64,
    pub removed: u64,
    /// Where it starts.
    pub page: Option<usize>,
}

/// The part of one file that is on this page.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    pub path: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// As in a unified diff: `+`, `-`, a space, `@` for a hunk's header, or `\` for a remark.
    pub sign: char,
    pub old: Option<u64>,
    pub new: Option<u64>,
    pub text: String,
}

impl DiffPage {
    pub fn of(diff: &Diff, page: usize) -> Result<Self, Refusal> {
        let is_cut = diff.total_bytes > diff.text.len() as u64;
        let (mut made, mut rest, mut seen) =
            (Self { page, is_cut, ..Self::default() }, diff.text.as_str(), 0);
        let page_of = |row: usize| row / limits::DIFF_PAGE_ROWS + 1;
        for file @ FileChange { path, kind, added, removed, .. } in &diff.files {
            let (lines, mut numbers, mut rows) = (take_lines(&mut rest, file), (0, 0), Vec::new());
            let start = (!lines.is_empty()).then(|| page_of(seen));
            for (sign, text) in lines {
                let (old, new) = advance(&mut numbers, sign, text);
                if page_of(seen) == page {
                    rows.push(Row { sign, old, new, text: shortened(text) });
                }
                seen += 1;
            }
            let kind = match kind {
                ChangeKind::Added => "added",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            made.files.push(Listed {
                path: path.clone(),
                kind,
                added: *added,
                removed: *removed,
                page: start,
            });
            made.sections.extend((!rows.is_empty()).then(|| Section { path: path.clone(), rows }));
        }
        made.pages = page_of(seen.saturating_sub(1));
        if (1..=made.pages).contains(&page) {
            Ok(made)
        } else {
            Err(Refusal::Outside(format!("The diff has {}, from 1.", count(made.pages, "page"))))
        }
    }

    /// As a unified diff, or the part of one.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        for Section { path, rows } in &self.sections {
            let _ = writeln!(text, "diff --git a/{path} b/{path}");
            if rows.iter().find(|row| row.sign != '\\').is_some_and(|row| row.sign != '@') {
                text += "@@ continued @@\n";
            }
            let _ = rows.iter().try_for_each(|row| writeln!(text, "{}{}", row.sign, row.text));
        }
        text
    }
}

/// Takes one file's lines off the front of a diff. Its headers are matched whole, since a path may hold line breaks.
fn take_lines<'a>(rest: &mut &'a str, FileChange { path, kind, .. }: &FileChange) -> Vec<(char, &'a str)> {
    let side =
        |letter, absent| if *kind == absent { "/dev/null".to_owned() } else { format!("{letter}/{path}") };
    let (from, to) = (side('a', ChangeKind::Added), side('b', ChangeKind::Deleted));
    let Some(body) = rest.strip_prefix(&format!("diff --git a/{path} b/{path}\n")) else { return Vec::new() };
    let (names, binary) =
        (format!("--- {from}\n+++ {to}\n"), format!("Binary files {from} and {to} differ\n"));
    let (mut lines, mut is_in_hunks) = (Vec::new(), false);
    *rest = body;
    while !rest.starts_with("diff --git ")
        && let Some((line, after)) = rest.split_once('\n')
    {
        if let Some(hunks) = rest.strip_prefix(&names).filter(|_| !is_in_hunks) {
            (*rest, is_in_hunks) = (hunks, true);
        } else if let Some(after) = rest.strip_prefix(&binary) {
            lines.push(('\\', " A binary file, or one too large to compare"));
            *rest = after;
        } else {
            let mut chars = line.chars();
            lines.push(if is_in_hunks {
                (chars.next().unwrap_or(' '), chars.as_str())
            } else {
                ('\\', line)
            });
            *rest = after;
        }
    }
    lines
}

/// A row's line numbers. `next` holds those of the next line on each side.
fn advance(next: &mut (u64, u64), sign: char, text: &str) -> (Option<u64>, Option<u64>) {
    if sign == '@' {
        let start =
            |mark| text.split_once(mark).and_then(|(_, span)| span.split([',', ' ']).next()?.parse().ok());
        *next = (start('-').unwrap_or(0), start('+').unwrap_or(0));
    }
    let take =
        |number: &mut u64, own| (sign == own || sign == ' ').then(|| std::mem::replace(number, *number + 1));
    (take(&mut next.0, '-'), take(&mut next.1, '+'))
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

    fn diff(files: &[(&str, ChangeKind)], text: String) -> Diff {
        let file = |(path, kind): &(&str, ChangeKind)| FileChange {
            path: (*path).to_owned(),
            kind: *kind,
            added: 0,
            removed: 0,
            binary: false,
        };
        Diff { files: files.iter().map(file).collect(), total_bytes: text.len() as u64, text }
    }

    fn rows(page: &DiffPage) -> Vec<(char, Option<u64>, Option<u64>, &str)> {
        let rows = page.sections.iter().flat_map(|section| &section.rows);
        rows.map(|row| (row.sign, row.old, row.new, row.text.as_str())).collect()
    }

    #[test]
    fn neither_a_path_nor_a_line_passes_for_a_header() {
        let path = "a\n@@ -9 +9 @@\n+forged";
        let names = format!("--- a/{path}\n+++ b/{path}\n");
        let text = format!("diff --git a/{path} b/{path}\n{names}@@ -4,2 +7,2 @@\n same\n--- a/q\n+++ b/q\n");
        let page = DiffPage::of(&diff(&[(path, ChangeKind::Modified)], text), 1).unwrap();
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
        let lines: String = (1..=600).map(|number| format!("+{number}\n")).collect();
        let text = format!(
            "diff --git a/a b/a\nnew file mode 100644\n--- /dev/null\n+++ b/a\n@@ -0,0 +1,600 @@\n{lines}\
             diff --git a/b b/b\nBinary files a/b and b/b differ\n"
        );
        let diff =
            diff(&[("a", ChangeKind::Added), ("b", ChangeKind::Modified), ("cut", ChangeKind::Added)], text);
        let page = DiffPage::of(&diff, 2).unwrap();
        let starts: Vec<_> = page.files.iter().map(|file| file.page).collect();
        assert_eq!((page.pages, starts), (2, vec![Some(1), Some(2), None]));
        assert_eq!((rows(&page).len(), rows(&page)[0]), (103, ('+', None, Some(499), "499")));
        assert_eq!(DiffPage::of(&diff, 3).unwrap_err().to_string(), "The diff has 2 pages, from 1.");
    }
}
