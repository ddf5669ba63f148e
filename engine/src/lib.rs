//! Marina's rules, free of input and output.
//!
//! Each aggregate (such as [`world`], [`resident`], [`session`], [`crew`] and [`evidence::verification`]) decides which
//! events a command causes and evolves its state from them. [`verb`] turns a typed line or a tool call
//! into a request, and [`present`] turns a [`reply`] into text. Nothing here touches a file, a process,
//! a socket, a clock or a random number: time, ids and observations arrive inside commands.

pub mod address;
pub mod agent;
pub mod aggregate;
pub mod allowlist;
pub mod approval;
pub mod automation;
pub mod board;
pub mod canvas;
mod catalog;
pub mod channel;
pub mod check;
pub mod comment;
pub mod container;
pub mod conversation;
pub mod crew;
pub mod dashboard;
pub mod dialect;
pub mod evidence;
pub mod gate;
pub mod ids;
pub mod inbox;
pub mod instructions;
pub mod kit;
pub mod ledger;
pub mod limits;
pub mod mcp;
pub mod native;
pub mod options;
pub mod ownership;
pub mod pool;
pub mod present;
pub mod quota;
pub mod recipe;
pub mod redaction;
pub mod refusal;
pub mod reply;
pub mod resident;
pub mod revision;
pub mod sandbox;
pub mod session;
pub mod shot;
pub mod source;
pub mod text;
pub mod transcript;
pub mod verb;
pub mod worker;
pub mod workspace;
pub mod world;
