//! The `node_modules` that a proof borrows.
//!
//! A monorepo's own packages are linked from there, so through a plain link to the live folder the
//! old tests would meet the live source. Such a folder is rebuilt, one link for each package.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::files::{self, MAX_WALK_ENTRIES};
use crate::replica::Replica;

const MODULES: &str = "node_modules";

pub(super) fn borrow(replica: &Replica) -> io::Result<()> {
    let manifests = files::walk(&replica.top, usize::MAX).take(MAX_WALK_ENTRIES);
    for manifest in manifests.filter(|entry| entry.file_name() == "package.json") {
        let copied = manifest.path().with_file_name(MODULES);
        let Some(live) = replica.in_live(&copied).filter(|live| live.is_dir()) else { continue };
        if copied.is_dir() && !copied.is_symlink() {
            continue;
        }
        let packages = packages(&live)?;
        if copied.is_symlink() {
            fs::remove_file(&copied)?;
        }
        if packages.iter().all(|name| own_package(replica, &live.join(name)).is_none()) {
            symlink(&live, &copied)?;
            continue;
        }
        for name in packages {
            let (from, link) = (live.join(&name), copied.join(&name));
            fs::create_dir_all(link.parent().unwrap_or(&copied))?;
            symlink(own_package(replica, &from).unwrap_or(from), link)?;
        }
    }
    Ok(())
}

/// The entries of the folder, with those of each scope in place of the scope.
fn packages(modules: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(modules)? {
        let name = PathBuf::from(entry?.file_name());
        if name.to_string_lossy().starts_with('@') && modules.join(&name).is_dir() {
            names.extend(fs::read_dir(modules.join(&name))?.flatten().map(|it| name.join(it.file_name())));
        } else {
            names.push(name);
        }
    }
    Ok(names)
}

/// Where the copy has the package, if this is a link to the repository's own source.
fn own_package(replica: &Replica, installed: &Path) -> Option<PathBuf> {
    let copied = installed.is_symlink().then(|| replica.in_copy(installed))??;
    let is_installed = copied.strip_prefix(&replica.top).ok()?.iter().any(|part| part == MODULES);
    (!is_installed).then_some(copied)
}
