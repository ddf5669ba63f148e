//! Runs Git's clean filters inside a fence, since a filter may be, or may load, a file that the coder wrote.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use marina_process::Fence;

use crate::Error;
use crate::git::{Git, Repository, records};
use crate::paths::{path_from, shown};

pub(super) struct Filters<'a> {
    repository: &'a Repository,
    fence: Option<Fence>,
    /// The name of each path's filter, if it has one that is set up.
    names: HashMap<PathBuf, String>,
}

impl<'a> Filters<'a> {
    pub(super) fn of(
        repository: &'a Repository,
        paths: &[PathBuf],
        fence: Option<Fence>,
    ) -> Result<Self, Error> {
        let git = repository.git("config").args(["-z", "--get-regexp", r"^filter\..*\.(clean|process)$"]);
        let settings = String::from_utf8_lossy(&git.answer()?.unwrap_or_default()).into_owned();
        // A key's last value counts, and an empty one turns the filter off.
        let commands: HashMap<_, _> =
            settings.split('\0').filter_map(|record| record.split_once('\n')).collect();
        let keys = commands.into_iter().filter(|(_, command)| !command.is_empty());
        let set_up: HashSet<&str> =
            keys.filter_map(|(key, _)| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0)).collect();

        let input: Vec<_> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        let git = repository.git("check-attr").args(["-z", "--stdin", "filter"]);
        let answers = git.stdin(input.concat()).output()?;
        let answers: Vec<_> = records(&answers).collect();
        let named =
            |[path, _, name]: &[&[u8]; 3]| (path_from(path), String::from_utf8_lossy(name).into_owned());
        let names =
            answers.as_chunks().0.iter().map(named).filter(|(_, name)| set_up.contains(name.as_str()));
        Ok(Self { repository, fence, names: names.collect() })
    }

    pub(super) fn apply_to(&self, path: &Path) -> bool {
        self.names.contains_key(path)
    }

    /// What Git would store for these bytes at `path`. The filter cannot write to Git's objects, so the result passes
    /// through a temporary store.
    pub(super) fn clean(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        let git = self.repository.git("rev-parse").args(["--path-format=absolute", "--git-common-dir"]);
        let (git_dir, name) = (path_from(git.output()?.trim_ascii_end()), &self.names[path]);
        let store = store_over(&git_dir).map_err(Error::io("make a folder in", &env::temp_dir()))?;
        let mut writable = vec![store.path().to_owned()];
        if name == "lfs" {
            writable.push(self.lfs_storage(&git_dir)?);
        }
        // A session's worktree lies in Marina's home, which is hidden.
        let read_only = vec![self.repository.dir.clone()];
        let fence = self.fence.clone().map(|fence| Fence { writable, read_only, ..fence });

        // Git would store the file unfiltered if a filter that is not required failed.
        let required = OsString::from(format!("--config-env=filter.{name}.required=MARINA_TRUE"));
        let git = Git::watched(&self.repository.dir, [required], "hash-object").env("MARINA_TRUE", "true");
        let git = git.env("PATH", env::var_os("PATH").unwrap_or_default()).env("TMPDIR", store.path());
        let git = git.env("GIT_OBJECT_DIRECTORY", store.path()).fenced(fence);
        let id = git.args(["-w", "--stdin", "--path"]).args([path]).stdin(bytes).output();
        let id = id.map_err(|error| Error::Filter { path: shown(path), reason: error.to_string() })?;

        let git = self.repository.git("cat-file").env("GIT_OBJECT_DIRECTORY", store.path());
        let mut cleaned = Vec::new();
        git.args(["blob", String::from_utf8_lossy(&id).trim()]).stream(io::empty(), &mut cleaned)?;
        Ok(cleaned)
    }

    /// Where Git LFS keeps the content of its files.
    fn lfs_storage(&self, git_dir: &Path) -> Result<PathBuf, Error> {
        let moved = self.repository.git("config").args(["--type=path", "lfs.storage"]).answer()?;
        let storage = git_dir.join(moved.map_or("lfs".into(), |path| path_from(path.trim_ascii_end())));
        fs::create_dir_all(&storage).map_err(Error::io("create", &storage))?;
        Ok(storage)
    }
}

/// An empty object store in which the repository's objects can be read too.
fn store_over(git_dir: &Path) -> io::Result<tempfile::TempDir> {
    let store = tempfile::tempdir()?;
    fs::create_dir(store.path().join("info"))?;
    fs::write(store.path().join("info/alternates"), git_dir.join("objects").as_os_str().as_bytes())?;
    Ok(store)
}
