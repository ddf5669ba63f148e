//! The bare repositories in Marina's home that hold checkpoints: one for each project, which its worktrees and
//! subfolders share. Each has a copy of every object that it needs, so nothing done to the project can harm it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Format, Git, Id};
use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Vault {
    pub(crate) dir: PathBuf,
    pub(crate) format: Format,
}

impl Vault {
    /// `project` is the main working tree of a repository, or a folder that has none.
    pub(crate) fn of(vaults: &Path, project: &Path, format: Format) -> Self {
        let key = hex::encode(&Sha256::digest(project.as_os_str().as_bytes())[..8]);
        let ending = if format == Format::Sha256 { "sha256.git" } else { "git" };
        Self { dir: vaults.join(format!("{key}.{ending}")), format }
    }

    pub(crate) fn exists(&self) -> bool {
        self.dir.join("HEAD").exists()
    }

    /// These few files are all that makes a bare repository, and cost far less than `git init`.
    pub(crate) fn create(&self) -> Result<(), Error> {
        let place = |name: &str, text: &str| {
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(self.dir.join(name)).map(drop).map_err(io::Error::from)
        };
        let create = || {
            create_private_dir(&self.dir.join("objects/pack"))?;
            fs::create_dir_all(self.dir.join("refs"))?;
            if self.format == Format::Sha256 {
                place("config", self.format.config())?;
            }
            place("HEAD", "ref: refs/heads/main\n")?;
            self.dir.ancestors().take(3).try_for_each(|dir| File::open(dir)?.sync_all())
        };
        if self.exists() { Ok(()) } else { create().map_err(Error::io("create", &self.dir)) }
    }

    pub(crate) fn git(&self, name: &'static str) -> Git {
        bare(&self.dir, name)
    }
}

pub(crate) fn bare(git_dir: &Path, name: &'static str) -> Git {
    Git::with_options(git_dir, ["--bare".into()], name)
}

/// Copies `ids`, and all that they hold, from one Git directory to another. Git compresses nothing again.
pub(crate) fn copy_objects(from: &Path, to: &Path, ids: impl IntoIterator<Item = Id>) -> Result<(), Error> {
    let quoted: String =
        from.join("objects").as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let git = bare(to, "pack-objects").env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &format!("\"{quoted}\""));
    let git = git.args(["-q", "--revs", "--window=0", "--non-empty", "objects/pack/pack"]);
    git.stdin(one_a_line(ids)).output().map(drop)
}

pub(super) fn one_a_line(ids: impl IntoIterator<Item = Id>) -> String {
    ids.into_iter().map(|id| id.to_string() + "\n").collect()
}

pub(super) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
