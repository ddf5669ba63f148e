//! Command output and verdicts.

use std::collections::BTreeMap;

use super::quiet;
use crate::base::ids::ArtifactId;
use crate::base::limits;
use crate::base::text::{Stored, count, failures_first, head_and_tail, headline, some_of};
use crate::evidence::delivery::Checklist;
use crate::evidence::findings::{Finding, Mutants, Reached};
use crate::evidence::proof::{Existing, Proof, Regression};
use crate::evidence::subject::{Loan, Subject};
use crate::evidence::verdict::{CheckResult, Report, State, Venue, Verdict};
use crate::project::check::{CheckKind, Exit, Installation, TestCounts};
use crate::project::source::{Candidate, FileDigest};
use crate::verb::wording::{Document, Tone, plain, seconds, view};

/// How much of one output a reply shows before it points to `code show`.
const SHOWN_OUTPUT_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::verb) enum Detail {
    /// Long output is cut, and a verification shows only that of checks that did not pass.
    Failures,
    Everything,
}

pub(in crate::verb) fn tone(state: State) -> Tone {
    match state {
        State::Passed => Tone::Good,
        State::Failed => Tone::Bad,
        State::NotRun | State::Error => Tone::Warning,
    }
}

pub(in crate::verb) fn output(
    id: &ArtifactId,
    result: &CheckResult,
    output: &str,
    detail: Detail,
) -> Document {
    let verdict = result.verdict();
    let mut document = check(id, result, output, detail);
    if verdict.state == State::NotRun {
        document.push(Tone::Warning, format!("not_run: {}", verdict.reason));
    }
    document
}

pub(in crate::verb) fn report(
    id: &ArtifactId,
    report: &Report,
    outputs: &[String],
    detail: Detail,
) -> Document {
    let mut document = subject(&report.subject, detail);
    if let Some((install, output)) = report.installation.as_ref().zip(outputs.last()) {
        let is_quiet = detail == Detail::Failures && install.exit == Exit::Code(0);
        document.push(Tone::Heading, format!("$ {}", install.argv));
        if !is_quiet {
            document.push(Tone::Plain, head_and_tail(output, detail.output_bytes()));
        }
        let Installation { exit, duration_ms, policy, lockfile, lockfile_sha256, .. } = install;
        let time = seconds(*duration_ms);
        document.push(Tone::Quiet, format!("{exit} · {time} · {policy} · {lockfile} {lockfile_sha256}"));
    }
    document = document.then(results(id, &report.checks, outputs, detail));
    if let Some((checker, queue)) = report.venue.checker.as_ref().zip(report.venue.queue.as_ref()) {
        document.push(Tone::Quiet, format!("checked by the worker {checker}, from the queue {queue}"));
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

pub(in crate::verb) fn results(
    id: &ArtifactId,
    results: &[CheckResult],
    outputs: &[String],
    detail: Detail,
) -> Document {
    let one = |(result, output): (&CheckResult, &String)| {
        let is_quiet = detail == Detail::Failures && result.verdict().state == State::Passed;
        check(id, result, if is_quiet { "" } else { output }, detail)
    };
    results.iter().zip(outputs).map(one).collect::<Document>()
}

/// Which bytes were checked.
pub(in crate::verb) fn subject(subject: &Subject, detail: Detail) -> Document {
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
            let manifest = &checked.manifest;
            lines.push(format!("Delivery {}: {}", manifest.path, count(manifest.files.len(), "file")));
            for file in checked.digests.iter().filter(|_| detail == Detail::Everything) {
                lines.push(format!("  {}  {}  {}", file.sha256.0, count(file.bytes, "byte"), file.path));
            }
        }
        _ => {}
    }
    quiet(lines.join("\n"))
}

pub(in crate::verb) fn checklist(checklist: &Checklist) -> Document {
    let verified = checklist.verified.iter().map(|text| (Tone::Good, format!("  verified: {text}")));
    let unverified = checklist.unverified.iter().map(|text| (Tone::Warning, format!("  UNVERIFIED: {text}")));
    let others = checklist.not_checkable.iter();
    let others = others.map(|(text, why)| (Tone::Plain, format!("  not machine-checkable: {text} ({why})")));
    let heading = plain(format!("Requirements: {} listed", checklist.listed()));
    verified.chain(unverified).chain(others).fold(heading, |document, (tone, line)| document.and(tone, line))
}

pub(in crate::verb) fn proof(proof: &Proof) -> Document {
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
    let is_idle = proof.paths.is_empty() && proof.existing_tests == Existing::Untouched;
    plain(if is_idle { "No test was changed.".to_owned() } else { line }).then(reach(proof))
}

/// How far the tests went into the change.
pub(in crate::verb) fn reach(proof: &Proof) -> Document {
    let reach = proof.reached.as_ref().map(|reached| {
        Document::of(
            if reached.not_run.is_empty() { Tone::Plain } else { Tone::Warning },
            format!("Reach: {reached}"),
        )
    });
    reach.unwrap_or_default().maybe(Tone::Plain, proof.mutants.as_ref().map(|own| format!("Faults: {own}")))
}

pub(in crate::verb) fn mutants(mutants: &Mutants) -> Document {
    let tone = if mutants.survivors.is_empty() { Tone::Good } else { Tone::Bad };
    let survivors: String = mutants.survivors.iter().map(|survivor| format!("  {survivor}\n")).collect();
    Document::of(tone, format!("Faults: {mutants}")).and(Tone::Plain, survivors)
}

impl Detail {
    fn output_bytes(self) -> usize {
        if self == Self::Everything { usize::MAX } else { SHOWN_OUTPUT_BYTES }
    }
}

fn check(id: &ArtifactId, result: &CheckResult, output: &str, detail: Detail) -> Document {
    // A command that checks nothing is run for what it prints.
    let limit = detail.output_bytes().saturating_mul(if result.checks_something() { 1 } else { 3 });
    let state = result.verdict().state;
    let shown =
        if state == State::Passed { head_and_tail(output, limit) } else { failures_first(output, limit) };
    // Whoever has just sent a long line need not be shown all of it again.
    let command = result.check.to_string();
    let is_echo = detail == Detail::Failures && result.check.kind == CheckKind::Other;
    let command = if is_echo { headline(&command, limits::TITLE_CHARS) } else { command };
    let mut document = Document::of(Tone::Heading, format!("$ {command}")).and(Tone::Plain, shown);
    if output.len() > limit {
        document.push(Tone::Quiet, format!("The rest: code show {id}"));
    }
    let tests = result.tests.map(|tests| format!(" · {tests}")).unwrap_or_default();
    document.and(tone(state), format!("{}{tests} · {}", result.exit, seconds(result.duration_ms)))
}

view! {
    ExitJson(exit => &Exit) {
        kind: &'static str = match exit {
            Exit::Code(_) => "exited",
            Exit::NoTests(_) => "no_tests",
            Exit::Signal(_) => "killed",
            Exit::TimedOut => "timed_out",
            Exit::Cancelled => "cancelled",
            Exit::Missing { .. } => "missing",
            Exit::Broken { .. } => "broken",
        },
        code: Option<i32> = if let Exit::Code(code) | Exit::NoTests(code) = exit { Some(*code) } else { None },
        signal: Option<i32> = if let Exit::Signal(signal) = exit { Some(*signal) } else { None },
        text: String = exit.to_string(),
    }
}

view! {
    VerdictJson(verdict => &Verdict, tests => Option<TestCounts>) {
        status: String = verdict.state.to_string(),
        reason: String = verdict.reason.clone(),
        tests: TestCounts = tests.unwrap_or_default(),
    }
}

view! {
    ProofJson(proof => &Proof) {
        existing_tests: String = proof.existing_tests.to_string(),
        regression: String = proof.regression.to_string(),
        paths: Vec<String> = proof.paths.clone(),
        tests: Vec<String> = match &proof.existing_tests {
            Existing::Rewritten(named) | Existing::Weakened(named) | Existing::Removed(named) => named.tests.clone(),
            Existing::Unavailable { .. } | Existing::Untouched | Existing::Intact | Existing::PackagesEdited(_) => Vec::new(),
        },
        reason: Option<String> = if let Existing::Unavailable { reason } = &proof.existing_tests { Some(reason.clone()) } else { None },
        relies_on: Vec<String> = proof.relies_on.clone(),
        /// Tests that pass now, and were seen to fail on the starting source.
        fixed: Vec<String> = proof.fixed.clone(),
        findings: Vec<FindingJson> = proof.findings.iter().map(FindingJson::of).collect(),
        mutants: Option<MutantsJson> = proof.mutants.as_ref().map(MutantsJson::of),
    }
}

view! {
    FindingJson(finding => &Finding) {
        kind: String = finding.flaw.to_string(),
        place: String = finding.place.clone(),
        text: String = finding.to_string(),
    }
}

view! {
    MutantsJson(mutants => &Mutants) {
        text: String = mutants.to_string(),
        caught: u64 = mutants.caught,
        survivors: Vec<FindingJson> = mutants.survivors.iter().map(FindingJson::of).collect(),
        untried: u64 = mutants.untried,
    }
}

view! {
    ReachJson(reached => &Reached) {
        text: String = reached.to_string(),
        /// `docs`, `tests`, `data` or `source`
        change: String = reached.kind.to_string(),
        changed_lines: u64 = reached.measured(),
        lines_run: u64 = reached.ran,
        /// Line numbers, by path.
        not_run: BTreeMap<String, Vec<u32>> = reached.not_run.clone(),
        unmeasured: Vec<String> = reached.unmeasured.clone(),
    }
}

view! {
    ChecklistJson(checklist => &Checklist) {
        listed: usize = checklist.listed(),
        verified: Vec<String> = checklist.verified.clone(),
        unverified: Vec<String> = checklist.unverified.clone(),
        not_checkable: Vec<UncheckableJson> = checklist.not_checkable.iter().map(UncheckableJson::of).collect(),
    }
}

view! {
    UncheckableJson((text, reason) => &(String, String)) {
        text: String = text.clone(),
        reason: String = reason.clone(),
    }
}

view! {
    CandidateJson(candidate => &Candidate) {
        tree: String = candidate.capture.tree.to_string(),
        r#ref: String = candidate.reference.clone(),
        commit: String = candidate.commit.clone(),
        base: Option<String> = candidate.capture.base.clone(),
    }
}

view! {
    ReportJson(report => &Report, proof => Option<&Proof>) {
        #[serde(flatten)]
        verdict: VerdictJson = VerdictJson::of(&report.verdict, report.tests()),
        candidate: Option<CandidateJson> = report.subject.candidate().map(CandidateJson::of),
        successor: Option<CandidateJson> = match &report.subject {
            Subject::Candidate(checked) => checked.successor.as_ref().map(|(successor, _)| CandidateJson::of(successor)),
            _ => None,
        },
        borrowed: Option<LoanJson> = report.subject.loan().map(LoanJson::of),
        not_borrowed: Option<Vec<String>> = report.subject.loan().map(|loan| loan.refused.clone()),
        execution_runner: VenueJson = VenueJson::of(&report.venue),
        known_failures: Vec<String> = report.failures.iter().flat_map(|failures| failures.old.clone()).collect(),
        new_failures: Option<Vec<String>> = report.failures.as_ref().map(|failures| failures.new.tests.clone()),
        flaky: Vec<String> = report.flaky.clone(),
        withheld: Option<String> = report.subject.movement(),
        requirements: Option<ChecklistJson> = report.checklist().as_ref().map(ChecklistJson::of),
        proof: Option<ProofJson> = proof.map(ProofJson::of),
    }
}

view! {
    LoanJson(loan => &Loan) {
        dependencies: Vec<String> = loan.dependencies.clone(),
        files: Vec<String> = loan.files.clone(),
    }
}

view! {
    VenueJson(Venue { image, queue, checker } => &Venue) {
        kind: &'static str = if queue.is_some() { "temporal" } else if image.is_some() { "container" } else { "local" },
        image: Option<String> = image.clone(),
        queue: Option<String> = queue.clone(),
        worker: Option<String> = checker.clone(),
    }
}

view! {
    /// Each process of a verification, with its output.
    RunsJson(report => &Report, outputs => &[String]) {
        checks: Vec<CheckJson> = report.checks.iter().zip(outputs).map(CheckJson::of).collect(),
        installation: Option<InstallationJson> = report.installation.as_ref().map(|own| InstallationJson::of(own, outputs)),
        notes: Vec<String> = report.notes.clone(),
        digests: Vec<FileDigest> = if let Subject::Delivery(checked) = &report.subject { checked.digests.clone() } else { Vec::new() },
    }
}

view! {
    CheckJson((result, output) => (&CheckResult, &String)) {
        command: String = result.check.to_string(),
        status: String = result.verdict().state.to_string(),
        exit: ExitJson = ExitJson::of(&result.exit),
        tests: Option<TestCounts> = result.tests,
        duration_ms: u64 = result.duration_ms,
        output: String = output.clone(),
    }
}

view! {
    InstallationJson(installation => &Installation<Stored>, outputs => &[String]) {
        command: String = installation.argv.to_string(),
        exit: ExitJson = ExitJson::of(&installation.exit),
        duration_ms: u64 = installation.duration_ms,
        output: Option<String> = outputs.last().cloned(),
    }
}
