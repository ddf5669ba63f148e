//! A private copy of the project, and the patch of what a job did to it.
//!
//! Git on the host works only from a repository that the job never sees, and is given each path by name. So nothing
//! that the job writes, a `.git` or an attribute, can make it run a program.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::base::text::headline;
use marina_engine::isolation::kit::job::Patch;
use marina_process::{Command, Scratch};
use sha2::{Digest, Sha256};

use crate::files::create_private;
use crate::{Error, Project};

const MAX_PATHS: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;
/// Bytes are stored and compared as they are.
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding !diff\n";
const SETTINGS: [&str; 6] =
    ["-c", "core.fsmonitor=false", "-c", "user.name=Marina", "-c", "user.email=marina@localhost"];

pub(crate) struct Split {
    dir: PathBuf,
    patch: PathBuf,
    /// The project's place in its repository. `git apply` takes paths from that repository's root.
    prefix: String,
    paths: BTreeSet<PathBuf>,
}

pub(crate) fn copy_dir(state_dir: &Path, job: &str) -> PathBuf {
    state_dir.join("splits").join(job).join("project")
}

impl Split {
    /// The copy has the tracked and unignored files, as the one commit of a repository of its own.
    pub(crate) fn of(project: &Project, job: &str) -> Result<Self, Error> {
        let mut dir = copy_dir(&project.state_dir, job);
        dir.pop();
        let patches = project.state_dir.join("patches");
        create_private(&dir).and(create_private(&patches))?;
        let patch = patches.join(format!("{job}.patch"));
        let mut split = Self { dir, patch, prefix: String::new(), paths: BTreeSet::new() };
        if let Err(error) = split.fill(&project.root) {
            drop(fs::remove_dir_all(&split.dir));
            return Err(Error::Split(error.to_string()));
        }
        Ok(split)
    }

    pub(crate) fn copy(&self) -> PathBuf {
        self.dir.join("project")
    }

    /// The copy is removed only once its changes are safe in the patch.
    pub(crate) fn finish(self) -> Result<Patch, String> {
        let kept = |error| {
            format!("Cannot make the patch: {error}. The job's copy is kept in {}.", self.copy().display())
        };
        let patch = self.compare().map_err(kept)?;
        drop(Scratch::remove_leftover(&self.dir));
        Ok(patch)
    }

    fn fill(&mut self, root: &Path) -> io::Result<()> {
        output(git(&self.dir).args(["init", "--quiet", "--bare", "--template=", "base.git"]))?;
        fs::create_dir(self.dir.join("base.git/info"))?;
        fs::write(self.dir.join("base.git/info/attributes"), ATTRIBUTES)?;
        // The project's own repository knows the ignored files that are tracked, and the user's own exclusions.
        let own = || git(root).env_remove("GIT_CONFIG_GLOBAL").env_remove("GIT_CONFIG_NOSYSTEM");
        let mut listed = Vec::new();
        if let Ok(prefix) = output(own().args(["rev-parse", "--show-prefix"])) {
            self.prefix = String::from_utf8_lossy(&prefix).trim_end_matches('\n').to_owned();
            listed = paths(own().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]))?;
        }
        if listed.is_empty() {
            listed = self.unignored(root)?;
        }
        self.paths = self.files(root, listed)?;
        let tree = self.store(root, &self.paths)?;
        let commit =
            line(self.base(root).args(["commit-tree", "-m", "The project when the job began", &tree]))?;
        output(self.base(root).args(["update-ref", "HEAD", &commit]))?;
        let clone =
            ["clone", "--quiet", "--no-checkout", "--no-hardlinks", "--template=", "base.git", "project"];
        output(git(&self.dir).args(clone))?;
        output(self.base(&self.copy()).args(["checkout-index", "--all"]))?;
        output(git(&self.copy()).args(["remote", "remove", "origin"]))?;
        output(git(&self.copy()).args(["read-tree", "HEAD"])).map(drop)
    }

    fn compare(&self) -> io::Result<Patch> {
        let copy = self.copy();
        let mut present = self.files(&copy, self.unignored(&copy)?)?;
        present.extend(self.paths.iter().filter(|path| size(&copy, path).is_some()).cloned());
        let tree = self.store(&copy, &present)?;
        let diff = || self.base(&self.dir).args(["diff-tree", "-r", "--no-renames", "HEAD", &tree]);
        let files = paths(diff().args(["-z", "--name-only"]))?.len() as u64;
        let prefixes = [format!("--src-prefix=a/{}", self.prefix), format!("--dst-prefix=b/{}", self.prefix)];
        let (file, mut hash) = (File::create(&self.patch)?, Sha256::new());
        let written =
            diff().arg("--binary").args(prefixes).stream(io::empty(), &file).map_err(io::Error::other)?;
        if !written.ending.success() {
            return Err(failure(written.ending, &written.stderr));
        }
        file.sync_all()?;
        io::copy(&mut File::open(&self.patch)?, &mut hash)?;
        Ok(Patch { path: self.patch.display().to_string(), sha256: hex::encode(hash.finalize()), files })
    }

    /// Git lists a repository inside another as one path, so each such is listed in its turn.
    fn files(&self, root: &Path, mut pending: Vec<PathBuf>) -> io::Result<BTreeSet<PathBuf>> {
        let (mut files, mut bytes, mut seen) = (BTreeSet::new(), 0, 0);
        while let Some(path) = pending.pop() {
            let full: PathBuf = root.join(&path).components().collect();
            seen += 1;
            if let Some(size) = size(root, &path) {
                bytes += size;
                files.insert(path);
            } else if full.is_dir() && full.canonicalize()? == full {
                pending.extend(self.unignored(&full)?.into_iter().map(|inner| path.join(inner)));
            }
            if seen > MAX_PATHS || bytes > MAX_BYTES {
                return Err(io::Error::other(format!(
                    "it is over {MAX_PATHS} files or {} GiB",
                    MAX_BYTES >> 30
                )));
            }
        }
        Ok(files)
    }

    fn unignored(&self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        let without_index = self.base(dir).env("GIT_INDEX_FILE", self.dir.join("absent"));
        paths(without_index.args(["ls-files", "-z", "--others", "--exclude-standard"]))
    }

    /// Returns their tree.
    fn store(&self, root: &Path, paths: &BTreeSet<PathBuf>) -> io::Result<String> {
        let names: Vec<u8> =
            paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        output(self.base(root).args(["read-tree", "--empty"]))?;
        output(self.base(root).args(["update-index", "--add", "-z", "--stdin"]).stdin(names))?;
        line(self.base(root).arg("write-tree"))
    }

    fn base(&self, work_tree: &Path) -> Command {
        git(work_tree).env("GIT_DIR", self.dir.join("base.git")).env("GIT_WORK_TREE", work_tree)
    }
}

/// The size of a file or a link, if it is reached through no link.
fn size(root: &Path, path: &Path) -> Option<u64> {
    let full = root.join(path);
    let is_plain = full.parent().is_some_and(|dir| dir.canonicalize().is_ok_and(|real| real == dir));
    let found = full.symlink_metadata().ok()?;
    (is_plain && (found.is_file() || found.is_symlink())).then_some(found.len())
}

fn git(dir: &Path) -> Command {
    let command =
        Command::new("git").trusted().without_inherited(|name| name.as_bytes().starts_with(b"GIT_"));
    let variables =
        [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_OPTIONAL_LOCKS", "0")];
    command.cwd(dir).args(SETTINGS).envs(variables)
}

fn output(command: Command) -> io::Result<Vec<u8>> {
    let captured = command.capture().map_err(io::Error::other)?;
    if captured.ending.success() {
        Ok(captured.stdout)
    } else {
        Err(failure(captured.ending, &captured.stderr))
    }
}

fn line(command: Command) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim().to_owned())
}

fn paths(command: Command) -> io::Result<Vec<PathBuf>> {
    let listing = output(command)?;
    let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
}

fn failure(ending: marina_process::Ending, stderr: &[u8]) -> io::Error {
    io::Error::other(format!("Git {ending}: {}", headline(&String::from_utf8_lossy(stderr), 300)))
}
