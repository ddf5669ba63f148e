//! Unified diffs. All are rendered in process, so no setting or driver of the user's can alter one.

mod conversion;
mod renames;
mod render;
mod uncommitted;

use std::path::PathBuf;

use marina_engine::project::source::TreeId;
use parking_lot::Mutex;

pub(crate) use conversion::{Endings, Settings};
use marina_engine::project::diff::Diff;
pub(crate) use render::{Renderer, Side};
pub(crate) use uncommitted::{StatCache, changed_paths};

use crate::git::{Blob, Mode, Stores, Tree};
use crate::{Error, Workspace, limits};

/// Remembers the last diff between trees, which the checks, the proof and the report of a task all ask for. Trees never change.
#[derive(Debug, Default)]
pub(crate) struct Comparisons(Mutex<Option<(Question, Diff)>>);

type Question = (TreeId, TreeId, PathBuf, usize);

impl Workspace {
    pub fn compare(&self, from: &TreeId, to: &TreeId, path: Option<&str>) -> Result<Diff, Error> {
        self.compare_up_to(from, to, path, limits::MAX_DIFF_BYTES)
    }

    /// A comparison with far more of its text, for a reader who turns pages.
    pub fn compare_at_length(&self, from: &TreeId, to: &TreeId) -> Result<Diff, Error> {
        self.compare_up_to(from, to, None, limits::MAX_PAGED_DIFF_BYTES)
    }

    fn compare_up_to(
        &self,
        from: &TreeId,
        to: &TreeId,
        path: Option<&str>,
        bytes: usize,
    ) -> Result<Diff, Error> {
        let (root, last) = (self.open()?, &self.places.comparisons.0);
        let question = (from.clone(), to.clone(), root.resolve(path.unwrap_or("."))?, bytes);
        if from == to {
            return Ok(Diff::default());
        }
        let known =
            last.lock().as_ref().filter(|(asked, _)| *asked == question).map(|(_, diff)| diff.clone());
        let diff = known.map_or_else(|| between(&self.stores()?, &question), Ok)?;
        *last.lock() = Some((question, diff.clone()));
        Ok(root.screen(diff))
    }
}

fn between(stores: &Stores, (from, to, scope, limit_bytes): &Question) -> Result<Diff, Error> {
    let (from, to) = (stores.tree(from)?, stores.tree(to)?);
    let mut paths = from.differences(&to);
    paths.retain(|path| path.starts_with(scope));
    let (old, new) = (from.blobs(&paths)?, to.blobs(&paths)?);
    let mut renderer = Renderer::up_to(*limit_bytes);
    for path in paths {
        let side = |(mode, blob): &(Mode, Blob)| Side::stored(path, *mode, blob);
        let unseen = |tree: &Tree| tree.leaves_out(path).then_some(Side { mode: Mode::File, bytes: None });
        let (old, new) = (old.get(path).map(side).transpose()?, new.get(path).map(side).transpose()?);
        renderer.add(path, old.or(unseen(&from)), new.or(unseen(&to)));
    }
    Ok(renderer.finish())
}
