//! Tasks, attempts and the evidence for them.

use super::checks::{self, Detail};
use super::{Document, Tone, artifacts, files, time};
use crate::agents::ledger::Spend;
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::{headline, names, some_of};
use crate::evidence::verdict::Report;
use crate::project::source::{DataRoots, Diff};
use crate::reply::Opened;
use crate::session::{Attempt, Ending, Evidence, Objection, Review, Standing, Task, Withheld};

pub(super) fn tasks(tasks: &[(Task, Option<Attempt>)]) -> Document {
    let row = |(task, attempt): &(Task, Option<Attempt>)| match attempt {
        Some(attempt) => format!("{}  {} ({})  {}", task.id, attempt.task_status(), attempt.id(), task.title),
        None => format!("{}  open  {}", task.id, task.title),
    };
    Document::rows(tasks.iter().map(row), "No tasks yet. `code do <task>` gives one to the coder.")
}

pub(super) fn dispatched(attempt: &Attempt) -> Document {
    let given = &attempt.assignment;
    let crew = if given.roster.is_empty() {
        String::new()
    } else {
        format!(" · {} with {}", given.worker, names(&given.roster))
    };
    Document::of(Tone::Quiet, format!("Task {} · {} · {}{crew}", given.task, given.id, given.model))
}

pub(super) fn evidence(label: &str, evidence: &Evidence) -> Document {
    let Evidence { standing, reason, withheld, .. } = evidence;
    let tone = match standing {
        _ if evidence.is_verified() => Tone::Good,
        Standing::Failed => Tone::Bad,
        _ => Tone::Warning,
    };
    let line = match (standing, withheld, evidence.doubt()) {
        (Standing::Passed, Some(Withheld::ForReview), _) => {
            format!("passed, and needs your review — {reason}")
        }
        (Standing::Passed, _, Some(gap)) => format!("passed — {reason}, but {gap}"),
        _ => format!("{standing} — {reason}"),
    };
    Document::of(tone, format!("{label}: {line}"))
}

/// The standing with its proof and its checklist.
fn full_evidence(standing: &Evidence) -> Document {
    let notices = Evidence { checklist: None, ..standing.clone() }.notices();
    evidence("Verification", standing)
        .then(standing.proof.as_ref().map(checks::proof).unwrap_or_default())
        .and(Tone::Warning, notices.iter().map(|notice| format!("Note: {notice}\n")).collect::<String>())
        .then(standing.checklist.as_ref().map(checks::checklist).unwrap_or_default())
}

/// What the owner can do about a verdict that only their word can settle.
pub fn way_forward(attempt: &Attempt, evidence: &Evidence) -> Option<String> {
    let (id, allow) = (attempt.id(), "run the task with --allow-test-changes (`code do tests:may-change`)");
    Some(match evidence.objection()? {
        Objection::Weakened | Objection::Unproved => {
            format!(
                "If those changes to the tests are right, accept this attempt: code review accept-unverified {id} <reason>. Next time, {allow}"
            )
        }
        Objection::NeedsReview => {
            format!("If that is what you asked for: code review approve {id}. Next time, {allow}")
        }
        Objection::KnownFailures => {
            "To let those tests go on failing: code baseline accept, or run the task with \
            --allow-known-failures (`code do failures:known`)"
                .to_owned()
        }
        Objection::Unchanged if attempt.assignment.contract.verification.is_some() => {
            "For a question, use --ask (`code do mode:ask`)".to_owned()
        }
        _ => return None,
    })
}

/// What a worker is told to do about it. One with Marina's verbs is told to use them.
fn advice(objection: Option<Objection>, has_verbs: bool) -> String {
    let (declare, give_up) = match has_verbs {
        true => ("say why with `declare` and send the summary again", ", or report `blocked` if you cannot"),
        false => ("say why", ""),
    };
    let go_on = if has_verbs { "send the summary again" } else { "end your turn" };
    match objection {
        Some(Objection::Weakened | Objection::NeedsReview) => format!(
            "If the task asks for that, {declare}: the owner will review it. \
             Otherwise put those tests and their configuration back as they were, and fix the source."
        ),
        Some(Objection::KnownFailures) => {
            format!(
                "Those failures are old. If the task is about them, fix them. Otherwise leave them, and {go_on}."
            )
        }
        Some(Objection::Unchanged) => {
            format!("Make the change that the task asks for. If none is needed, say why and {go_on}.")
        }
        Some(Objection::Checklist) => {
            "Map each requirement to a check that observes it, or mark it notCheckable with a reason; \
            then verify again. Your next summary is submitted either way."
                .to_owned()
        }
        _ => format!("Fix the cause, leave the tests as strict as they were, and {go_on}{give_up}."),
    }
}

pub(super) fn not_submitted(standing: &Evidence, receipt: Option<&Opened>) -> Document {
    turned_back("Not submitted. Verification", standing, receipt, true)
}

/// For a native agent, which has none of Marina's verbs.
pub fn feedback(standing: &Evidence, receipt: Option<&Opened>) -> Document {
    turned_back("Marina has checked your work. Verification", standing, receipt, false)
}

fn turned_back(label: &str, standing: &Evidence, receipt: Option<&Opened>, has_verbs: bool) -> Document {
    let receipt = receipt.filter(|_| !standing.is_suspect());
    let output = receipt.map(|receipt| artifacts::contents(receipt, Detail::Failures)).unwrap_or_default();
    evidence(label, standing).then(output).and(Tone::Plain, advice(standing.objection(), has_verbs))
}

pub(super) fn finished(
    attempt: &Attempt,
    at_the_end: &Evidence,
    diff: &Result<Diff, Refusal>,
    unrevertable: &[String],
    spend: Spend,
) -> Document {
    let (outputs, ignored): (Vec<_>, Vec<_>) =
        unrevertable.iter().partition(|path| DataRoots::is_output(path));
    let listed = |why: &str, paths: &[&String]| match paths {
        [] => String::new(),
        _ => format!("{why}: {}", some_of(paths)),
    };
    let changes = match diff {
        Ok(diff) => files::stat(&diff.files)
            .and(Tone::Warning, listed("Ignored by Git, so only `code undo` takes these back", &ignored))
            .and(
                Tone::Plain,
                listed(
                    "Outputs, so no diff or revert covers them (`code artifacts change` has the edits)",
                    &outputs,
                ),
            )
            .then(ownership(attempt)),
        Err(why) => Document::of(Tone::Warning, format!("The changes could not be measured: {why}")),
    };
    let next = match diff {
        Ok(diff) if diff.files.is_empty() => String::new(),
        _ => "Next: code diff | code review | code undo".to_owned(),
    };
    let ending = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) if attempt.assignment.contract.is_question => {
            Document::of(Tone::Prose, summary).then(caveats(attempt))
        }
        Some(Ending::Submitted { summary, .. }) if attempt.assignment.contract.is_plan => {
            Document::of(Tone::Prose, summary)
                .then(caveats(attempt))
                .and(Tone::Quiet, "That is a plan. Ask for it to be carried out.")
        }
        Some(Ending::Submitted { summary, .. }) => Document::of(Tone::Prose, summary)
            .then(caveats(attempt))
            .then(changes)
            .then(full_evidence(at_the_end)),
        other => {
            let reason = other.and_then(Ending::reason).unwrap_or_default();
            caveats(attempt)
                .then(changes)
                .and(Tone::Bad, format!("Task {} was not finished. {reason}", attempt.assignment.task))
        }
    };
    ending
        .and(Tone::Quiet, if spend.calls == 0 { String::new() } else { format!("Cost: {spend}") })
        .and(Tone::Quiet, next)
}

/// The files that are someone else's, and those that might be.
fn ownership(attempt: &Attempt) -> Document {
    let Some(share) = attempt.share() else { return Document::default() };
    let lists = [
        ("Changed while its commands ran (`code undo spare:<path>` keeps one)", share.by_commands),
        ("Changed meanwhile by someone else, and kept by an undo", share.by_others),
    ];
    let lines = lists.iter().filter(|(_, paths)| !paths.is_empty());
    lines.fold(Document::default(), |all, (what, paths)| {
        all.and(Tone::Plain, format!("{what}: {}", some_of(paths)))
    })
}

/// What was assumed, and which budget cut it short.
fn caveats(attempt: &Attempt) -> Document {
    let lines = attempt
        .assumptions
        .iter()
        .map(|made| format!("{}: {}\n", if made.is_block { "Asked nobody" } else { "Assumed" }, made.text));
    let declared = attempt.test_changes.iter().map(|reason| format!("Changed tests, because: {reason}\n"));
    Document::of(Tone::Warning, lines.chain(declared).collect::<String>())
        .and(Tone::Warning, cut_short(attempt))
}

pub(super) fn cut_short(attempt: &Attempt) -> String {
    attempt.forced.map(|forced| format!("Cut short by {forced}.")).unwrap_or_default()
}

pub(super) fn review(attempt: &Attempt, now: &Evidence, report: Option<&Report>) -> Document {
    let (given, id) = (&attempt.assignment, attempt.id());
    let required = given.contract.verification.map_or("none".to_owned(), |mode| mode.to_string());
    let account = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) => format!("Summary: {summary}"),
        other => other.and_then(Ending::reason).unwrap_or_default(),
    };
    let mut document = Document::of(Tone::Heading, format!("Attempt {id}: {}", attempt.status()))
        .and(Tone::Plain, format!("Task {}: {}", given.task, headline(&given.request, limits::TITLE_CHARS)))
        .and(
            Tone::Quiet,
            format!("By {} with {}; required verification: {required}", given.worker, given.model),
        )
        .and(
            Tone::Plain,
            attempt.submitted_by.as_ref().map(|name| format!("Submitted by: {name}")).unwrap_or_default(),
        )
        .and(Tone::Plain, account)
        .then(caveats(attempt))
        .then(attempt.files.as_deref().map(files::stat).unwrap_or_default())
        .then(ownership(attempt))
        .then(report.map(|report| checks::subject(&report.subject, Detail::Failures)).unwrap_or_default());
    for result in report.iter().flat_map(|report| &report.checks) {
        document.push(checks::tone(result.verdict().state), format!("  {}", result.verdict().reason));
    }
    document = document.then(full_evidence(now));
    document.push(
        Tone::Quiet,
        now.receipt.as_ref().map(|receipt| format!("Receipt: {receipt}")).unwrap_or_default(),
    );
    match &attempt.review {
        Some((stamp, review)) => {
            let (tone, decision) = match review {
                Review::Approved(then) if then.is_verified() => {
                    (Tone::Good, "Approved as verified".to_owned())
                }
                Review::Approved(_) => (Tone::Warning, "Approved with no checks".to_owned()),
                Review::Rejected => (Tone::Bad, "Rejected".to_owned()),
                Review::AcceptedUnverified { reason } => {
                    (Tone::Warning, format!("Accepted unverified ({reason})"))
                }
            };
            document.and(tone, format!("{decision} by {} at {}.", stamp.by, time(stamp.at)))
        }
        None if let Some(way) = way_forward(attempt, now) => document.and(Tone::Quiet, way),
        None if matches!(attempt.ending(), Some(Ending::Submitted { .. })) => {
            document.and(Tone::Quiet, format!("Next: code review approve {id} | code review reject {id}"))
        }
        None => document,
    }
}
