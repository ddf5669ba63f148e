//! A project's history follows its folder to a new path.
//!
//! Histories are filed by path, so each has a note of which folder it belongs to.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use marina_actors::audit::Audit;
use marina_actors::real;
use serde::{Deserialize, Serialize};

use crate::config::place::Place;
use crate::process::error::Error;
use crate::process::home;

const NOTE: &str = "folder.json";
const HINTS: usize = 3;
const KEPT_IDENTITIES: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Note {
    /// Where the folder was when it was last opened.
    path: String,
    /// Where it was when its history began.
    first_path: String,
    /// The main working tree of its repository, when it was last opened.
    repository: Option<PathBuf>,
    /// The identities of the folders that have been at `path`, the present one last.
    identities: Vec<Identity>,
}

/// A folder's inode and its time of birth. Renaming keeps both, and the inode alone may be used again.
type Identity = (u64, SystemTime);

/// What opening a folder found.
pub(crate) struct Arrival {
    pub(crate) first_path: String,
    /// For the user.
    pub(crate) news: Vec<String>,
}

/// Brings the folder's history to it, if it was renamed, and notes which folder it is.
pub(crate) fn arrive(place: &Place) -> Result<Arrival, Error> {
    let mut news = Vec::new();
    if !place.journal_dir().exists() {
        let others = histories(place);
        match others.iter().find(|(_, note)| note.was(place)) {
            Some((state_dir, note)) => {
                take_over(place, state_dir, note)?;
                news.push(format!("This folder was {}. Its history has followed it.", note.path));
            }
            None => {
                let likely = others.iter().filter(|(_, note)| note.may_have_been(place));
                for (_, Note { path, .. }) in likely.take(HINTS) {
                    let adopt = format!("marina journal adopt {}", shell_words::quote(path));
                    news.push(format!("If this folder was {path}, `{adopt}` brings its history here."));
                }
            }
        }
    }
    place.create()?;
    let known = Note::read(place.state_dir());
    let first_path = known.as_ref().map_or(place.root.clone(), |note| note.first_path.clone());
    let former = known.as_ref().and_then(|note| note.repository.as_deref());
    let repository = real::follow_repository(&place.marina_home(), place.state_dir(), &place.root, former)?;
    let (own, mut identities) =
        (identity(&place.root), known.iter().flat_map(|note| note.identities.clone()).collect::<Vec<_>>());
    identities.retain(|other| Some(*other) != own);
    identities.extend(own);
    identities.drain(..identities.len().saturating_sub(KEPT_IDENTITIES));
    let note = Note { path: place.root.clone(), first_path: first_path.clone(), repository, identities };
    if known.as_ref() != Some(&note) {
        note.write(place.state_dir())?;
    }
    Ok(Arrival { first_path, news })
}

/// For reading only: the place with the state folder that holds its history now.
pub(crate) fn where_kept(place: Place) -> Place {
    let others = if place.journal_dir().exists() { Vec::new() } else { histories(&place) };
    match others.into_iter().find(|(_, note)| note.was(&place)) {
        Some((state_dir, _)) => place.kept_in(&state_dir),
        None => place,
    }
}

/// Returns the former path in full, and where the history that `place` had until now is kept.
pub(crate) fn adopt(place: &Place, former: &Path) -> Result<(String, Option<PathBuf>), Error> {
    let full =
        std::path::absolute(former).map_err(|cause| Error::Folder { path: former.to_owned(), cause })?;
    // The folder itself is gone, but the path to it may hold a link or a `..`.
    let resolved = full.parent().and_then(|parent| Some(parent.canonicalize().ok()?.join(full.file_name()?)));
    let is_meant = |note: &Note| [Some(&full), resolved.as_ref()].contains(&Some(&PathBuf::from(&note.path)));
    let found = histories(place).into_iter().find(|(_, note)| is_meant(note));
    let (state_dir, note) =
        found.ok_or_else(|| Error::Declined(format!("No other history is kept for {}.", full.display())))?;
    let replaced = take_over(place, &state_dir, &note)?;
    arrive(place).map(|_| (note.path, replaced))
}

/// Each step can be repeated, and the history moves in the last.
fn take_over(place: &Place, state_dir: &Path, note: &Note) -> Result<Option<PathBuf>, Error> {
    let is_open = |dir: &Path| Audit::open(&dir.join("journal")).is_ok_and(|journal| journal.has_writer());
    if is_open(state_dir) || is_open(place.state_dir()) {
        return Err(Error::AlreadyOpen { pid: None });
    }
    let failed = |cause| Error::Home { path: state_dir.to_owned(), cause };
    let mut names = (1..).map(|number| place.state_dir().with_extension(format!("replaced-{number}")));
    let aside = names.find(|path| !path.exists()).filter(|_| place.state_dir().exists());
    note.write(state_dir)?;
    real::follow_move(&place.marina_home(), state_dir, &note.path, &place.root)?;
    aside.iter().try_for_each(|aside| fs::rename(place.state_dir(), aside)).map_err(failed)?;
    fs::rename(state_dir, place.state_dir()).map_err(failed)?;
    Ok(aside)
}

/// The state folders of the other projects, each with its note.
fn histories(place: &Place) -> Vec<(PathBuf, Note)> {
    let noted = |state_dir: PathBuf| {
        let note = Note::read(&state_dir).or_else(|| Note::from_journal(&state_dir))?;
        let is_filed_there = state_dir.ends_with(home::slug(&note.path)) && note.path != place.root;
        is_filed_there.then_some((state_dir, note))
    };
    home::projects(&place.marina_home()).into_iter().filter_map(noted).collect()
}

fn identity(folder: &str) -> Option<Identity> {
    let found = fs::metadata(folder).ok()?;
    Some((found.ino(), found.created().ok()?))
}

impl Note {
    fn read(state_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(state_dir.join(NOTE)).ok()?).ok()
    }

    /// For a history that has no note.
    fn from_journal(state_dir: &Path) -> Option<Self> {
        let root = real::first_root(state_dir)?;
        let mut above = Path::new(&root).ancestors().filter_map(Path::to_str);
        let path = above.find(|path| state_dir.ends_with(home::slug(path)))?.to_owned();
        Some(Self { first_path: path.clone(), path, repository: None, identities: Vec::new() })
    }

    fn write(&self, state_dir: &Path) -> Result<(), Error> {
        let write = || home::replace_file(&state_dir.join(NOTE), &serde_json::to_string(self)?);
        write().map_err(Error::home(state_dir))
    }

    /// A folder that is mounted in two places is still at the first.
    fn was(&self, place: &Place) -> bool {
        let own = self.identities.last().copied();
        own.is_some() && own == identity(&place.root) && own != identity(&self.path)
    }

    /// A move to another disk keeps only the name, and a rename only the parent. Or another folder has taken its place, and its history.
    fn may_have_been(&self, place: &Place) -> bool {
        let (old, new) = (Path::new(&self.path), Path::new(&place.root));
        let is_renamed = old.parent() == new.parent() && self.identities.is_empty();
        let was_replaced = identity(&place.root).is_some_and(|own| self.identities.contains(&own));
        was_replaced || !old.exists() && (old.file_name() == new.file_name() || is_renamed)
    }
}
