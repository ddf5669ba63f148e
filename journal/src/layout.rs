//! What a journal's folder holds, by name, and the version of that arrangement.

pub(crate) const FORMAT: u32 = 2;

pub(crate) const BLOBS: &str = "blobs";
pub(crate) const MIRROR: &str = "mirror";
pub(crate) const SLED: &str = "sled";
pub(crate) const TALLY: &str = "tally";
