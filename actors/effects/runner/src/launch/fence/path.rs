//! Keeps fenced commands away from the folders of the PATH in which Marina finds its own programs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use marina_process::trusted_folders;

use super::{TEMPORARY, holds_users_home, repository_around};
use crate::project::files::real;

/// Distrusts the project with its repository, the other folders, and what cannot be protected in temporary space.
pub(crate) fn distrust(project: &Path, also_writable: impl Iterator<Item = PathBuf>) {
    let top = repository_around(project).unwrap_or(project).to_owned();
    let writable = [top].into_iter().chain(also_writable);
    // Whoever opens their whole home has their own programs in it, and would be left with none.
    let writable =
        writable.filter(|folder| !holds_users_home(folder)).flat_map(|folder| [real(&folder), folder]);
    // No mount can protect a link, and temporary space itself must stay writable.
    let is_exposed = |folder: &PathBuf| {
        let below = |top: &PathBuf| folder.ancestors().take_while(|inner| inner != top).any(Path::is_symlink);
        temporary_space_of(folder).is_some_and(|top| *folder == top || below(&top))
    };
    marina_process::distrust(writable.chain(trusted_folders().into_iter().filter(is_exposed)));
}

/// The trusted folders in temporary space, which the fence must protect. One that is missing is made, or a command could make it.
pub(super) fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let temporary = trusted_folders().into_iter().filter(|folder| temporary_space_of(folder).is_some());
    temporary.filter(|folder| fs::create_dir_all(folder).is_ok())
}

fn temporary_space_of(folder: &Path) -> Option<PathBuf> {
    [env::temp_dir()].into_iter().chain(TEMPORARY.map(PathBuf::from)).find(|top| folder.starts_with(top))
}
