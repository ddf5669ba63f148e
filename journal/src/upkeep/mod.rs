//! Work on a journal as a whole: auditing, comparing, rebuilding and redacting it.

pub(crate) mod audit;
pub(crate) mod chain;
pub(crate) mod compare;
pub(crate) mod rebuild;
pub(crate) mod redaction;
