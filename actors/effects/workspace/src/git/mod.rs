//! Git's objects, and the `git` program that stores them.

mod commit;
mod lookup;
mod object;
mod pack;
mod program;
mod reader;
mod repository;
mod store;
mod tree;
mod vault;

pub use commit::tree_of_commit;
pub(crate) use object::{Format, Id, Kind, Mode};
pub(crate) use pack::{Hashed, Pack};
pub(crate) use program::{Git, probe, records};
pub(crate) use repository::{Repository, is_repository, locate};
pub(crate) use store::{Blob, Store, Stores, Tree};
pub(crate) use tree::{Item, build_trees};
pub(crate) use vault::{Vault, bare, copy_objects};
