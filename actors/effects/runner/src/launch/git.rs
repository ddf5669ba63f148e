//! Git that only reads: no locks, and none of the viewers that a repository can configure.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::container::Placement;
use marina_process::{Cancel, Command, Ending};

use super::{Unstarted, ask, base, unwritable};
use crate::Runner;
use crate::scratch::Scratch;

const SETTINGS: [&str; 3] = ["core.fsmonitor=false", "log.showSignature=false", "core.hooksPath=/dev/null"];
/// Set when Marina itself runs from a hook, where they name that hook's repository.
const NOT_INHERITED: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

pub(super) fn prepare(
    runner: &Runner,
    git: Command,
    verb: &str,
    scratch: &Scratch,
) -> Result<Command, Unstarted> {
    let mut git = reading(git);
    // `git diff` locks and refreshes the index even with optional locks off, so it gets a copy.
    if verb == "diff" && !runner.is_contained() {
        let answer = ask(runner, git.clone().brief().args(["rev-parse", "--git-path", "index"]))?;
        let index = runner.root.join(OsStr::from_bytes(answer.trim_ascii_end()));
        let copy = scratch.path().join("index");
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
    Ok(git.arg(verb).args(flags))
}

/// `None` outside a repository.
pub(crate) fn has_commit(runner: &Runner, cancel: &Cancel) -> Option<bool> {
    let git = reading(base(runner, "git", cancel).ok()?);
    match git
        .brief()
        .args(["rev-parse", "--show-toplevel", "--quiet", "--verify", "HEAD"])
        .capture()
        .ok()?
        .ending
    {
        Ending::Code(code @ (0 | 1)) => Some(code == 0),
        _ => None,
    }
}

/// Each path in the index, and whether it is a submodule. It reads no working file, so it runs no filter.
pub(crate) fn tracked(runner: &Runner) -> Result<Vec<(PathBuf, bool)>, Unstarted> {
    let host = runner.placed(Placement::Host);
    let git = reading(base(&host, "git", &Cancel::default())?).brief();
    let listed = ask(&host, git.args(["ls-files", "-z", "--stage"]))?;
    let entry = |record: &[u8]| {
        let path = record.splitn(2, |&byte| byte == b'\t').nth(1)?;
        Some((OsStr::from_bytes(path).into(), record.starts_with(b"160000")))
    };
    Ok(listed.split(|&byte| byte == 0).filter_map(entry).collect())
}

fn reading(git: Command) -> Command {
    let git = NOT_INHERITED.iter().fold(git, Command::env_remove).args(["--no-pager", "--no-optional-locks"]);
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
}

/// Git distrusts the entries that are as new as the index, so the copy must be no newer.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(modified)
}
