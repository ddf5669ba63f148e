//! Checks on a captured Git tree, in a directory of its own.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::subject::{CheckedCandidate, Loan, Subject};
use marina_engine::evidence::verification::Command;
use marina_engine::project::coverage::Watched;
use marina_engine::project::source::{Candidate, Capture};
use marina_engine::project::workspace::{self, Workspace};

use super::borrowing::Borrower;
use super::request::OpenVerification;
use super::{CheckRunner, attempt_changes, attempt_start, changed_paths, failures, inspecting, remote};
use crate::context::Scope;

pub(super) async fn check(request: &OpenVerification) -> Result<(), Refusal> {
    let scope = request.scope();
    let turn = scope.workspace_turn().await?;
    let change = async {
        let now = if attempt_start(scope).is_some() { Some(scope.snapshot().await?) } else { None };
        let changed = changed_paths(scope, attempt_changes(scope, now.clone()).await?.as_deref()).await?;
        inspecting::watched(scope, &request.order, now, &changed).await.map(|watched| (changed, watched))
    };
    let (capture, change) = tokio::join!(biased; scope.in_folder(|folder| folder.trees().capture()), change);
    let (capture, (changed, watched)) = (capture?, change?);
    drop(turn);

    let candidate = keep(scope, capture.clone(), request.id.0.clone()).await?;
    if let Some(queue) = scope.queue() {
        return remote::check(request, queue, candidate, changed).await;
    }
    let mut borrower = Borrower::new(request, &capture, &changed).await?;
    let (mut checked, mut changes) =
        check_copy(request, &mut borrower, &candidate, &changed, &watched).await?;
    if let Some(findings) = borrower.inquire().await? {
        if findings.is_lent_more {
            request.record(Command::Restart).await?;
            (checked, changes) = check_copy(request, &mut borrower, &candidate, &changed, &watched).await?;
        }
        let skipped = borrower.results().await?.skipped_unlike(&findings.with_all);
        checked.loan = Loan { skipped, ..borrower.loan };
    }
    if let Some((capture, paths)) = changes {
        checked.successor = Some((keep(scope, capture, format!("{}-successor", request.id)).await?, paths));
    }
    // Such a skip is a failure of this candidate's own, however old its other failures are.
    let is_compared = checked.loan.skipped.is_empty();
    request.record(Command::Identify(Subject::Candidate(Box::new(checked)))).await?;
    if is_compared { failures::sort(request).await } else { Ok(()) }
}

/// Runs the request's checks in a copy that has what the borrower is lent so far. If they change its files, it also
/// returns what the copy became, and which files those are.
async fn check_copy(
    request: &OpenVerification,
    borrower: &mut Borrower<'_>,
    candidate: &Candidate,
    changed: &[String],
    watched: &Watched,
) -> Result<(CheckedCandidate, Option<(Capture, Vec<String>)>), Refusal> {
    let (capture, lending) = (candidate.capture.clone(), borrower.lending().await?);
    let runner = CheckRunner::in_copy(&request.permit, move |sites, cancel| {
        sites.copy_candidate(&capture, &lending, cancel)
    })
    .await?;
    borrower.loan.dependencies = runner.site.dependencies();
    let (directory, loan) = (runner.site.directory(), borrower.loan.clone());
    let checked = CheckedCandidate { candidate: candidate.clone(), directory, successor: None, loan };
    request.record(Command::Identify(Subject::Candidate(Box::new(checked.clone())))).await?;
    request.run_checks(&runner, changed, async { Ok(watched.clone()) }).await?;
    failures::retry(request, &runner).await?;
    Ok((checked, runner.call(|site, _| site.successor()).await??))
}

/// Gives a capture its ref, and retires those that it pushes over the limit.
async fn keep(scope: &Scope, capture: Capture, name: String) -> Result<Candidate, Refusal> {
    let by = &scope.caller.name;
    let candidate = scope.in_folder(move |folder| folder.trees().retain_candidate(&capture, &name)).await?;
    scope.workspace.execute(by, workspace::Command::KeepCandidate(candidate.clone())).await?;
    for surplus in scope.workspace.read(Workspace::surplus_candidates) {
        let reference = surplus.reference.clone();
        scope.in_folder(move |folder| folder.trees().retire(&surplus)).await?;
        scope.workspace.execute(by, workspace::Command::RetireCandidate(reference)).await?;
    }
    Ok(candidate)
}
