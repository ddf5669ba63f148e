//! Checks on Marina's own source and manual.

pub(crate) mod arrows;
pub(crate) mod build;
pub(crate) mod guides;
pub(crate) mod manual;
pub(crate) mod reference;
