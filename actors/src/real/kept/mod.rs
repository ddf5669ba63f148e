//! What Marina keeps on this machine for a folder, beside its journal.

pub(super) mod garbage;
mod installed;
pub(super) mod moves;
pub(super) mod places;
pub(super) mod spans;
pub(super) mod spend;
pub(super) mod uncleared;
