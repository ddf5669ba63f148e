//! Why a command about a comment was refused.

use crate::base::ids::{Name, ThreadId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("There is no thread {0}. `comment list` shows them.")]
    Unknown(ThreadId),
    #[error("Thread {0} has a job. Wait until that has ended.")]
    Working(ThreadId),
    #[error("Thread {0} is about the workspace {1}. Do that from a session there.")]
    Elsewhere(ThreadId, String),
    #[error("Only {0}, who began the thread, or someone with code.mention can do that.")]
    NotYours(Name),
    #[error("No job of thread {0} has a merged change to take back.")]
    NothingMerged(ThreadId),
    #[error("Only a person resolves a thread. Reply to it instead.")]
    NotPerson,
    #[error("{path} has {lines} lines, so there is no line {line}.")]
    NoLine { path: String, line: u64, lines: usize },
    #[error("{place} does not hold \"{words}\".{shows}")]
    NoWords { place: String, words: String, shows: String },
    #[error(
        "\"{words}\" stands {count} times in {path}, on the lines {lines}. Choose with --nth, from 1 to {count}."
    )]
    WhichWords { path: String, words: String, count: usize, lines: String },
    #[error("`{0}` is neither a file of the project nor an artifact of this session.")]
    NoSubject(String),
    #[error("An artifact has no lines or words to pin a comment on.")]
    PinOnArtifact,
}
