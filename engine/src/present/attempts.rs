//! Tasks, attempts and the evidence for them.

use super::checks::Detail;
use super::{Document, Tone, artifacts, files};
use crate::refusal::Refusal;
use crate::reply::Opened;
use crate::session::{Attempt, Ending, Evidence, Standing, Task};
use crate::source::Diff;

pub(super) fn tasks(tasks: &[(Task, Option<Attempt>)]) -> Document {
    let row = |(task, attempt): &(Task, Option<Attempt>)| match attempt {
        Some(attempt) => format!("{}  {} ({})  {}", task.id, attempt.status(), attempt.id(), task.title),
        None => format!("{}  open  {}", task.id, task.title),
    };
    Document::rows(tasks.iter().map(row), "No tasks yet. `code do <task>` gives one to the coder.")
}

pub(super) fn dispatched(attempt: &Attempt) -> Document {
    let given = &attempt.assignment;
    Document::of(Tone::Quiet, format!("Task {} · {} · {}", given.task, given.id, given.model))
}

pub(super) fn evidence(label: &str, evidence: &Evidence) -> Document {
    let tone = match evidence.standing {
        Standing::Passed => Tone::Good,
        Standing::Failed => Tone::Bad,
        _ => Tone::Warning,
    };
    Document::of(tone, format!("{label}: {} — {}", evidence.standing, evidence.reason))
}

pub(super) fn not_submitted(standing: &Evidence, receipt: Option<&Opened>) -> Document {
    let advice = match standing.standing {
        Standing::Failed => "Fix the cause and send the summary again, or report `blocked` if you cannot.",
        _ => "Put that right and send the summary again, or report `blocked` if you cannot.",
    };
    let output = receipt.map(|receipt| artifacts::contents(receipt, Detail::Failures)).unwrap_or_default();
    evidence("Not submitted. Verification", standing).then(output).and(Tone::Plain, advice)
}

pub(super) fn finished(attempt: &Attempt, at_the_end: &Evidence, diff: &Result<Diff, Refusal>) -> Document {
    let changes = match diff {
        Ok(diff) => files::stat(&diff.files),
        Err(why) => Document::of(Tone::Warning, format!("The changes could not be measured: {why}")),
    };
    let undo = match diff {
        Ok(diff) if diff.files.is_empty() => String::new(),
        _ => format!("Next: code diff | code revert {}", attempt.assignment.checkpoint),
    };
    let ending = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) => {
            Document::of(Tone::Plain, summary).then(changes).then(evidence("Verification", at_the_end))
        }
        other => {
            let reason = other.and_then(Ending::reason).unwrap_or_default();
            changes.and(Tone::Bad, format!("Task {} was not finished. {reason}", attempt.assignment.task))
        }
    };
    ending.and(Tone::Quiet, undo)
}
