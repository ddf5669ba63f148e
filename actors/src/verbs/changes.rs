//! Changing files: edits, patches, checkpoints and reverts. Each holds the workspace's turn while it writes.

use std::sync::Arc;

use marina_engine::ids::ArtifactId;
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::{Body, Cause, Command, Draft, Intent, Kind, Outcome, PatchState, Reference};
use marina_engine::source::{Change, ContentHash, Replace, Snapshot};

use crate::scope::{Permit, Scope, produced};
use crate::seams::Prepared;

pub(super) async fn change(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let _turn = scope.workspace.turn().await;
    commit(scope, cause, change).await
}

async fn commit(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let Prepared { writes, mut diff, commit } =
        scope.in_folder(move |folder| folder.prepare(&change)).await?;
    let written: Vec<ContentHash> = {
        let seen = &scope.caller.view.lock().seen;
        let known =
            writes.iter().filter(|file| file.before.as_ref().is_none_or(|before| seen.contains(before)));
        known.filter_map(|file| file.after.clone()).collect()
    };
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
        let path = path.clone();
        let present = scope.in_folder(move |folder| folder.hash(&path)).await?;
        replace = present
            .filter(|hash| scope.caller.view.lock().seen.contains(hash))
            .map_or(Replace::Nothing, Replace::Seen);
    }
    change(scope, Cause::Write, Change::Write { path, content, replace }).await
}

pub(super) fn remember(scope: &Scope, contents: impl IntoIterator<Item = ContentHash>) {
    if scope.caller.is_hosted() {
        scope.caller.view.lock().seen.extend(contents);
    }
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
    let _turn = scope.workspace.turn().await;
    let (id, Snapshot { nested, .. }) = take_checkpoint(scope, title.clone()).await?;
    Ok(Reply::Checkpointed { id, title, nested })
}

/// The caller holds the workspace's turn.
pub(super) async fn take_checkpoint(scope: &Scope, title: String) -> Result<(ArtifactId, Snapshot), Refusal> {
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
    let _turn = scope.workspace.turn().await;
    let (undo, current) = take_checkpoint(scope, format!("Before reverting to {}", target.id)).await?;
    commit(
        scope,
        Cause::Revert { checkpoint: target.id, undo },
        Change::Restore { target: tree, current: current.tree },
    )
    .await
}
