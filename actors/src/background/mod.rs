//! Work that starts with nobody waiting for it: automations, and the jobs that a tag starts.

pub(crate) mod automations;
pub(crate) mod mentions;
