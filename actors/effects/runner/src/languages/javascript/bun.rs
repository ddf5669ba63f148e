//! `bun test`, which prints each file's name and then its tests.

use marina_engine::project::check::CaseOutcome;

use crate::output::{Names, TestIds};

#[derive(Default)]
pub(super) struct Bun {
    /// `None` before the first file, and in the summary, which repeats tests.
    file: Option<String>,
}

impl Names for Bun {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        let test = pattern!(r"^\((pass|fail|skip|todo)\) (.*?)(?: \[[0-9.]+m?s\])?$");
        if let Some(found) =
            pattern!(r"^(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?):$").captures(line)
        {
            self.file = Some(found[1].to_owned());
        } else if pattern!("^[0-9]+ tests? (failed|skipped|todo):$").is_match(line) {
            self.file = None;
        } else if let Some(file) = &self.file {
            if line == "# Unhandled error between tests" {
                ids.merge(file, CaseOutcome::Unloadable);
            } else if let Some(found) = test.captures(line) {
                let outcome = match &found[1] {
                    "pass" => CaseOutcome::Passed,
                    "fail" => CaseOutcome::Failed,
                    _ => CaseOutcome::Skipped,
                };
                ids.number(&format!("{file} > {}", &found[2]), outcome);
            }
        }
    }
}
