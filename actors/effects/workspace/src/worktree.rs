//! Linked worktrees for workers. Git makes them with no hook and no filter, so an LFS file there is its pointer.

use std::path::{Path, PathBuf};

use marina_engine::project::source::Worktree;

use crate::copy::{is_installed, lend_to_checkout};
use crate::diff::Settings;
use crate::files::walk::is_cache;
use crate::git::{Git, Repository, records};
use crate::paths::{parents, path_from, shown};
use crate::{Error, Workspace};

impl Workspace {
    /// Checks HEAD out at `path`, on no branch, and lends it the dependencies that are installed here.
    pub fn add_worktree(&self, path: &Path) -> Result<Worktree, Error> {
        let repository = self.repository()?.ok_or(Error::NoCommit)?;
        let commit = repository.resolve("HEAD")?.ok_or(Error::NoCommit)?.to_string();
        repository.resolve("HEAD:./")?.ok_or(Error::NoCommit)?;
        let unfiltered = Settings::load(&repository)?;
        let git = Git::watched(&repository.dir, unfiltered.without_filters(), "worktree");
        git.args(["add", "--quiet", "--detach", "--"]).args([path.as_os_str(), commit.as_ref()]).output()?;
        self.lend_to_worktree(&repository, &path.canonicalize().map_err(Error::io("open", path))?)?;
        let root = path.join(repository.subfolder()).canonicalize().map_err(Error::io("open", path))?;
        Ok(Worktree { path: path.display().to_string(), root: root.display().to_string(), commit })
    }

    fn lend_to_worktree(&self, repository: &Repository, worktree: &Path) -> Result<(), Error> {
        let (top, _) = self.whole(repository)?;
        let files = records(&Git::new(worktree, "ls-files").args(["-z"]).output()?).map(path_from).collect();
        lend_to_checkout(&top, worktree.into(), files)?;
        let note = Git::new(worktree, "rev-parse").args(["--git-path", Worktree::LENDER_NOTE]).output()?;
        let note = worktree.join(path_from(note.trim_ascii_end()));
        std::fs::write(&note, top.path().as_os_str().as_encoded_bytes()).map_err(Error::io("write", &note))
    }

    /// What the whole repository ignores, without caches and installed packages.
    pub fn ignored_files(&self) -> Result<Vec<String>, Error> {
        let Some(repository) = self.repository()?.map(|own| own.whole()) else { return Ok(Vec::new()) };
        let git = repository.git("ls-files").args(["-z", "--others", "--ignored", "--exclude-standard"]);
        let is_cached = |path: &PathBuf| {
            parents(path).any(|dir| is_cache(&repository.dir.join(dir)))
                || path.ancestors().any(|place| is_installed(&repository.dir.join(place)))
        };
        Ok(records(&git.output()?)
            .map(path_from)
            .filter(|path| !is_cached(path))
            .map(|path| shown(&path))
            .collect())
    }

    /// Removes a worktree with its files, whatever they hold. It is refused if the worktree's HEAD has moved, since a
    /// commit made there would be lost.
    pub fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Error> {
        let (repository, path) = (self.repository()?.ok_or(Error::NoRepository)?, Path::new(&worktree.path));
        let head = Repository::rooted_at(path)?.map(|own| own.resolve("HEAD")).transpose()?.flatten();
        if head.is_none_or(|head| head.to_string() != worktree.commit) {
            return Err(Error::OwnCommits);
        }
        Git::watched(&repository.dir, [], "worktree")
            .args(["remove", "--force", "--"])
            .args([path])
            .output()?;
        // It was made just to hold the worktree, and stays if it holds anything else.
        drop(path.parent().map(std::fs::remove_dir));
        Ok(())
    }
}
