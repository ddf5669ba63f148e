use std::io;
use std::path::{Path, PathBuf};

use crate::limits::{MAX_TEXT_BYTES, MIB, SCAN_TIME};

/// Why a request was refused or failed. The messages are written for users and models alike.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{revision}` names no commit here.{advice}")]
    UnknownRevision { revision: String, advice: String },
    #[error("No commit here is shared with `{base}`.{advice}")]
    NoMergeBase { base: String, advice: String },
    #[error("This repository has no commit yet, so there is nothing to compare with.")]
    NothingCommitted,
    #[error("`{0}` leads outside the workspace. Use a path inside it.")]
    Outside(PathBuf),
    #[error("`{0}` leads into `.git`, which only Git may use. Choose another path.")]
    InsideGit(PathBuf),
    #[error("`{0}` leads into Marina's own state, which is not part of the workspace. Choose another path.")]
    InsideHome(PathBuf),
    #[error("`{0}` is a loop of symbolic links. Use the path of a real file.")]
    LinkLoop(PathBuf),
    #[error("`{0}` does not exist. `code files` lists what does.")]
    NotFound(PathBuf),
    #[error(
        "`{given}` does not exist, but `{near}` does. They look alike, and differ in how an accent or a space is written. \
        Use that name, which is \"{}\".", near.to_string_lossy().escape_default()
    )]
    NearName { given: PathBuf, near: PathBuf },
    #[error("`{0}` is ignored by Git, so only the operator may read it.")]
    Hidden(PathBuf),
    #[error("`{0}` is a directory. List it with `code files {0}`.")]
    IsDirectory(PathBuf),
    #[error("`{0}` is not a directory. Read it with `code read {0}`.")]
    NotDirectory(PathBuf),
    #[error("`{0}` is a pipe, socket or device. Only regular files can be used.")]
    NotRegular(PathBuf),
    #[error("`{0}` is binary. Only text can be read or edited.")]
    Binary(PathBuf),
    #[error("`{0}` is UTF-16. Convert it to UTF-8 to read or edit it.")]
    Utf16(PathBuf),
    #[error("`{0}` is over {limit} MiB, too large to read or edit. Use `code search`.", limit = MAX_TEXT_BYTES / MIB)]
    TooLarge(PathBuf),
    #[error("`{path}` has {total} lines, so line {first} is past its end. Ask for an earlier line.")]
    PastEnd { path: PathBuf, first: u64, total: u64 },
    #[error("That line range is empty. Lines count from 1, and the last cannot come before the first.")]
    EmptyRange,
    #[error("Cannot search for that: {0}. Give one line of text.")]
    BadQuery(String),
    #[error("That glob cannot be used: {0}.")]
    BadGlob(String),

    #[error("The text to replace in `{0}` is empty. Quote some text, or use `code write`.")]
    NothingToFind(PathBuf),
    #[error("The text to replace is not in `{path}`. {hint}")]
    NoMatch { path: PathBuf, hint: String },
    #[error(
        "The text to replace occurs {count} times in `{path}`, at lines {lines}. Quote more around it, or replace all."
    )]
    AmbiguousMatch { path: PathBuf, count: usize, lines: String },
    #[error(
        "That would leave `{0}` as it is, so nothing was written. Check it with `code read {0}`. \
        Line endings and a byte-order mark change only by a patch that quotes them."
    )]
    NoChange(PathBuf),
    #[error(
        "`{0}` already exists, and only a file that was read whole can be replaced. Read it first with `code read {0}`, or use `code edit`."
    )]
    Unread(PathBuf),
    #[error("`{0}` has changed since it was read. Read it again with `code read {0}`.")]
    Changed(PathBuf),
    #[error(
        "`{path}` is not UTF-8, so the bytes for {character:?} in it are unknown. Quote and write only ASCII there, or convert the file to UTF-8."
    )]
    UnknownEncoding { path: PathBuf, character: char },
    #[error(
        "`{path}` is not UTF-8, and at line {line} the text to replace may begin in the middle of a character. Quote from a later point, or convert the file to UTF-8."
    )]
    MaySplitCharacter { path: PathBuf, line: usize },
    #[error("Cannot write `{path}`: `{obstacle}` is in the way. Move it or choose another path.")]
    Obstructed { path: PathBuf, obstacle: PathBuf },

    #[error("The patch changes no file. Give a unified diff with `--- a/path`, `+++ b/path` and `@@` lines.")]
    EmptyPatch,
    #[error("Line {line} of the patch {problem}.")]
    MalformedPatch { line: usize, problem: &'static str },
    #[error("Hunk {hunk} does not match `{path}`. {hint}")]
    HunkMismatch { path: PathBuf, hunk: usize, hint: String },
    #[error("Hunk {hunk} fits `{path}` at lines {lines}. Add context, or the right line number.")]
    AmbiguousHunk { path: PathBuf, hunk: usize, lines: String },
    #[error("Hunk {hunk} has no context to place it in `{path}`. Add the lines around it.")]
    UnplacedHunk { path: PathBuf, hunk: usize },
    #[error("Hunk {hunk} changes the same part of `{path}` as another. Merge the two.")]
    OverlappingHunks { path: PathBuf, hunk: usize },
    #[error("The patch creates `{0}`, which already exists. Patch its present text, or choose another path.")]
    Occupied(PathBuf),
    #[error("The patch deletes `{0}`, which has lines that it does not list. Check with `code read {0}`.")]
    PartialDelete(PathBuf),
    #[error("`{0}` is a symbolic link, which a patch cannot move or delete. Name the file it points to.")]
    PatchOnLink(PathBuf),
    #[error("{cause} Undoing the change failed too, so check `{path}` with `code diff`.")]
    RollbackFailed { cause: Box<Error>, path: PathBuf },

    #[error("This folder is not in a Git repository. Run `git init` to make it one.")]
    NoRepository,
    #[error("`git {command}` failed: {reason}")]
    Git { command: &'static str, reason: String },
    #[error("The snapshot {0} is not stored here. `marina gc` may have freed it.")]
    UnknownTree(String),
    #[error(
        "There are over {limit} files here, most in `{culprit}`. Add it to .gitignore, or open a smaller folder."
    )]
    TooManyToBrowse { limit: u64, culprit: PathBuf },
    #[error(
        "There are over {limit} files here, most in `{culprit}`. Add it to .gitignore, or raise MARINA_CODE_CAPTURE_MAX_PATHS."
    )]
    TooManyPaths { limit: u64, culprit: PathBuf },
    #[error("A snapshot would be over {}, most of it in `{culprit}`. Add that to .gitignore, or raise MARINA_CODE_CAPTURE_MAX_TOTAL_BYTES.", size(*.limit_bytes))]
    TreeOverBudget { culprit: PathBuf, limit_bytes: u64 },
    #[error(
        "Scanning `{0}` took over {limit} seconds. Add large folders to .gitignore, or open a smaller folder.",
        limit = SCAN_TIME.as_secs()
    )]
    TooSlow(PathBuf),
    #[error("`{0}` keeps changing while it is read. Stop what writes it, or add it to .gitignore.")]
    Unsettled(PathBuf),

    #[error(
        "A candidate needs a Git repository, and this folder is not in one. Run `git init`, or use `code verify`, which works without one."
    )]
    NothingToCapture,
    #[error("A sparse checkout cannot be captured. Run `git sparse-checkout disable`, or use `code verify`.")]
    SparseCheckout,
    #[error("`{0}` has an unresolved merge conflict. Resolve it and `git add` it.")]
    Unmerged(PathBuf),
    #[error(
        "The submodule `{0}` has changes that a candidate cannot hold. Commit or undo them, or use `code verify`."
    )]
    ChangedSubmodule(PathBuf),
    #[error("`{0}` is an untracked nested repository. Add it to .gitignore, or commit it as a submodule.")]
    NestedRepository(PathBuf),
    #[error(
        "The Git LFS file `{0}` is new or changed, which a candidate cannot hold. Commit it, or use `code verify`."
    )]
    ChangedLfsFile(PathBuf),
    #[error("{} is a submodule or an LFS file, which do not travel to workers. Use `code workspace runner local`.", .0.display())]
    NotTransferred(PathBuf),
    #[error(
        "`{path}` has the Git attribute `{attribute}`, so Git would not store its actual bytes. Remove that, or use `code verify`."
    )]
    Converted { path: PathBuf, attribute: String },
    #[error(
        "The symbolic link `{0}` is absolute or escapes the repository's files. Make it relative and internal, or ignore it."
    )]
    EscapingLink(PathBuf),
    #[error("The path {0:?} holds a newline or is not UTF-8. Rename it, or add it to .gitignore.")]
    UnportablePath(PathBuf),
    #[error(
        "`{0}` is named like a credential file, and is new or changed. Add it to .gitignore, or commit it if it holds no secret."
    )]
    Credential(PathBuf),
    #[error(
        "`{0}` is named like a credential file, so only the operator may read it, who can share such files with their agents by setting MARINA_CODE_SHARE_CREDENTIALS=1."
    )]
    Withheld(PathBuf),
    #[error(
        "Nothing was undone, because other edits overlap the attempt's in: {0}. Keep those files as they are with `code undo spare:<path,…>`, or use `code revert`."
    )]
    UndoConflict(String),
    #[error("Nothing was undone, because the attempt did not change `{0}`. `code review` lists what it did.")]
    NothingToSpare(PathBuf),
    #[error(
        "Nothing was merged, because the project folder has other changes at the same places in: {0}. The worktree keeps its work."
    )]
    MergeConflict(String),
    #[error(
        "A worktree needs a Git repository with a commit that holds this folder. Commit the project first."
    )]
    NoCommit,
    #[error(
        "Nothing was committed, because Git is in the middle of a merge, a rebase or the like. Finish that first."
    )]
    MidOperation,
    #[error(
        "Nothing was committed, because Git's filter for `{path}` failed. Under the fence it has no credentials, reaches no \
         host and writes only to its TMPDIR. If it needs more, read the change and commit with Git yourself. {reason}"
    )]
    Filter { path: String, reason: String },
    #[error(
        "Nothing was committed, because the attempt's changes rest on or overlap others that are not committed, in: {0}. \
         Commit those first: for an earlier attempt's, `code commit attempt:<id>`."
    )]
    CommitConflict(String),
    #[error("There is nothing to commit: HEAD has the attempt's changes already, or Git ignores them.")]
    AlreadyCommitted,
    #[error("The worktree has commits of its own.")]
    OwnCommits,

    #[error("`{0}` is not a plain relative path. Name a file from the workspace's root, without `..`.")]
    NotRelative(PathBuf),
    #[error("`{path}` is, or lies behind, the symbolic link `{link}`. Name the real file.")]
    ThroughLink { path: PathBuf, link: PathBuf },
    #[error("`{0}` is a directory. Name each of its files.")]
    NotOneFile(PathBuf),
    #[error("`{path}` is over {}, too large to deliver. Leave it out, or raise MARINA_CODE_DELIVERY_MAX_FILE_BYTES.", size(*.limit_bytes))]
    DeliveryFileOverBudget { path: PathBuf, limit_bytes: u64 },
    #[error("`{path}` takes the delivery over {}. List less, or raise MARINA_CODE_DELIVERY_MAX_TOTAL_BYTES.", size(*.limit_bytes))]
    DeliveryOverBudget { path: PathBuf, limit_bytes: u64 },
    #[error("`{path}` is over {}. Shorten it.", size(*.limit_bytes))]
    TooLong { path: PathBuf, limit_bytes: u64 },
    #[error("`{path}` is not UTF-8 at line {line}. Save it as UTF-8.")]
    NotUtf8 { path: PathBuf, line: usize },

    #[error("The copy was called off.")]
    Cancelled,
    #[error(transparent)]
    Process(#[from] marina_process::Error),
    #[error("Cannot {action} `{path}`: {source}.")]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(MIB) { format!("{} MiB", bytes / MIB) } else { format!("{bytes} bytes") }
}

impl Error {
    /// Wraps an I/O error, for `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Io { action, path: path.into(), source }
    }
}
