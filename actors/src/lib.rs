//! The running world: actors that host the engine's aggregates, and the work that goes on between them.
//!
//! [`Marina::start`] recovers a world from its journal, and a [`Client`] sends it lines. Each command runs
//! as a task off every mailbox: it asks actors to decide and record, and starts an effect only once the
//! intent is durable. Everything outside the process is reached through the four [`seams`].

mod agents;
mod approvals;
pub mod audit;
mod background;
mod commands;
mod context;
pub mod dry;
mod evidence;
mod marina;
pub mod real;
mod recovery;
pub mod runtime;
mod sandboxes;
mod world;

pub use self::commands::client::{Client, Preferences, Target};
pub use self::context::Background;
pub use self::marina::Marina;
pub use self::runtime::config::{Config, Mentions, OWNER};
pub use self::world::entry::Entry;
