//! The running world: actors that host the engine's aggregates, and the work that goes on between them.
//!
//! [`Marina::start`] recovers a world from its journal, and a [`Client`] sends it lines. Each command runs
//! as a task off every mailbox: it asks actors to decide and record, and starts an effect only once the
//! intent is durable. Everything outside the process is reached through the four [`seams`].

mod attempts;
mod audience;
pub mod audit;
mod automations;
mod changes;
mod checking;
mod client;
mod codec;
mod coder;
mod config;
mod context;
mod crews;
mod dispatch;
pub mod dry;
mod entry;
mod hiring;
mod hold;
mod host;
mod jobs;
mod mail;
mod marina;
mod memory;
mod mentions;
mod native;
mod ownership;
mod processes;
pub mod real;
mod recovery;
mod registry;
mod sandboxes;
pub mod seams;
mod shots;
mod snapshot;
mod spending;
mod submission;
mod triggers;
mod uncleared;
mod verbs;
mod workers;
mod workforce;

pub use self::client::{Client, Preferences, Target};
pub use self::config::{Config, Mentions, OWNER};
pub use self::context::Background;
pub use self::entry::Entry;
pub use self::marina::Marina;
