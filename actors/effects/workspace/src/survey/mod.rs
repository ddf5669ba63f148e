//! Stores a folder, with its ignored files, before and after a command, so that an undo can take that back.
//!
//! Unlike a snapshot, a survey reads only the files whose stamps have changed. No verdict rests on one.

mod places;
mod private;
mod settle;
mod stamps;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use marina_engine::project::shell::{Surroundings, Survey};
use parking_lot::Mutex;
use rayon::prelude::*;

use self::places::Places;
use self::stamps::{Listed, Stamp};
use crate::files::inventory::{self, Entry, Tracking};
use crate::files::root::Root;
use crate::git::{Id, Item, Stores};
use crate::paths::shown;
use crate::snapshot::{Source, blob_id, store, until_settled};
use crate::{Error, Workspace, credentials};

/// For this long a stored tree is taken to be there still, and the ignore rules outside the folder to be the same.
const TRUSTED_TIME: Duration = Duration::from_secs(3600);

/// The last survey, with what it was made from.
#[derive(Debug, Default)]
pub(crate) struct Surveyor(Mutex<Option<Remembered>>);

#[derive(Debug)]
struct Remembered {
    survey: Survey,
    packages: Vec<PathBuf>,
    made: SystemTime,
    /// `None` if something had changed too recently for its stamp to be trusted.
    dirs: Option<Vec<Listed>>,
    ids: HashMap<PathBuf, (Stamp, Id)>,
}

impl Workspace {
    pub fn survey(&self) -> Result<Survey, Error> {
        self.surveyed(|known| known.survey.clone())
    }

    /// The folders in the workspace that hold installed packages, as absolute paths.
    pub fn packages(&self) -> Result<Vec<PathBuf>, Error> {
        self.surveyed(|known| known.packages.iter().map(|path| self.places.root.join(path)).collect())
    }

    /// For a command that nothing will take back, so nothing is stored and nothing is read-only.
    pub fn surroundings(&self) -> Surroundings {
        self.around(Vec::new(), self.credential_files())
    }

    fn surveyed<T>(&self, read: impl FnOnce(&Remembered) -> T) -> Result<T, Error> {
        let mut last = self.places.surveyor.0.lock();
        let is_current = |known: &&Remembered| {
            known.made.elapsed().is_ok_and(|age| age < TRUSTED_TIME)
                && known.dirs.as_ref().is_some_and(|dirs| stamps::are_unchanged(&self.places.root, dirs))
        };
        if let Some(known) = last.as_ref().filter(is_current) {
            return Ok(read(known));
        }
        let (root, stores) = (self.open()?, self.stores()?);
        let made = until_settled(|| self.survey_anew(&root, &stores, last.as_ref()))?;
        Ok(read(last.insert(made)))
    }

    fn survey_anew(
        &self,
        root: &Root,
        stores: &Stores,
        last: Option<&Remembered>,
    ) -> Result<Remembered, Error> {
        let (made, format) = (SystemTime::now(), stores.private().format());
        let included = inventory::take(root, stores.repository())?;
        let Places { dirs, saved, unsaved, remade, packages } = Places::of(root, &included);
        self.remember_private_files(&saved, &dirs)?;
        let tracking: HashMap<_, _> =
            included.iter().map(|entry| (entry.path.as_os_str(), entry.tracking)).collect();
        let entry = |path: &PathBuf| Entry {
            path: path.clone(),
            tracking: *tracking.get(path.as_os_str()).unwrap_or(&Tracking::Untracked),
        };
        let entries: Vec<(Entry, Stamp)> = saved.iter().map(|(path, stamp)| (entry(path), *stamp)).collect();
        let sources = entries.par_iter().filter_map(|(entry, stamp)| {
            Some((Source { entry, mode: stamp.mode()?, size: stamp.size }, stamp))
        });
        let files = sources.map_init(
            || root.files(),
            |files, (source, stamp)| {
                let known = last.and_then(|last| last.ids.get(&source.entry.path));
                match known.filter(|(seen, id)| seen == stamp && id.format() == format) {
                    Some(&(_, id)) => Ok((source, id)),
                    None => {
                        Ok((source, blob_id(files, format, &source.entry.path, source.mode, source.size)?))
                    }
                }
            },
        );
        let files: Vec<(Source, Id)> = files.collect::<Result<_, Error>>()?;
        let absent = unsaved.iter().chain(&remade).map(|path| (path, Item::unsaved(format))).collect();
        let tree = store(root, stores.private(), &files, absent)?;

        let shaped =
            saved.iter().map(|(path, _)| path).chain(&unsaved).filter(|path| credentials::is_shaped(path));
        let surroundings =
            self.around(unsaved.iter().map(|path| shown(path)).collect(), shaped.cloned().collect());
        let ids = saved.into_iter().zip(&files).filter(|((_, stamp), _)| stamp.is_settled_at(made));
        Ok(Remembered {
            survey: Survey { tree, surroundings },
            packages,
            made,
            dirs: Some(dirs).filter(|dirs| dirs.iter().all(|dir| dir.is_settled_at(made))),
            ids: ids.map(|((path, stamp), (_, id))| (path, (stamp, *id))).collect(),
        })
    }

    /// A committed file is no secret from a shell that has Git, and tests need their committed keys. So one is kept
    /// from the shell only if it has a secret by a secret's name.
    fn around(&self, unsaved: Vec<String>, shaped: Vec<PathBuf>) -> Surroundings {
        let repository = self.repository_for_browsing().filter(|_| !shaped.is_empty());
        let tracked = repository.and_then(|found| found.tracked_among(&shaped).ok()).unwrap_or_default();
        let mut around = Surroundings { unsaved, ..Surroundings::default() };
        for path in shaped {
            let text = credentials::text_of(&self.places.root.join(&path));
            if !tracked.contains(&path) || credentials::names_a_secret(&text) {
                around.credential_files.push(shown(&path));
            }
            around.secrets.extend(credentials::secrets_in(&text));
        }
        around
    }
}
