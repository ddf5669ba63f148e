//! Marina's rules, free of input and output.
//!
//! Each aggregate (such as [`world`], [`resident`], [`session`], [`crew`] and [`evidence::verification`]) decides which
//! events a command causes and evolves its state from them. [`verb`] turns a typed line or a tool call
//! into a request, and [`present`] turns a [`reply`] into text. Nothing here touches a file, a process,
//! a socket, a clock or a random number: time, ids and observations arrive inside commands.

pub mod agents;
pub mod automation;
pub mod base;
mod catalog;
pub mod comment;
pub mod evidence;
pub mod isolation;
pub mod present;
pub mod project;
pub mod reply;
pub mod session;
pub mod verb;
pub mod world;
