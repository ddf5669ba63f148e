//! The names in TAP and in Node's spec reporter, where our own reporter cannot join. Neither names files.

use std::mem::take;
use std::path::{Path, PathBuf};

use marina_engine::project::check::CaseOutcome;

use super::ids::TestIds;
use super::tap::Point;
use super::{Names, number};
use crate::project::files;
use crate::project::javascript::EXTENSIONS;

const MAX_NESTING: usize = 64;

#[derive(Default)]
pub(crate) struct TapNames {
    root: PathBuf,
    /// The open tests, each with its indentation.
    parents: Vec<(usize, String)>,
    /// tape names a test in a comment, and its points are assertions, whose number varies.
    group: Option<String>,
    has_subtests: bool,
    /// A header has come, and since then neither a plan nor a point: only here can the first group start.
    may_group: bool,
    /// The points that a plan has promised and that have not come, and those that no plan has covered.
    promised: u64,
    unplanned: u64,
    /// The line that ends the part now being passed over.
    resumes_at: Option<String>,
}

impl TapNames {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    fn open(&mut self, indent: usize, name: &str) {
        self.has_subtests = true;
        self.parents.retain(|(depth, _)| *depth < indent);
        self.parents.truncate(MAX_NESTING);
        self.parents.push((indent, name.to_owned()));
    }

    fn close(&mut self, indent: usize, name: &str, outcome: CaseOutcome, ids: &mut TestIds) {
        self.parents.retain(|(depth, _)| *depth < indent);
        let path = self.root.join(name);
        if indent == 0 && files::has_extension(name, EXTENSIONS) && path.is_file() {
            if outcome == CaseOutcome::Failed {
                let file = path.strip_prefix(&self.root).unwrap_or(&path);
                ids.merge(&file.to_string_lossy(), CaseOutcome::Unloadable);
            }
        } else if let Some(group) = self.group.as_ref().filter(|_| !self.has_subtests) {
            ids.merge(group, outcome);
        } else {
            let names: Vec<&str> = self.parents.iter().map(|(_, name)| name.as_str()).chain([name]).collect();
            let id = if name.is_empty() { "(unnamed)".to_owned() } else { names.join(" > ") };
            ids.number(&id, outcome);
        }
    }
}

impl Names for TapNames {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        if self.resumes_at.is_some() {
            self.resumes_at.take_if(|end| end == line);
            return;
        }
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let unescaped = |name: &str| name.replace("\\#", "#").replace(r"\\", "\\");
        if line.starts_with("TAP version ") {
            (self.may_group, self.promised, self.unplanned, self.group) = (true, 0, 0, None);
        } else if let Some(plan) = pattern!(r"^1\.\.([0-9]+)").captures(line) {
            (self.may_group, self.group) = (false, None);
            self.promised = number(&plan[1]).saturating_sub(take(&mut self.unplanned));
        } else if text == "---" && indent > 0 {
            self.resumes_at = Some(line.replace("---", "..."));
        } else if text == "✖ failing tests:" {
            self.resumes_at = Some("TAP version 13".to_owned());
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.open(indent, &unescaped(name));
        } else if let Some(name) =
            line.strip_prefix("# SKIP ").filter(|_| self.may_group || self.group.is_some())
        {
            ids.merge(name, CaseOutcome::Skipped);
        } else if let Some(name) = line.strip_prefix("# ").filter(|_| self.may_group || self.group.is_some())
        {
            self.group = Some(name.to_owned());
        } else if let Some(Point { name, outcome }) = Point::of(text, self.promised > 0) {
            self.may_group = false;
            match self.promised {
                _ if indent > 0 => {}
                0 => self.unplanned += 1,
                _ => self.promised -= 1,
            }
            // AVA parts its names in its own way.
            self.close(indent, &unescaped(name).replace(" › ", " > "), outcome, ids);
        } else if let Some(found) = pattern!(r"^([✔✖﹣⚠▶]) (.*) \([0-9.]+ms\)( # .*)?$").captures(text)
        {
            self.has_subtests = true;
            let outcome = match &found[1] {
                _ if found.get(3).is_some() => CaseOutcome::Skipped,
                "✖" => CaseOutcome::Failed,
                _ => CaseOutcome::Passed,
            };
            self.close(indent, &found[2], outcome, ids);
        } else if let Some(name) = text.strip_prefix("▶ ") {
            self.open(indent, name);
        }
    }
}
