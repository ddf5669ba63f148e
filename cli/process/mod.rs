//! This run of the program: its errors, its home, its memory, its signals and its panics.

pub(crate) mod entries;
pub(crate) mod error;
pub(crate) mod home;
pub(crate) mod memory;
pub(crate) mod panics;
pub(crate) mod piped;
pub(crate) mod signals;
