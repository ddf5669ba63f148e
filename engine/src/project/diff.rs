//! A diff as hunks. Its unified text is made only where it is shown or stored.

use std::collections::BTreeMap;
use std::fmt;

use super::source::FileChange;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    /// Every changed file, also those past the cut.
    pub files: Vec<FileChange>,
    /// One for each of `files` up to the cut, which may fall inside the last.
    pub patches: Vec<FilePatch>,
    /// For each renamed file, its old path and its patch against that file.
    pub renames: Vec<(String, FilePatch)>,
    /// How much unified text the cut has left out.
    pub omitted_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    /// Git's lines about the file's mode or its old name, such as `new file mode 100644`.
    pub modes: Vec<String>,
    /// The old and the new name, such as `a/x` and `/dev/null`. `None` if the bytes are the same, or are withheld.
    pub names: Option<(String, String)>,
    pub is_binary: bool,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The number of the first line, from 1, and how many lines there are. An empty side starts at 0.
    pub old: (u64, u64),
    pub new: (u64, u64),
    /// Each without its line feed, after its sign: `+`, `-`, a space, or `\` for a remark.
    pub lines: Vec<(char, String)>,
}

/// The sign of an added line that no test ran, once [`Diff::mark`] has been called.
pub const NOT_RUN: char = '!';

impl Diff {
    /// Marks the added lines that no test ran. Its text is then for people, and no longer applies as a patch.
    pub fn mark(&mut self, not_run: &BTreeMap<String, Vec<u32>>) {
        for FilePatch { path, hunks, .. } in self.all_mut() {
            let Some(numbers) = not_run.get(path) else { continue };
            for hunk in hunks {
                let present = hunk.lines.iter_mut().filter(|(sign, _)| matches!(sign, ' ' | '+'));
                for ((sign, _), number) in present.zip(hunk.new.0 as u32..) {
                    if *sign == '+' && numbers.binary_search(&number).is_ok() {
                        *sign = NOT_RUN;
                    }
                }
            }
        }
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut FilePatch> {
        self.patches.iter_mut().chain(self.renames.iter_mut().map(|(_, patch)| patch))
    }

    /// Its patches as people read them: a renamed file has one, in place of its removal and its creation.
    pub fn shown(&self) -> impl Iterator<Item = &FilePatch> {
        let is_renamed =
            |path: &String| self.renames.iter().any(|(from, patch)| from == path || patch.path == *path);
        self.patches
            .iter()
            .filter(move |patch| !is_renamed(&patch.path))
            .chain(self.renames.iter().map(|(_, patch)| patch))
    }

    /// Like its text, with the new number before each line that has one.
    pub fn numbered(&self) -> String {
        let of_hunk = |hunk: &Hunk| {
            let mut numbers = hunk.new.0..;
            let line = |(sign, text): &(char, String)| {
                let number = if matches!(*sign, '-' | '\\') { None } else { numbers.next() };
                format!("{:>5} {sign}{text}\n", number.map(|own| own.to_string()).unwrap_or_default())
            };
            hunk.lines.iter().map(line).collect::<String>()
        };
        self.patches
            .iter()
            .map(|patch| patch.header() + &patch.hunks.iter().map(of_hunk).collect::<String>())
            .collect()
    }

    pub fn hunks(&self) -> impl Iterator<Item = &Hunk> {
        self.patches.iter().flat_map(|patch| &patch.hunks)
    }

    pub fn lines(&self) -> impl Iterator<Item = &(char, String)> {
        self.hunks().flat_map(|hunk| &hunk.lines)
    }

    /// The text of every line, so that its secrets can be masked.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let hunks = self.all_mut().flat_map(|patch| &mut patch.hunks);
        hunks.flat_map(|hunk| &mut hunk.lines).map(|(_, text)| text)
    }
}

impl FilePatch {
    pub fn header(&self) -> String {
        let modes: String = self.modes.iter().map(|mode| format!("{mode}\n")).collect();
        let names = match &self.names {
            None => String::new(),
            Some((from, to)) if self.is_binary => format!("Binary files {from} and {to} differ\n"),
            Some((from, to)) => format!("--- {from}\n+++ {to}\n"),
        };
        let from = self.modes.iter().find_map(|line| line.strip_prefix("rename from ")).unwrap_or(&self.path);
        format!("diff --git a/{from} b/{}\n{modes}{names}", self.path)
    }
}

impl Hunk {
    pub fn header(&self) -> String {
        let span = |(start, count)| if count == 1 { format!("{start}") } else { format!("{start},{count}") };
        format!("@@ -{} +{} @@", span(self.old), span(self.new))
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.patches.iter().try_for_each(|patch| write!(f, "{patch}"))
    }
}

impl fmt::Display for FilePatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.header())?;
        self.hunks.iter().try_for_each(|hunk| write!(f, "{hunk}"))
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.header())?;
        self.lines.iter().try_for_each(|(sign, text)| writeln!(f, "{sign}{text}"))
    }
}
