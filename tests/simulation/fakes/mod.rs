//! What stands in for the folder, the model and the monitors.

pub(crate) mod folder;
pub(crate) mod monitors;
pub(crate) mod script;
pub(crate) mod trees;
