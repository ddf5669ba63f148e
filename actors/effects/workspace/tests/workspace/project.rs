//! A scratch project.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use marina_engine::project::source::{Change, TreeId};
use marina_workspace::{Error, Workspace};
use tempfile::TempDir;

pub(crate) const ABC_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

pub(crate) struct Project {
    pub(crate) root: PathBuf,
    pub(crate) workspace: Workspace,
    _scratch: TempDir,
}

impl Project {
    pub(crate) fn plain(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let root = base.join("project");
        fs::create_dir(&root).unwrap();
        let workspace = Workspace::new(root.clone(), base.join("state"), root.join(".marina"));
        let project = Self { root, workspace, _scratch: scratch };
        project.write_all(files);
        project
    }

    pub(crate) fn committed(files: &[(&str, &str)]) -> Self {
        let project = Self::plain(files);
        project.git("init -b main");
        project.commit();
        project
    }

    /// Commits a submodule with one file, `lib.c`, at `path`.
    pub(crate) fn add_submodule(&self, path: &str) {
        let origin = Self::committed(&[("lib.c", "lib"), (".gitignore", "*.o\n")]);
        self.git(&format!("-c protocol.file.allow=always submodule add {} {path}", origin.root.display()));
        self.commit();
    }

    /// Commits `big.bin`, which holds `abc`, as Git LFS would.
    pub(crate) fn add_lfs_file(&self) {
        self.write_all(&[(".gitattributes", "*.bin filter=lfs -text\n"), ("big.bin", "abc")]);
        let pointer =
            format!("version https://git-lfs.github.com/spec/v1\noid sha256:{ABC_SHA256}\nsize 3\n");
        self.write(".git/clean", format!("cat >/dev/null; printf '{pointer}'"));
        self.chmod(".git/clean", 0o755);
        self.git("config filter.lfs.clean .git/clean");
        self.commit();
    }

    /// Another workspace, rooted at `dir`.
    pub(crate) fn open(&self, dir: &str) -> Workspace {
        Workspace::new(self.path(dir).canonicalize().unwrap(), self.path("../state"), self.path("../home"))
    }

    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub(crate) fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
    }

    /// A file that takes no space.
    pub(crate) fn hollow(&self, path: &str, mebibytes: u64) {
        self.write(path, "");
        fs::File::create(self.path(path)).unwrap().set_len(mebibytes << 20).unwrap();
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub(crate) fn remove(&self, path: impl AsRef<Path>) {
        fs::remove_file(self.path(&path)).or_else(|_| fs::remove_dir_all(self.path(&path))).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.path(path)).unwrap();
    }

    pub(crate) fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o777
    }

    pub(crate) fn git(&self, args: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(args.split(' '));
        let output = git.current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "git {args}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    /// Git in the one repository that holds the checkpoints.
    pub(crate) fn vault(&self, args: &str) -> String {
        let vault = fs::read_dir(self.path("../state/checkpoints")).unwrap().next().unwrap().unwrap();
        self.git(&format!("--git-dir {} {args}", vault.path().display()))
    }

    pub(crate) fn commit(&self) {
        self.git("add -A");
        self.git("commit --allow-empty -m work");
    }

    pub(crate) fn tree(&self) -> TreeId {
        self.workspace.snapshot().unwrap().tree
    }

    pub(crate) fn apply(&self, change: Change) -> Result<(), Error> {
        self.workspace.prepare(&change)?.commit()
    }

    /// Everything on disk but `.git`: files' text, links' targets and empty directories.
    pub(crate) fn contents(&self) -> BTreeMap<String, String> {
        let mut found = BTreeMap::new();
        let mut pending = vec![self.root.clone()];
        while let Some(path) = pending.pop() {
            let name = path.strip_prefix(&self.root).unwrap().to_string_lossy().into_owned();
            if let Ok(target) = fs::read_link(&path) {
                found.insert(name, format!("-> {}", target.display()));
            } else if path.is_file() {
                found.insert(name, String::from_utf8_lossy(&fs::read(path).unwrap()).into());
            } else if !path.ends_with(".git") {
                let children: Vec<_> =
                    fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()).collect();
                found.extend((children.is_empty() && !name.is_empty()).then(|| (name + "/", String::new())));
                pending.extend(children);
            }
        }
        found
    }
}

pub(crate) fn contents(files: &[(&str, &str)]) -> BTreeMap<String, String> {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

pub(crate) fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    result.unwrap_err().to_string()
}

pub(crate) fn sought(query: &str, path: Option<&str>) -> marina_engine::project::source::Search {
    marina_engine::project::source::Search {
        query: query.into(),
        path: path.map(Into::into),
        ..Default::default()
    }
}
