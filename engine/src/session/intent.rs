//! Effects as the journal sees them: an intent before, one outcome after.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::artifact::{Cause, Draft};
use crate::agents::transcript::Turn;
use crate::base::aggregate::Stamp;
use crate::base::ids::{ArtifactId, AttemptId};
use crate::base::text::some_of;
use crate::evidence::order::CheckOrder;
use crate::isolation::sandbox::Operation;
use crate::project::check::Step;
use crate::project::mcp::Exchange;
use crate::project::shell::{Access, Shell};
use crate::project::source::FileWrite;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    Write {
        cause: Cause,
        files: Vec<FileWrite>,
    },
    Checkpoint,
    Run(Step),
    Verify {
        id: ArtifactId,
        order: CheckOrder,
    },
    /// Runs the starting tests in scratch copies.
    Prove,
    AskModel,
    /// A compaction may ask a model for the summary.
    Compact,
    /// Asks a model about the image at this path.
    See(String),
    /// An exchange also starts the server, if that is not running.
    Mcp(Exchange),
    /// One turn of a native agent, in which it may do whatever it is allowed.
    Delegate,
    AddWorktree(String),
    RemoveWorktree(String),
    /// The image is pulled only if it is not there.
    FetchImage(String),
    Sandbox(Operation),
    /// Opens these pages in a browser.
    Shoot(Vec<String>),
    Shell(Shell),
    /// Gets the page at this URL.
    Fetch(String),
    /// Has a helper look into this question, with as many requests to a model as that takes.
    Consult(String),
    Commit(AttemptId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EffectOutcome {
    Produced(Draft),
    Answered(Turn),
    Failed {
        reason: String,
    },
    /// Marina died before it could record what happened. The effect is never tried again.
    Interrupted,
    /// The effect succeeded, and left nothing in the session.
    Done,
}

/// An intent that has no known outcome.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub intent: Intent,
    pub stamp: Stamp,
    pub attempt: Option<AttemptId>,
    /// Someone has asked for the effect to stop.
    pub called_off: bool,
}

impl Intent {
    /// Whether the effect touches the project or starts a process, and does not just ask a model.
    pub fn acts(&self) -> bool {
        !matches!(self, Self::AskModel | Self::Compact | Self::See(_) | Self::Consult(_))
    }

    /// Whether an attempt that only plans may have this effect.
    pub(super) fn only_reads(&self) -> bool {
        !self.acts() || matches!(self, Self::Fetch(_) | Self::Shell(Shell { access: Access::ReadOnly, .. }))
    }
}

impl fmt::Display for Intent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { files, .. } => {
                write!(f, "writing {}", some_of(&files.iter().map(|file| &file.path).collect::<Vec<_>>()))
            }
            Self::Checkpoint => f.write_str("taking a checkpoint"),
            Self::Run(step) => write!(f, "running `{step}`"),
            Self::Verify { id, .. } => write!(f, "running the checks of {id}"),
            Self::Prove => f.write_str("comparing the tests with those at the start"),
            Self::AskModel => f.write_str("asking the model"),
            Self::Compact => f.write_str("compacting the conversation"),
            Self::See(path) => write!(f, "asking a model about {path}"),
            Self::Mcp(exchange) => exchange.fmt(f),
            Self::FetchImage(image) => write!(f, "fetching the image {image}"),
            Self::Sandbox(operation) => operation.fmt(f),
            Self::Shoot(pages) => write!(f, "taking pictures of {}", some_of(pages)),
            Self::Shell(shell) => write!(f, "running {shell}"),
            Self::Fetch(url) => write!(f, "fetching {url}"),
            Self::Consult(question) => write!(f, "asking a helper: {question}"),
            Self::Commit(attempt) => write!(f, "committing {attempt}"),
            Self::Delegate => f.write_str("taking a turn"),
            Self::AddWorktree(path) => write!(f, "making the worktree {path}"),
            Self::RemoveWorktree(path) => write!(f, "removing the worktree {path}"),
        }
    }
}
