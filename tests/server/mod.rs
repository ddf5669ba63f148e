//! The daemon and its clients: the wire, the dashboard and editors.

pub(crate) mod attach;
mod calls;
pub(crate) mod daemon;
pub(crate) mod daemon_limits;
pub(crate) mod dashboard;
pub(crate) mod editors;
pub(crate) mod open_folder;
mod programs;
mod telnet;
