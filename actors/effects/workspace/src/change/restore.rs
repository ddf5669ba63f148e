//! Returns a workspace to a snapshot.
//!
//! Only what `current` holds is ever overwritten or deleted, so whatever a restore removes can itself
//! be restored.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use marina_engine::project::source::TreeId;

use super::{Content, Step, Version};
use crate::Error;
use crate::files::ignore_rules::IgnoreRules;
use crate::files::root::{Root, Stat};
use crate::files::walk::is_cache;
use crate::git::{Mode, Stores, is_repository};
use crate::paths::parents;

/// Of a file that is on disk but not in `current`, `was_passed_over` says whether it was there then too.
/// No ignore rule keeps back a file that `is_wanted`.
pub(super) fn plan(
    root: &Root,
    stores: &Stores,
    target: &TreeId,
    current: &TreeId,
    was_passed_over: impl Fn(&Path) -> bool,
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<Step>, Error> {
    let (target, current) = (stores.tree(target)?, stores.tree(current)?);
    let mut differences = current.differences(&target);
    differences.retain(|path| !current.leaves_out(path) && !target.leaves_out(path));
    let rules = IgnoreRules::of(&target)?;
    let [target_dirs, captured_dirs] = [&target, &current]
        .map(|tree| tree.items.keys().flat_map(|path| parents(path)).collect::<HashSet<_>>());
    let was_cache = |dir: &Path| !target_dirs.contains(dir) && is_cache(&root.path().join(dir));
    let is_nested = |dir: &Path| {
        [&target, &current]
            .iter()
            .any(|tree| tree.items.get(dir).is_some_and(|item| item.mode == Mode::Submodule))
            || !captured_dirs.contains(dir)
                && current.file(dir).is_none()
                && is_repository(&root.path().join(dir))
    };

    let mut files = root.files();
    let mut paths = Vec::new();
    let mut permissions = HashMap::new();
    for path in differences.into_iter().filter(|path| root.admits(path) && !parents(path).any(is_nested)) {
        let on_disk = files.stat(path)?;
        let is_ignored = match (current.file(path), target.file(path)) {
            // It is there, yet the snapshot just taken passed over it.
            (None, _) => matches!(on_disk, Some(Stat::Blob { .. } | Stat::Special)) && was_passed_over(path),
            // The target may lack it only because it was ignored then.
            (Some(_), None) => rules.ignore(path) || parents(path).any(was_cache),
            (Some(_), Some(_)) => false,
        };
        if !is_ignored || is_wanted(path) {
            paths.push(path);
        }
        if let Some(Stat::Blob { mode: Mode::File | Mode::Executable, permissions: kept, .. }) = on_disk {
            permissions.insert(path, kept);
        }
    }

    let (mut before, mut after) = (current.blobs(&paths)?, target.blobs(&paths)?);
    let steps = paths.into_iter().map(|path| {
        let permissions = permissions.get(path).copied();
        let version = |(mode, blob)| Version { mode, permissions, content: Content::Stored(blob) };
        Step {
            path: path.into(),
            before: before.remove(path).map(version),
            after: after.remove(path).map(version),
        }
    });
    // Trees in different hash formats differ at every path, equal files included.
    let same_format = current.store.format() == target.store.format();
    Ok(steps.filter(|step| same_format || !changes_nothing(step)).collect())
}

fn changes_nothing(Step { path, before, after }: &Step) -> bool {
    let (Some(before), Some(after)) = (before, after) else { return false };
    before.mode == after.mode && matches!((before.bytes(path), after.bytes(path)), (Ok(a), Ok(b)) if a == b)
}
