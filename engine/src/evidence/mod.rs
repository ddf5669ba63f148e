//! What checks were asked for, what they showed, on which bytes, and whether that was earned.

pub mod baseline;
pub mod borrowing;
pub mod comparison;
pub mod delivery;
pub mod dropped;
pub mod edits;
pub mod failures;
pub mod findings;
pub mod inspection;
pub mod named;
pub mod order;
pub mod proof;
pub mod remote;
pub mod run;
pub mod subject;
pub mod uncleared;
pub mod upgrades;
pub mod verdict;
pub mod verification;
