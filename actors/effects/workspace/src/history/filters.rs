//! Runs Git's clean filters inside a fence, since a filter may be, or may load, a file that the coder wrote.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_process::Fence;

use crate::Error;
use crate::git::{Git, Repository, records};
use crate::paths::{path_from, shown};

pub(super) struct Filters<'a> {
    repository: &'a Repository,
    fence: Option<Fence>,
    /// The name of each path's filter, if it has one that is set up.
    names: HashMap<PathBuf, String>,
    /// Options that make a filter's failure an error. Git would otherwise store the file unfiltered.
    required: Vec<OsString>,
}

impl<'a> Filters<'a> {
    pub(super) fn of(
        repository: &'a Repository,
        paths: &[PathBuf],
        fence: Option<Fence>,
    ) -> Result<Self, Error> {
        let pattern = r"^filter\..*\.(clean|process)$";
        let keys = repository.git("config").args(["-z", "--name-only", "--get-regexp", pattern]).answer()?;
        let keys = String::from_utf8_lossy(&keys.unwrap_or_default()).into_owned();
        let set_up: HashSet<&str> = keys
            .split('\0')
            .filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0))
            .collect();
        let input: Vec<_> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        let git = repository.git("check-attr").args(["-z", "--stdin", "filter"]);
        let answers = git.stdin(input.concat()).output()?;
        let answers: Vec<_> = records(&answers).collect();
        let named = answers
            .as_chunks()
            .0
            .iter()
            .map(|[path, _, name]| (path_from(path), String::from_utf8_lossy(name).into_owned()));
        let names = named.filter(|(_, name)| set_up.contains(name.as_str())).collect();
        let required =
            set_up.iter().map(|name| format!("--config-env=filter.{name}.required=MARINA_TRUE").into());
        Ok(Self { repository, fence, names, required: required.collect() })
    }

    pub(super) fn apply_to(&self, path: &Path) -> bool {
        self.names.contains_key(path)
    }

    /// What Git would store for these bytes at `path`. The filter cannot write to Git's objects, so the result passes
    /// through a temporary store.
    pub(super) fn clean(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        let store = tempfile::tempdir().map_err(Error::io("make a folder in", &std::env::temp_dir()))?;
        let mut writable = vec![store.path().to_owned()];
        let git = self.repository.git("rev-parse").args(["--path-format=absolute", "--git-common-dir"]);
        let git_dir = path_from(git.output()?.trim_ascii_end());
        // Git LFS keeps the file's content there.
        if self.names[path] == "lfs" {
            let contents = git_dir.join("lfs");
            std::fs::create_dir_all(&contents).map_err(Error::io("create", &contents))?;
            writable.push(contents);
        }
        // A session's worktree lies in Marina's home, which is hidden.
        let read_only = vec![self.repository.dir.clone()];
        let fence = self.fence.clone().map(|fence| Fence { writable, read_only, ..fence });

        let in_store = |git: Git| git.env("GIT_OBJECT_DIRECTORY", store.path());
        let git = in_store(Git::watched(&self.repository.dir, self.required.clone(), "hash-object"));
        let git = git.env("MARINA_TRUE", "true").env("TMPDIR", store.path()).fenced(fence);
        let id = git.args(["-w", "--stdin", "--path"]).args([path]).stdin(bytes).output();
        let id = id.map_err(|error| Error::Filter { path: shown(path), reason: error.to_string() })?;
        let mut cleaned = Vec::new();
        let git =
            in_store(self.repository.git("cat-file")).args(["blob", String::from_utf8_lossy(&id).trim()]);
        git.stream(std::io::empty(), &mut cleaned).map(|()| cleaned)
    }
}
