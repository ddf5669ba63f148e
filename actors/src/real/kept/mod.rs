//! What Marina keeps on this machine for a folder, beside its journal.

pub(crate) mod garbage;
pub(crate) mod moves;
pub(crate) mod places;
pub(crate) mod uncleared;
