//! What Marina observes of a workspace's files, and the changes it can ask for.
//!
//! Paths are relative to the workspace root and use `/`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::revision::{before_2, since_2};

/// The Git tree of a workspace's included files at one moment. Equal ids mean equal bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TreeId(pub String);

impl fmt::Display for TreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The SHA-256 of one file's raw bytes, in lowercase hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ContentHash(pub String);

/// A request to change files. It is applied whole or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Replaces `old`, which must occur once unless `all` is set.
    Edit {
        path: String,
        old: String,
        new: String,
        all: bool,
    },
    Write {
        path: String,
        content: String,
        replace: Replace,
    },
    /// A unified diff, which may span files.
    Patch {
        diff: String,
    },
    /// Makes the workspace match `target`. `current` is a snapshot taken just before.
    Restore {
        target: TreeId,
        current: TreeId,
    },
    /// Takes back what changed from `before` to `after`, and keeps what has changed since.
    Undo {
        before: TreeId,
        after: TreeId,
        /// Files that are taken back even if Git ignores them.
        written: Vec<String>,
        /// Ignored files that are taken back too, unless they have changed since.
        by_products: Vec<String>,
        /// Files that cannot be taken back without someone else's changes.
        entangled: Vec<String>,
        /// Files that stay as they are.
        spared: Vec<String>,
    },
    /// Brings in what changed elsewhere from `base` to `theirs`, and keeps what has changed here.
    Merge {
        base: TreeId,
        theirs: TreeId,
    },
}

/// A second checkout of the project's repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: String,
    /// The workspace's place in it.
    pub root: String,
    /// The worktree's HEAD when it was made.
    pub commit: String,
}

impl Worktree {
    /// A file in Git's own folder for a worktree. It names the working tree whose dependencies this one borrows.
    pub const LENDER_NOTE: &str = "marina-lender";
}

/// What a write may replace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replace {
    Nothing,
    /// The file as its writer last saw it.
    Seen(ContentHash),
    Anything,
}

/// One file of a change. `None` means that the file is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileWrite {
    pub path: String,
    pub before: Option<ContentHash>,
    pub after: Option<ContentHash>,
}

/// What a file holds after a change to it was interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Landing {
    Unchanged,
    Changed,
    /// Neither what it held before nor what the change would leave.
    Neither,
}

impl FileWrite {
    pub fn landing(&self, now: Option<&ContentHash>) -> Landing {
        match now {
            _ if now == self.after.as_ref() => Landing::Changed,
            _ if now == self.before.as_ref() => Landing::Unchanged,
            _ => Landing::Neither,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    pub added: u64,
    pub removed: u64,
    pub binary: bool,
    /// For a new file that is a deleted one under another name. Both are listed.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub rename: Option<Rename>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rename {
    pub from: String,
    /// Counted against that file, as is the next.
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// The files under one directory, sorted. Directories end in `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Listing {
    pub paths: Vec<String>,
    pub omitted: u64,
}

/// Real paths of the folders of task data. They are no part of any workspace, so their files go by
/// absolute paths, and no snapshot holds them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DataRoots {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl DataRoots {
    /// Whether the path of a changed file is in an output root and not in the workspace.
    pub fn is_output(changed: &str) -> bool {
        changed.starts_with('/')
    }

    /// A line for each.
    pub fn lines(&self) -> Vec<String> {
        let inputs = self.inputs.iter().map(|root| format!("Input root (read-only): {root}"));
        inputs.chain(self.outputs.iter().map(|root| format!("Output root: {root}"))).collect()
    }
}

/// Lines counted from 1, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRange {
    pub first: u64,
    pub last: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    /// The file's real path, after links and `.` are resolved.
    pub path: String,
    pub first_line: u64,
    /// Without line endings or a byte-order mark. An overlong line ends in a mark that says so.
    pub lines: Vec<String>,
    pub total_lines: u64,
    #[serde(skip)]
    pub hash: ContentHash,
}

impl Excerpt {
    /// Every line is there, and none is cut.
    pub fn is_whole(&self) -> bool {
        self.lines.len() as u64 == self.total_lines
            && self.lines.iter().all(|line| line.len() <= crate::base::limits::READ_LINE_BYTES)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Matches {
    /// Sorted by path, then line.
    pub hits: Vec<Hit>,
    /// More lines match than are listed.
    #[serde(rename = "isCut")]
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hit {
    pub path: String,
    pub line: u64,
    pub text: String,
    /// The line is only near one that matches.
    #[serde(rename = "isContext", skip_serializing_if = "std::ops::Not::not")]
    pub is_context: bool,
}

/// What to search for, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    pub query: String,
    pub path: Option<String>,
    pub glob: Option<String>,
    /// The lines to show before and after each match.
    pub context: usize,
    /// By default, case matters only if the query has a capital.
    pub ignores_case: Option<bool>,
}

/// A commit of one attempt's changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Committed {
    pub commit: String,
    pub paths: Vec<String>,
    /// Those that only changed while a command of the attempt's ran.
    pub by_commands: Vec<String>,
    /// The tree that its trailer names: it was verified, and the commit has it.
    pub verified_tree: Option<String>,
    /// The session's tasks whose changes Marina has not committed.
    pub other_tasks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitState {
    /// The `git` program cannot be run.
    Unavailable {
        reason: String,
    },
    NoRepository,
    Repository {
        /// `None` on a detached HEAD.
        branch: Option<String>,
        has_commits: bool,
        /// Paths inside the workspace that differ from HEAD, untracked ones included.
        changed: Vec<String>,
    },
}

/// The workspace's included files, stored as a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: TreeId,
    /// Nested repositories, whose files are not in the tree.
    pub nested: Vec<String>,
    /// Files that are too large to store. The tree has only their hashes.
    pub left_out: Vec<String>,
}

/// How long a checkpoint is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// A checkpoint that Marina took by itself.
    Expiring,
    /// A checkpoint that somebody asked for.
    Lasting,
}

/// A repository's actual included bytes, stored as a tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capture {
    /// Rooted at the repository, even when the workspace is a subfolder of it.
    pub tree: TreeId,
    /// The commit at HEAD; `None` before the first.
    pub base: Option<String>,
    /// The root of the working tree.
    pub repository: String,
    /// The workspace's place in it; empty at the root.
    pub subfolder: String,
}

/// A capture that a ref keeps, with its base, across Git's garbage collection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub capture: Capture,
    pub reference: String,
    pub commit: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileDigest {
    pub path: String,
    pub bytes: u64,
    pub sha256: ContentHash,
}

/// Why these are off limits to agents: they hold the test runner itself, no hash of the source covers them, and
/// even a candidate or a proof borrows them.
pub(crate) fn is_installed(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with("venv/")
        || path.split('/').any(|part| matches!(part, "node_modules" | "site-packages" | ".venv"))
}
