//! The running world: actors that host the engine's aggregates, and the work that goes on between them.
//!
//! [`Marina::start`] recovers a world from its journal, and a [`Client`] sends it lines. Each command runs
//! as a task off every mailbox: it asks actors to decide and record, and starts an effect only once the
//! intent is durable. Everything outside the process is reached through the four [`seams`].

pub mod audit;
mod caller;
mod checking;
mod client;
mod codec;
mod coder;
mod host;
mod marina;
pub mod real;
mod recovery;
mod registry;
mod scope;
pub mod seams;
mod snapshot;
mod verbs;

pub use self::client::{Background, Client, Preferences};
pub use self::marina::Marina;
