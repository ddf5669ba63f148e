//! The real binary, on real projects, with real Git and test runners. Only the model is scripted.
#![expect(clippy::unwrap_used, reason = "a test's set-up may panic")]

mod agents;
mod cli;
mod durability;
mod evidence;
mod isolation;
mod repository;
mod server;
mod simulation;
mod support;
mod world;
