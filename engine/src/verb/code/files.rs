//! Looking at the project's files.

use crate::base::ids::ArtifactId;
use crate::base::limits;
use crate::project::diff::Diff;
use crate::project::source::{Excerpt, Hit, LineRange, Listing, Matches, Search};
use crate::verb::fields::{Fault, Given, Group, Param, choices, line, option, range, unspelt};
use crate::verb::row::Reach::Reads;
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, diffs, quiet, replies};

verbs! { FileVerb;
    /// List files
    Files {
        path: Option<String> = line("path").about("A folder. By default the whole project"),
        glob: Option<String> = option("<glob>").about("Such as *.py or src/**/*.{ts,tsx}")
    } -> Files
        = code("files", OPEN, Reads).aliases(&["ls"]).tool(&["path", "glob"]).targetable()
            .own_tool("files", "List the files that Git does not ignore.");
    /// Read a file, or some of its lines
    Read {
        path: String = line("path").about("The file"),
        lines: Option<LineRange> = range("first-last").about("Such as 100-180. By default the first 2000")
    } -> Excerpt
        = code("read", OPEN, Reads).aliases(&["cat"]).tool(&["path"]).targetable()
            .own_tool("read", "Read a text file, or look at an image. The `N|` before each line is not in the file.");
    /// Find text or a regular expression
    Search { search: Search } -> Matches
        = code("search", OPEN, Reads).tool(&["query"]).targetable()
            .own_tool("search", "Find lines in the files that Git does not ignore.");
    /// Show uncommitted changes, staged and untracked ones too
    Diff { path: Option<String> = line("path") } -> Diff = code("diff", OPEN, Reads).tool(&["path"]).targetable();
}

choices! { Case { Smart, Sensitive, Insensitive } }

impl Group for Search {
    fn params() -> Vec<Param> {
        vec![
            line("query").about("Text, or a regular expression").of::<String>("query"),
            option("<path>").about("A file or folder to look in").optional("path"),
            option("<glob>").about("Only files that match, such as *.py").optional("glob"),
            unspelt("lines").about("How many lines to show around each match").optional("context"),
            unspelt("smart|sensitive|insensitive")
                .about("sensitive or insensitive. By default a capital makes it matter")
                .optional("case"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let case = given.get::<Option<Case>>("case")?.filter(|case| *case != Case::Smart);
        Ok(Self {
            query: given.get("query")?,
            path: given.get("path")?,
            glob: given.get("glob")?,
            context: given.get::<Option<usize>>("context")?.unwrap_or(0).min(limits::CONTEXT_LINES),
            ignores_case: case.map(|case| case == Case::Insensitive),
        })
    }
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
    let rows = matches.hits.iter().map(|Hit { path, line, text, is_context }| {
        let sign = if *is_context { '-' } else { ':' };
        format!("{path}{sign}{line}{sign}{text}")
    });
    let mut document = Document::rows(rows, "No matches.");
    if matches.cut {
        document.push(Tone::Quiet, "More lines match. Narrow the query, or give a path.");
    }
    document
}
