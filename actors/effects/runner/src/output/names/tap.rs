//! TAP and Node's spec reporter, for scripts that our own reporter cannot join. Neither names files.

use std::path::{Path, PathBuf};

use marina_engine::check::CaseOutcome;

use super::{Names, Roll};
use crate::files;
use crate::project::javascript::EXTENSIONS;

const MAX_NESTING: usize = 64;

#[derive(Default)]
pub(in crate::output) struct Tap {
    root: PathBuf,
    /// The open tests, each with its indentation.
    parents: Vec<(usize, String)>,
    /// tape names a test in a comment, and its points are assertions, whose number varies.
    group: Option<String>,
    has_subtests: bool,
    /// The line that ends the part now being passed over.
    resumes_at: Option<String>,
}

impl Tap {
    pub(in crate::output) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    fn open(&mut self, indent: usize, name: &str) {
        self.has_subtests = true;
        self.parents.retain(|(depth, _)| *depth < indent);
        self.parents.truncate(MAX_NESTING);
        self.parents.push((indent, name.to_owned()));
    }

    fn close(&mut self, indent: usize, name: &str, outcome: CaseOutcome, roll: &mut Roll) {
        self.parents.retain(|(depth, _)| *depth < indent);
        let path = self.root.join(name);
        if indent == 0 && files::has_extension(name, EXTENSIONS) && path.is_file() {
            if outcome == CaseOutcome::Failed {
                let file = path.strip_prefix(&self.root).unwrap_or(&path);
                roll.merge(&file.to_string_lossy(), CaseOutcome::Unloadable);
            }
        } else if let Some(group) = self.group.as_ref().filter(|_| !self.has_subtests) {
            roll.merge(group, outcome);
        } else {
            let names: Vec<&str> = self.parents.iter().map(|(_, name)| name.as_str()).chain([name]).collect();
            roll.number(&names.join(" > "), outcome);
        }
    }
}

impl Names for Tap {
    fn read(&mut self, line: &str, roll: &mut Roll) {
        if self.resumes_at.is_some() {
            self.resumes_at.take_if(|end| end == line);
            return;
        }
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let unescaped = |name: &str| name.replace("\\#", "#").replace(r"\\", "\\");
        let point = pattern!(r"^(not )?ok [0-9]+(?: -)? ?(.*?)(?: ?# (?i-u:(skip|todo)|time=).*)?$");
        if text == "---" && indent > 0 {
            self.resumes_at = Some(line.replace("---", "..."));
        } else if text == "✖ failing tests:" {
            self.resumes_at = Some("TAP version 13".to_owned());
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.open(indent, &unescaped(name));
        } else if let Some(name) = line.strip_prefix("# SKIP ") {
            roll.merge(name, CaseOutcome::Skipped);
        } else if let Some(name) = line.strip_prefix("# ") {
            self.group = Some(name.to_owned());
        } else if let Some(found) = point.captures(text) {
            let outcome = outcome(found.get(3).is_some(), found.get(1).is_some());
            self.close(indent, &unescaped(&found[2]), outcome, roll);
        } else if let Some(found) = pattern!(r"^([✔✖﹣⚠▶]) (.*) \([0-9.]+ms\)( # .*)?$").captures(text)
        {
            self.has_subtests = true;
            self.close(indent, &found[2], outcome(found.get(3).is_some(), &found[1] == "✖"), roll);
        } else if let Some(name) = text.strip_prefix("▶ ") {
            self.open(indent, name);
        }
    }
}

fn outcome(is_skipped: bool, is_failure: bool) -> CaseOutcome {
    match (is_skipped, is_failure) {
        (true, _) => CaseOutcome::Skipped,
        (_, true) => CaseOutcome::Failed,
        _ => CaseOutcome::Passed,
    }
}
