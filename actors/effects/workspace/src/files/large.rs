//! Files that are too large to store. A tree has only their hashes, so a verdict still lapses when one changes.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::Error;
use crate::git::{Format, Id};

/// A file system's clock may be this coarse, so a later change to a newer file could leave its times as they are.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// The hashed files by device and inode, each with its size and its change time, which no program can set back.
static KNOWN: Mutex<BTreeMap<(u64, u64), (Stamp, Id)>> = Mutex::new(BTreeMap::new());

type Stamp = (u64, i64, i64);

/// Calls `hash` only if the file may have changed since it last did.
pub(crate) fn id_of(
    file: &Path,
    format: Format,
    hash: impl FnOnce() -> Result<Id, Error>,
) -> Result<Id, Error> {
    let Ok(found) = file.symlink_metadata() else { return hash() };
    let (key, stamp) = ((found.dev(), found.ino()), (found.len(), found.ctime(), found.ctime_nsec()));
    if let Some((_, id)) = KNOWN.lock().get(&key).filter(|(seen, id)| *seen == stamp && id.format() == format)
    {
        return Ok(*id);
    }
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs());
    let is_settled = changed.elapsed().is_ok_and(|age| age > SETTLING_TIME);
    let id = hash()?;
    KNOWN.lock().extend(is_settled.then_some((key, (stamp, id))));
    Ok(id)
}
