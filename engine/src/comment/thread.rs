//! A thread and what is said in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Anchor;
use crate::base::aggregate::Timestamp;
use crate::base::ids::{AttemptId, Name, SessionId};
use crate::base::text::Stored;
use crate::project::source::{FileChange, TreeId};
use crate::session::Evidence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub anchor: Anchor,
    /// Never empty.
    pub messages: Vec<Message>,
    pub is_resolved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub by: Name,
    pub at: Timestamp,
    pub post: Post,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub text: String,
    pub voice: Voice,
    /// For an agent's words.
    pub provenance: Option<Provenance>,
    pub change: Option<Box<Change>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Voice {
    /// A person's words. No other kind can start a job.
    #[default]
    Comment,
    Note,
    Question,
    /// A job's result.
    Answer,
    Failure,
}

/// Whom an agent acted for. What is not known stays empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    pub user: Name,
    pub harness: Option<String>,
    pub model: Option<String>,
}

/// What a job changed in its worktree, and what became of that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub session: SessionId,
    pub attempt: AttemptId,
    pub diff: Stored,
    pub files: Vec<FileChange>,
    /// The evidence is about the worktree's bytes.
    pub evidence: Evidence,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Merged {
        /// The worktree's files before and after the job.
        trees: (TreeId, TreeId),
        /// The project then held the very bytes of the worktree.
        is_exact: bool,
    },
    Conflict(String),
    /// Work that was not finished, or that weakened tests, stays in its worktree.
    Kept,
    Undone,
}

impl Post {
    pub fn failure(text: impl Into<String>) -> Self {
        Self { text: text.into(), voice: Voice::Failure, ..Self::default() }
    }
}

impl Thread {
    /// An agent has asked, and since then only people have written.
    pub fn is_answered(&self) -> bool {
        let mut newest_first = self.messages.iter().rev().map(|message| message.post.voice).peekable();
        !self.is_resolved
            && newest_first.peek() == Some(&Voice::Comment)
            && newest_first.find(|voice| *voice != Voice::Comment) == Some(Voice::Question)
    }

    /// The latest change that is still merged, with its worktree's files before and after.
    pub fn last_merged(&self) -> Option<(AttemptId, (TreeId, TreeId))> {
        self.messages.iter().rev().find_map(|message| match message.post.change.as_deref()? {
            Change { attempt, fate: Fate::Merged { trees, .. }, .. } => {
                Some((attempt.clone(), trees.clone()))
            }
            _ => None,
        })
    }
}
