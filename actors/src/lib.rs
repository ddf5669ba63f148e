//! Marina's running world.
