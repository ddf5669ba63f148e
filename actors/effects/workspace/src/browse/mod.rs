//! Listing and searching.

mod list;
mod query;
mod search;
