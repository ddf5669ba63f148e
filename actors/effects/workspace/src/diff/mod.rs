//! Unified diffs. All are rendered in process, so no setting or driver of the user's can alter one.

mod conversion;
mod render;
mod uncommitted;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use marina_engine::project::source::TreeId;

pub(crate) use conversion::Settings;
use marina_engine::project::diff::Diff;
pub(crate) use render::{Renderer, Side};
pub(crate) use uncommitted::{StatCache, changed_paths, git_state, uncommitted};

use crate::Error;
use crate::git::{Blob, Mode, Stores, Tree};

/// Remembers the last one, which the checks, the proof and the report of a task all ask for. Trees never change.
#[derive(Debug, Default)]
pub(crate) struct Comparisons(Mutex<Option<(Question, Diff)>>);

type Question = (TreeId, TreeId, PathBuf, usize);

impl Comparisons {
    pub(crate) fn between(
        &self,
        stores: &Stores,
        from: &TreeId,
        to: &TreeId,
        scope: PathBuf,
        limit_bytes: usize,
    ) -> Result<Diff, Error> {
        let (last, question) = (
            || self.0.lock().unwrap_or_else(PoisonError::into_inner),
            (from.clone(), to.clone(), scope, limit_bytes),
        );
        if let Some((_, diff)) = last().as_ref().filter(|(asked, _)| *asked == question) {
            return Ok(diff.clone());
        }
        let diff = between(stores, &question)?;
        *last() = Some((question, diff.clone()));
        Ok(diff)
    }
}

fn between(stores: &Stores, (from, to, scope, limit_bytes): &Question) -> Result<Diff, Error> {
    let (from, to) = rayon::join(|| stores.tree(from), || stores.tree(to));
    let (from, to) = (from?, to?);
    let mut paths = from.differences(&to);
    paths.retain(|path| path.starts_with(scope));
    let (old, new) = rayon::join(|| from.blobs(&paths), || to.blobs(&paths));
    let (old, new) = (old?, new?);
    let mut renderer = Renderer::up_to(*limit_bytes);
    for path in paths {
        let side = |(mode, blob): &(Mode, Blob)| Side::stored(path, *mode, blob);
        let unseen = |tree: &Tree| tree.leaves_out(path).then_some(Side { mode: Mode::File, bytes: None });
        let (old, new) = (old.get(path).map(side).transpose()?, new.get(path).map(side).transpose()?);
        renderer.add(path, old.or(unseen(&from)), new.or(unseen(&to)));
    }
    Ok(renderer.finish())
}
