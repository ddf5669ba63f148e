//! Puts together what every listener of a run saw.

use std::path::Path;

use marina_engine::project::check::{CaseOutcome, Cases, Exit, TestCounts};
use marina_process::Ending;

use super::absence::Absence;
use super::ids::{BUILD, TestIds};
use super::listener::{Findings, Listener, Source};
use super::reports::Reports;
use super::{BUILD_FAILED, exit_of, failed, size, summary, without_colour};
use crate::Runner;

/// A longer line loses its start: a runner's report follows whatever a test left unfinished.
const MAX_LINE_BYTES: usize = 8 * 1024;

/// What a finished command showed.
pub(crate) struct Reading {
    pub(crate) exit: Exit,
    pub(crate) tests: Option<TestCounts>,
    pub(crate) cases: Option<Cases>,
    /// Whether any test runner showed itself.
    pub(crate) saw_runner: bool,
    /// Remarks for the end of the output.
    pub(crate) remarks: Vec<String>,
}

pub(crate) struct Reader {
    line: Vec<u8>,
    listeners: Vec<(Listener, TestIds)>,
    /// The reports that the check declares, which name its tests in place of any listener.
    declared: Option<Reports>,
    /// Believed only if no listener saw a runner.
    last_resorts: Vec<(Listener, TestIds)>,
    blank: TestIds,
    has_failed_build: bool,
    /// The root as a container names it, and as it is here. Some readers look at the files that a line names.
    roots: Option<[String; 2]>,
    absence: Absence,
}

impl Reader {
    pub(crate) fn new(runner: &Runner, listeners: Vec<Listener>, absence: Absence) -> Self {
        let (root, blank) = (&runner.root, TestIds::new(runner));
        Self {
            line: Vec::new(),
            listeners: listeners.into_iter().map(|listener| (listener, blank.clone())).collect(),
            declared: None,
            last_resorts: Vec::new(),
            blank,
            has_failed_build: false,
            roots: runner
                .is_contained()
                .then(|| [&runner.seen(root), root].map(|root| format!(" {}/", root.display()))),
            absence,
        }
    }

    pub(crate) fn read_reports(&mut self, glob: &str) {
        self.declared = Some(Reports::matching(self.blank.root(), glob));
    }

    /// Looks for reports by their usual names, and for any summary. This suits a command that may run anything.
    pub(crate) fn read_anything(&mut self) {
        let reports = Some(Source::Reports(Reports::anywhere(self.blank.root())));
        let resorts = [Listener { source: reports, ..Listener::default() }, summary::listener()];
        self.last_resorts.extend(resorts.map(|listener| (listener, self.blank.clone())));
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            self.line.drain(..self.line.len().saturating_sub(MAX_LINE_BYTES));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// `shared` is the folder that Marina shared with the command.
    pub(crate) fn finish(mut self, ending: Ending, shared: &Path) -> Reading {
        self.end_line();
        let blank = &self.blank;
        let conclude =
            |(listener, ids): (Listener, TestIds)| listener.conclude(ids, blank, shared, ending.success());
        let mut found = together(self.listeners.into_iter().map(conclude));
        for resort in self.last_resorts.into_iter().filter(|_| self.declared.is_none()) {
            let has_source = resort.0.source.is_some();
            if !found.was_seen && found.cases.is_none() {
                found = conclude(resort);
            } else if !has_source {
                found = with_failures_of(found, &conclude(resort));
            }
        }
        if let Some(reports) = self.declared {
            let source = Some(Source::Reports(reports));
            let reported = conclude((Listener { source, ..Listener::default() }, blank.clone()));
            found = with_failures_of(reported, &found);
        }
        let Findings { mut tests, mut cases, was_seen, faults } = found;
        if self.has_failed_build {
            let mut ids = self.blank;
            ids.merge(BUILD, CaseOutcome::Unloadable);
            cases = ids.into_cases();
        }
        // A pipe hides the exit code, and a package that did not build is in no count.
        if ending.success() && cases.iter().flat_map(Cases::values).any(|outcome| outcome.is_failure()) {
            tests = tests.map(|tests| tests + failed(u64::from(tests.failed == 0)));
        }
        let has_failures = tests.is_some_and(|tests| tests.failed > 0);
        let mut remarks = faults;
        let exit = match ending {
            Ending::Code(0) if !has_failures && !remarks.is_empty() => {
                Exit::Missing { reason: remarks.remove(0) }
            }
            Ending::Code(code) if code != 0 => self.absence.explain(code, tests, &mut remarks),
            _ => exit_of(ending),
        };
        if matches!(exit, Exit::Missing { .. }) {
            (tests, cases) = (None, None);
        }
        Reading { exit, tests, cases, saw_runner: was_seen, remarks }
    }

    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.line);
        let mut text = without_colour(&text);
        if let Some([theirs, ours]) = &self.roots {
            text = text.replace(theirs, ours).into();
        }
        // As on a terminal, a carriage return starts the line again.
        let mut line = text.trim_end().rsplit('\r').next().unwrap_or_default();
        // pnpm and Turborepo put the package's name before each line.
        if let Some((start, rest)) = line.split_once("test: ")
            && pattern!("^[@a-zA-Z0-9_./-]+[ :]$").is_match(start)
            && start != "ok "
        {
            line = rest;
        }
        if !line.is_empty() {
            self.has_failed_build |= line == BUILD_FAILED;
            self.absence.read(line);
            for (listener, ids) in self.listeners.iter_mut().chain(&mut self.last_resorts) {
                listener.read(line, ids);
            }
        }
        self.line.clear();
    }
}

/// Counts vouch for a pass only if every runner that began reached its end, and names only if none is missing.
fn together(findings: impl Iterator<Item = Findings>) -> Findings {
    let mut all = Findings { tests: None, cases: None, was_seen: false, faults: Vec::new() };
    let (mut is_unfinished, mut is_unnamed) = (false, false);
    for Findings { tests, cases, was_seen, faults } in findings {
        is_unfinished |= was_seen && tests.is_none();
        is_unnamed |= cases.is_none() && tests.is_some_and(|tests| size(tests) > 0);
        all.tests = all.tests.into_iter().chain(tests).reduce(|sum, tests| sum + tests);
        if let Some(cases) = cases {
            all.cases.get_or_insert_default().extend(cases);
        }
        all.was_seen |= was_seen;
        all.faults.extend(faults);
    }
    all.tests = all.tests.filter(|tests| !is_unfinished || tests.failed > 0);
    all.cases = all.cases.filter(|_| !is_unnamed);
    all
}

/// `other` saw the same run. Failures that only it knows of stand, and have no names.
fn with_failures_of(mut found: Findings, other: &Findings) -> Findings {
    let (own, theirs) = (found.tests.unwrap_or_default(), other.tests.unwrap_or_default());
    if own.failed == 0 && theirs.failed > 0 {
        (found.tests, found.cases) = (Some(own + failed(theirs.failed)), None);
    }
    found
}
