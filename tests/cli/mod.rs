//! The program as a person starts it.

pub(crate) mod bad_input;
pub(crate) mod configuration;
pub(crate) mod conversation;
mod demo;
pub(crate) mod dry_run;
mod habits;
pub(crate) mod init;
pub(crate) mod inputs;
mod json;
pub(crate) mod manners;
pub(crate) mod manual_loop;
pub(crate) mod one_shot;
pub(crate) mod shortcuts;
pub(crate) mod terminal;
