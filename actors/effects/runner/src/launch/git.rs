//! Git as a check: it leaves the index alone, and starts none of the viewers that a repository can configure.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use marina_process::{Cancel, Command, Ending};

use super::{Launch, base};
use crate::Runner;
use crate::git::reading;
use crate::unstarted::{Unstarted, answer, unwritable};

/// `git` is the command as for any other check, which is inside the fence.
pub(super) fn prepare(
    launch: &Launch,
    git: Command,
    verb: &str,
    rest: &[String],
) -> Result<Command, Unstarted> {
    let runner = launch.runner;
    let own = own_git(runner, launch.cancel);
    if launch.invocation.is_whitespace_check {
        return check_whitespace(own, rest);
    }
    let mut git = reading(git);
    // `git diff` locks and refreshes the index even with optional locks off, so it gets a copy.
    if verb == "diff" && !runner.is_contained() {
        let answer = answer(own.args(["rev-parse", "--git-path", "index"]))?;
        let index = runner.root.join(OsStr::from_bytes(answer.trim_ascii_end()));
        let copy = launch.scratch.path().join("index");
        if index.is_file() {
            copy_with_time(&index, &copy).map_err(unwritable(&copy))?;
        }
        git = git.env("GIT_INDEX_FILE", copy);
    }
    let flags: &[&str] = match verb {
        "diff" | "log" | "show" => &["--no-ext-diff", "--no-textconv"],
        "blame" => &["--no-textconv"],
        _ => &[],
    };
    Ok(git.arg(verb).args(flags).args(rest))
}

/// It runs outside the fence, so it must start nothing of the project's. `rest` follows `git diff` in the check.
fn check_whitespace(git: Command, rest: &[String]) -> Result<Command, Unstarted> {
    // Both leave the index alone, and only the first works before there is a commit.
    let verb = if rest.iter().any(|word| word == "--cached") { "diff" } else { "diff-index" };
    // Looking into a submodule's files would run its own filters.
    let flags = ["--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"];
    // Without its filter, a file would seem changed all through.
    Ok(without_filters(git)?.arg(verb).args(flags).args(rest).arg(":(top,attr:!filter)"))
}

/// For Marina's own questions, outside the fence.
fn own_git(runner: &Runner, cancel: &Cancel) -> Command {
    reading(base(runner, "git".as_ref(), cancel)).trusted().brief()
}

/// A filter may be a script of the project's, which the coder may have rewritten.
fn without_filters(git: Command) -> Result<Command, Unstarted> {
    let keys = answer(git.clone().args(["config", "-z", "--name-only", "--list"]))?;
    let filters = keys.split(|&byte| byte == 0).filter(|key| key.starts_with(b"filter."));
    let blank = |key: &[u8]| OsString::from_vec([b"--config-env=", key, b"=MARINA_EMPTY"].concat());
    Ok(git.env("MARINA_EMPTY", "").args(filters.map(blank)))
}

/// `None` outside a repository.
pub(crate) fn has_commit(runner: &Runner, cancel: &Cancel) -> Option<bool> {
    let git = own_git(runner, cancel).args(["rev-parse", "--show-toplevel", "--quiet", "--verify", "HEAD"]);
    match git.capture().ok()?.ending {
        Ending::Code(code @ (0 | 1)) => Some(code == 0),
        _ => None,
    }
}

/// Git distrusts the entries that are as new as the index, so the copy must be no newer.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}
