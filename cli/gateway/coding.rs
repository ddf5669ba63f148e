//! The coding events: what a program needs to follow a run without reading its text.

use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::project::source::Diff;
use marina_engine::reply::{Heard, Notice, Opened, Reply};
use marina_engine::session::{Attempt, Body, Ending, Evidence, NoteKind};
use marina_engine::verb::{Call, Request};

use crate::wire::{Activity, ActivityKind, Coding, Metadata, Outcome, OutputKind};

const ACTIVITY_DIFF_LINES: usize = 40;
const LABEL_CHARS: usize = 160;

pub(super) fn of_reply(reply: &Reply) -> Option<Coding> {
    Some(match reply {
        Reply::Entered { session, .. } => {
            Coding { session_id: Some(session.id.0.clone()), ..event("code_mode_entered", "session") }
        }
        Reply::Diff { diff, .. } => Coding {
            content: Some(diff.text.clone()),
            paths: Some(paths(diff)),
            ..event("diff_viewed", "diff")
        },
        Reply::Checked(opened) => checked("verification_ran", opened),
        _ => return None,
    })
}

pub(super) fn of_progress(heard: &Heard) -> Coding {
    match &heard.notice {
        Notice::Acted { call, result } => {
            let kind = if result.is_ok() { OutputKind::Tool } else { OutputKind::ToolError };
            output(&heard.by, kind, call.as_ref().map(|call| activity(call, result)))
        }
        Notice::Retrying { .. } | Notice::Finished(Err(_)) => output(&heard.by, OutputKind::Error, None),
        Notice::Finished(Ok(Reply::Finished { attempt, evidence, .. })) => ended(attempt, evidence),
        Notice::Finished(Ok(Reply::Checked(opened))) => checked("verification_finished", opened),
        Notice::Finished(Ok(_)) => event("command_finished", "notice"),
        _ => event("progress", "notice"),
    }
}

pub(super) fn prose(agent: &Name) -> Coding {
    output(agent, OutputKind::Prose, None)
}

pub(super) fn received(attempt: &Attempt) -> Coding {
    lifecycle(attempt, "received", Metadata::default())
}

pub(super) fn approval_wanted(id: String) -> Coding {
    let commands = Some(vec![format!("code approve {id}"), format!("code deny {id}")]);
    Coding { artifact_id: Some(id), commands, ..event("approval_requested", "approval") }
}

fn event(name: &'static str, shape: &'static str) -> Coding {
    Coding { event: name.into(), shape: shape.into(), ..Coding::default() }
}

fn output(agent: &Name, kind: OutputKind, activity: Option<Activity>) -> Coding {
    let metadata =
        Metadata { agent: Some(agent.0.clone()), kind: Some(kind), activity, ..Metadata::default() };
    Coding { metadata: Some(metadata), ..event("agent_output", "stream") }
}

fn lifecycle(attempt: &Attempt, phase: &'static str, more: Metadata) -> Coding {
    let metadata = Metadata {
        run_id: Some(attempt.id().0.clone()),
        task_id: Some(attempt.assignment.task.0),
        agent: Some(attempt.assignment.worker.0.clone()),
        phase: Some(phase.into()),
        ..more
    };
    Coding {
        phase: Some(phase.into()),
        status: Some(attempt.status().to_owned()),
        metadata: Some(metadata),
        ..event("code_lifecycle", "lifecycle")
    }
}

fn ended(attempt: &Attempt, evidence: &Evidence) -> Coding {
    let (phase, outcome, summary) = match attempt.ending() {
        Some(Ending::Submitted { summary, .. }) => ("completed", Outcome::Submitted, Some(summary.clone())),
        Some(Ending::Cancelled { .. }) => ("failed", Outcome::Cancelled, None),
        Some(Ending::Interrupted) => ("failed", Outcome::Interrupted, None),
        Some(Ending::Blocked { .. } | Ending::Failed { .. }) | None => ("failed", Outcome::Failed, None),
    };
    let result = Metadata {
        terminal: Some(true),
        outcome: Some(outcome),
        reason: attempt.ending().and_then(Ending::reason),
        summary,
        submitted_by: attempt.submitted_by.as_ref().map(Name::to_string),
        budget_forced: attempt.forced.map(crate::json::forced),
        assumptions: Some(crate::json::assumptions(attempt)),
        verification: Some(evidence.standing.to_string()),
        verification_reason: Some(evidence.explanation()),
        ..Metadata::default()
    };
    Coding {
        paths: attempt.files.as_ref().map(|files| files.iter().map(|file| file.path.clone()).collect()),
        commands: Some(vec![format!("code review {}", attempt.id()), "code diff".to_owned()]),
        ..lifecycle(attempt, phase, result)
    }
}

fn checked(name: &'static str, Opened { artifact, .. }: &Opened) -> Coding {
    let state = match &artifact.body {
        Body::Output(result) => Some(result.verdict().state),
        Body::Verification(report) => Some(report.verdict.state),
        _ => None,
    };
    Coding {
        status: state.map(|state| state.to_string()),
        artifact_id: Some(artifact.id.0.clone()),
        artifact_kind: Some(artifact.body.kind().to_string()),
        commands: Some(vec![format!("code show {}", artifact.id)]),
        ..event(name, "verification")
    }
}

fn activity(Call { verb, request, .. }: &Call, result: &Result<Reply, Refusal>) -> Activity {
    let (kind, path, topic) = match request {
        Request::Read { path, .. } => (ActivityKind::Read, Some(path.clone()), None),
        Request::Files { path } | Request::Diff { path } => (ActivityKind::Read, path.clone(), None),
        Request::Search { query, path } => (ActivityKind::Search, path.clone(), Some(query.clone())),
        Request::Edit { path, .. } => (ActivityKind::Edit, Some(path.clone()), None),
        Request::Write { path, .. } => (ActivityKind::Write, Some(path.clone()), None),
        Request::Propose { title, .. } => (ActivityKind::Patch, None, Some(title.clone())),
        Request::Apply(_) => (ActivityKind::Patch, None, None),
        Request::Run(step) => (ActivityKind::Run, None, Some(step.to_string())),
        Request::Verify { .. } => (ActivityKind::Verify, None, None),
        Request::Note { kind: NoteKind::Plan, text } => (ActivityKind::Plan, None, Some(text.clone())),
        Request::Summary { .. } => (ActivityKind::Summary, None, None),
        _ => (ActivityKind::Other, None, None),
    };
    let object = topic.as_deref().or(path.as_deref()).unwrap_or_default();
    let label = headline(&format!("{} {object}", verb.name), LABEL_CHARS);
    let (diff, more) = match result {
        Ok(Reply::Changed { diff, .. }) => {
            let mut lines = body_lines(&diff.text);
            let shown = lines.by_ref().take(ACTIVITY_DIFF_LINES).map(str::to_owned).collect();
            (Some(shown), Some(lines.count()).filter(|&more| more > 0))
        }
        _ => (None, None),
    };
    Activity { kind, label, path, diff, more }
}

fn body_lines(diff: &str) -> impl Iterator<Item = &str> {
    let mut in_hunk = false;
    diff.lines().filter(move |line| {
        in_hunk = line.starts_with("@@") || in_hunk && !line.starts_with("diff ");
        in_hunk && !line.starts_with(['@', '\\'])
    })
}

fn paths(diff: &Diff) -> Vec<String> {
    diff.files.iter().map(|file| file.path.clone()).collect()
}
