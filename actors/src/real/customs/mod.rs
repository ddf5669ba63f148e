//! Finds what people have set up for coding agents, in a repository and in the user's own folders.

mod hooks;
mod instructions;
mod templates;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use marina_engine::base::text::without_bom;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Where one project folder's customs are looked for.
#[derive(Clone)]
pub(super) struct Customs {
    /// A real path.
    root: PathBuf,
    /// The repository's root, or without one the folder itself.
    top: PathBuf,
    marina_home: PathBuf,
    user_home: Option<PathBuf>,
    /// Only the operator and their agents get the operator's own files, and those above the folder.
    is_operators: bool,
}

impl Customs {
    pub(super) fn new(root: &str, marina_home: &Path) -> Self {
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        // A repository of dotfiles is no project's.
        let mut above =
            Path::new(root).ancestors().take_while(|folder| Some(*folder) != user_home.as_deref());
        let top = above.find(|folder| folder.join(".git").exists()).unwrap_or(root.as_ref()).to_owned();
        Self { root: root.into(), top, marina_home: marina_home.to_owned(), user_home, is_operators: true }
    }

    pub(super) fn for_visitors(&self) -> Self {
        Self { is_operators: false, top: self.root.clone(), ..self.clone() }
    }

    /// The user's folders of skills and of hooks' scripts, which commands may read.
    pub(super) fn readable(&self) -> Vec<String> {
        let places =
            self.users(&["skills", "hooks", "~/.claude/skills", "~/.claude/hooks", "~/.codex/skills"]);
        places.iter().map(|path| path.display().to_string()).collect()
    }

    /// Those that exist of these places in the folder and above it in the repository, the nearest first.
    fn projects(&self, places: &[&str]) -> Vec<PathBuf> {
        let (top, is_users) = (&self.top, |folder: &&Path| Some(*folder) == self.user_home.as_deref());
        let folders = self
            .root
            .ancestors()
            .take_while(|folder| folder.starts_with(top))
            .filter(|folder| !is_users(folder));
        folders.flat_map(|folder| find(folder, places)).collect()
    }

    /// Those that exist of these places in Marina's home, or after `~/` in the user's.
    fn users(&self, places: &[&str]) -> Vec<PathBuf> {
        let found = |place: &&str| match place.strip_prefix("~/") {
            Some(rest) => find(self.user_home.as_ref()?, &[rest]).pop(),
            None => find(&self.marina_home, &[place]).pop(),
        };
        places.iter().filter(|_| self.is_operators).filter_map(found).collect()
    }

    /// From the project folder for a file of the repository, and otherwise from the user's home.
    fn shown(&self, path: &Path) -> String {
        let mut above = self.root.ancestors().take_while(|folder| folder.starts_with(&self.top)).enumerate();
        let inside =
            above.find_map(|(up, folder)| Some("../".repeat(up) + path.strip_prefix(folder).ok()?.to_str()?));
        let at_home = || Some(format!("~/{}", path.strip_prefix(self.user_home.as_ref()?).ok()?.display()));
        inside.or_else(at_home).unwrap_or(path.display().to_string())
    }

    /// A file's real path and its text. A repository must not be able to have anything else sent to a model.
    fn read(&self, path: &Path, is_projects: bool) -> Result<(PathBuf, String), String> {
        let real = path.canonicalize().map_err(|cause| cause.to_string())?;
        let inside = real.strip_prefix(&self.top).ok().filter(|_| !real.starts_with(&self.marina_home));
        if is_projects && inside.is_none_or(|inside| inside.iter().any(|name| name == ".git")) {
            return Err("it leaves the repository".to_owned());
        }
        if marina_workspace::is_credential_file(&real) {
            return Err("it is named like a file of credentials".to_owned());
        }
        let text = text_of(&real).map_err(|cause| cause.to_string())?;
        Ok((real, text))
    }
}

fn text_of(file: &Path) -> io::Result<String> {
    if !file.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    Ok(without_bom(&text).replace("\r\n", "\n"))
}

/// The paths under `folder` that exist. The last name of each may be in any letter case.
fn find(folder: &Path, places: &[&str]) -> Vec<PathBuf> {
    let mut listings = HashMap::new();
    let find_one = |place: &&str| {
        let exact = folder.join(place);
        if exact.symlink_metadata().is_ok() {
            return Some(exact);
        }
        let (parent, name) = (exact.parent()?, exact.file_name()?);
        let listing = listings.entry(parent.to_owned()).or_insert_with(|| entries(parent));
        listing
            .iter()
            .find(|path| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
            .cloned()
    };
    places.iter().filter_map(find_one).collect()
}

/// Sorted.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    all.sort();
    all
}
