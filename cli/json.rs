//! Replies as JSON, for `-c --json`.

use std::fmt::Display;

use marina_engine::present;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Opened, Reply};
use marina_engine::session::{Attempt, Body, Header};
use marina_engine::source::FileChange;
use serde_json::{Value, json};

pub(crate) fn result(result: &Result<Reply, Refusal>) -> Value {
    match result {
        Ok(reply) => {
            json!({"ok": reply.is_ok(), "text": present::reply(reply).to_string(), "data": data(reply)})
        }
        Err(refusal) => failure(refusal),
    }
}

pub(crate) fn failure(why: &impl Display) -> Value {
    json!({"ok": false, "text": why.to_string(), "data": {}})
}

pub(crate) fn files(files: &[FileChange]) -> Value {
    files
        .iter()
        .map(|file| json!({"path": file.path, "added": file.added, "removed": file.removed}))
        .collect()
}

fn data(reply: &Reply) -> Value {
    match reply {
        Reply::Started(header) | Reply::Resumed { session: header, .. } => {
            json!({"session": session(header)})
        }
        Reply::Sessions { sessions, .. } => {
            json!({"sessions": sessions.iter().map(session).collect::<Value>()})
        }
        Reply::TaskAdded(task) => json!({"id": task.id}),
        Reply::Status(status) => json!({
            "session": session(&status.session),
            "attempt": status.attempt.as_ref().map(attempt),
            "verification": status.evidence.standing.to_string(),
            "verificationReason": status.evidence.reason,
        }),
        Reply::Files(listing) => json!({"paths": listing.paths, "omitted": listing.omitted}),
        Reply::Excerpt(excerpt) => json!({
            "path": excerpt.path, "firstLine": excerpt.first_line, "lines": excerpt.lines, "totalLines": excerpt.total_lines,
        }),
        Reply::Matches(matches) => {
            let hits =
                matches.hits.iter().map(|hit| json!({"path": hit.path, "line": hit.line, "text": hit.text}));
            json!({"hits": hits.collect::<Value>(), "cut": matches.cut})
        }
        Reply::Diff { diff, .. } => json!({"files": files(&diff.files)}),
        Reply::Proposed { id, diff } | Reply::Changed { id, diff, .. } => {
            json!({"id": id, "files": files(&diff.files)})
        }
        Reply::Checkpointed { id, .. } | Reply::Recorded { id, .. } | Reply::Rejected(id) => {
            json!({"id": id})
        }
        Reply::Checked(opened) | Reply::Shown(opened) => artifact(opened),
        Reply::Artifacts { artifacts, .. } | Reply::Thread { notes: artifacts, .. } => {
            let rows = artifacts
                .iter()
                .map(|artifact| json!({"id": artifact.id, "kind": artifact.body.kind().to_string()}));
            json!({"artifacts": rows.collect::<Value>()})
        }
        Reply::Finished { attempt: finished, evidence, diff } => {
            json!({
                "attempt": attempt(finished),
                "verification": evidence.standing.to_string(),
                "verificationReason": evidence.reason,
                "files": diff.as_ref().ok().map(|diff| files(&diff.files)),
            })
        }
        _ => json!({}),
    }
}

fn session(header: &Header) -> Value {
    json!({"id": header.id, "title": header.title, "workspace": header.root, "status": header.phase.to_string()})
}

fn attempt(attempt: &Attempt) -> Value {
    json!({"id": attempt.id(), "status": attempt.status(), "taskId": attempt.assignment.task})
}

fn artifact(Opened { artifact, .. }: &Opened) -> Value {
    let (verdict, tests) = match &artifact.body {
        Body::Verification(report) => (report.verdict.clone(), report.tests()),
        Body::Output(result) => (result.verdict(), result.tests),
        other => return json!({"id": artifact.id, "kind": other.kind().to_string()}),
    };
    let tests = tests.unwrap_or_default();
    json!({
        "id": artifact.id,
        "kind": artifact.body.kind().to_string(),
        "status": verdict.state.to_string(),
        "reason": verdict.reason,
        "tests": {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped},
        "candidate": null,
    })
}
