//! A project folder as plain data: its source, its checks, and what may be asked of it.

pub mod allowlist;
pub mod attachments;
pub mod check;
pub mod coverage;
pub mod customs;
pub mod diff;
pub mod hooks;
pub mod instructions;
pub mod mcp;
pub mod options;
pub mod ownership;
pub mod recipe;
pub mod rules;
pub mod shell;
pub mod shot;
pub mod source;
pub mod templates;
pub mod workspace;
