//! The real binary, on real projects, with real Git and test runners. Only the model is scripted.
#![expect(clippy::unwrap_used, reason = "a test's set-up may panic")]

mod attach;
mod attestations;
mod bad_input;
mod candidates;
mod coder;
mod compatibility;
mod conduct;
mod confinement;
mod context;
mod crash;
mod crews;
mod daemon;
mod daemon_limits;
mod data_roots;
mod deadline;
mod delivery;
mod demo;
mod false_greens;
mod gates;
mod harness;
mod journal;
mod kills;
mod languages;
mod manual_loop;
mod one_shot;
mod open_folder;
mod panics;
mod project;
mod reference;
mod snapshots;
mod store_faults;
mod terminal;
mod undo;
mod wire;
mod world;
