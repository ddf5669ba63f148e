//! Marina's rules, free of input and output.
//!
//! Each aggregate ([`world`], [`workspace`], [`resident`], [`session`], [`verification`]) decides which
//! events a command causes and evolves its state from them. [`verb`] turns a typed line or a tool call
//! into a request, and [`present`] turns a [`reply`] into text. Nothing here touches a file, a process,
//! a socket, a clock or a random number: time, ids and observations arrive inside commands.

pub mod aggregate;
pub mod allowlist;
pub mod check;
pub mod delivery;
pub mod ids;
pub mod limits;
pub mod options;
pub mod present;
pub mod proof;
pub mod recipe;
pub mod refusal;
pub mod reply;
pub mod resident;
pub mod session;
pub mod source;
pub mod subject;
pub mod text;
pub mod transcript;
pub mod verb;
pub mod verdict;
pub mod verification;
pub mod workspace;
pub mod world;
