//! How many records the mirror held at its last sync.
//!
//! sled and the mirror each show what the other has lost. This shows a cut to a reader who has only the
//! mirror, and to anyone when both were cut. It is never synced: a stale or lost one only claims less.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::layout::TALLY;
use crate::{Error, folder, framing};

/// 0 if there is none, or it is torn.
pub(crate) fn read(dir: &Path) -> u64 {
    let bytes = fs::read(dir.join(TALLY)).unwrap_or_default();
    framing::unframe(&bytes).and_then(|number| number.try_into().ok()).map_or(0, u64::from_be_bytes)
}

/// Writes the tally in place and at a fixed width, so that it needs no room on a full disk.
pub(crate) fn write(dir: &Path, records: u64) -> Result<(), Error> {
    let path = dir.join(TALLY);
    let frame = framing::frame(&records.to_be_bytes());
    folder::open_or_create(&path)?.write_all_at(&frame, 0).map_err(Error::io(&path))
}
