//! Command output and verdicts.

use super::{Document, Tone, seconds};
use crate::ids::ArtifactId;
use crate::text::head_and_tail;
use crate::verdict::{CheckResult, Report, State};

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
    let mut document = Document::default();
    for (result, output) in report.checks.iter().zip(outputs) {
        let is_quiet = detail == Detail::Failures && result.verdict().state == State::Passed;
        document = document.then(check(id, result, if is_quiet { "" } else { output }, detail));
    }
    for note in &report.notes {
        document.push(Tone::Quiet, note);
    }
    let verdict = &report.verdict;
    document.push(tone(verdict.state), format!("Verification {}: {}", verdict.state, verdict.reason));
    if let Some(doubt) = report.subject.doubt().filter(|_| verdict.state == State::Passed) {
        document.push(Tone::Warning, format!("It cannot count as evidence: {doubt}."));
    }
    document
        .and(Tone::Quiet, if detail == Detail::Failures { format!("Receipt: {id}") } else { String::new() })
}

fn check(id: &ArtifactId, result: &CheckResult, output: &str, detail: Detail) -> Document {
    let limit = if detail == Detail::Everything { usize::MAX } else { SHOWN_OUTPUT_BYTES };
    let mut document = Document::of(Tone::Heading, format!("$ {}", result.check.argv))
        .and(Tone::Plain, head_and_tail(output, limit));
    if output.len() > limit {
        document.push(Tone::Quiet, format!("The rest: code show {id}"));
    }
    let tests = result.tests.map(|tests| format!(" · {tests}")).unwrap_or_default();
    document.and(
        tone(result.verdict().state),
        format!("{}{tests} · {}", result.exit, seconds(result.duration_ms)),
    )
}
