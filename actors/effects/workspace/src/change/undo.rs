//! Takes back or brings in the changes between two snapshots, around whatever else has been edited.

use std::collections::HashSet;
use std::path::Path;

use marina_engine::base::text::some_of;
use marina_engine::project::source::TreeId;

use super::{Content, Step, Version, restore};
use crate::Error;
use crate::files::ignore_rules::IgnoreRules;
use crate::files::root::{Root, Stat};
use crate::git::{Mode, Stores};
use crate::paths::shown;

/// The lists are those of [`marina_engine::project::source::Change::Undo`].
pub(super) fn plan(
    root: &Root,
    stores: &Stores,
    [before, after]: [&TreeId; 2],
    [written, by_products, entangled, spared]: [&[String]; 4],
) -> Result<Vec<Step>, Error> {
    // A file that `after` lacks without ignoring it was deleted, so one that is there now is a later edit.
    let rules = IgnoreRules::of(&stores.tree(after)?)?;
    let written: HashSet<&Path> = written.iter().chain(by_products).map(Path::new).collect();
    let is_written = |path: &Path| written.contains(path);
    let mut changes = restore::plan(root, stores, before, after, |path| rules.ignore(path), is_written)?;
    for path in spared {
        let place = root.literal(path)?;
        if changes.extract_if(.., |step| step.path.starts_with(&place)).count() == 0 {
            return Err(Error::NothingToSpare(place));
        }
    }
    let is_entangled = |step: &mut Step| entangled.contains(&shown(&step.path));
    let mut conflicts: Vec<_> = changes.extract_if(.., is_entangled).map(|step| shown(&step.path)).collect();
    let steps = combine(root, changes, &mut conflicts)?;
    conflicts.retain(|path| !by_products.contains(path));
    if conflicts.is_empty() { Ok(steps) } else { Err(Error::UndoConflict(some_of(&conflicts))) }
}

/// To go from `base` to `theirs` is to undo the way from `theirs` to `base`, except that nothing may be passed over.
pub(super) fn merge(
    root: &Root,
    stores: &Stores,
    base: &TreeId,
    theirs: &TreeId,
) -> Result<Vec<Step>, Error> {
    let changes = restore::plan(root, stores, theirs, base, |_| false, |_| false)?;
    let planned: HashSet<&Path> = changes.iter().map(|step| step.path.as_path()).collect();
    let (base, theirs) = (stores.tree(base)?, stores.tree(theirs)?);
    let is_settled =
        |path: &Path| !theirs.items.contains_key(path) && matches!(root.files().stat(path), Ok(None));
    let passed_over =
        base.differences(&theirs).into_iter().filter(|path| !planned.contains(path) && !is_settled(path));
    let mut conflicts = passed_over.map(shown).collect();
    let steps = combine(root, changes, &mut conflicts)?;
    if conflicts.is_empty() { Ok(steps) } else { Err(Error::MergeConflict(some_of(&conflicts))) }
}

/// Makes each change to the file as it is now, or else adds that file to `conflicts`.
fn combine(root: &Root, changes: Vec<Step>, conflicts: &mut Vec<String>) -> Result<Vec<Step>, Error> {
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
            (Some(now), Some(between), Some(then))
                if let Some((mode, merged)) = carry_over(&now, &between, &then) =>
            {
                let permissions = found.as_ref().and_then(|found| found.permissions);
                let after = Some(Version { mode, permissions, content: Content::Bytes(merged) });
                steps.push(Step { path, before: found, after });
            }
            _ => conflicts.push(shown(&path)),
        }
    }
    Ok(steps)
}

pub(crate) type File = (Mode, Vec<u8>);

/// `now`, with the change from `from` to `to` made in it. `None` if the two overlap.
pub(crate) fn carry_over(now: &File, from: &File, to: &File) -> Option<File> {
    let is_text = [now, from, to].iter().all(|(mode, _)| mode.is_regular()) && !now.1.contains(&0);
    if !is_text {
        return None;
    }
    let merged = diffy::merge_bytes(&from.1, &now.1, &to.1).ok()?;
    Some((if now.0 == from.0 { to.0 } else { now.0 }, merged))
}
