//! Crashes, damaged stores and old formats: nothing is lost.

pub(crate) mod compatibility;
pub(crate) mod crash;
pub(crate) mod journal;
pub(crate) mod kills;
pub(crate) mod panics;
pub(crate) mod safety;
pub(crate) mod snapshots;
pub(crate) mod store_faults;
