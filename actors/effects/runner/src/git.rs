//! Git that only reads: no locks, and none of the programs that a repository can configure.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_process::Command;

use crate::unstarted::{Unstarted, answer};

/// By default `diff --check` takes the CR of a CRLF for a trailing space.
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "log.showSignature=false",
    "core.hooksPath=/dev/null",
    "protocol.allow=never",
    "safe.bareRepository=explicit",
    "core.whitespace=cr-at-eol",
];
/// Git sets these variables when Marina itself runs from a hook, and they name that hook's repository.
const NOT_INHERITED: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

pub(crate) fn reading(git: Command) -> Command {
    let git = NOT_INHERITED.iter().fold(git, Command::env_remove).args(["--no-pager", "--no-optional-locks"]);
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
}

/// Each path in the index, and whether it is a submodule. It reads no working file, so it runs no filter.
pub(crate) fn tracked(root: &Path) -> Result<Vec<(PathBuf, bool)>, Unstarted> {
    let git = reading(Command::new("git").trusted().cwd(root)).brief();
    let listed = answer(git.args(["ls-files", "-z", "--stage"]))?;
    let entry = |record: &[u8]| {
        let path = record.splitn(2, |&byte| byte == b'\t').nth(1)?;
        Some((OsStr::from_bytes(path).into(), record.starts_with(b"160000")))
    };
    Ok(listed.split(|&byte| byte == 0).filter_map(entry).collect())
}
