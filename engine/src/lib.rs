//! Marina's rules, free of input and output.
//!
//! Each aggregate, such as a [`session`], decides which events a command causes and evolves its state from them.
//! [`verb`] turns a typed line or a call into a request, and words its reply. Nothing here touches a file, a process,
//! a socket, a clock or a random number: time, ids and observations arrive inside commands.

pub mod agents;
pub mod automation;
pub mod automation_file;
pub mod base;
mod catalog;
pub mod comment;
pub mod evidence;
pub mod isolation;
pub mod project;
pub mod session;
pub mod syntax;
pub mod verb;
pub mod world;
