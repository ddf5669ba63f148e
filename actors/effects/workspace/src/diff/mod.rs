//! Unified diffs. All are rendered in process, so no setting or driver of the user's can alter one.

mod conversion;
mod render;
mod uncommitted;

use std::path::Path;

use marina_engine::source::{Diff, TreeId};

pub(crate) use conversion::Settings;
pub(crate) use render::{Renderer, Side};
pub(crate) use uncommitted::{StatCache, changed_paths, git_state, uncommitted};

use crate::Error;
use crate::git::{Blob, Mode, Stores};

pub(crate) fn between(stores: &Stores, from: &TreeId, to: &TreeId, scope: &Path) -> Result<Diff, Error> {
    let (from, to) = (stores.tree(from)?, stores.tree(to)?);
    let mut paths = from.differences(&to);
    paths.retain(|path| path.starts_with(scope));
    let (old, new) = (from.blobs(&paths)?, to.blobs(&paths)?);
    let mut renderer = Renderer::default();
    for path in paths {
        let side = |(mode, blob): &(Mode, Blob)| Side::stored(path, *mode, blob);
        renderer.add(path, old.get(path).map(side).transpose()?, new.get(path).map(side).transpose()?);
    }
    Ok(renderer.finish())
}
