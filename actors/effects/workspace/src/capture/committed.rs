//! What a capture becomes in a commit.

use std::path::Path;

use marina_engine::project::source::{Capture, TreeId};

use crate::diff::{Endings, Settings};
use crate::git::{Item, Kind, Mode};
use crate::{Error, Workspace};

impl Workspace {
    /// The tree that `git add -A` makes of the captured files. It differs from the capture's own where Git converts
    /// line endings or ignores the executable bit. A capture refuses every other conversion.
    pub fn as_committed(&self, capture: &Capture) -> Result<TreeId, Error> {
        let (_, stores) = self.whole(&self.candidate_repository()?)?;
        let repository = stores.repository().ok_or(Error::NothingToCapture)?;
        let (tree, settings) = (stores.tree(&capture.tree)?, Settings::load(repository)?);
        let base = capture.base.as_ref().map(|commit| stores.tree(&TreeId(commit.clone()))).transpose()?;
        let committed = |path: &Path| base.as_ref().and_then(|base| base.file(path));
        let differs =
            |(path, item): &(&Path, &Item)| item.mode.is_regular() && committed(path) != Some(**item);
        let paths: Vec<&Path> = tree
            .items
            .iter()
            .map(|(path, item)| (path.as_path(), item))
            .filter(differs)
            .map(|(path, _)| path)
            .collect();
        let (endings, new) = (settings.endings(repository, &paths)?, tree.blobs(&paths)?);
        let old = base.as_ref().map(|base| base.blobs(&paths)).transpose()?.unwrap_or_default();
        let (mut items, mut blobs) = (tree.items.clone(), Vec::new());
        for path in paths {
            let mut item = items[path];
            if !settings.trusts_executable_bit {
                item.mode = committed(path)
                    .map(|old| old.mode)
                    .filter(|mode| mode.is_regular())
                    .unwrap_or(Mode::File);
            }
            if endings[path] != Endings::Kept {
                let before = old.get(path).map(|(_, blob)| blob.load(path)).transpose()?.unwrap_or_default();
                let bytes = endings[path].apply(new[path].1.load(path)?, &before);
                item.id = item.id.format().id(Kind::Blob, &bytes);
                blobs.push((item.id, bytes));
            }
            items.insert(path.to_owned(), item);
        }
        stores.public()?.put_tree(&items, &blobs)
    }
}
