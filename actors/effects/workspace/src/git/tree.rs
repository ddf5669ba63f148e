//! Tree objects, built in process.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Format, Id, Kind, Mode};

/// One path of a tree that has been flattened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) mode: Mode,
    pub(crate) id: Id,
}

/// The root's id, and the id and bytes of every tree, children first.
///
/// `items` must be sorted by the bytes of their paths, which is also Git's order within each tree.
pub(crate) fn build_trees(format: Format, items: &[(&PathBuf, Item)]) -> (Id, Vec<(Id, Vec<u8>)>) {
    let items: Vec<_> = items.iter().map(|(path, item)| (path.as_os_str().as_bytes(), *item)).collect();
    let mut trees = Vec::new();
    (build(format, &items, 0, &mut trees), trees)
}

/// All of `items` share their first `depth_bytes`, the path of this tree.
fn build(
    format: Format,
    mut items: &[(&[u8], Item)],
    depth_bytes: usize,
    trees: &mut Vec<(Id, Vec<u8>)>,
) -> Id {
    let mut bytes = Vec::new();
    while let Some(&(path, item)) = items.first() {
        let rest = &path[depth_bytes..];
        let (mode, name, id, count) = match memchr::memchr(b'/', rest) {
            None => (item.mode.octal(), rest, item.id, 1),
            Some(slash) => {
                let dir = &path[..=depth_bytes + slash];
                let count = items.partition_point(|(path, _)| path.starts_with(dir));
                ("40000", &rest[..slash], build(format, &items[..count], dir.len(), trees), count)
            }
        };
        for part in [mode.as_bytes(), b" ", name, b"\0", id.as_bytes()] {
            bytes.extend_from_slice(part);
        }
        items = &items[count..];
    }
    let id = format.id(Kind::Tree, &bytes);
    trees.push((id, bytes));
    id
}
