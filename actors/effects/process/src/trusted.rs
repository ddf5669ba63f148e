//! The part of the PATH that no fenced command can write to. Marina takes what it runs outside the fence from there.
//!
//! An activated virtual environment puts a folder on the PATH that fenced commands may write to. A `git` that one of them
//! left there must not run, and nor must an `ssh` that Git would start.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

/// The real paths of the PATH's folders.
static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap_or_default();
    let whole = env::split_paths(&path).filter(|folder| folder.is_absolute());
    whole.filter_map(|folder| folder.canonicalize().ok()).collect()
});
/// Real paths.
static WRITABLE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// From now on no program in one of these folders is trusted.
pub fn distrust(writable: impl IntoIterator<Item = PathBuf>) {
    let mut known = WRITABLE.lock();
    known.extend(writable.into_iter().filter_map(|folder| folder.canonicalize().ok()));
    known.sort();
    known.dedup();
}

pub fn trusted_folders() -> impl Iterator<Item = PathBuf> {
    FOLDERS.iter().filter(|folder| is_trusted(folder)).cloned()
}

/// The PATH of a program that Marina runs for itself.
pub fn trusted_path() -> OsString {
    env::join_paths(trusted_folders()).unwrap_or_default()
}

/// The PATH for a program that the user names: `path`, with the trusted folders moved to its front. So a program that
/// is installed only in the project is found, but none there can stand in for one of the machine's.
pub fn trusted_first(path: &OsStr) -> OsString {
    let mut folders: Vec<PathBuf> = env::split_paths(path).collect();
    folders.sort_by_cached_key(|folder| !is_really_trusted(folder));
    env::join_paths(folders).unwrap_or_default()
}

pub fn trusted_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which_in_all(name, Some(trusted_path()), "/").ok()?.find(|program| is_really_trusted(program))
}

/// Follows links, since one may lead into a writable folder.
fn is_really_trusted(path: &Path) -> bool {
    path.is_absolute() && is_trusted(path) && path.canonicalize().is_ok_and(|real| is_trusted(&real))
}

fn is_trusted(path: &Path) -> bool {
    !WRITABLE.lock().iter().any(|folder| path.starts_with(folder))
}
