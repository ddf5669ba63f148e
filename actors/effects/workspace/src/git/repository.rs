//! Finds the repository that a workspace belongs to.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Format, Git, records};
use crate::Error;
use crate::root::{parents, path_from};

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// The workspace's root. Git runs there, so the paths it prints are the workspace's.
    pub(crate) dir: PathBuf,
    pub(crate) format: Format,
    is_subfolder: bool,
}

impl Repository {
    pub(crate) fn git(&self, name: &'static str) -> Git {
        Git::new(&self.dir, name)
    }

    /// Every directory with a tracked file somewhere under it.
    pub(crate) fn tracked_dirs(&self) -> Result<HashSet<PathBuf>, Error> {
        let paths: Vec<_> = records(&self.git("ls-files").args(["-z"]).output()?).map(path_from).collect();
        let dirs: HashSet<_> = paths.iter().flat_map(|path| parents(path)).collect();
        Ok(dirs.into_iter().map(PathBuf::from).collect())
    }

    fn discover(dir: &Path) -> Result<Option<Self>, Error> {
        let git =
            Git::new(dir, "rev-parse").args(["--is-inside-work-tree", "--show-object-format", "--show-cdup"]);
        let captured = git.capture()?;
        // Git has no exit code of its own for this.
        if String::from_utf8_lossy(&captured.stderr).contains("not a git repository") {
            return Ok(None);
        }
        let output = git.accept(captured)?;
        let (format, up) = match output.split(|&byte| byte == b'\n').collect::<Vec<_>>()[..] {
            [b"false", ..] => return Ok(None),
            [b"true", b"sha1", up, ..] => (Format::Sha1, up),
            [b"true", b"sha256", up, ..] => (Format::Sha256, up),
            _ => return Err(git.unreadable()),
        };
        Ok(Some(Self { dir: dir.into(), format, is_subfolder: !up.is_empty() }))
    }

    fn ignores_workspace(&self) -> Result<bool, Error> {
        Ok(self.is_subfolder && self.git("check-ignore").args(["--quiet", "."]).answer()?.is_some())
    }
}

/// Remembers a repository for as long as the nearest `.git` stays the same file.
#[derive(Debug, Default)]
pub(crate) struct Locator(Mutex<Option<(Marker, Repository)>>);

/// The path and inode of a `.git`.
type Marker = (PathBuf, u64);

impl Locator {
    pub(crate) fn find(&self, root: &Path) -> Result<Option<Repository>, Error> {
        let marker = root.ancestors().map(|dir| dir.join(".git")).find_map(|git| {
            let inode =
                git.metadata().ok().filter(|found| found.is_file() || git.join("HEAD").exists())?.ino();
            Some((git, inode))
        });
        let Some(marker) = marker else { return Ok(None) };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|(seen, _)| *seen != marker) {
            *known = Repository::discover(root)?.map(|repository| (marker, repository));
        }
        let Some((_, repository)) = known.clone() else { return Ok(None) };
        drop(known);
        Ok((!repository.ignores_workspace()?).then_some(repository))
    }
}
