//! Changing files: edits, patches, checkpoints and reverts. Each holds the workspace's turn while it writes.

use std::path::Path;

use marina_engine::agents::conversation::SeenFile;
use marina_engine::base::ids::{ArtifactId, AttemptId};
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::base::text::headline;
use marina_engine::evidence::subject::Subject;
use marina_engine::project::ownership::Share;
use marina_engine::project::source::{Change, Committed, Replace, Retention, Snapshot};
use marina_engine::session::{
    Attempt, Body, Cause, Command, Draft, Ending, Grade, Intent, Kind, PatchState, Reference, Session,
    TextKind,
};
use marina_engine::verb::{ChangeReply, ChangeVerb, Replacement, Reply, Title};

use crate::context::Scope;
use crate::evidence::changes::{commit, keep_checkpoint, seen_file, take_back, take_checkpoint};
use crate::evidence::{ownership, submission};

const SUBJECT_CHARS: usize = 72;

pub(crate) async fn handle(scope: &Scope, verb: ChangeVerb) -> Result<Reply, Refusal> {
    let titled = |title: Option<Title>| title.map_or("Untitled".to_owned(), |title| title.0);
    match verb {
        ChangeVerb::Edit { path, edit: Replacement { old, new, all } } => {
            change(scope, Cause::Edit, Change::Edit { path, old, new, all }).await
        }
        ChangeVerb::Write { path, content } => write(scope, path, content).await,
        ChangeVerb::Patch { diff } => change(scope, Cause::Patch, Change::Patch { diff }).await,
        ChangeVerb::Commit { attempt, spare, text } => commit_attempt(scope, attempt, spare, text).await,
        ChangeVerb::Propose { title, diff } => propose(scope, titled(title), diff).await,
        ChangeVerb::Patches => Ok(super::records::artifacts(scope, Some(Kind::Patch))),
        ChangeVerb::Apply { artifact_id } => apply(scope, pending_patch(scope, artifact_id)?).await,
        ChangeVerb::Reject { artifact_id } => {
            let id = pending_patch(scope, artifact_id)?;
            scope.execute(Command::RejectPatch(id.clone())).await.map(|_| ChangeReply::Rejected { id }.into())
        }
        ChangeVerb::Checkpoint { title } => checkpoint(scope, titled(title)).await,
        ChangeVerb::Revert { artifact_id } => revert(scope, &artifact_id).await,
        ChangeVerb::Undo { attempt, spare } => {
            let named = attempt.map(|given| require_next_to_undo(scope, &given)).transpose()?;
            undo_since(scope, named.as_ref(), spare).await?.ok_or(ChangeFault::NothingToUndo.into())
        }
    }
}

async fn change(scope: &Scope, cause: Cause, change: Change) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    commit(scope, cause, change).await
}

/// An agent replaces only a file whose present content it has seen. A person is taken at their word.
async fn write(scope: &Scope, path: String, content: String) -> Result<Reply, Refusal> {
    let mut replace = Replace::Anything;
    if scope.caller.is_hosted() {
        // The file's real path is known only once the write has been worked out.
        let trial = Change::Write { path: path.clone(), content: content.clone(), replace };
        let writes = scope.in_folder(move |folder| folder.prepare(&trial)).await?.writes;
        let allowed = writes.first().map(|file| SeenFile::may_replace(seen_file(scope, &file.path), file));
        replace = allowed.unwrap_or(Replace::Nothing);
    }
    change(scope, Cause::Write, Change::Write { path, content, replace }).await
}

async fn propose(scope: &Scope, title: String, text: String) -> Result<Reply, Refusal> {
    // The stored patch would have the key masked, and applying it would write the mask.
    if scope.shared().services.codec.holds_secret(&text) {
        return Err(ChangeFault::PatchHoldsSecret.into());
    }
    let patch = Change::Patch { diff: text.clone() };
    let diff = scope.in_folder(move |folder| folder.prepare(&patch)).await?.diff;
    let (id, text) = (scope.shared().new_artifact_id(Kind::Patch), scope.shared().store_text(text).await?);
    let body = Body::Patch { title, diff: text, files: diff.files.clone(), state: PatchState::Pending };
    scope.execute(Command::Record(Draft { id: id.clone(), body })).await?;
    Ok(ChangeReply::Proposed { id, diff }.into())
}

async fn apply(scope: &Scope, patch: ArtifactId) -> Result<Reply, Refusal> {
    let diff = scope.open_artifact(&patch).await?.texts.concat();
    change(scope, Cause::Apply { patch }, Change::Patch { diff }).await
}

fn pending_patch(scope: &Scope, reference: Option<Reference>) -> Result<ArtifactId, Refusal> {
    let id = scope.find_artifact(&reference.unwrap_or(Reference::Last(None)), Some(Kind::Patch))?.id;
    scope.read(|session| session.require_pending_patch(&id)).map(|()| id)
}

async fn checkpoint(scope: &Scope, title: String) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let (id, Snapshot { nested, left_out, .. }) =
        keep_checkpoint(scope, title.clone(), Retention::Lasting).await?;
    let is_dry = scope.shared().effects.is_dry();
    Ok(ChangeReply::Checkpointed { id, title, left_out: [nested, left_out].concat(), is_dry }.into())
}

async fn revert(scope: &Scope, reference: &Reference) -> Result<Reply, Refusal> {
    let target = scope.find_artifact(reference, Some(Kind::Checkpoint))?;
    let Body::Checkpoint { tree, .. } = target.body else {
        return Err(Refusal::Internal("a checkpoint has no tree"));
    };
    scope.read(|session| session.require_idle().and(session.require_lock(&scope.caller.name)))?;
    let _turn = scope.workspace_turn().await?;
    let (undo, current) = take_checkpoint(scope, format!("Before reverting to {}", target.id)).await?;
    let restore = Change::Restore { target: tree, current: current.tree };
    commit(scope, Cause::Revert { checkpoint: target.id, undo }, restore).await
}

/// Attempts are undone newest first, so naming one only makes sure that no other is.
fn require_next_to_undo(scope: &Scope, given: &str) -> Result<AttemptId, Refusal> {
    scope.read(|session| match (session.find_attempt(Some(given))?, session.next_to_undo()) {
        (named, Some(next)) if named.id() == next.id() => Ok(named.id().clone()),
        (named, Some(next)) if named.may_have_changes() => Err(Refusal::Declined(format!(
            "{} came after {}, and must be undone first.",
            next.id(),
            named.id()
        ))),
        _ => Err(ChangeFault::NothingToUndo.into()),
    })
}

/// Each time it goes one attempt further back, as far as `first`. `None` if nothing is left to undo.
pub(super) async fn undo_since(
    scope: &Scope,
    first: Option<&AttemptId>,
    spare: Option<String>,
) -> Result<Option<Reply>, Refusal> {
    scope.require_owner()?;
    scope.read(|session| session.require_idle().and(session.require_lock(&scope.caller.name)))?;
    // The last attempt may not have been measured yet.
    let (_measured, _turn) = (scope.session.turn().await, scope.workspace_turn().await?);
    let attempts: Vec<_> = scope.read(|session| {
        let start = session.attempts().iter().position(|own| Some(own.id()) == first).unwrap_or(0);
        let attempts =
            session.attempts().iter().skip(start).rev().filter(|attempt| attempt.may_have_changes());
        attempts.map(|attempt| (attempt.id().clone(), attempt.share())).collect()
    });
    for (id, share) in attempts {
        let is_settled = share.is_some();
        let share = match share {
            Some(share) => share,
            None => ownership::measure(scope, &id).await?.share,
        };
        if share.before != share.after {
            let spared = spared(&share, spare);
            let change = share.undo(spared);
            if !is_settled {
                // A refused undo records nothing.
                let trial = change.clone();
                scope.in_folder(move |folder| folder.prepare(&trial).map(drop)).await?;
                ownership::settle(scope, &id).await?;
            }
            return take_back(scope, id, change).await.map(Some);
        }
    }
    Ok(None)
}

/// The message is by default the first line of the task.
async fn commit_attempt(
    scope: &Scope,
    given: Option<String>,
    spare: Option<String>,
    message: Option<String>,
) -> Result<Reply, Refusal> {
    scope.require_owner().and(scope.read(Session::require_idle))?;
    let (_measured, _turn) = (scope.session.turn().await, scope.workspace_turn().await?);
    let has_changes =
        |attempt: &&Attempt| !attempt.is_undone && attempt.share().is_some_and(|own| own.before != own.after);
    let is_open = |attempt: &&Attempt| has_changes(attempt) && !attempt.is_committed;
    let attempt = scope.read(|session| {
        let named = given.map(|given| session.find_attempt(Some(&given))).transpose()?;
        // The user may have reset the last commit, as they do before they spare a file.
        let open = session.attempts().iter().rfind(is_open).filter(|_| spare.is_none());
        let found =
            named.or(open).or_else(|| session.attempts().iter().rfind(has_changes)).filter(has_changes);
        found.cloned().ok_or(Refusal::from(ChangeFault::NothingToCommit))
    })?;
    let mut share = attempt.share().ok_or(ChangeFault::NothingToCommit)?;
    for place in spared(&share, spare) {
        let own = share.written.iter().chain(&share.by_commands);
        let inside: Vec<_> =
            own.filter(|path| Path::new(path).starts_with(place.trim_start_matches("./"))).cloned().collect();
        if inside.is_empty() {
            return Err(Refusal::Declined(format!(
                "The attempt changed nothing at `{place}`, so there is nothing to spare."
            )));
        }
        share.entangled.retain(|path| !inside.contains(path));
        share.ignored.extend(inside);
    }
    let is_verified = matches!(attempt.ending(), Some(Ending::Submitted { evidence, .. }) if evidence.grade().0 == Grade::Passed);
    let verified =
        match submission::receipt(scope, attempt.id()).filter(|_| is_verified).map(|report| report.subject) {
            Some(Subject::Live(tree)) => Some(tree),
            subject => subject.and_then(|own| Some(own.candidate()?.capture.tree.clone())),
        };
    let message = message.unwrap_or_else(|| headline(&attempt.assignment.request, SUBJECT_CHARS));
    let effect = |_| async {
        let text = scope.shared().store_text(message.clone()).await?;
        let made = scope.in_folder(move |folder| folder.commit(&share, &message, verified.as_ref())).await?;
        Ok((scope.produce(Body::Text { kind: TextKind::Commit, title: made.commit.clone(), text }).0, made))
    };
    let made = scope.perform(Intent::Commit(attempt.id().clone()), effect).await?;
    let other_tasks = scope.read(|session| {
        session.attempts().iter().filter(is_open).map(|own| own.assignment.task.to_string()).collect()
    });
    Ok(ChangeReply::Committed(Committed { other_tasks, ..made }).into())
}

/// The paths in a `spare:` option. A path may have a comma in it.
fn spared(share: &Share, spare: Option<String>) -> Vec<String> {
    match spare {
        Some(path) if share.by_commands.contains(&path) || share.written.contains(&path) => vec![path],
        paths => paths.iter().flat_map(|paths| paths.split(',')).map(str::to_owned).collect(),
    }
}
