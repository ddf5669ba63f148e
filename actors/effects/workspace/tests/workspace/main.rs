//! The workspace through its public interface, on real folders and real Git.
#![cfg(test)]

mod amend;
mod browse;
mod candidate_copy;
mod capture;
mod comparison_copy;
mod confinement;
mod delivery;
mod diff;
mod edit;
mod lending;
mod patch;
mod project;
mod restore;
mod snapshot;
