//! Looking at the project's files.

use crate::base::ids::ArtifactId;
use crate::project::diff::Diff;
use crate::project::source::{Excerpt, LineRange, Listing, Matches};
use crate::verb::fields::{line, option, range};
use crate::verb::row::Reach::Reads;
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, diffs, quiet, replies};

verbs! { FileVerb;
    /// List files
    Files { path: Option<String> = line("path") } -> Files = code("files", OPEN, Reads).aliases(&["ls"]).tool(&["path"]).targetable();
    /// Read a file, or some of its lines
    Read { path: String = line("path"), lines: Option<LineRange> = range("first-last") } -> Excerpt
        = code("read", OPEN, Reads).aliases(&["cat"]).tool(&["path"]).targetable();
    /// Find text or a regular expression
    Search { query: String = line("query"), path: Option<String> = option("<path>") } -> Matches
        = code("search", OPEN, Reads).tool(&["query"]).targetable();
    /// Show uncommitted changes, staged and untracked ones too
    Diff { path: Option<String> = line("path") } -> Diff = code("diff", OPEN, Reads).tool(&["path"]).targetable();
}

replies! { FileReply;
    Files(Listing),
    Excerpt(Excerpt),
    Matches(Matches),
    /// Against HEAD, or without Git against the checkpoint `since`.
    Diff { #[serde(flatten)] diff: Diff, #[serde(skip)] since: Option<ArtifactId> },
}

impl Answer for FileReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Files(own) => listing(own),
            Self::Excerpt(own) => excerpt(own),
            Self::Matches(own) => matches(own),
            Self::Diff { diff, since } => {
                let base = since.iter().map(|id| quiet(format!("Not a Git repository: compared with {id}.")));
                base.chain([diffs::stat(&diff.files), diffs::diff_text(diff)]).collect()
            }
        }
    }
}

fn listing(listing: &Listing) -> Document {
    let mut document = Document::rows(listing.paths.iter().cloned(), "No files.");
    if listing.omitted > 0 {
        document.push(Tone::Quiet, format!("… and {} more. List a directory to see them.", listing.omitted));
    }
    document
}

/// The gutter holds no tab, so the file's own indentation cannot be mistaken.
fn excerpt(excerpt: &Excerpt) -> Document {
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

fn matches(matches: &Matches) -> Document {
    let rows = matches.hits.iter().map(|hit| format!("{}:{}:{}", hit.path, hit.line, hit.text));
    let mut document = Document::rows(rows, "No matches.");
    if matches.cut {
        document.push(Tone::Quiet, "More lines match. Narrow the query, or give a path.");
    }
    document
}
