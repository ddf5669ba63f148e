//! The files of a project that make Git or a coding agent run something later, outside any fence.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Where coding agents take hooks, permissions and servers from, and where Husky's Git hooks lead.
const OF_AGENTS: &str = ".claude/settings.json .claude/settings.local.json .claude/hooks .mcp.json .codex \
    .cursor/hooks.json .cursor/mcp.json .cursor/cli.json .gemini/settings.json .github/hooks .factory/settings.json \
    .opencode/plugin .opencode/plugins .opencode/tool .opencode/tools .opencode/opencode.json opencode.json \
    opencode.jsonc .pi/extensions .pi/settings.json .marina .husky";
const IN_GIT_DIR: [&str; 5] = ["config", "config.worktree", "commondir", "hooks", "info/attributes"];
const SET_ASIDE: &str = ".set-aside";
/// Of a larger file, only a change of size is noticed.
const MAX_KEPT_BYTES: u64 = 1 << 20;
const MAX_WATCHED_FILES: usize = 2000;
const ANSWER_LIFETIME: Duration = Duration::from_secs(1);

/// Absolute paths, which need not exist.
#[derive(Clone, Debug, Default)]
pub struct Guarded {
    git_dirs: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

/// Guarded files as they were before a command that could change them.
pub struct Watch {
    paths: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Version>,
}

#[derive(PartialEq)]
enum Version {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
    Large(u64),
}

impl Guarded {
    /// For a project's folder, and the repository around it.
    pub fn of(folder: &Path) -> Self {
        let top = folder.ancestors().find(|above| above.join(".git").exists());
        let mut guarded = Self { git_dirs: vec![folder.join(".git")], others: Vec::new() };
        for place in [folder].into_iter().chain(top.filter(|top| *top != folder)) {
            guarded.others.extend(OF_AGENTS.split_whitespace().map(|name| place.join(name)));
        }
        if let Some(top) = top {
            guarded.add_repository(top);
        }
        // `core.hooksPath` may name the project itself.
        guarded.others.retain(|path| !folder.starts_with(path));
        guarded.git_dirs.sort();
        guarded.git_dirs.dedup();
        guarded
    }

    fn add_repository(&mut self, top: &Path) {
        let mut found = git_places(top).into_iter();
        let common_dir = found.next().unwrap_or(top.join(".git"));
        self.others.extend(found);
        if fs::read_to_string(common_dir.join("config"))
            .is_ok_and(|text| text.to_lowercase().contains("[include"))
        {
            let included = values_in(top, &common_dir.join("config"), r"^include.*\.path$");
            self.others
                .extend(included.into_iter().filter_map(|path| common_dir.join(path).canonicalize().ok()));
        }
        if top.join(".gitmodules").is_file() {
            let submodules = values_in(top, &top.join(".gitmodules"), r"^submodule\..*\.path$");
            self.git_dirs.extend(submodules.into_iter().map(|path| top.join(path).join(".git")));
        }
        self.git_dirs.extend([top.join(".git"), common_dir]);
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.git_dirs.iter().chain(&self.others)
    }

    /// The files in which Git keeps the repository's settings.
    pub fn git_settings(&self) -> impl Iterator<Item = PathBuf> {
        self.git_dirs.iter().map(|dir| dir.join("config"))
    }

    /// Whether a real path is guarded, or lies in a guarded folder.
    pub fn covers(&self, path: &Path) -> bool {
        self.paths()
            .any(|own| path.starts_with(own) || own.canonicalize().is_ok_and(|real| path.starts_with(real)))
    }

    /// With `are_mounted`, the paths that exist are read-only, so only the others and links are watched.
    pub fn watch(&self, are_mounted: bool) -> Watch {
        let is_open = |path: &&PathBuf| !are_mounted || !path.canonicalize().is_ok_and(|real| real == **path);
        let mut paths: Vec<PathBuf> = self.others.iter().filter(is_open).cloned().collect();
        for dir in self.git_dirs.iter().filter(is_open) {
            paths.extend(IN_GIT_DIR.map(|name| dir.join(name)).into_iter().chain([dir.clone()]));
        }
        Watch { before: versions(&paths), paths }
    }
}

impl Watch {
    /// Makes each file what it was, and says so in a sentence for each. The new version is kept beside it, under
    /// a name that nothing runs, since a person may have written it.
    pub fn put_back(self) -> Vec<String> {
        let now = versions(&self.paths);
        let added = now
            .iter()
            .filter(|(path, new)| !self.before.contains_key(*path) && !new.is_of_git_init(path))
            .map(|(path, _)| path);
        let changed =
            self.before.iter().filter(|(path, old)| now.get(*path) != Some(old)).map(|(path, _)| path);
        let put_back = |path: &PathBuf| {
            let (shown, mut aside) = (path.display(), path.clone().into_os_string());
            aside.push(SET_ASIDE);
            let is_there = path.symlink_metadata().is_ok();
            let moved = if is_there { fs::rename(path, aside) } else { Ok(()) };
            let kept =
                if is_there { format!(" The new version is {shown}{SET_ASIDE}.") } else { String::new() };
            match moved.and_then(|()| self.before.get(path).map_or(Ok(()), |old| old.write(path))) {
                Ok(()) => {
                    format!("{shown} can run code outside the fence, so its change was taken back.{kept}")
                }
                Err(cause) => format!(
                    "{shown} can run code outside the fence. It was changed, and cannot be put back: {cause}."
                ),
            }
        };
        added.chain(changed).map(put_back).collect()
    }
}

impl Version {
    fn is_of_git_init(&self, path: &Path) -> bool {
        const SETTINGS: &str =
            "[core] repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode";
        let is_usual =
            |line: &str| SETTINGS.split(' ').any(|name| line.split('=').next().map(str::trim) == Some(name));
        path.ends_with(".git/config")
            && matches!(self, Self::File { bytes, .. } if String::from_utf8_lossy(bytes).lines().all(is_usual))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self {
            Self::File { bytes, mode } => {
                OpenOptions::new().write(true).create_new(true).mode(*mode).open(path)?.write_all(bytes)
            }
            Self::Link(target) => symlink(target, path),
            Self::Large(_) => Err(io::ErrorKind::FileTooLarge.into()),
        }
    }
}

/// The files at and under `paths`. A link is followed once, and a `.git` folder is not entered.
fn versions(paths: &[PathBuf]) -> BTreeMap<PathBuf, Version> {
    let (mut found, mut pending) =
        (BTreeMap::new(), paths.iter().map(|path| (path.clone(), true)).collect::<Vec<_>>());
    while let Some((path, follows_link)) = pending.pop().filter(|_| found.len() < MAX_WATCHED_FILES) {
        let is_inert =
            [".sample", SET_ASIDE].iter().any(|end| path.as_os_str().as_bytes().ends_with(end.as_bytes()));
        let Some(file) = path.symlink_metadata().ok().filter(|_| !is_inert) else { continue };
        if let Ok(target) = fs::read_link(&path) {
            pending.extend(
                path.canonicalize()
                    .ok()
                    .filter(|real| follows_link && real.is_file())
                    .map(|real| (real, false)),
            );
            found.insert(path, Version::Link(target));
        } else if file.is_dir() && !path.as_os_str().as_bytes().ends_with(b".git") {
            pending.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| (entry.path(), true)),
            );
        } else if file.len() > MAX_KEPT_BYTES && file.is_file() {
            found.insert(path, Version::Large(file.len()));
        } else if file.is_file() {
            found.insert(
                path.clone(),
                Version::File { bytes: fs::read(path).unwrap_or_default(), mode: file.mode() },
            );
        }
    }
    found
}

/// The values of the settings in `file` whose names match `pattern`.
fn values_in(top: &Path, file: &Path, pattern: &str) -> Vec<PathBuf> {
    let output = git(top, &["config", "-z", "--file", &file.to_string_lossy(), "--get-regexp", pattern]);
    let values =
        output.split(|&byte| byte == 0).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\n').nth(1));
    values.map(|value| OsStr::from_bytes(value).into()).collect()
}

/// The repository's common folder, and then that of its hooks. One turn of an agent asks this for each edit and
/// several times for each command, so the answer is used again for a moment, unless the repository's settings change.
fn git_places(top: &Path) -> Vec<PathBuf> {
    type Question = (PathBuf, Option<Vec<u8>>);
    static LAST: Mutex<Option<(Question, Instant, Vec<PathBuf>)>> = Mutex::new(None);
    let question = (top.to_owned(), fs::read(top.join(".git/config")).ok());
    if let Some((asked, at, places)) = &*LAST.lock()
        && *asked == question
        && at.elapsed() < ANSWER_LIFETIME
    {
        return places.clone();
    }
    let output =
        git(top, &["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks"]);
    let lines = output.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let places: Vec<PathBuf> = lines.map(|line| OsStr::from_bytes(line).into()).collect();
    *LAST.lock() = Some((question, Instant::now(), places.clone()));
    places
}

/// Nothing if Git is missing or refuses the repository, and then it runs no hook either.
fn git(top: &Path, arguments: &[&str]) -> Vec<u8> {
    let Some(mut git) = crate::trusted_program("git").map(std::process::Command::new) else {
        return Vec::new();
    };
    git.current_dir(top)
        .args(arguments)
        .env("PATH", crate::trusted_path())
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE");
    git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout).unwrap_or_default()
}
