//! Checks in the live folder, between two hashes of its source.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::subject::Subject;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::evidence::verification::Command;
use marina_engine::project::source::{ChangeKind, FileChange, TreeId};
use marina_engine::project::workspace;

use super::request::OpenVerification;
use super::{CheckRunner, attempt_changes, changed_paths, changes, failures, inspecting};
use crate::context::Scope;
use crate::evidence::ownership;

/// A folder that is too large to hash can still be checked; the verdict is then bound to nothing.
pub(super) async fn check(request: &OpenVerification) -> Result<(), Refusal> {
    let scope = request.scope();
    // Held from the first hash to the last, or a file written between two checks would pass for their by-product.
    let turn = scope.workspace_turn().await?;
    let before = scope.snapshot().await;
    let in_attempt = match &before {
        Ok(before) => attempt_changes(scope, Some(before.clone())).await?,
        Err(_) => None,
    };
    let runner = CheckRunner { permit: &request.permit, site: scope.folder.sites().live() };
    let changed = changed_paths(scope, in_attempt.as_deref()).await?;
    let watched = inspecting::watched(scope, &request.order, before.clone().ok(), &changed);
    request.run_checks(&runner, &changed, watched).await?;
    failures::retry(request, &runner).await?;
    let is_at_start = in_attempt.as_ref().is_some_and(Vec::is_empty) && has_written_nothing(scope);
    let start = before.clone().ok().filter(|_| is_at_start);
    let subject = match (before, scope.snapshot().await) {
        (Ok(before), Ok(after)) => bind(request, before, after, &in_attempt.unwrap_or_default()).await?,
        (Err(why), _) | (_, Err(why)) => Subject::Unknown { reason: why.to_string() },
    };
    if let Some(start) = start.filter(|_| matches!(subject, Subject::Live(_))) {
        failures::keep_as_baseline(request, start).await?;
    }
    request.record(Command::Identify(subject)).await?;
    drop(turn);
    failures::sort(request).await
}

fn has_written_nothing(scope: &Scope) -> bool {
    scope.read(|session| session.active().is_some_and(|attempt| session.written(attempt.id()).is_empty()))
}

async fn bind(
    request: &OpenVerification,
    before: TreeId,
    after: TreeId,
    in_attempt: &[FileChange],
) -> Result<Subject, Refusal> {
    let scope = request.scope();
    let changes = changes(scope, before.clone(), after.clone()).await?;
    ownership::record_check(scope, before, after.clone()).await?;
    let added = |files: &[FileChange]| -> Vec<String> {
        files.iter().filter(|file| file.kind == ChangeKind::Added).map(|file| file.path.clone()).collect()
    };
    scope.workspace.execute(&scope.caller.name, workspace::Command::NoteByProducts(added(&changes))).await?;
    let mut by_products = scope.workspace.read(|workspace| workspace.by_products().clone());
    // What appeared during the attempt without being written through Marina came from its commands.
    by_products.extend(added(in_attempt));
    scope.read(|session| {
        let written = session.active().map(|attempt| session.written(attempt.id())).unwrap_or_default();
        by_products.retain(|path| !written.contains_key(path));
    });
    let reports: Vec<String> =
        request.read(|own| own.results().iter().filter_map(CheckResult::report).collect());
    Ok(Subject::live(after, &changes, &by_products, &reports))
}
