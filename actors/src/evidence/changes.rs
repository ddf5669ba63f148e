//! Writing to a session's folder, and the checkpoints that take a write back.

use std::sync::Arc;

use marina_engine::agents::conversation::SeenFile;
use marina_engine::base::ids::{ArtifactId, AttemptId, Name};
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::project::source::{Change, DataRoots, Retention, Snapshot, TreeId};
use marina_engine::session::{Attempt, Body, Cause, Draft, EffectOutcome, Intent, Kind};
use marina_engine::verb::{ChangeReply, Reply};
use sha2::{Digest, Sha256};

use crate::context::{Attendance, Permit, Scope};
use crate::evidence::ownership;
use crate::runtime::seams::{Folder, Prepared};

pub(crate) async fn commit(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let Prepared { writes, mut diff, secrets, keep, commit } =
        scope.in_folder(move |folder| folder.prepare(&change)).await?;
    let codec = &scope.shared().services.codec;
    codec.learn(secrets);
    let masks =
        |sign| diff.lines().filter(|line| line.0 == sign).map(|line| codec.masks_in(&line.1)).sum::<usize>();
    if scope.is_screened()
        && matches!(cause, Cause::Edit | Cause::Write | Cause::Patch | Cause::Apply { .. })
        && masks('+') > masks('-')
    {
        return Err(ChangeFault::WritesMask.into());
    }
    let mut written = Vec::new();
    for file in &writes {
        let seen = seen_file(scope, &file.path);
        if cause == Cause::Edit {
            SeenFile::require_unchanged(seen.clone(), file)?;
        }
        written.extend(SeenFile::after_write(seen, file).map(|seen| (file.path.clone(), seen)));
    }
    diff.texts_mut().for_each(|text| *text = codec.masked(text));
    let text = scope.shared().store_text(diff.to_string()).await?;
    let body = Body::Change { cause: cause.clone(), diff: text, files: diff.files.clone() };
    let change = scope.produce(body);
    let intent = Intent::Write { cause: cause.clone(), files: writes };
    let act = ownership::act_of_write(scope, keep).await?;
    let write = |_| async { scope.shared().services.blocking(commit).await?.map(|()| change) };
    let id = scope.intend_among(None, intent, act, Attendance::Awaited).await?.carry_out(write).await?;
    remember(scope, written);
    let undone = if let Cause::Undo { attempt, .. } = &cause { Some(attempt) } else { None };
    let undone = undone.and_then(|id| scope.read(|session| session.attempt(id).cloned()));
    let by_commands =
        undone.as_ref().and_then(Attempt::share).map(|share| share.by_commands).unwrap_or_default();
    let own = undone.and_then(|attempt| attempt.files).into_iter().flatten().map(|file| file.path);
    let left = own.filter(|path| diff.files.iter().all(|file| file.path != *path)).collect();
    Ok(ChangeReply::Changed { id, cause, diff, by_commands, left, is_dry: scope.shared().effects.is_dry() }
        .into())
}

pub(crate) fn remember(scope: &Scope, files: impl IntoIterator<Item = (String, SeenFile)>) {
    if scope.caller.is_hosted() {
        scope.caller.view.lock().seen.extend(files);
    }
}

/// An agent's own command, such as a formatter, is no surprise to it. So it may go on editing the files that it knew
/// as the survey `before` has them, though it has not seen them whole.
pub(crate) async fn follow_command(scope: &Scope, before: TreeId) -> Result<(), Refusal> {
    let mut seen = scope.read(|own| {
        if own.assignee() == Some(&scope.caller.name) {
            own.conversation().seen_files().clone()
        } else {
            Default::default()
        }
    });
    seen.extend(scope.caller.view.lock().seen.clone());
    seen.retain(|path, _| !DataRoots::is_output(path));
    if seen.is_empty() {
        return Ok(());
    }
    let changed = scope.in_folder(move |folder| {
        let earlier = folder.trees().files_at(&before, &seen.keys().cloned().collect::<Vec<_>>())?;
        let follow = |((path, known), earlier): ((String, SeenFile), Option<Vec<u8>>)| {
            let hash = folder.files().hash(&path).ok()?.filter(|now| *now != known.hash)?;
            (hex::encode(Sha256::digest(earlier?)) == known.hash.0)
                .then_some((path, SeenFile { hash, is_whole: false }))
        };
        Ok(seen.into_iter().zip(earlier).filter_map(follow).collect::<Vec<_>>())
    });
    remember(scope, changed.await?);
    Ok(())
}

/// The file as the caller last saw it, if that is an agent.
pub(crate) fn seen_file(scope: &Scope, path: &str) -> Option<SeenFile> {
    let recent = scope.caller.view.lock().seen.get(path).cloned();
    let is_assignee = scope.read(|session| session.assignee() == Some(&scope.caller.name));
    recent.or_else(|| scope.read(|own| own.conversation().seen_file(path).filter(|_| is_assignee).cloned()))
}

/// Takes a checkpoint that nobody asked for. The caller holds the workspace's turn.
pub(crate) async fn take_checkpoint(scope: &Scope, title: String) -> Result<(ArtifactId, Snapshot), Refusal> {
    keep_checkpoint(scope, title, Retention::Expiring).await
}

/// Waits for the workspace's turn, and takes a checkpoint that nobody asked for.
pub(crate) async fn checkpoint_in_turn(
    scope: &Scope,
    title: String,
) -> Result<(ArtifactId, Snapshot), Refusal> {
    let _turn = scope.workspace_turn().await?;
    take_checkpoint(scope, title).await
}

pub(crate) async fn keep_checkpoint(
    scope: &Scope,
    title: String,
    retention: Retention,
) -> Result<(ArtifactId, Snapshot), Refusal> {
    let id = scope.shared().new_artifact_id(Kind::Checkpoint);
    let name = id.0.clone();
    let effect = |permit: Arc<Permit>| async move {
        let keep = move |folder: &dyn Folder| {
            let snapshot = folder.trees().snapshot()?;
            folder.trees().retain(&snapshot.tree, &name, retention).map(|()| snapshot)
        };
        let snapshot = scope.in_folder(keep).await?;
        // Whatever was to follow the checkpoint, a task or a revert, must not start after a stop.
        permit.require_authority()?;
        let draft = Draft { id: id.clone(), body: Body::Checkpoint { title, tree: snapshot.tree.clone() } };
        Ok((EffectOutcome::Produced(draft), (id, snapshot)))
    };
    scope.perform(Intent::Checkpoint, effect).await
}

/// The caller holds the workspace's turn.
pub(crate) async fn take_back(scope: &Scope, id: AttemptId, change: Change) -> Result<Reply, Refusal> {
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
    let (_turn, change) = (scope.workspace_turn().await?, Change::Merge { base, theirs });
    let trial = change.clone();
    scope.in_folder(move |folder| folder.prepare(&trial).map(drop)).await?;
    let (undo, _) = take_checkpoint(scope, format!("Before merging {worker}")).await?;
    commit(scope, Cause::Merge { worker, undo }, change).await
}

/// Makes a new worktree hold what the project did at its `checkpoint`.
pub(crate) async fn catch_up(scope: &Scope, checkpoint: ArtifactId, target: TreeId) -> Result<(), Refusal> {
    let _turn = scope.workspace_turn().await?;
    let (undo, Snapshot { tree: current, .. }) = take_checkpoint(scope, "As committed".to_owned()).await?;
    if current != target {
        commit(scope, Cause::Revert { checkpoint, undo }, Change::Restore { target, current }).await?;
    }
    Ok(())
}
