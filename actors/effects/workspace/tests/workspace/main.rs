//! The workspace through its public interface, on real folders and real Git.
#![cfg(test)]

mod browse;
mod confinement;
mod diff;
mod edit;
mod patch;
mod project;
mod restore;
mod snapshot;
