//! Changing files: edits, patches, checkpoints and reverts. Each holds the workspace's turn while it writes.

use std::sync::Arc;

use marina_engine::conversation::Sight;
use marina_engine::ids::{ArtifactId, AttemptId, Name};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::{
    Assignment, Attempt, Body, Cause, Command, Draft, Intent, Kind, Outcome, PatchState, Reference,
};
use marina_engine::source::{Change, FileWrite, Replace, Snapshot, TreeId};

use crate::scope::{Permit, Scope, produced};
use crate::seams::Prepared;

pub(super) async fn change(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await;
    commit(scope, cause, change).await
}

async fn commit(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let Prepared { writes, mut diff, commit } =
        scope.in_folder(move |folder| folder.prepare(&change)).await?;
    let is_stale =
        |file: &&FileWrite| sight(scope, &file.path).is_some_and(|sight| Some(sight.hash) != file.before);
    if let Some(file) = writes.iter().find(is_stale).filter(|_| cause == Cause::Edit) {
        return Err(Refusal::ChangedSinceRead(file.path.clone()));
    }
    let after = |file: &FileWrite| {
        let is_known =
            sight(scope, &file.path).is_some_and(|sight| sight.is_whole && Some(sight.hash) == file.before);
        Some((
            file.path.clone(),
            Sight { hash: file.after.clone()?, is_whole: is_known || file.before.is_none() },
        ))
    };
    let written: Vec<_> = writes.iter().filter_map(after).collect();
    diff.text = scope.shared().ground.codec.masked(&diff.text);
    let text = scope.shared().store_text(diff.text.clone()).await?;
    let body = Body::Change { cause: cause.clone(), diff: text, files: diff.files.clone() };
    let change = produced(scope.shared().new_artifact_id(Kind::Change), body);
    let intent = Intent::Write { cause: cause.clone(), files: writes };
    let id = scope
        .perform(intent, |_| async { scope.shared().ground.blocking(commit).await?.map(|()| change) })
        .await?;
    remember(scope, written);
    Ok(Reply::Changed { id, cause, diff })
}

/// An agent replaces only a file whose present content it has seen. A person is taken at their word.
pub(super) async fn write(scope: &Scope, path: String, content: String) -> Result<Reply, Refusal> {
    let mut replace = Replace::Anything;
    if scope.caller.is_hosted() {
        // The file's real path is known only once the write has been worked out.
        let trial = Change::Write { path: path.clone(), content: content.clone(), replace };
        let writes = scope.in_folder(move |folder| folder.prepare(&trial)).await?.writes;
        let known = |file: &FileWrite| {
            sight(scope, &file.path)
                .filter(|sight| sight.is_whole && Some(&sight.hash) == file.before.as_ref())
        };
        replace = writes.first().and_then(known).map_or(Replace::Nothing, |sight| Replace::Seen(sight.hash));
    }
    change(scope, Cause::Write, Change::Write { path, content, replace }).await
}

pub(super) fn remember(scope: &Scope, sights: impl IntoIterator<Item = (String, Sight)>) {
    if scope.caller.is_hosted() {
        scope.caller.view.lock().seen.extend(sights);
    }
}

/// The file as the caller last saw it, if that is an agent.
pub(super) fn sight(scope: &Scope, path: &str) -> Option<Sight> {
    let recent = scope.caller.view.lock().seen.get(path).cloned();
    recent.or_else(|| {
        scope.session.read(|session| {
            session
                .conversation()
                .sight(path)
                .filter(|_| session.worker() == Some(&scope.caller.name))
                .cloned()
        })
    })
}

pub(super) async fn propose(scope: &Scope, title: String, text: String) -> Result<Reply, Refusal> {
    // The stored patch would have the key masked, and applying it would write the mask.
    if scope.shared().ground.codec.holds_secret(&text) {
        return Err(Refusal::PatchHoldsSecret);
    }
    let patch = Change::Patch { diff: text.clone() };
    let diff = scope.in_folder(move |folder| folder.prepare(&patch)).await?.diff;
    let (id, text) = (scope.shared().new_artifact_id(Kind::Patch), scope.shared().store_text(text).await?);
    let body = Body::Patch { title, diff: text, files: diff.files.clone(), state: PatchState::Pending };
    scope.execute(Command::Record(Draft { id: id.clone(), body })).await?;
    Ok(Reply::Proposed { id, diff })
}

pub(super) async fn apply(scope: &Scope, reference: &Reference) -> Result<Reply, Refusal> {
    let patch = pending_patch(scope, reference)?;
    let diff = scope.open_artifact(&patch).await?.texts.concat();
    change(scope, Cause::Apply { patch }, Change::Patch { diff }).await
}

pub(super) async fn reject(scope: &Scope, reference: &Reference) -> Result<Reply, Refusal> {
    let patch = pending_patch(scope, reference)?;
    scope.execute(Command::RejectPatch(patch.clone())).await?;
    Ok(Reply::Rejected(patch))
}

fn pending_patch(scope: &Scope, reference: &Reference) -> Result<ArtifactId, Refusal> {
    scope.session.read(|session| {
        let id = &session.find(reference, Some(Kind::Patch))?.id;
        session.require_pending_patch(id).map(|()| id.clone())
    })
}

pub(super) async fn checkpoint(scope: &Scope, title: String) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await;
    let (id, Snapshot { nested, .. }) = take_checkpoint(scope, title.clone()).await?;
    Ok(Reply::Checkpointed { id, title, nested })
}

/// The caller holds the workspace's turn.
pub(crate) async fn take_checkpoint(scope: &Scope, title: String) -> Result<(ArtifactId, Snapshot), Refusal> {
    let id = scope.shared().new_artifact_id(Kind::Checkpoint);
    let name = id.0.clone();
    let effect = |permit: Arc<Permit>| async move {
        let snapshot = scope
            .in_folder(move |folder| {
                folder.snapshot().and_then(|snapshot| folder.retain(&snapshot.tree, &name).map(|()| snapshot))
            })
            .await?;
        // Whatever was to follow the checkpoint, a task or a revert, must not start after a stop.
        permit.require_authority()?;
        let draft = Draft { id: id.clone(), body: Body::Checkpoint { title, tree: snapshot.tree.clone() } };
        Ok((Outcome::Produced(draft), (id, snapshot)))
    };
    scope.perform(Intent::Checkpoint, effect).await
}

pub(super) async fn revert(scope: &Scope, reference: &Reference) -> Result<Reply, Refusal> {
    let target = scope.session.read(|session| session.find(reference, Some(Kind::Checkpoint)).cloned())?;
    let Body::Checkpoint { tree, .. } = target.body else {
        return Err(Refusal::Internal("a checkpoint has no tree"));
    };
    scope.session.read(|session| session.require_idle().and(session.require_lock(&scope.caller.name)))?;
    let _turn = scope.workspace_turn().await;
    let (undo, current) = take_checkpoint(scope, format!("Before reverting to {}", target.id)).await?;
    commit(
        scope,
        Cause::Revert { checkpoint: target.id, undo },
        Change::Restore { target: tree, current: current.tree },
    )
    .await
}

/// Each time it goes one attempt further back.
pub(super) async fn undo(scope: &Scope) -> Result<Reply, Refusal> {
    let name = &scope.caller.name;
    scope.session.read(|session| {
        session.require_owner(name).and(session.require_idle()).and(session.require_lock(name))
    })?;
    // The last attempt may not have been measured yet.
    let (_measured, _turn) = (scope.session.turn().await, scope.workspace_turn().await);
    let attempt = scope.session.read(|session| {
        // What changed during a plan is someone else's work.
        let has_changes = |attempt: &&Attempt| {
            !attempt.is_undone
                && !attempt.assignment.contract.is_plan
                && attempt.end.as_ref() != Some(&attempt.assignment.base)
        };
        session.attempts().iter().rfind(has_changes).cloned().ok_or(Refusal::NothingToUndo)
    })?;
    let Assignment { id, base: before, checkpoint, .. } = attempt.assignment;
    let Some(after) = attempt.end else { return Err(Refusal::Unmeasured { attempt: id, checkpoint }) };
    take_back(scope, id, before, after).await
}

/// The caller holds the workspace's turn.
pub(super) async fn take_back(
    scope: &Scope,
    id: AttemptId,
    before: TreeId,
    after: TreeId,
) -> Result<Reply, Refusal> {
    let change = Change::Undo { before, after };
    let trial = change.clone();
    scope.in_folder(move |folder| folder.prepare(&trial).map(drop)).await?;
    let (redo, _) = take_checkpoint(scope, format!("Before undoing {id}")).await?;
    commit(scope, Cause::Undo { attempt: id, redo }, change).await
}

/// A conflict is found before anything is recorded.
pub(crate) async fn merge(
    scope: &Scope,
    worker: Name,
    base: TreeId,
    theirs: TreeId,
) -> Result<Reply, Refusal> {
    let (_turn, change) = (scope.workspace_turn().await, Change::Merge { base, theirs });
    let trial = change.clone();
    scope.in_folder(move |folder| folder.prepare(&trial).map(drop)).await?;
    let (undo, _) = take_checkpoint(scope, format!("Before merging {worker}")).await?;
    commit(scope, Cause::Merge { worker, undo }, change).await
}

/// Makes a new worktree hold what the project did at its `checkpoint`.
pub(crate) async fn catch_up(scope: &Scope, checkpoint: ArtifactId, target: TreeId) -> Result<(), Refusal> {
    let _turn = scope.workspace_turn().await;
    let (undo, Snapshot { tree: current, .. }) = take_checkpoint(scope, "As committed".to_owned()).await?;
    if current != target {
        commit(scope, Cause::Revert { checkpoint, undo }, Change::Restore { target, current }).await?;
    }
    Ok(())
}
