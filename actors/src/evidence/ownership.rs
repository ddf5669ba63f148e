//! Records what an attempt does to its folder's files, and measures which changes are its own.

use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::project::diff::Diff;
use marina_engine::project::ownership::{Act, Rewrite, Share, is_by_product, looks_generated};
use marina_engine::project::source::{ChangeKind, DataRoots, FileChange, TreeId};
use marina_engine::session::Command;

use crate::context::Scope;
use crate::runtime::seams::Folder;

pub(crate) struct Measured {
    /// The attempt's own changes. Those in output roots have no text.
    pub(crate) diff: Diff,
    pub(crate) share: Share,
    /// The folder as it is.
    pub(crate) end: TreeId,
}

/// A command whose start is on its attempt's record, and whose end is not.
pub(crate) struct Begun {
    attempt: AttemptId,
    pub(crate) before: TreeId,
    _heartbeat: Box<dyn Send>,
}

/// The attempt that the caller acts for. `None` while a command of its is running, which owns all that changes anyway.
fn acting_for(scope: &Scope) -> Option<AttemptId> {
    scope.read(|session| {
        let attempt = session.attempt_of(&scope.caller.name)?;
        (!attempt.acts.iter().any(Act::is_running)).then(|| attempt.id().clone())
    })
}

/// What to record before a write, if that is an attempt's. `keep` stores the files as they are and as they will be.
pub(crate) async fn act_of_write(
    scope: &Scope,
    keep: impl FnOnce() -> Result<Vec<Rewrite>, Refusal> + Send + 'static,
) -> Result<Option<Command>, Refusal> {
    let Some(attempt) = acting_for(scope) else { return Ok(None) };
    let rewrites = scope.shared().services.blocking(keep).await??;
    Ok(Some(Command::RecordAct(attempt, Act::Write(rewrites))))
}

/// All that changes while `command` runs is its attempt's. A folder that cannot be hashed has no attempt's changes.
pub(crate) async fn as_command<T>(
    scope: &Scope,
    command: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    let before = if acting_for(scope).is_some() { survey(scope).await } else { None };
    let begun = begin_command(scope, before).await?;
    let result = command.await;
    end_command(scope, begun, None).await.and(result)
}

/// `before` is a survey that was just taken.
pub(crate) async fn begin_command(scope: &Scope, before: Option<TreeId>) -> Result<Option<Begun>, Refusal> {
    let Some((attempt, before)) = acting_for(scope).zip(before) else { return Ok(None) };
    scope
        .execute(Command::RecordAct(attempt.clone(), Act::Command { before: before.clone(), after: None }))
        .await?;
    Ok(Some(Begun { attempt, before, _heartbeat: scope.folder.heartbeat() }))
}

/// Without `after`, it takes that survey itself.
pub(crate) async fn end_command(
    scope: &Scope,
    begun: Option<Begun>,
    after: Option<TreeId>,
) -> Result<(), Refusal> {
    let Some(Begun { attempt, before, _heartbeat }) = begun else { return Ok(()) };
    let after = if after.is_some() { after } else { survey(scope).await }.unwrap_or(before.clone());
    let surveys = (before != after).then(|| (before.clone(), after.clone()));
    let synced = match surveys {
        Some((before, after)) => {
            scope.in_folder(move |folder| folder.trees().sync_changes(&before, &after)).await
        }
        None => Ok(()),
    };
    let synced = synced.map_err(|why| {
        Refusal::Broken(format!("The command has run, but a power cut could undo its changes. {why}"))
    });
    scope.execute(Command::EndCommand { attempt, before, after }).await.and(synced)
}

async fn survey(scope: &Scope) -> Option<TreeId> {
    scope.in_folder(|folder| folder.trees().survey()).await.ok().map(|survey| survey.tree)
}

/// Only the by-products that appear while `check` runs are its attempt's.
pub(crate) async fn as_check<T>(
    scope: &Scope,
    check: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    let Some((_, before)) = start(scope).await else { return check.await };
    let result = check.await;
    if let Ok(after) = scope.snapshot().await {
        record_check(scope, before, after).await?;
    }
    result
}

pub(crate) async fn record_check(scope: &Scope, before: TreeId, after: TreeId) -> Result<(), Refusal> {
    let Some(attempt) = acting_for(scope) else { return Ok(()) };
    let trees = (before.clone(), after.clone());
    let changes =
        scope.in_folder(move |folder| folder.trees().compare(&trees.0, &trees.1, None)).await?.files;
    let owned = scope.read(|session| {
        let acts = session.attempt(&attempt).into_iter().flat_map(|attempt| &attempt.acts);
        acts.flat_map(Act::by_products).cloned().collect::<Vec<_>>()
    });
    let made =
        changes.into_iter().filter(|file| file.kind == ChangeKind::Added || owned.contains(&file.path));
    let by_products: Vec<String> = made.map(|file| file.path).filter(|path| is_by_product(path)).collect();
    if by_products.is_empty() {
        return Ok(());
    }
    scope.execute(Command::RecordAct(attempt, Act::Check { before, after, by_products })).await.map(drop)
}

async fn start(scope: &Scope) -> Option<(AttemptId, TreeId)> {
    Some((acting_for(scope)?, scope.snapshot().await.ok()?))
}

/// What the attempt has changed so far.
pub(crate) async fn measure(scope: &Scope, id: &AttemptId) -> Result<Measured, Refusal> {
    let (attempt, written) = (scope.attempt(id)?, scope.read(|session| session.written(id)));
    let (given, acts) = (attempt.assignment, attempt.acts);
    if !given.records_acts {
        return Err(ChangeFault::Unmeasured { attempt: given.id, checkpoint: given.checkpoint }.into());
    }
    let measured = scope.in_folder(move |folder| {
        let end = folder.trees().snapshot()?.tree;
        let share = folder.trees().share(&given.base, &end, &acts)?;
        let [before, after] = for_review(folder, &share)?;
        let mut diff = folder.trees().compare(&before, &after, None)?;
        let outputs = written.into_values().filter(|file| DataRoots::is_output(&file.path));
        let is_left = |file: &FileChange| file.kind != ChangeKind::Added || folder.files().exists(&file.path);
        diff.files.extend(outputs.filter(is_left));
        Ok(Measured { diff, share, end })
    });
    let mut measured = measured.await?;
    measured.diff.texts_mut().for_each(|text| *text = scope.shared().services.codec.masked(text));
    Ok(measured)
}

/// The trees of `share`, without the ignored files that builds and runs left behind. An undo takes those back too,
/// but they are nothing for a reviewer.
pub(crate) fn for_review(folder: &dyn Folder, share: &Share) -> Result<[TreeId; 2], Refusal> {
    let is_left_behind = |path: &&String| {
        !share.written.contains(path) && (looks_generated(path) || folder.files().is_made_by_tool(path))
    };
    let removals: Vec<_> =
        share.ignored.iter().filter(is_left_behind).map(|path| (path.clone(), None)).collect();
    let without = |tree: &TreeId| {
        if removals.is_empty() { Ok(tree.clone()) } else { folder.trees().with_files(tree, removals.clone()) }
    };
    Ok([without(&share.before)?, without(&share.after)?])
}

/// Measures an attempt that has ended, for the record.
pub(crate) async fn settle(scope: &Scope, id: &AttemptId) -> Result<Measured, Refusal> {
    let measured = measure(scope, id).await?;
    let (files, end, share) = (measured.diff.files.clone(), measured.end.clone(), measured.share.clone());
    scope.execute(Command::Measure { attempt: id.clone(), files, end, share }).await.map(|_| measured)
}

impl Measured {
    /// The files that it changed and that no checkpoint holds: ignored ones, and outputs.
    pub(crate) fn beyond_checkpoints(&self) -> Vec<String> {
        self.paths()
            .filter(|path| DataRoots::is_output(path) || self.share.ignored.contains(path))
            .cloned()
            .collect()
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.diff.files.iter().map(|file| &file.path)
    }

    /// What its checks left behind is no work of its own.
    pub(crate) fn is_nothing(&self) -> bool {
        let Share { written, by_commands, .. } = &self.share;
        written.is_empty()
            && !self.paths().any(|path| by_commands.contains(path))
            && self.beyond_checkpoints().is_empty()
    }
}

/// The attempt's own changes, whatever has happened to the files since, with the lines that no test ran marked.
pub(crate) async fn own_diff(scope: &Scope, id: &AttemptId) -> Result<Diff, Refusal> {
    let attempt = scope.attempt(id)?;
    let share = match attempt.share() {
        Some(share) => share,
        None => measure(scope, id).await?.share,
    };
    let compare = scope.in_folder(move |folder| {
        let [before, after] = for_review(folder, &share)?;
        folder.trees().compare_at_length(&before, &after)
    });
    let mut diff = compare.await?;
    scope.screen(diff.texts_mut());
    attempt.reached().into_iter().for_each(|reached| diff.mark(&reached.not_run));
    Ok(diff)
}
