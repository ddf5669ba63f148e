//! A worker's worktree: making it, merging its work back, and removing it only when nothing would be lost.

use std::path::Path;
use std::sync::Arc;

use marina_engine::agents::worker::{Command, Post, Worker};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{Refusal, WorkerFault};
use marina_engine::base::text::{count, some_of};
use marina_engine::project::source::{Change, GitState, TreeId, Worktree};
use marina_engine::session::{EffectOutcome, Intent, Session};
use marina_engine::verb::{Notice, Reply};

use crate::context::{Caller, Scope};
use crate::evidence::changes;
use crate::runtime::registry::Handle;

/// Makes a worker's worktree. Its folder has the project's name, which some tools go by.
pub(super) async fn add(caller: &Caller, name: &Name) -> Result<Worktree, Refusal> {
    let (home, shared) = (super::home(caller).await?, &caller.shared);
    let parent = shared.config.worktrees.as_ref().ok_or(WorkerFault::OnServer)?;
    let project = Path::new(&home.root()).file_name().unwrap_or("project".as_ref()).display().to_string();
    let path = format!("{parent}/{name}-{}/{project}", shared.ids.token());
    let intent = Intent::AddWorktree(path.clone());
    home.perform(intent, |_| {
        home.in_folder(move |folder| Ok((EffectOutcome::Done, folder.sites().add_worktree(&path)?)))
    })
    .await
}

/// A note, if the project folder has changes that a new worktree lacks.
pub(crate) async fn left_behind(caller: &Caller) -> Result<Vec<String>, Refusal> {
    Ok(match super::home(caller).await?.in_folder(|folder| folder.files().git_state()).await? {
        GitState::Repository { changed, .. } if !changed.is_empty() => {
            let files = count(changed.len(), "file");
            vec![format!("A worktree starts at HEAD, without your uncommitted changes to {files}.")]
        }
        _ => Vec::new(),
    })
}

pub(crate) async fn merge(caller: &Arc<Caller>, worker: &Handle<Worker>) -> Result<Reply, Refusal> {
    let (own, project) = (super::scope(caller, worker).await?, project_scope(caller).await?);
    let merged = merge_into(&project, &own, worker).await?;
    // What the reply suggests next must act on the project, and not on a worktree.
    caller.select(Some(project.id.clone())).await?;
    let ignored = own.in_folder(|folder| folder.files().ignored_files()).await?;
    if !ignored.is_empty() {
        project.announce(Notice::Trouble(format!("Ignored files are not merged: {}.", some_of(&ignored))));
    }
    Ok(merged)
}

/// A crash after the files are written leaves the base behind, and the same merge then finds nothing to write.
pub(crate) async fn merge_into(
    project: &Scope,
    own: &Scope,
    worker: &Handle<Worker>,
) -> Result<Reply, Refusal> {
    own.session.read(Session::require_idle)?;
    let _measured = own.session.turn().await;
    let Post { occupant, worktree, .. } = worker.read(|worker| worker.post().clone());
    let (_, origin) = worktree.ok_or_else(|| WorkerFault::NoWorktree(occupant.name.clone()))?;
    let theirs = changes::take_checkpoint(own, "Before the merge".to_owned()).await?.1.tree;
    let base = last_kept(project, origin, worker.read(|worker| worker.merged().to_vec())).await;
    if theirs == base {
        return Err(WorkerFault::NothingToMerge(occupant.name).into());
    }
    let merged = changes::merge(project, occupant.name, base, theirs.clone()).await?;
    worker.execute(&project.caller.name, Command::Merged(theirs)).await.map(|_| merged)
}

/// The selected session if it is in the project folder, and else the one that no worker has.
async fn project_scope(caller: &Arc<Caller>) -> Result<Scope, Refusal> {
    let home = super::home(caller).await?;
    match caller.selected() {
        Some(selected) if selected.root == home.root() => caller.scope().await,
        _ => Ok(home),
    }
}

/// The newest of `merged` that was not taken back since. One was if it could be made again without a conflict.
async fn last_kept(project: &Scope, origin: TreeId, mut merged: Vec<TreeId>) -> TreeId {
    while let Some(last) = merged.pop() {
        let before = merged.last().unwrap_or(&origin).clone();
        if before != last && !would_write(project, before, last.clone()).await.unwrap_or(false) {
            return last;
        }
    }
    origin
}

async fn would_write(project: &Scope, base: TreeId, theirs: TreeId) -> Result<bool, Refusal> {
    let change = Change::Merge { base, theirs };
    let prepared = project.in_folder(move |folder| folder.prepare(&change)).await?;
    Ok(prepared.writes.iter().any(|write| write.before != write.after))
}

/// Says why it stays, if it does. `own` is in the worker's session.
pub(super) async fn remove_if_merged(
    own: &Scope,
    worker: &Handle<Worker>,
    spares_ignored: bool,
) -> Result<Option<String>, Refusal> {
    let Post { occupant, worktree: Some((worktree, base)), .. } = worker.read(|worker| worker.post().clone())
    else {
        return Ok(None);
    };
    let (path, name) = (worktree.path.clone(), occupant.name);
    let stays =
        |why: &str| Some(format!("{why} It stays; to discard it: git worktree remove --force '{path}'"));
    if !own.in_folder(|folder| Ok(folder.files().exists("."))).await? {
        return worker.execute(&own.caller.name, Command::RemoveWorktree).await.map(|_| None);
    }
    let (home, now) =
        (super::home(&own.caller).await?, own.in_folder(|folder| folder.trees().snapshot()).await?);
    let was_merged = worker.read(|worker| worker.merged().last() == Some(&now.tree));
    if now.tree != base && (!was_merged || would_write(&home, base, now.tree).await.unwrap_or(true)) {
        let why = format!("The worktree has work that the project lacks; `code merge {name}` takes it.");
        return Ok(stays(&why));
    }
    if !now.nested.is_empty() || worktree.root != worktree.path && has_changes_beside(own, &worktree).await? {
        return Ok(stays("The worktree has files that no merge covers."));
    }
    let ignored = own.in_folder(|folder| folder.files().ignored_files()).await?;
    if spares_ignored && !ignored.is_empty() {
        let files = some_of(&ignored);
        return Ok(stays(&format!("The worktree has ignored files, which no merge covers: {files}.")));
    }
    let remove = |_| {
        home.in_folder(move |folder| Ok((EffectOutcome::Done, folder.sites().remove_worktree(&worktree)?)))
    };
    match home.perform(Intent::RemoveWorktree(path.clone()), remove).await {
        Ok(()) => worker.execute(&own.caller.name, Command::RemoveWorktree).await.map(|_| None),
        Err(Refusal::Declined(why)) => Ok(stays(&why)),
        Err(other) => Err(other),
    }
}

/// For a workspace that is a subfolder: whether the rest of the worktree has changed.
async fn has_changes_beside(own: &Scope, worktree: &Worktree) -> Result<bool, Refusal> {
    let (whole, inside) = (own.shared().effects.folder(&worktree.path), worktree.root.clone());
    let path = worktree.path.clone();
    own.in_folder(move |_| match whole.files().git_state()? {
        GitState::Repository { changed, .. } => {
            Ok(changed.iter().any(|file| !Path::new(&path).join(file).starts_with(&inside)))
        }
        _ => Ok(true),
    })
    .await
}
