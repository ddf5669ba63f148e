//! Tree objects, built in process.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use marina_engine::project::ownership::FileVersion;

use super::{Format, Id, Kind, Mode};

/// One path of a tree that has been flattened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) mode: Mode,
    pub(crate) id: Id,
}

/// The start of the id of a file that is left out.
const LEFT_OUT: [u8; 4] = [0x1e, 0xf7, 0x00, 0x07];

impl Item {
    /// Stands for a file that is too large to store, whose hash is `id`. To Git it is a submodule's commit, which is
    /// the one kind of entry that needs no object.
    pub(crate) fn left_out(mut id: Id) -> Self {
        match &mut id {
            Id::Sha1(bytes) => bytes[..LEFT_OUT.len()].copy_from_slice(&LEFT_OUT),
            Id::Sha256(bytes) => bytes[..LEFT_OUT.len()].copy_from_slice(&LEFT_OUT),
        }
        Self { mode: Mode::Submodule, id }
    }

    /// Stands for a file or a directory that a survey has not looked at.
    pub(crate) fn unsaved(format: Format) -> Self {
        Self::left_out(format.id(Kind::Blob, b""))
    }

    pub(crate) fn is_unsaved(self) -> bool {
        self.is_left_out() && self == Self::unsaved(self.id.format())
    }

    pub(crate) fn version(self) -> FileVersion {
        FileVersion(format!("{} {}", self.mode.octal(), self.id))
    }

    pub(crate) fn of_version(FileVersion(text): &FileVersion) -> Option<Self> {
        let (mode, id) = text.split_once(' ')?;
        Some(Self { mode: Mode::parse(mode.as_bytes())?, id: Id::parse(id.as_bytes())? })
    }

    pub(crate) fn is_left_out(self) -> bool {
        self.mode == Mode::Submodule && self.id.as_bytes().starts_with(&LEFT_OUT)
    }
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
