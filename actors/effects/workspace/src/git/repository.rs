//! Finds the repository that a workspace belongs to.

use std::collections::{HashSet, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::{Format, Git, Id, records};
use crate::Error;
use crate::paths::{parents, path_from};

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// The workspace's root. Git runs there, so the paths it prints are the workspace's.
    pub(crate) dir: PathBuf,
    pub(crate) format: Format,
    /// The root of the working tree.
    top: PathBuf,
    /// Where the objects are, which linked worktrees share.
    pub(crate) common_dir: PathBuf,
}

impl Repository {
    pub(crate) fn git(&self, name: &'static str) -> Git {
        Git::new(&self.dir, name)
    }

    /// The same repository, seen from the root of its working tree.
    pub(crate) fn whole(&self) -> Self {
        Self { dir: self.top.clone(), ..self.clone() }
    }

    /// The workspace's place in the working tree; empty at its root.
    pub(crate) fn subfolder(&self) -> &Path {
        self.dir.strip_prefix(&self.top).unwrap_or(Path::new(""))
    }

    /// The main working tree, or the repository itself if it is kept apart from that.
    pub(crate) fn home(&self) -> &Path {
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).unwrap_or(&self.common_dir)
    }

    /// The repository whose working tree starts exactly at `dir`.
    pub(crate) fn rooted_at(dir: &Path) -> Result<Option<Self>, Error> {
        let found = if is_repository(dir) { Self::discover(dir)? } else { None };
        Ok(found.filter(|found| found.top == dir))
    }

    /// `None` if nothing has that name, as with `HEAD` before the first commit.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<Id>, Error> {
        let git = self.git("rev-parse").args(["--quiet", "--verify", "--end-of-options", revision]);
        Ok(git.answer()?.and_then(|id| Id::parse(id.trim_ascii_end())))
    }

    /// The tracked files that an ignore rule matches.
    pub(crate) fn tracked_though_ignored(&self) -> Result<Vec<PathBuf>, Error> {
        let git = self.git("ls-files").args(["-z", "--cached", "--ignored", "--exclude-standard"]);
        Ok(records(&git.output()?).map(path_from).collect())
    }

    pub(crate) fn tracked_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>, Error> {
        let git = self.git("ls-files").env("GIT_LITERAL_PATHSPECS", "1").args(["-z", "--"]).args(paths);
        Ok(records(&git.output()?).map(path_from).collect())
    }

    /// Every directory with a tracked file somewhere under it.
    pub(crate) fn tracked_dirs(&self) -> Result<HashSet<PathBuf>, Error> {
        let paths: Vec<_> = records(&self.git("ls-files").args(["-z"]).output()?).map(path_from).collect();
        let dirs: HashSet<_> = paths.iter().flat_map(|path| parents(path)).collect();
        Ok(dirs.into_iter().map(PathBuf::from).collect())
    }

    fn discover(dir: &Path) -> Result<Option<Self>, Error> {
        let git = Git::new(dir, "rev-parse").args([
            "--is-inside-work-tree",
            "--show-object-format",
            "--show-cdup",
            "--path-format=absolute",
            "--git-common-dir",
        ]);
        let captured = git.capture()?;
        // Git has no exit code of its own for this.
        if String::from_utf8_lossy(&captured.stderr).contains("not a git repository") {
            return Ok(None);
        }
        let output = git.accept(captured)?;
        let lines = output.strip_suffix(b"\n").unwrap_or(&output).splitn(4, |&byte| byte == b'\n');
        let (format, up, common_dir) = match lines.collect::<Vec<_>>()[..] {
            [b"false", ..] => return Ok(None),
            [b"true", b"sha1", up, common_dir] => (Format::Sha1, up, common_dir),
            [b"true", b"sha256", up, common_dir] => (Format::Sha256, up, common_dir),
            _ => return Err(git.unreadable()),
        };
        let top = dir.ancestors().nth(path_from(up).iter().count()).ok_or_else(|| git.unreadable())?;
        Ok(Some(Self { dir: dir.into(), format, top: top.into(), common_dir: path_from(common_dir) }))
    }

    fn ignores_workspace(&self) -> Result<bool, Error> {
        Ok(self.dir != self.top && self.git("check-ignore").args(["--quiet", "."]).answer()?.is_some())
    }
}

/// The repositories that were found last, each for as long as its nearest `.git` stays the same file.
static FOUND: Mutex<VecDeque<(Marker, Repository)>> = Mutex::new(VecDeque::new());
const REMEMBERED_REPOSITORIES: usize = 64;

/// The path and inode of a `.git`, and its time of birth, since an inode may be used again.
type Marker = (PathBuf, u64, Option<SystemTime>);

/// The repository of the workspace at `root`, unless that ignores it.
pub(crate) fn locate(root: &Path) -> Result<Option<Repository>, Error> {
    let marker = root.ancestors().filter(|dir| is_repository(dir)).find_map(|dir| {
        let git = dir.join(".git");
        let found = git.metadata().ok()?;
        Some((git, found.ino(), found.created().ok()))
    });
    let Some(marker) = marker else { return Ok(None) };
    let known = FOUND.lock().iter().find(|(seen, own)| *seen == marker && own.dir == root).cloned();
    let repository = match known {
        Some((_, repository)) => repository,
        None => {
            let Some(repository) = Repository::discover(root)? else { return Ok(None) };
            let mut found = FOUND.lock();
            found.push_front((marker, repository.clone()));
            found.truncate(REMEMBERED_REPOSITORIES);
            repository
        }
    };
    Ok((!repository.ignores_workspace()?).then_some(repository))
}

pub(crate) fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.is_file() || git.join("HEAD").exists()
}
