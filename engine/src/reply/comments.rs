//! Threads and pictures, as a reader gets them.

use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::ids::{ArtifactId, AttemptId, BlobId, Name, SessionId, ThreadId};
use crate::comment::{Change, Fate, Job, Message, Provenance, Spot, Thread, Voice};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum CommentReply {
    Threads {
        /// Oldest first, and without their diffs.
        threads: Vec<ThreadView>,
        omitted: usize,
        mentions: MentionsView,
    },
    Thread {
        thread: ThreadView,
    },
    /// Its last message is new. `remark` says what that has started, or why it has not.
    Posted {
        thread: ThreadView,
        remark: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadView {
    pub id: ThreadId,
    /// Such as `src/a.rs:3`.
    pub on: String,
    pub workspace: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub excerpt: Option<String>,
    pub resolved: bool,
    pub state: ThreadState,
    /// Who is at work on it.
    pub worker: Option<Name>,
    pub messages: Vec<MessageView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ThreadState {
    Open,
    Queued,
    Working,
    Asking,
    Answered,
    Resolved,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageView {
    pub by: Name,
    pub at: Timestamp,
    pub kind: Voice,
    pub text: String,
    pub provenance: Option<Provenance>,
    pub change: Option<ChangeView>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeView {
    pub session: SessionId,
    pub attempt: AttemptId,
    pub files: Vec<String>,
    pub diff: Option<String>,
    /// Of the job's worktree.
    pub verification: String,
    pub verification_reason: String,
    pub is_verified: bool,
    /// `merged`, `conflict`, `kept` or `undone`.
    pub fate: &'static str,
    /// The merge left the project with the very bytes that were checked.
    pub is_exact: bool,
    /// What that means, in words.
    pub account: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shot {
    pub page: String,
    pub id: Option<ArtifactId>,
    pub sha256: Option<BlobId>,
    pub path: Option<String>,
    pub notes: Vec<String>,
    pub error: Option<String>,
}

/// Who answers a tag, or why nobody does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MentionsView {
    pub is_on: bool,
    pub agent: Option<&'static str>,
    pub model: Option<String>,
    pub text: String,
}

impl CommentReply {
    /// False for a job that failed, or whose change is not both verified and merged.
    pub(super) fn is_ok(&self) -> bool {
        let Self::Posted { thread, .. } = self else { return true };
        thread.messages.last().is_none_or(|last| {
            last.kind != Voice::Failure
                && last.change.as_ref().is_none_or(|change| change.is_verified && change.fate == "merged")
        })
    }
}

impl ThreadView {
    /// `job` is its oldest that has not ended.
    pub fn of(id: ThreadId, thread: &Thread, job: Option<&Job>) -> Self {
        let (path, line) = match thread.anchor.spot.clone() {
            Spot::File { path, line } => (Some(path), line),
            Spot::Artifact { .. } => (None, None),
        };
        let (line, excerpt) = line.unzip();
        let state = match (job, thread.messages.last().map(|last| last.post.voice)) {
            (Some(job), _) if job.is_started => ThreadState::Working,
            (Some(_), _) => ThreadState::Queued,
            _ if thread.is_resolved => ThreadState::Resolved,
            _ if thread.is_answered() => ThreadState::Answered,
            (_, Some(Voice::Question)) => ThreadState::Asking,
            _ => ThreadState::Open,
        };
        Self {
            id,
            on: thread.anchor.spot.to_string(),
            workspace: thread.anchor.root.clone(),
            path,
            line,
            excerpt,
            resolved: thread.is_resolved,
            state,
            worker: job.and_then(|job| job.workers.last().cloned()),
            messages: thread.messages.iter().map(|own| message(own, id, &thread.anchor.root)).collect(),
        }
    }
}

fn message(Message { by, at, post }: &Message, thread: ThreadId, root: &str) -> MessageView {
    MessageView {
        by: by.clone(),
        at: *at,
        kind: post.voice,
        text: post.text.clone(),
        provenance: post.provenance.clone(),
        change: post.change.as_deref().map(|own| change(own, by, thread, root)),
    }
}

fn change(
    Change { session, attempt, files, evidence, fate, .. }: &Change,
    worker: &Name,
    thread: ThreadId,
    root: &str,
) -> ChangeView {
    let (word, account) = match fate {
        Fate::Merged { is_exact, .. } => {
            let beside = if *is_exact { "" } else { ", beside other changes with which it was not checked" };
            ("merged", format!("Merged into {root}{beside}. `comment undo {thread}` takes it back."))
        }
        Fate::Conflict(why) => {
            let next =
                format!("Tag again to have it done anew, or clear the way and send `code merge {worker}`.");
            ("conflict", format!("{why}\n{next}"))
        }
        Fate::Kept => {
            ("kept", format!("Not merged. It stays in its worktree, and `code merge {worker}` takes it."))
        }
        Fate::Undone => ("undone", "It was merged, and then taken back.".to_owned()),
    };
    ChangeView {
        session: session.clone(),
        attempt: attempt.clone(),
        files: files.iter().map(|file| file.path.clone()).collect(),
        diff: None,
        verification: evidence.standing.to_string(),
        verification_reason: evidence.explanation(),
        is_verified: evidence.is_verified(),
        fate: word,
        is_exact: matches!(fate, Fate::Merged { is_exact: true, .. }),
        account,
    }
}
