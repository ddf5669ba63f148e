//! What a project's own files say about it.

pub(crate) mod javascript;
pub(crate) mod layout;
pub(crate) mod package;
