//! Python's bytecode, kept outside the project and trusted only for installed libraries.
//!
//! Python accepts a `.pyc` whose source has the same size and the same second, so a quick edit can
//! leave the old code running. Under `PYTHONPYCACHEPREFIX` it ignores `__pycache__` folders and
//! mirrors each source path below the prefix, where we can delete what we distrust.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Runner;

/// Past this many files, linking costs more than compiling what a run happens to import.
const MAX_BORROWED_FILES: usize = 3_000;
/// Linked before the other packages, since most runs import them.
const RUNNER_PACKAGES: [&str; 4] = ["_pytest", "pluggy", "iniconfig", "packaging"];
const SELDOM_IMPORTED: [&str; 9] =
    ["test", "tests", "idlelib", "lib2to3", "turtledemo", "pip", "setuptools", "locale", "site-packages"];

pub(super) struct Bytecode<'a> {
    root: &'a Path,
    pub(super) prefix: PathBuf,
}

impl<'a> Bytecode<'a> {
    pub(super) fn new(runner: &'a Runner) -> Self {
        Self { root: &runner.root, prefix: runner.cache_dir.join("python") }
    }

    pub(super) fn exists(&self) -> bool {
        self.prefix.is_dir()
    }

    /// Deletes all but the libraries: a sibling package in a monorepo is edited as often as the root.
    pub(super) fn forget_source(&self) -> io::Result<()> {
        fs::create_dir_all(&self.prefix)?;
        self.empty(&self.prefix, Path::new("/"))
    }

    /// Links the bytecode that the libraries were installed with, so that a first run need not compile
    /// them. Python replaces a link that is out of date, and never writes through it. A link that
    /// cannot be made only costs time.
    pub(super) fn borrow(&self, libraries: &[&Path]) {
        let Some((standard, installed)) = libraries.split_first() else { return };
        let runners = installed.iter().flat_map(|folder| RUNNER_PACKAGES.map(|name| folder.join(name)));
        let folders = runners.chain([standard].into_iter().chain(installed).map(PathBuf::from));
        let entries = folders.flat_map(|folder| {
            WalkDir::new(folder).into_iter().filter_entry(|entry| {
                entry.depth() == 0 || !SELDOM_IMPORTED.iter().any(|name| entry.file_name() == *name)
            })
        });
        let compiled = entries.flatten().filter(|entry| {
            entry.file_name().to_str().is_some_and(|name| name.ends_with(".pyc") && !name.contains(".opt-"))
        });
        for entry in compiled.take(MAX_BORROWED_FILES) {
            let source_folder = entry.path().ancestors().nth(2).and_then(|path| path.strip_prefix("/").ok());
            if let Some(folder) = source_folder.map(|path| self.prefix.join(path)) {
                let link = || symlink(entry.path(), folder.join(entry.file_name()));
                if link().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                    let _ = fs::create_dir_all(&folder).and_then(|()| link());
                }
            }
        }
    }

    fn empty(&self, mirror: &Path, source: &Path) -> io::Result<()> {
        for entry in fs::read_dir(mirror)? {
            let entry = entry?;
            let (mirror, source) = (entry.path(), source.join(entry.file_name()));
            let outcome = match entry.file_type()?.is_dir() {
                true if self.is_library(&source) => Ok(()),
                true => self.empty(&mirror, &source).and_then(|()| fs::remove_dir(&mirror)),
                false => fs::remove_file(&mirror),
            };
            // A folder stays if a library lies below it, and another run may be deleting too.
            outcome.or_else(|error| match error.kind() {
                ErrorKind::DirectoryNotEmpty | ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            })?;
        }
        Ok(())
    }

    fn is_library(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_named_so = ["python3.", "pypy3."].iter().any(|start| name.starts_with(start))
            || ["site-packages", "dist-packages"].contains(&&*name);
        let in_environment = || folder.ancestors().nth(2).is_some_and(|top| top.join("pyvenv.cfg").is_file());
        is_named_so && !self.root.starts_with(folder) && (!folder.starts_with(self.root) || in_environment())
    }
}
