//! Makes a tree that was never on disk, such as new source under old tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use marina_engine::project::source::TreeId;

use crate::git::{Item, Kind, Mode};
use crate::paths::parents;
use crate::{Error, Workspace};

/// What one path of an amended tree becomes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Amendment {
    /// The entry as the other tree has it: content, mode or absence.
    Take,
    /// A regular file, executable if the one that it replaces was.
    Bytes(Vec<u8>),
    Remove,
}

impl Workspace {
    /// Stores `tree` with `changes` made in order. No file of the workspace is touched.
    pub fn amend(
        &self,
        tree: &TreeId,
        from: &TreeId,
        changes: &[(String, Amendment)],
    ) -> Result<TreeId, Error> {
        let (root, stores) = (self.open()?, self.stores()?);
        let (tree, from) = (stores.tree(tree)?, stores.tree(from)?);
        let (store, mut items) = (tree.store, tree.items);
        // Of two trees, one may be from before `git init`. Its files must then be carried over.
        let same_store = store.git_dir() == from.store.git_dir();
        let mut blobs = Vec::new();
        let mut new_file = |mode, bytes: Vec<u8>| {
            let id = store.format().id(Kind::Blob, &bytes);
            blobs.push((id, bytes));
            Item { mode, id }
        };
        for (path, amendment) in changes {
            let path = root.literal(path)?;
            let item = match (amendment, from.file(&path)) {
                (Amendment::Take, Some(item)) if !same_store => {
                    Some(new_file(item.mode, from.store.blobs([item.id])?[&item.id].load(&path)?))
                }
                (Amendment::Take, _) => from.items.get(&path).copied(),
                (Amendment::Remove, _) => None,
                (Amendment::Bytes(bytes), other) => {
                    let mode = items.get(&path).copied().or(other).map(|item| item.mode);
                    Some(new_file(mode.filter(|mode| mode.is_regular()).unwrap_or(Mode::File), bytes.clone()))
                }
            };
            items.remove(&path);
            if let Some(item) = item {
                make_room(&mut items, &path);
                items.insert(path, item);
            }
        }
        store.put_tree(&items, &blobs)
    }
}

/// One name cannot be both a file and a directory.
pub(crate) fn make_room(items: &mut BTreeMap<PathBuf, Item>, path: &Path) {
    let below =
        items.range(path.to_owned()..).map(|(held, _)| held).take_while(|held| held.starts_with(path));
    let obstacles: Vec<_> = below.cloned().chain(parents(path).map(PathBuf::from)).collect();
    for obstacle in obstacles {
        items.remove(&obstacle);
    }
}
