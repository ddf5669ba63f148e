//! The jobs of all of a user's processes. Each has a directory with a note that it keeps locked, so a note that is
//! not locked was left by a job that died, or whose container could not be removed.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use marina_engine::isolation::kit::job::{Command, Ending, JobOutcome};
use marina_engine::isolation::kit::{JOBS_AT_ONCE, KitName};
use marina_process::Scratch;
use serde::{Deserialize, Serialize};

use crate::files::{create_private, lock};
use crate::{Error, Kits, split};

const JOBS: &str = "kits/jobs";
const NOTE: &str = "note";

/// One of the places for a job. Unless it is released, a later sweep clears up after it.
pub(crate) struct Slot {
    pub(crate) id: String,
    pub(crate) dir: PathBuf,
    _note: File,
}

#[derive(Serialize, Deserialize)]
struct Note {
    kit: String,
    state_dir: PathBuf,
}

pub fn is_running(marina_home: &Path, job: &str) -> bool {
    is_held(&marina_home.join(JOBS).join(job))
}

impl Kits {
    /// Clears up after the dead jobs of one Kit, or of all. Says what became of each.
    pub fn reset(&self, kit: Option<&KitName>) -> Result<Vec<Result<String, Error>>, Error> {
        let _lock = lock(&self.home.join(JOBS))?;
        let dead = self.job_dirs().filter(|dir| !is_held(dir));
        Ok(dead.filter_map(|dir| self.sweep(&dir, kit).transpose()).collect())
    }

    pub fn empty_guest_home(&self) -> Result<(), Error> {
        let _lock = lock(&self.home.join(JOBS))?;
        if self.job_dirs().any(|dir| is_held(&dir)) {
            return Err(Error::HomeInUse);
        }
        Scratch::remove_leftover(&self.guest_home()).map_err(|error| Error::Engine(error.to_string()))
    }

    pub(crate) fn take_slot(&self, kit: &KitName, state_dir: &Path) -> Result<Slot, Error> {
        let _lock = lock(&self.home.join(JOBS))?;
        if self.job_dirs().filter(|dir| is_held(dir)).count() >= JOBS_AT_ONCE {
            return Err(Error::Full);
        }
        let id = format!("job_{}", uuid::Uuid::new_v4().to_string().chars().take(12).collect::<String>());
        let dir = self.home.join(JOBS).join(&id);
        create_private(&dir)?;
        let write = || {
            let mut file = File::create_new(dir.join(NOTE))?;
            file.lock()?;
            let note = Note { kit: kit.to_string(), state_dir: state_dir.to_owned() };
            file.write_all(&serde_json::to_vec(&note)?).map(|()| file)
        };
        Ok(Slot { _note: write().map_err(Error::io("write in", &dir))?, id, dir })
    }

    pub(crate) fn release(&self, slot: Slot) {
        let _lock = lock(&self.home.join(JOBS));
        // What stays is swept later.
        drop(fs::remove_dir_all(&slot.dir));
    }

    fn sweep(&self, dir: &Path, kit: Option<&KitName>) -> Result<Option<String>, Error> {
        let id = dir.file_name().unwrap_or_default().to_string_lossy();
        let note =
            fs::read(dir.join(NOTE)).ok().and_then(|bytes| serde_json::from_slice::<Note>(&bytes).ok());
        if note.as_ref().zip(kit).is_some_and(|(note, kit)| note.kit != kit.as_str()) {
            return Ok(None);
        }
        let failed = |why| Error::Engine(format!("Cannot clear up after {id}. {why}"));
        self.containers.sweep(dir).map_err(failed)?;
        if let Some(note) = &note {
            let outcome = JobOutcome { is_removed: true, ..JobOutcome::of(Ending::Interrupted) };
            (self.log)(&note.state_dir, &id, Command::End(outcome)).map_err(failed)?;
        }
        fs::remove_dir_all(dir).map_err(Error::io("remove", dir))?;
        Ok(note.map(|Note { kit, state_dir }| {
            let copy = Some(split::copy_dir(&state_dir, &id)).filter(|copy| copy.exists());
            let kept = copy.map(|copy| format!(" Its copy of the project is kept in {}.", copy.display()));
            format!(
                "Cleared up after {id} of `{kit}`, which did not end cleanly.{}",
                kept.unwrap_or_default()
            )
        }))
    }

    fn job_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.home.join(JOBS)).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_dir())
    }
}

fn is_held(dir: &Path) -> bool {
    File::open(dir.join(NOTE))
        .is_ok_and(|note| matches!(note.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
