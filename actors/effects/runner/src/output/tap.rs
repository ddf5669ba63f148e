//! TAP, and the two reporters of Node's runner, which end with the same summary.

use std::mem::take;
use std::path::{Path, PathBuf};

use marina_engine::project::check::{CaseOutcome, TestCounts};

use super::{Format, Reported, Runs, failed, number, one, passed, size, skipped};
use crate::project::files;
use crate::project::javascript::{EXTENSIONS, is_named_like_a_test};

#[derive(Default)]
pub(crate) struct Tap {
    root: PathBuf,
    runs: Runs,
    run: Run,
    /// The spec reporter names a parent before its children, and TAP gives their plan before it.
    in_parent: bool,
    unfinished: bool,
    total: Option<TestCounts>,
}

#[derive(Default)]
struct Run {
    has_header: bool,
    plan: Option<u64>,
    points: TestCounts,
    summary: Option<TestCounts>,
    empty_files: u64,
}

/// One `ok` or `not ok`.
pub(crate) struct Point<'a> {
    pub(crate) name: &'a str,
    pub(crate) outcome: CaseOutcome,
}

impl<'a> Point<'a> {
    /// Unless a plan has promised more points, a line that merely starts with "ok" needs a number or a dash to count.
    pub(crate) fn of(line: &'a str, is_promised: bool) -> Option<Self> {
        let point = pattern!(
            r"^(not )?ok( [0-9]+\b)?( -)?(?: (.*?))??(?: ?# (?i-u:(skip|todo)|time=).*| in [0-9]+ms)?$"
        );
        // Go ends each package with "ok" and a tab.
        let is_bare_point = is_promised && !line.contains('\t');
        let found =
            point.captures(line).filter(|found| is_bare_point || found.get(2).or(found.get(3)).is_some())?;
        let outcome = match (found.get(5), found.get(1)) {
            (Some(_), _) => CaseOutcome::Skipped,
            (_, Some(_)) => CaseOutcome::Failed,
            _ => CaseOutcome::Passed,
        };
        Some(Self { name: found.get(4).map_or("", |name| name.as_str()), outcome })
    }
}

impl Tap {
    pub(crate) fn new(root: &Path, runs: Runs) -> Self {
        Self { root: root.to_owned(), runs, ..Self::default() }
    }

    /// Node reports a file that defined no test as a passing test named after the file.
    fn passing(&mut self, name: &str) {
        let is_file = (is_named_like_a_test(name)
            || name.starts_with('/') && files::has_extension(name, EXTENSIONS))
            && self.root.join(name.replace("\\#", "#")).is_file();
        self.run.empty_files += u64::from(is_file && !self.in_parent);
    }

    fn summary_line(&mut self, field: &str, value: u64) {
        let counts = match field {
            "pass" => passed(value),
            "fail" | "cancelled" => failed(value),
            "skipped" | "todo" => skipped(value),
            "tests" => {
                self.run.summary = Some(failed(self.run.summary.unwrap_or_default().failed));
                return;
            }
            _ => {
                let Some(summary) = self.run.summary else { return };
                let Run { empty_files, points, .. } = take(&mut self.run);
                let counts = TestCounts {
                    passed: summary.passed.saturating_sub(empty_files),
                    // A suite whose hook failed is in neither number of the summary.
                    failed: summary.failed.max(points.failed),
                    ..summary
                };
                return self.runs.record(&mut self.total, counts);
            }
        };
        self.run.summary = self.run.summary.map(|summary| summary + counts);
    }

    /// Without Node's summary the test points count, if they are as many as were planned.
    fn end_stream(&mut self) {
        let Run { has_header, plan, points, .. } = take(&mut self.run);
        if plan == Some(size(points)) || points.failed > 0 {
            self.runs.record(&mut self.total, points);
        } else {
            self.unfinished |= has_header || plan.is_some();
        }
    }
}

impl Format for Tap {
    fn read(&mut self, line: &str) {
        if line.starts_with("TAP version ") {
            self.end_stream();
            self.run.has_header = true;
        } else if let Some(found) = pattern!(r"^( *)1\.\.([0-9]+)(?: #.*)?$").captures(line) {
            self.in_parent = !found[1].is_empty();
            if !self.in_parent {
                // A second plan starts another program's stream.
                if self.run.plan.is_some() {
                    self.end_stream();
                }
                self.run.plan = Some(number(&found[2]));
            }
        } else if let Some(point) = Point::of(line, self.run.plan > Some(size(self.run.points))) {
            // After a plan that came last, a first point starts another program's stream.
            if self.run.plan == Some(size(self.run.points)) && pattern!(r"^(not )?ok 1\b").is_match(line) {
                self.end_stream();
            }
            if point.outcome == CaseOutcome::Passed {
                self.passing(point.name);
            }
            self.run.points = self.run.points + one(point.outcome);
            self.in_parent = false;
        } else if let Some(found) = pattern!(r"^([✔✖▶]) (.*) \([0-9.]+ms\)$").captures(line) {
            if &found[1] == "✔" {
                self.passing(&found[2]);
            }
            self.in_parent = false;
        } else if line.starts_with("▶ ") {
            self.in_parent = true;
        } else if let Some(found) =
            pattern!("^[#ℹ] (tests|pass|fail|cancelled|skipped|todo|duration_ms) ([0-9]+)[.0-9]*$")
                .captures(line)
        {
            self.summary_line(&found[1], number(&found[2]));
        } else if line.starts_with("Bail out!") {
            self.unfinished = true;
        }
    }

    fn finish(&mut self) -> Reported {
        self.end_stream();
        if self.unfinished { Reported::Unfinished } else { self.total.into() }
    }
}
