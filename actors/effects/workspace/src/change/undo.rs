//! Takes back the changes between two snapshots, around whatever has been edited since.

use marina_engine::source::TreeId;

use super::{Content, Step, Version, restore};
use crate::Error;
use crate::git::Stores;
use crate::ignore_rules::IgnoreRules;
use crate::root::{Root, Stat, shown};

pub(super) fn plan(
    root: &Root,
    stores: &Stores,
    before: &TreeId,
    after: &TreeId,
) -> Result<Vec<Step>, Error> {
    let (mut files, mut steps, mut conflicts) = (root.files(), Vec::new(), Vec::new());
    // A file that `after` lacks without ignoring it was deleted, so one that is there now is a later edit.
    let rules = IgnoreRules::of(&stores.tree(after)?)?;
    let changes = restore::plan_around(root, stores, before, after, |path| rules.ignore(path))?;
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
    if conflicts.is_empty() {
        Ok(steps)
    } else {
        Err(Error::UndoConflict(marina_engine::text::some_of(&conflicts)))
    }
}
