//! Listing and searching.

mod glob;
mod list;
mod query;
mod search;
