//! What checks were asked for, what they showed, on which bytes, and whether that was earned.

pub mod borrowing;
pub mod delivery;
pub mod order;
pub mod proof;
pub mod remote;
pub mod subject;
pub mod verdict;
pub mod verification;
