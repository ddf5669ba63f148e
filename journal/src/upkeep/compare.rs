//! Comparing sled with the mirror. Opening sled rewrites its file, so only a copy is ever opened.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::entries::Entries;
use crate::entry::Boundary;
use crate::layout::SLED;
use crate::store::Store;
use crate::{Error, folder};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// sled holds every record compared, and `ahead` more: later commits, or ones that a crash kept from the mirror.
    Agrees { ahead: u64 },
    /// A running writer may have torn the copy, so nothing is known of the records from `from_seq` on.
    Incomplete { from_seq: u64, cause: String },
}

pub(crate) fn compare(dir: &Path, records: u64) -> Result<Comparison, Error> {
    let had_writer = folder::is_held(dir);
    let copy = copy_of_sled(dir, &std::env::temp_dir())?;
    let may_be_torn = had_writer || folder::is_held(dir);
    let mut from_seq = 1;
    let compared = Store::open(copy.path()).and_then(|store| {
        let compared = compare_records(dir, &store, records, &mut from_seq);
        // What the copy does at closing says nothing about the journal.
        drop(store.close());
        compared
    });
    match compared {
        Ok(ahead) => Ok(Comparison::Agrees { ahead }),
        Err(Error::Damaged { dir: found_in, cause }) if found_in == copy.path() => {
            if may_be_torn {
                return Ok(Comparison::Incomplete { from_seq, cause });
            }
            Err(Error::Damaged { dir: dir.to_owned(), cause: format!("from record {from_seq} on, {cause}") })
        }
        Err(other) => Err(other),
    }
}

/// Returns how many more records sled holds. `next_seq` is left at the first that did not compare equal.
fn compare_records(dir: &Path, store: &Store, records: u64, next_seq: &mut u64) -> Result<u64, Error> {
    let head = store.head()?;
    let mut unsettled = BTreeSet::new();
    for mirrored in Entries::new(dir).take(records as usize) {
        let (hash, entry) = mirrored?;
        let seq = entry.seq;
        if seq > head.seq {
            return Err(store.ends_early(&head));
        }
        if store.entry(seq)?.0 != hash || seq == head.seq && head.hash != hash {
            // No torn copy explains a different record that matches its own hash.
            let cause = format!("sled and the mirror differ at record {seq}");
            return Err(Error::Damaged { dir: dir.to_owned(), cause });
        }
        if store.seq_of(&entry.stream, entry.version)? != Some(seq) {
            return Err(store.damaged("sled's index of streams is wrong"));
        }
        if entry.boundary == Boundary::EndsUnsettled {
            unsettled.insert(entry.stream);
        } else {
            unsettled.remove(&entry.stream);
        }
        *next_seq = seq + 1;
    }
    if head.seq == records && store.unsettled_streams()? != unsettled {
        return Err(store.damaged("sled's index of unsettled streams is wrong"));
    }
    Ok(head.seq.saturating_sub(records))
}

/// A private folder under `parent` that [`Store::open`] can take for the journal.
pub(crate) fn copy_of_sled(dir: &Path, parent: &Path) -> Result<TempDir, Error> {
    let private = Permissions::from_mode(0o700);
    let copy = tempfile::Builder::new().prefix("marina-sled-").permissions(private).tempdir_in(parent);
    let copy = copy.map_err(Error::io(parent))?;
    copy_tree(&dir.join(SLED), &copy.path().join(SLED)).map_err(Error::io(copy.path()))?;
    Ok(copy)
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let copied = if from.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))
        })
    } else {
        fs::copy(from, to).map(drop)
    };
    // A writer replaces its snapshot files as it goes, and a lost file shows when the copy is read.
    folder::unless_absent(copied)
}
