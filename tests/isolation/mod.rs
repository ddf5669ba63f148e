//! The fence, containers, sandboxes, Kits and remote checks.

pub(crate) mod containers;
pub(crate) mod fence;
pub(crate) mod kits;
pub(crate) mod planted;
#[cfg(feature = "temporal")]
pub(crate) mod remote;
#[cfg(not(feature = "temporal"))]
pub(crate) mod remote_unbuilt;
pub(crate) mod rules;
pub(crate) mod sandboxes;
