//! Frees what nobody needs any more: expired checkpoints, and the caches of folders that are gone. It reads journals,
//! and changes none.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use marina_engine::base::aggregate::{Aggregate, split_stream};
use marina_engine::session::{Body, Draft, EffectOutcome, Event, Session};
use marina_journal::{Audit, Error as JournalError};

use super::places;
use crate::runtime::codec;

#[derive(Default)]
pub struct Freed {
    pub checkpoints: usize,
    pub checkpoint_bytes: u64,
    /// Each with the size of its caches.
    pub vanished_folders: Vec<(String, u64)>,
    /// What could not be read or freed.
    pub troubles: Vec<String>,
}

/// What the journals say.
#[derive(Default)]
struct Known {
    /// Checkpoints that somebody may have asked for.
    asked_for: BTreeSet<String>,
    /// Each folder that has had a session, with the name of its caches.
    folders: BTreeSet<(String, String)>,
}

/// `worlds` are the state folders of all the worlds in `marina_home`.
pub fn collect_garbage(marina_home: &Path, worlds: &[PathBuf]) -> Freed {
    let (mut freed, mut known) = (Freed::default(), Known::default());
    for world in worlds {
        freed.troubles.extend(known.read(world).err());
    }
    let is_all_known = freed.troubles.is_empty();
    for vault in fs::read_dir(places::vaults(marina_home)).into_iter().flatten().flatten() {
        let (vault, was_asked_for) =
            (vault.path(), |name: &str| !is_all_known || known.asked_for.contains(name));
        let bytes = size(&vault);
        match marina_workspace::expire(&vault, SystemTime::now(), was_asked_for) {
            Ok(expired) => freed.checkpoints += expired,
            Err(why) => freed.troubles.push(format!("{}: {why}", vault.display())),
        }
        freed.checkpoint_bytes += bytes.saturating_sub(size(&vault));
    }
    for (root, name) in known.folders.into_iter().filter(|(root, _)| matches!(fs::exists(root), Ok(false))) {
        let cache = places::caches().map(|caches| caches.join(name));
        let Some(cache) = cache.filter(|cache| cache.exists()) else { continue };
        let bytes = size(&cache);
        match marina_process::Scratch::remove_leftover(&cache) {
            Ok(()) => freed.vanished_folders.push((root, bytes)),
            Err(why) => freed.troubles.push(format!("Cannot remove {}: {why}.", cache.display())),
        }
    }
    freed
}

impl Known {
    fn read(&mut self, world: &Path) -> Result<(), String> {
        let audit = match Audit::open(&world.join("journal")) {
            Err(JournalError::Absent { .. }) => return Ok(()),
            audit => audit.map_err(|why| why.to_string())?,
        };
        for record in audit.records() {
            let record = record.map_err(|why| format!("{}: {why}", world.display()))?;
            let is_session = split_stream(&record.stream).0 == Session::KIND;
            match is_session.then(|| codec::decode(&record.payload).ok()).flatten() {
                Some(Event::SessionStarted { root, .. }) => {
                    self.folders.insert((root.clone(), places::identity(world, &root)));
                }
                Some(Event::EffectEnded {
                    outcome: EffectOutcome::Produced(Draft { id, body: Body::Checkpoint { title, .. } }),
                    ..
                }) if !is_marinas_own(&title) => {
                    self.asked_for.insert(id.0);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Only titles that end in one of Marina's ids, since a person might choose any other.
fn is_marinas_own(title: &str) -> bool {
    let starts = ["Before undoing run_", "Before reverting to checkpoint_"];
    title.strip_prefix("Before task ").is_some_and(|number| number.parse::<u64>().is_ok())
        || starts.iter().any(|start| title.starts_with(start))
}

fn size(folder: &Path) -> u64 {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    let found = walk.flatten().filter_map(|entry| entry.metadata().ok());
    found.filter(|found| found.is_file()).map(|file| file.len()).sum()
}
