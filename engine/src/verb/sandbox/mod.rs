//! The `code` verbs for a sandbox, its projects and its services. Their first words are common in tasks, so on a
//! terminal those that take free words need `code` before them.

mod lifecycle;
mod projects;
mod services;

pub use self::lifecycle::*;
pub use self::projects::*;
pub use self::services::*;
