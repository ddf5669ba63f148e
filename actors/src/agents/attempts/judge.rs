//! An attempt at which nobody works: the change is already there, and only its verdict is wanted.

use marina_engine::base::refusal::Refusal;
use marina_engine::project::ownership::Share;
use marina_engine::project::source::TreeId;
use marina_engine::session::{Assignment, Command, Contract, Ending, Mode};
use marina_engine::verb::{Finished, Judged, Standard};

use super::start::prepare;
use crate::context::Scope;
use crate::evidence::submission::submit;
use crate::runtime::seams::Folder;

/// Judges the folder, or `commit`, against HEAD or its merge base with `base`. It has a session of its own, which
/// runs commands where the caller's does, so that no undo and no conversation takes the change for a task's.
pub(crate) async fn judge(
    outer: &Scope,
    base: Option<String>,
    commit: Option<String>,
    standard: Standard,
) -> Result<Judged, Refusal> {
    let Standard { contract, checks } = standard;
    let verification = match contract.verification {
        Some(Mode::Delivery) => {
            return Err(Refusal::Declined("A change is judged under `checks` or `candidate`.".to_owned()));
        }
        Some(Mode::Candidate) if commit.is_some() => {
            return Err(Refusal::Declined(
                "A candidate is captured from the folder, so check the commit out first.".to_owned(),
            ));
        }
        mode => mode.or(Some(Mode::Checks)),
    };
    let request = match (&base, &commit) {
        (None, None) => "The uncommitted changes".to_owned(),
        (Some(base), None) => format!("The changes since the merge base with {base}"),
        (None, Some(commit)) => format!("The commit {commit}"),
        (Some(base), Some(commit)) => format!("{commit}, since its merge base with {base}"),
    };
    let (start, end) = outer.in_folder(move |folder| trees(folder, base, commit)).await?;
    let session = outer.caller.open_session(request.clone(), outer.root()).await?;
    let mut scope = outer.caller.scope_in(session).await?;
    outer.caller.follow(scope.id.clone());
    (scope.placement, scope.folder) = (outer.placement.clone(), outer.folder.clone());
    let judged = async {
        if let Some(end) = end {
            let folder = scope.folder.clone();
            scope.folder = scope.shared().services.blocking(move || folder.holding(&end)).await??;
        }
        let contract = Contract { verification, only_judges: true, unattended: true, ..contract };
        let (assignment, _) = prepare(&scope, request, contract, "no model".to_owned()).await?;
        let (now, recipe) = (assignment.base.clone(), checks.or(assignment.recipe.clone()));
        see_through(
            &scope,
            Assignment { assignee: scope.caller.name.clone(), base: start, recipe, ..assignment },
            now,
        )
        .await
    };
    let judged = judged.await;
    if let Some((attempt, why)) = scope.active_attempt().zip(judged.as_ref().err()) {
        scope.execute(Command::Fail { attempt: attempt.id().clone(), reason: why.to_string() }).await?;
    }
    scope.execute(Command::Close { summary: None }).await.and(judged)
}

/// The tree to compare with, and the one to judge unless that is the folder's own.
fn trees(
    folder: &dyn Folder,
    base: Option<String>,
    commit: Option<String>,
) -> Result<(TreeId, Option<TreeId>), Refusal> {
    let (trees, tip) = (folder.trees(), commit.as_deref().unwrap_or("HEAD"));
    let now = trees.snapshot()?.tree;
    let end = commit.as_ref().map(|commit| trees.as_of(&now, commit)).transpose()?;
    let start = match base {
        Some(base) => trees.merge_base(&base, tip)?,
        None if commit.is_some() => format!("{tip}^"),
        None => tip.to_owned(),
    };
    Ok((trees.as_of(&now, &start)?, end.filter(|end| *end != now)))
}

async fn see_through(scope: &Scope, assignment: Assignment, end: TreeId) -> Result<Judged, Refusal> {
    let (id, start, summary) = (assignment.id.clone(), assignment.base.clone(), assignment.request.clone());
    let trees = (start.clone(), end.clone());
    let mut diff = scope.in_folder(move |folder| folder.trees().compare(&trees.0, &trees.1, None)).await?;
    scope.screen(diff.texts_mut());
    scope.execute(Command::BindAssignee(assignment.assignee.clone())).await?;
    scope.execute(Command::StartAttempt { assignment, brief: String::new() }).await?;
    let (files, share) = (diff.files.clone(), Share::all_between(start, end.clone()));
    scope.execute(Command::Measure { attempt: id.clone(), files, end, share }).await?;
    submit(scope, &scope.attempt(&id)?, summary, false, None).await?;
    let attempt = scope.attempt(&id)?;
    let Some(Ending::Submitted { evidence, .. }) = attempt.ending().cloned() else {
        return Err(Refusal::Internal("a judged change was turned back"));
    };
    let failed = match evidence.receipt.as_ref().filter(|_| !evidence.is_verified() && !evidence.is_suspect())
    {
        Some(receipt) => Some(scope.open_artifact(receipt).await?),
        None => None,
    };
    let finished = Finished {
        attempt,
        evidence: *evidence,
        diff: Ok(diff),
        unrevertable: Vec::new(),
        spend: Default::default(),
    };
    Ok(Judged { finished, failed })
}
