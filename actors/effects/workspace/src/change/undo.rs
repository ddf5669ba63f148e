//! Takes back or brings in the changes between two snapshots, around whatever else has been edited.

use std::collections::HashSet;
use std::path::Path;

use marina_engine::source::TreeId;

use super::{Content, Step, Version, restore};
use crate::Error;
use crate::git::Stores;
use crate::ignore_rules::IgnoreRules;
use crate::paths::shown;
use crate::root::{Root, Stat};

pub(super) fn plan(
    root: &Root,
    stores: &Stores,
    before: &TreeId,
    after: &TreeId,
) -> Result<Vec<Step>, Error> {
    // A file that `after` lacks without ignoring it was deleted, so one that is there now is a later edit.
    let rules = IgnoreRules::of(&stores.tree(after)?)?;
    let changes = restore::plan_around(root, stores, before, after, |path| rules.ignore(path))?;
    combine(root, changes, Vec::new(), Error::UndoConflict)
}

/// To go from `base` to `theirs` is to undo the way from `theirs` to `base`, except that nothing may be passed over.
pub(super) fn merge(
    root: &Root,
    stores: &Stores,
    base: &TreeId,
    theirs: &TreeId,
) -> Result<Vec<Step>, Error> {
    let changes = restore::plan_around(root, stores, theirs, base, |_| false)?;
    let planned: HashSet<&Path> = changes.iter().map(|step| step.path.as_path()).collect();
    let (base, theirs) = (stores.tree(base)?, stores.tree(theirs)?);
    let is_settled = |path: &Path| theirs.file(path).is_none() && matches!(root.files().stat(path), Ok(None));
    let passed_over =
        base.differences(&theirs).into_iter().filter(|path| !planned.contains(path) && !is_settled(path));
    let conflicts = passed_over.map(shown).collect();
    combine(root, changes, conflicts, Error::MergeConflict)
}

/// Makes each change to the file as it is now.
fn combine(
    root: &Root,
    changes: Vec<Step>,
    mut conflicts: Vec<String>,
    refuse: fn(String) -> Error,
) -> Result<Vec<Step>, Error> {
    let (mut files, mut steps) = (root.files(), Vec::new());
    for Step { path, before: left, after: wanted } in changes {
        let found = match files.stat(&path)? {
            Some(Stat::Blob { mode, permissions, .. }) => {
                let content = Content::Bytes(files.read(&path, mode, root.limits.file_bytes)?);
                Some(Version { mode, permissions: mode.is_regular().then_some(permissions), content })
            }
            _ => None,
        };
        let state = |version: &Option<Version>| {
            version
                .as_ref()
                .map(|version| Ok::<_, Error>((version.mode, version.bytes(&path)?.into_owned())))
                .transpose()
        };
        match (state(&found)?, state(&left)?, state(&wanted)?) {
            (now, _, then) if now == then => {}
            (now, between, _) if now == between => steps.push(Step { path, before: left, after: wanted }),
            (Some((mode, now)), Some((left_mode, between)), Some((old_mode, then)))
                if [mode, left_mode, old_mode].iter().all(|mode| mode.is_regular())
                    && !now.contains(&0)
                    && let Ok(merged) = diffy::merge_bytes(&between, &now, &then) =>
            {
                let (permissions, mode) = (
                    found.as_ref().and_then(|found| found.permissions),
                    if mode == left_mode { old_mode } else { mode },
                );
                steps.push(Step {
                    path,
                    before: found,
                    after: Some(Version { mode, permissions, content: Content::Bytes(merged) }),
                });
            }
            _ => conflicts.push(shown(&path)),
        }
    }
    if conflicts.is_empty() { Ok(steps) } else { Err(refuse(marina_engine::text::some_of(&conflicts))) }
}
