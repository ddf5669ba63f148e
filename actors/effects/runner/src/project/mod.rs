//! The files in which a project says what its commands run, whichever language they start.

pub(crate) mod declared;
pub(crate) mod files;
pub(crate) mod invocation;
pub(crate) mod javascript;
pub(crate) mod makefile;
pub(crate) mod package;
pub(crate) mod shell;
