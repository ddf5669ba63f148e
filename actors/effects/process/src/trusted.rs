//! Finds the programs that Marina runs for itself, outside the fence, such as Git.
//!
//! An activated virtual environment puts a folder on the PATH that fenced commands may write to. A `git` that one of them
//! left there must not run.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

/// The folders of the PATH that are in no project and not among the user's caches.
static FOLDERS: LazyLock<Mutex<Vec<PathBuf>>> = LazyLock::new(|| {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.retain(|folder| folder.is_absolute());
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    if let Some(caches) = caches.or_else(|| Some(env::home_dir()?.join(".cache"))) {
        leave_out(&mut folders, &caches);
    }
    Mutex::new(folders)
});

/// From now on no trusted program is taken from this project, or from the repository around it.
pub fn distrust(project: &Path) {
    // The user's own programs are under their home, which a repository of dotfiles may hold.
    let is_project = |folder: &&Path| {
        folder.parent().is_some() && !env::home_dir().is_some_and(|home| home.starts_with(folder))
    };
    let mut around = project.ancestors().take_while(is_project);
    let top = around.clone().find(|folder| folder.join(".git").exists()).or_else(|| around.next());
    top.into_iter().for_each(|top| leave_out(&mut FOLDERS.lock(), top));
}

pub fn trusted_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let folders = env::join_paths(&*FOLDERS.lock()).ok()?;
    which::which_in(name, Some(folders), "/").ok()
}

fn leave_out(folders: &mut Vec<PathBuf>, writable: &Path) {
    // A folder that does not exist yet can be made, so it goes by the real path of the part that does.
    let real = |path: &Path| {
        path.ancestors().find_map(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)))
    };
    let Some(writable) = real(writable) else { return };
    folders.retain(|folder| {
        !folder.starts_with(&writable) && real(folder).is_some_and(|real| !real.starts_with(&writable))
    });
}
