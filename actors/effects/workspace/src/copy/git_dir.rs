//! A copy's own `.git`. It reads the project's objects, and knows of nothing else of the project's.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::git::{Git, Id, Item, Repository, copy_objects};

/// The user's global settings must not run programs here, or convert the raw bytes.
const SETTINGS: &str = "[core]\nbare = false\nhooksPath = /dev/null\nfsmonitor = false\nautocrlf = false\n\
                        [gc]\nauto = 0\n[maintenance]\nauto = false\n";
/// Without `shallow`, Git would look for parents that a shallow clone does not have.
const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

pub(super) struct GitDir<'a> {
    pub(super) repository: &'a Repository,
    pub(super) head: Option<String>,
    /// Objects that the repository may lack, with the Git directory that has them. They are copied, since checks
    /// cannot read Marina's home.
    pub(super) more_objects: Option<(&'a Path, Vec<Id>)>,
    pub(super) index: Vec<(&'a Path, Item)>,
}

impl GitDir<'_> {
    pub(super) fn create_in(mut self, copy: &Path) -> Result<(), Error> {
        // Version plugins derive a version from the tags.
        let git = self.repository.git("for-each-ref");
        let git = git.args(["--format=%(objectname) %(refname)", "refs/tags"]);
        let (tags, dir) = (git.output()?, copy.join(".git"));
        self.write_files(&dir, &self.repository.common_dir, &tags).map_err(Error::io("create", &dir))?;
        if let Some((from, ids)) = self.more_objects {
            copy_objects(from, &dir, ids)?;
        }
        self.index.retain(|(_, item)| !item.is_left_out());

        // In this order Git appends each entry instead of inserting it.
        self.index.sort_by_key(|(path, _)| path.as_os_str());
        let mut entries = Vec::new();
        for (path, Item { mode, id }) in self.index {
            entries.extend_from_slice(format!("{} {id}\t", mode.octal()).as_bytes());
            entries.extend_from_slice(path.as_os_str().as_bytes());
            entries.push(0);
        }
        // Naming the directory keeps Git from ever settling on a repository above the copy.
        let git = Git::with_options(copy, ["--git-dir=.git".into()], "update-index");
        git.args(["-z", "--index-info"]).stdin(entries).output().map(drop)
    }

    fn write_files(&self, dir: &Path, common_dir: &Path, tags: &[u8]) -> io::Result<()> {
        for subdir in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "info"] {
            fs::create_dir_all(dir.join(subdir))?;
        }
        fs::write(dir.join("config"), [self.repository.format.config(), SETTINGS].concat())?;
        fs::write(dir.join("HEAD"), format!("{}\n", self.head.as_deref().unwrap_or("ref: refs/heads/main")))?;
        fs::write(dir.join("packed-refs"), tags)?;
        fs::write(dir.join("objects/info/alternates"), alternate(common_dir.join("objects")))?;
        for name in COPIED_FILES {
            match fs::read(common_dir.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                bytes => fs::write(dir.join(name), bytes?)?,
            }
        }
        Ok(())
    }
}

/// One line of `alternates`. It is quoted only where it must be, since libgit2 does not unquote.
fn alternate(objects: PathBuf) -> Vec<u8> {
    let bytes = objects.as_os_str().as_bytes();
    if !bytes.contains(&b'\n') {
        return [bytes, b"\n"].concat();
    }
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"\n").into_bytes()
}
