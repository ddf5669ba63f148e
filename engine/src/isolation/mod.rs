//! Where work runs apart from the host: containers, sandboxes and Kits.

pub mod container;
pub mod kit;
pub mod sandbox;
