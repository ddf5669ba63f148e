//! The workspace's files as they lie on disk: which there are, and how they are read.

pub(crate) mod ignore_rules;
pub(crate) mod inventory;
pub(crate) mod large;
pub(crate) mod lfs;
pub(crate) mod read;
pub(crate) mod root;
pub(crate) mod sync;
pub(crate) mod text;
pub(crate) mod walk;
