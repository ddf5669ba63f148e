//! Command output and verdicts.

use super::{Document, Tone, seconds};
use crate::base::ids::ArtifactId;
use crate::base::text::{count, failures_first, head_and_tail, some_of};
use crate::evidence::delivery::Checklist;
use crate::evidence::proof::{Proof, Regression};
use crate::evidence::subject::Subject;
use crate::evidence::verdict::{CheckResult, Report, State};
use crate::project::check::{Exit, Installation};
use crate::project::source::Candidate;

/// How much of one output a reply shows before it points to `code show`.
const SHOWN_OUTPUT_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// Long output is cut, and a verification shows only that of checks that did not pass.
    Failures,
    Everything,
}

pub(super) fn tone(state: State) -> Tone {
    match state {
        State::Passed => Tone::Good,
        State::Failed => Tone::Bad,
        State::NotRun | State::Error => Tone::Warning,
    }
}

pub(super) fn output(id: &ArtifactId, result: &CheckResult, output: &str, detail: Detail) -> Document {
    let verdict = result.verdict();
    let mut document = check(id, result, output, detail);
    if verdict.state == State::NotRun {
        document.push(Tone::Warning, format!("not_run: {}", verdict.reason));
    }
    document
}

pub(super) fn report(id: &ArtifactId, report: &Report, outputs: &[String], detail: Detail) -> Document {
    let mut document = subject(&report.subject, detail);
    if let Some((install, output)) = report.installation.as_ref().zip(outputs.last()) {
        let is_quiet = detail == Detail::Failures && install.exit == Exit::Code(0);
        document.push(Tone::Heading, format!("$ {}", install.argv));
        document.push(
            Tone::Plain,
            if is_quiet { "".into() } else { head_and_tail(output, detail.output_bytes()) },
        );
        let Installation { exit, duration_ms, policy, lockfile, lockfile_sha256, .. } = install;
        document.push(
            Tone::Quiet,
            format!("{exit} · {} · {policy} · {lockfile} {lockfile_sha256}", seconds(*duration_ms)),
        );
    }
    document = document.then(results(id, &report.checks, outputs, detail));
    if let Some((worker, queue)) = report.venue.worker.as_ref().zip(report.venue.queue.as_ref()) {
        document.push(Tone::Quiet, format!("checked by the worker {worker}, from the queue {queue}"));
    }
    for note in &report.notes {
        document.push(Tone::Quiet, note);
    }
    if !report.flaky.is_empty() {
        document.push(Tone::Warning, format!("Flaky, so counted neither way: {}", some_of(&report.flaky)));
    }
    let verdict = &report.verdict;
    document.push(tone(verdict.state), format!("Verification {}: {}", verdict.state, verdict.reason));
    if let Some(movement) = report.subject.movement() {
        document.push(Tone::Warning, format!("It cannot count as evidence: {movement}."));
    }
    if let (Subject::Unknown { reason }, State::Passed) = (&report.subject, verdict.state) {
        document.push(Tone::Warning, format!("It cannot count as evidence. {reason}"));
    }
    document = document.then(report.checklist().as_ref().map(checklist).unwrap_or_default());
    document
        .and(Tone::Quiet, if detail == Detail::Failures { format!("Receipt: {id}") } else { String::new() })
}

pub(super) fn results(
    id: &ArtifactId,
    results: &[CheckResult],
    outputs: &[String],
    detail: Detail,
) -> Document {
    let one = |(result, output): (&CheckResult, &String)| {
        let is_quiet = detail == Detail::Failures && result.verdict().state == State::Passed;
        check(id, result, if is_quiet { "" } else { output }, detail)
    };
    results.iter().zip(outputs).map(one).fold(Document::default(), Document::then)
}

/// Which bytes were checked.
pub(super) fn subject(subject: &Subject, detail: Detail) -> Document {
    let mut lines = Vec::new();
    match (subject, detail) {
        (Subject::Live(tree), Detail::Everything) => lines.push(format!("The live folder, as tree {tree}")),
        (Subject::Candidate(checked), _) => {
            let Candidate { capture, reference, commit } = &checked.candidate;
            lines.push(format!("Candidate {reference}, tree {}", capture.tree));
            let borrowed = checked.loan.borrowed();
            let named = if detail == Detail::Everything { borrowed.join(", ") } else { some_of(&borrowed) };
            lines.extend((!borrowed.is_empty()).then(|| format!("Borrowed: {named}")));
            if detail == Detail::Everything {
                let base = capture.base.as_deref().unwrap_or("none yet");
                lines.push(format!("Commit {commit}, base {base}, in {}", capture.repository));
                lines.push(format!("Captured: tracked and untracked files, as raw bytes, without ignored ones. Checked in {}", checked.directory));
            }
        }
        (Subject::Delivery(checked), _) => {
            lines.push(format!(
                "Delivery {}: {}",
                checked.manifest.path,
                count(checked.manifest.files.len(), "file")
            ));
            let digests = checked.digests.iter().filter(|_| detail == Detail::Everything);
            lines
                .extend(digests.map(|file| {
                    format!("  {}  {}  {}", file.sha256.0, count(file.bytes, "byte"), file.path)
                }));
        }
        _ => {}
    }
    Document::of(Tone::Quiet, lines.join("\n"))
}

pub(super) fn checklist(checklist: &Checklist) -> Document {
    let verified = checklist.verified.iter().map(|text| (Tone::Good, format!("  verified: {text}")));
    let unverified = checklist.unverified.iter().map(|text| (Tone::Warning, format!("  UNVERIFIED: {text}")));
    let others = checklist
        .not_checkable
        .iter()
        .map(|(text, why)| (Tone::Plain, format!("  not machine-checkable: {text} ({why})")));
    let heading = Document::of(Tone::Plain, format!("Requirements: {} listed", checklist.listed()));
    verified.chain(unverified).chain(others).fold(heading, |document, (tone, line)| document.and(tone, line))
}

pub(super) fn baseline(known: &[String], accepted: &[String]) -> Document {
    let waiting = known
        .iter()
        .filter(|id| !accepted.contains(id))
        .map(|id| format!("failing before the last task: {id}"));
    let rows = accepted.iter().map(|id| format!("accepted: {id}")).chain(waiting);
    Document::rows(rows, "No test is known to have failed before the last task, and none is accepted.")
}

pub(super) fn proof(proof: &Proof) -> Document {
    let regression = match proof.regression {
        Regression::FailsBefore => "; a new or changed test fails without the fix",
        Regression::PassesBefore => "; no new or changed test fails without the fix",
        Regression::Unavailable => "; the new tests could not be tried without the fix",
        Regression::None => "",
    };
    let mut line = format!("Proof: existing tests {}{regression}", proof.existing_tests);
    if !proof.paths.is_empty() {
        line += &format!("; changed: {}", some_of(&proof.paths));
    }
    Document::of(Tone::Plain, line)
}

impl Detail {
    fn output_bytes(self) -> usize {
        if self == Self::Everything { usize::MAX } else { SHOWN_OUTPUT_BYTES }
    }
}

fn check(id: &ArtifactId, result: &CheckResult, output: &str, detail: Detail) -> Document {
    let limit = detail.output_bytes();
    let shown = if result.verdict().state == State::Passed {
        head_and_tail(output, limit)
    } else {
        failures_first(output, limit)
    };
    let mut document = Document::of(Tone::Heading, format!("$ {}", result.check)).and(Tone::Plain, shown);
    if output.len() > limit {
        document.push(Tone::Quiet, format!("The rest: code show {id}"));
    }
    let tests = result.tests.map(|tests| format!(" · {tests}")).unwrap_or_default();
    document.and(
        tone(result.verdict().state),
        format!("{}{tests} · {}", result.exit, seconds(result.duration_ms)),
    )
}
