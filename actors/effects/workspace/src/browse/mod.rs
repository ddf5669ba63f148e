//! Listing and searching.

pub(crate) mod list;
pub(crate) mod query;
pub(crate) mod search;
