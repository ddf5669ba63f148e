//! The part of the PATH that no fenced command can write to. Marina takes what it runs outside the fence from there.
//!
//! An activated virtual environment puts a folder on the PATH that fenced commands may write to. A `git` that one of them
//! left there must not run, and nor must an `ssh` that Git would start.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

/// What a shell searches when it has no PATH. An empty one would mean the current folder.
const USUAL_PATH: &str = "/usr/bin:/bin";

static WRITABLE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static FOLDERS: LazyLock<Mutex<Vec<PathBuf>>> = LazyLock::new(|| {
    Mutex::new(
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect(),
    )
});

/// From now on no program is trusted whose path, or whose real path, starts with one of these.
pub fn distrust(writable: impl IntoIterator<Item = PathBuf>) {
    let mut known = WRITABLE.lock();
    let new: Vec<PathBuf> = writable.into_iter().filter(|folder| !known.contains(folder)).collect();
    if !new.is_empty() {
        known.extend(new);
        drop(known);
        FOLDERS.lock().retain(|folder| is_trusted(folder));
    }
}

/// In the order of the PATH. Some may not exist.
pub fn trusted_folders() -> Vec<PathBuf> {
    FOLDERS.lock().clone()
}

/// The PATH of a program that Marina runs for itself.
pub fn trusted_path() -> OsString {
    env::join_paths(trusted_folders()).ok().filter(|path| !path.is_empty()).unwrap_or(USUAL_PATH.into())
}

/// The PATH for a program that the user names: `path`, with the trusted folders moved to its front. So a program that
/// is installed only in the project is found, but none there can stand in for one of the machine's.
pub fn trusted_first(path: &OsStr) -> OsString {
    let mut folders: Vec<PathBuf> = env::split_paths(path).collect();
    folders.sort_by_cached_key(|folder| !is_trusted(folder));
    env::join_paths(folders).unwrap_or_default()
}

pub fn trusted_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let folders = env::join_paths(trusted_folders()).ok();
    which::which_in_all(name, folders, "/").ok()?.find(|program| is_trusted(program))
}

fn is_trusted(path: &Path) -> bool {
    let is_writable = |path: &Path| WRITABLE.lock().iter().any(|folder| path.starts_with(folder));
    path.is_absolute() && !is_writable(path) && !path.canonicalize().is_ok_and(|real| is_writable(&real))
}
