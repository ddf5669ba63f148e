//! The running world: actors that host the engine's aggregates, and the work that goes on between them.
//!
//! [`Marina::start`] recovers a world from its journal, and a [`Client`] sends it lines. Each command runs
//! as a task off every mailbox: it asks actors to decide and record, and starts an effect only once the
//! intent is durable. Everything outside the process is reached through the four [`seams`].

mod audience;
pub mod audit;
mod authority;
mod automations;
mod caller;
mod checking;
mod client;
mod codec;
mod coder;
mod config;
mod crews;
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
pub mod real;
mod recovery;
mod registry;
mod sandboxes;
mod scope;
pub mod seams;
mod snapshot;
mod spending;
mod verbs;
mod workers;
mod workforce;

pub use self::client::{Background, Client, Preferences, Target};
pub use self::config::Config;
pub use self::entry::{Entry, OWNER};
pub use self::marina::Marina;
pub use self::mentions::Mentions;
