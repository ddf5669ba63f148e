//! The bare repositories in Marina's home that hold checkpoints: one for each project, which its worktrees and
//! subfolders share. Each has a copy of every object that it needs, so nothing done to the project can harm it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha2::{Digest, Sha256};

use super::{Format, Git, Id, Kind};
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
        let create = || {
            create_private_dir(&self.dir.join("objects/pack"))?;
            fs::create_dir_all(self.dir.join("refs"))?;
            if self.format == Format::Sha256 {
                self.place("config", self.format.config().as_bytes())?;
            }
            self.place("HEAD", b"ref: refs/heads/main\n")?;
            self.dir.ancestors().skip(1).take(2).try_for_each(|dir| File::open(dir)?.sync_all())
        };
        if self.exists() { Ok(()) } else { create().map_err(Error::io("create", &self.dir)) }
    }

    /// Stores a loose object: its header and its bytes, compressed, under its id.
    pub(super) fn put_object(&self, kind: Kind, id: Id, bytes: &[u8]) -> Result<(), Error> {
        let mut name = id.to_string();
        name.insert(2, '/');
        let write = || {
            let mut object = ZlibEncoder::new(Vec::new(), Compression::fast());
            write!(object, "{kind} {}\0", bytes.len())?;
            object.write_all(bytes)?;
            self.place(&format!("objects/{name}"), &object.finish()?)
        };
        write().map_err(Error::io("write in", &self.dir))
    }

    /// Makes a loose ref, which is a file that holds the id.
    pub(crate) fn put_ref(&self, reference: &str, id: Id) -> Result<(), Error> {
        let line = format!("{id}\n");
        if fs::read_to_string(self.dir.join(reference)).is_ok_and(|old| old == line) {
            return Ok(());
        }
        self.place(reference, line.as_bytes()).map_err(Error::io("write in", &self.dir))
    }

    /// The file appears whole and durably.
    fn place(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let (path, mut draft) = (self.dir.join(name), tempfile::NamedTempFile::new_in(&self.dir)?);
        let folder = path.parent().unwrap_or(&self.dir);
        fs::create_dir_all(folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        File::open(folder)?.sync_all()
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
    let git = bare(to, "pack-objects").env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{quoted}\""));
    let git = git.args(["-q", "--revs", "--window=0", "--non-empty", "objects/pack/pack"]);
    git.stdin(one_a_line(ids)).output().map(drop)
}

fn one_a_line(ids: impl IntoIterator<Item = Id>) -> String {
    ids.into_iter().map(|id| id.to_string() + "\n").collect()
}

pub(super) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
