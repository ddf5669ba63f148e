//! Checks on a captured Git tree, in a directory of its own.

use marina_engine::evidence::borrowing::Lending;
use marina_engine::evidence::subject::{CheckedCandidate, Subject};
use marina_engine::evidence::verification::Command;
use marina_engine::refusal::Refusal;
use marina_engine::source::{Candidate, Capture};
use marina_engine::workspace::{self, Workspace};

use super::request::Request;
use super::{Bench, attempt_changes, changed_paths, failures, remote};
use crate::context::Scope;

pub(super) async fn check(request: &Request) -> Result<(), Refusal> {
    let scope = request.scope();
    let turn = scope.workspace_turn().await?;
    let changed = async { changed_paths(scope, attempt_changes(scope, None).await?.as_deref()).await };
    let (capture, changed) = tokio::join!(biased; scope.in_folder(|folder| folder.capture()), changed);
    let (capture, changed) = (capture?, changed?);
    drop(turn);

    let candidate = keep(scope, capture.clone(), request.id.0.clone()).await?;
    if let Some(queue) = scope.queue() {
        return remote::check(request, queue, candidate, changed).await;
    }
    let lending =
        Lending { dependencies: !request.order.options.dependencies.installs(), ..Lending::default() };
    let bench = Bench {
        permit: &request.permit,
        site: scope.in_folder(move |folder| folder.copy_candidate(&capture, &lending)).await?,
    };
    let mut checked = CheckedCandidate { candidate, directory: bench.site.directory(), successor: None };
    let result = async {
        request.record(Command::Identify(Subject::Candidate(Box::new(checked.clone())))).await?;
        request.run_checks(&bench, &changed).await?;
        failures::retry(request, &bench).await?;
        if let Some((capture, paths)) = bench.call(|site, _| site.successor()).await?? {
            checked.successor =
                Some((keep(scope, capture, format!("{}-successor", request.id)).await?, paths));
        }
        request.record(Command::Identify(Subject::Candidate(Box::new(checked)))).await
    };
    let result = result.await;
    bench.close(result).await?;
    failures::sort(request).await
}

/// Gives a capture its ref, and retires those that it pushes over the limit.
async fn keep(scope: &Scope, capture: Capture, name: String) -> Result<Candidate, Refusal> {
    let by = &scope.caller.name;
    let candidate = scope.in_folder(move |folder| folder.retain_candidate(&capture, &name)).await?;
    scope.workspace.execute(by, workspace::Command::KeepCandidate(candidate.clone())).await?;
    for surplus in scope.workspace.read(Workspace::surplus_candidates) {
        let reference = surplus.reference.clone();
        scope.in_folder(move |folder| folder.retire(&surplus)).await?;
        scope.workspace.execute(by, workspace::Command::RetireCandidate(reference)).await?;
    }
    Ok(candidate)
}
