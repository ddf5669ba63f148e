//! The verdict, on projects as people lay them out and on the shortcuts that a coder may take.

pub(crate) mod attestations;
mod borrowing;
pub(crate) mod candidates;
mod check;
mod commit;
mod contracts;
pub(crate) mod data_roots;
pub(crate) mod delivery;
mod failures;
pub(crate) mod false_greens;
mod hooks;
pub(crate) mod languages;
mod projects;
mod proof;
mod reach;
mod shop;
pub(crate) mod undo;
