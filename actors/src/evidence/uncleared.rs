//! Keeps the folder's record of what attempts changed and nothing has cleared, as each one starts and ends.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::uncleared::{Found, Ignored, Opening, Uncleared};
use marina_engine::project::ownership::{Act, Share, looks_generated};
use marina_engine::project::source::{ChangeKind, DataRoots, GitState, TreeId};
use marina_engine::session::{Assignment, Attempt, Inherited};

use crate::context::Scope;
use crate::evidence::ownership;
use crate::runtime::seams::Folder;

/// Notes that an attempt begins, and says what it inherits. An attempt that a crash left open answers for all
/// that has changed since its start.
pub(crate) async fn open(scope: &Scope, assignment: &Assignment) -> Result<Inherited, Refusal> {
    let (id, base, contract) = (assignment.id.clone(), assignment.base.clone(), assignment.contract);
    let (at, had_no_checks) = (scope.shared().clock.now(), assignment.recipe.is_none());
    if contract.is_plan {
        return Ok(Inherited::default());
    }
    let inherit = move |folder: &dyn Folder| {
        let mut inherited = Inherited::default();
        folder.trees().update_uncleared(&mut |uncleared| {
            for left in std::mem::take(&mut uncleared.open).into_values() {
                // A throwaway world took its start with it, and then the last commit stands in for that.
                if hold(folder, uncleared, &left, &base, |_| false).is_err()
                    && let Some(head) = folder.trees().head_tree()?
                {
                    hold(folder, uncleared, &Opening { base: head, ..left }, &base, |_| false)?;
                }
            }
            let paths = uncleared.paths();
            if !paths.is_empty() {
                let is_committed = committed(folder.files().git_state()?);
                for (path, content) in paths.iter().zip(folder.trees().files_at(&base, &paths)?) {
                    uncleared.look_again(path, Found { content, is_committed: is_committed(path) });
                }
            }
            let still_ignored = ignored_among(folder, &base, uncleared.ignored().into_keys().collect())?;
            uncleared.keep_ignored(|path| still_ignored.contains(path));
            let originals = Some(uncleared.originals()).filter(|files| !files.is_empty());
            let start = originals.map(|files| folder.trees().with_files(&base, files)).transpose()?;
            inherited =
                Inherited { start, had_no_checks: uncleared.had_no_checks(), ignored: uncleared.ignored() };
            if !contract.tests_may_change {
                uncleared.open.insert(id.clone(), Opening { base: base.clone(), at, had_no_checks });
            }
            Ok(())
        })?;
        Ok(inherited)
    };
    scope.in_folder(inherit).await
}

/// The state of Git, if [`close`] will need it for this attempt, which has ended. It can be asked while the attempt is measured.
pub(crate) async fn git_state_for(scope: &Scope, attempt: &Attempt) -> Option<GitState> {
    let contract = attempt.assignment.contract;
    if contract.is_plan
        || contract.tests_may_change
        || attempt.clears_its_changes()
        || attempt.acts.is_empty()
    {
        return None;
    }
    scope.in_folder(|folder| folder.files().git_state()).await.ok()
}

/// Adds what an attempt has left at `end`, unless that is cleared, and then all before it is too.
pub(crate) async fn close(
    scope: &Scope,
    attempt: &Attempt,
    end: TreeId,
    git: Option<GitState>,
) -> Result<(), Refusal> {
    let Assignment { id, base, contract, recipe, inherited, .. } = attempt.assignment.clone();
    if contract.is_plan {
        return Ok(());
    }
    let (is_cleared, at) = (attempt.clears_its_changes(), attempt.started);
    let mut ignored =
        if is_cleared { BTreeMap::new() } else { scope.own_ignored_files(attempt, &end).await? };
    // One that it only inherited is cleared with the attempt that wrote it.
    let changed = attempt.share().map(|share| share.ignored).unwrap_or_default();
    ignored.retain(|path, _| changed.contains(path) || !inherited.ignored.contains_key(path));
    let record = move |folder: &dyn Folder| {
        folder.trees().update_uncleared(&mut |uncleared| {
            uncleared.open.remove(&id);
            if is_cleared {
                uncleared.clear(at);
                return Ok(());
            }
            ignored.iter().for_each(|(path, how)| uncleared.hold_ignored(path.clone(), *how, at));
            if contract.tests_may_change || base == end {
                return Ok(());
            }
            let opening = Opening { base: base.clone(), at, had_no_checks: recipe.is_none() };
            let git = git.clone().map_or_else(|| folder.files().git_state(), Ok)?;
            hold(folder, uncleared, &opening, &end, committed(git))
        })
    };
    scope.in_folder(record).await
}

/// Forgets the attempt, and what those that started up to `at` have changed.
pub(crate) async fn clear(scope: &Scope, id: AttemptId, at: Timestamp) -> Result<(), Refusal> {
    let clear = move |folder: &dyn Folder| {
        folder.trees().update_uncleared(&mut |uncleared| {
            uncleared.open.remove(&id);
            uncleared.clear(at);
            Ok(())
        })
    };
    scope.in_folder(clear).await
}

/// The ignored files that did not exist before an attempt wrote them.
pub(crate) fn created(ignored: &BTreeMap<String, Ignored>) -> Vec<String> {
    ignored.iter().filter(|(_, how)| **how == Ignored::Created).map(|(path, _)| path.clone()).collect()
}

impl Scope {
    /// The ignored files that the attempt wrote, or an uncleared one before it. `now` is the folder's present tree.
    pub(crate) async fn own_ignored_files(
        &self,
        attempt: &Attempt,
        now: &TreeId,
    ) -> Result<BTreeMap<String, Ignored>, Refusal> {
        let (written, now) = (self.read(|session| session.written(attempt.id())), now.clone());
        let has_changed =
            |act: &Act| matches!(act, Act::Command { before, after } if after.as_ref() != Some(before));
        let share = match attempt.share() {
            None if attempt.acts.iter().any(has_changed) => {
                Some(ownership::measure(self, attempt.id()).await?.share)
            }
            known => known,
        };
        let how = |kind| if kind == ChangeKind::Added { Ignored::Created } else { Ignored::Edited };
        let mut own: BTreeMap<_, _> =
            written.into_iter().map(|(path, file)| (path, how(file.kind))).collect();
        own.extend(attempt.assignment.inherited.ignored.clone());
        self.in_folder(move |folder| {
            if let Some(Share { before, mut ignored, .. }) = share {
                // A build or an install would make its files again.
                ignored.retain(|path| {
                    !own.contains_key(path) && !looks_generated(path) && !folder.files().is_made_by_tool(path)
                });
                let created = if ignored.is_empty() {
                    Vec::new()
                } else {
                    folder.trees().absent_from(&before, ignored.clone())?
                };
                own.extend(ignored.into_iter().map(|path| (path, Ignored::Edited)));
                own.extend(created.into_iter().map(|path| (path, Ignored::Created)));
            }
            let ignored = ignored_among(folder, &now, own.keys().cloned().collect())?;
            own.retain(|path, _| ignored.contains(path));
            Ok(own)
        })
        .await
    }
}

fn hold(
    folder: &dyn Folder,
    uncleared: &mut Uncleared,
    opening: &Opening,
    end: &TreeId,
    is_committed: impl Fn(&String) -> bool,
) -> Result<(), Refusal> {
    let base = &opening.base;
    let paths: Vec<String> =
        folder.trees().compare(base, end, None)?.files.into_iter().map(|file| file.path).collect();
    let contents =
        folder.trees().files_at(base, &paths)?.into_iter().zip(folder.trees().files_at(end, &paths)?);
    for (path, (before, content)) in paths.into_iter().zip(contents) {
        let is_committed = is_committed(&path);
        uncleared.hold(path, before, Found { content, is_committed }, opening);
    }
    uncleared.trim();
    Ok(())
}

/// Says whether a file is as HEAD has it.
fn committed(git: GitState) -> impl Fn(&String) -> bool {
    let changed = match git {
        GitState::Repository { changed, .. } => Some(changed.into_iter().collect::<BTreeSet<_>>()),
        GitState::NoRepository | GitState::Unavailable { .. } => None,
    };
    move |path: &String| changed.as_ref().is_some_and(|changed| !changed.contains(path))
}

/// The `paths` that are on disk and yet not in the folder's tree.
fn ignored_among(folder: &dyn Folder, tree: &TreeId, mut paths: Vec<String>) -> Result<Vec<String>, Refusal> {
    paths.retain(|path| !DataRoots::is_output(path) && folder.files().exists(path));
    if paths.is_empty() { Ok(paths) } else { folder.trees().absent_from(tree, paths) }
}
