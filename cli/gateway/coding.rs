//! The coding events: what a program needs to follow a run without reading its text.

use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::project::diff::Diff;
use marina_engine::project::source::Search;
use marina_engine::session::{Attempt, Body, Ending, Evidence};
use marina_engine::verb::wording::{AssumptionJson, ForcedJson, Opened};
use marina_engine::verb::{
    AttemptReply, AttemptVerb, Call, ChangeReply, ChangeVerb, CheckReply, CheckVerb, FileReply, FileVerb,
    Heard, Notice, RecordVerb, Reply, Request, SessionReply, ShellVerb, StatusReply,
};

use crate::wire::{Activity, ActivityKind, Coding, Metadata, OutputKind, RunOutcome};

const ACTIVITY_DIFF_LINES: usize = 40;
const LABEL_CHARS: usize = 160;

pub(super) fn of_reply(reply: &Reply) -> Option<Coding> {
    Some(match reply {
        Reply::Session(SessionReply::Entered { session, .. }) => {
            Coding { session_id: Some(session.id.0.clone()), ..event("code_mode_entered", "session") }
        }
        Reply::File(FileReply::Diff { diff, .. }) => Coding {
            content: Some(diff.to_string()),
            paths: Some(paths(diff)),
            ..event("diff_viewed", "diff")
        },
        Reply::File(FileReply::Excerpt(excerpt)) => Coding {
            content: Some(excerpt.lines.join("\n")),
            paths: Some(vec![excerpt.path.clone()]),
            ..event("file_read", "file")
        },
        Reply::File(FileReply::Files(listing)) => {
            Coding { paths: Some(listing.paths.clone()), ..event("files_listed", "list") }
        }
        Reply::Status(StatusReply::Status(_)) => event("status_shown", "status"),
        Reply::Check(CheckReply::Checked(opened)) => checked("verification_ran", opened),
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
        Notice::Finished(Ok(Reply::Attempt(AttemptReply::Finished(own)))) => {
            ended(&own.attempt, &own.evidence)
        }
        Notice::Finished(Ok(Reply::Check(CheckReply::Checked(opened)))) => {
            checked("verification_finished", opened)
        }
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

pub(super) fn lifecycle(attempt: &Attempt, phase: &'static str, more: Metadata) -> Coding {
    let metadata = Metadata {
        run_id: Some(attempt.id().0.clone()),
        task_id: Some(attempt.assignment.task.0),
        agent: Some(attempt.assignment.assignee.0.clone()),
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
        Some(Ending::Submitted { summary, .. }) => {
            ("completed", RunOutcome::Submitted, Some(summary.clone()))
        }
        Some(Ending::Cancelled { .. }) => ("failed", RunOutcome::Cancelled, None),
        Some(Ending::Interrupted) => ("failed", RunOutcome::Interrupted, None),
        Some(Ending::Blocked { .. } | Ending::Failed { .. }) | None => ("failed", RunOutcome::Failed, None),
    };
    let result = Metadata {
        terminal: Some(true),
        outcome: Some(outcome),
        reason: attempt.ending().and_then(Ending::reason),
        summary,
        submitted_by: attempt.submitted_by.as_ref().map(Name::to_string),
        budget_forced: attempt.forced.map(ForcedJson::of),
        assumptions: Some(attempt.assumptions.iter().map(AssumptionJson::of).collect()),
        verification: Some(evidence.state.to_string()),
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

pub(super) fn activity(call: &Call, result: &Result<Reply, Refusal>) -> Activity {
    let (kind, path) = match call.request.clone() {
        Request::File(FileVerb::Read { path, .. }) => (ActivityKind::Read, Some(path)),
        Request::File(FileVerb::Files { path, .. } | FileVerb::Diff { path }) => (ActivityKind::Read, path),
        Request::File(FileVerb::Search { search: Search { path, .. } }) => (ActivityKind::Search, path),
        Request::Change(ChangeVerb::Edit { path, .. }) => (ActivityKind::Edit, Some(path)),
        Request::Change(ChangeVerb::Write { path, .. }) => (ActivityKind::Write, Some(path)),
        Request::Change(ChangeVerb::Propose { .. } | ChangeVerb::Apply { .. } | ChangeVerb::Patch { .. }) => {
            (ActivityKind::Patch, None)
        }
        Request::Check(CheckVerb::Run { .. }) | Request::Shell(ShellVerb::Shell { .. }) => {
            (ActivityKind::Run, None)
        }
        Request::Check(CheckVerb::Verify { .. }) => (ActivityKind::Verify, None),
        Request::Record(RecordVerb::Plan { .. } | RecordVerb::Todo { .. }) => (ActivityKind::Plan, None),
        Request::Attempt(AttemptVerb::Summary { .. }) => (ActivityKind::Summary, None),
        _ => (ActivityKind::Other, None),
    };
    let label = headline(&call.topic(), LABEL_CHARS);
    let (diff, more) = match result {
        Ok(Reply::Change(ChangeReply::Changed { diff, .. })) => {
            let mut lines =
                diff.lines().filter(|(sign, _)| *sign != '\\').map(|(sign, text)| format!("{sign}{text}"));
            let shown = lines.by_ref().take(ACTIVITY_DIFF_LINES).collect();
            (Some(shown), Some(lines.count()).filter(|&more| more > 0))
        }
        _ => (None, None),
    };
    Activity { kind, label, path, diff, more }
}

fn paths(diff: &Diff) -> Vec<String> {
    diff.files.iter().map(|file| file.path.clone()).collect()
}
