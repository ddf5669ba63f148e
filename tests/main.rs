//! The real binary, on real projects, with real Git and test runners. Only the model is scripted.
#![expect(clippy::unwrap_used, reason = "a test's set-up may panic")]

mod arrows;
mod attach;
mod attestations;
mod automation;
mod bad_input;
mod candidates;
mod coder;
mod compatibility;
mod conduct;
mod configuration;
mod confinement;
mod containers;
mod context;
mod crash;
mod crews;
mod daemon;
mod daemon_limits;
mod dashboard;
mod data_roots;
mod deadline;
mod delivery;
mod demo;
mod dry_run;
mod editors;
mod evidence;
mod false_greens;
mod gates;
mod harness;
mod in_process;
mod init;
mod inputs;
mod journal;
mod kills;
mod kits;
mod languages;
mod manners;
mod manual;
mod manual_loop;
mod mcp;
mod mentions;
mod node;
mod one_shot;
mod open_folder;
mod panics;
mod podman;
mod project;
mod reference;
#[cfg(feature = "temporal")]
mod remote;
#[cfg(not(feature = "temporal"))]
mod remote_unbuilt;
mod safety;
mod sandboxes;
mod shortcuts;
mod shots;
mod snapshots;
mod store_faults;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;
mod tmux;
mod undo;
mod wire;
mod workers;
mod world;
