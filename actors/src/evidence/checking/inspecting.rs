//! Looks at the change itself: where to watch the tests, and what is wrong with it though they pass.

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::revision::unreadable;
use marina_engine::evidence::dropped::Sightings;
use marina_engine::evidence::edits::Edits;
use marina_engine::evidence::findings::{Finding, Flaw};
use marina_engine::evidence::inspection::{Inspection, Upgrade, is_source, upgrade_in};
use marina_engine::evidence::order::CheckOrder;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::run::Run;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::check::CheckKind;
use marina_engine::project::coverage::{self, Coverage, Watched};
use marina_engine::project::source::TreeId;
use marina_engine::session::{Attempt, Body};

use super::attempt_start;
use super::trials::{edits, read_run};
use crate::context::Scope;
use crate::runtime::seams::Folder;

/// The places that the active attempt has changed in the folder's tree `now`. Outside an attempt there are none.
pub(super) async fn watched(
    scope: &Scope,
    order: &CheckOrder,
    now: Option<TreeId>,
    changed: &[String],
) -> Result<Watched, Refusal> {
    match attempt_start(scope).zip(now).filter(|_| changed.iter().any(|path| is_source(path))) {
        Some((start, now)) => Ok(inspect_anew(scope, order, start, now).await?.watched()),
        None => Ok(Watched::default()),
    }
}

pub(super) async fn inspect_anew(
    scope: &Scope,
    order: &CheckOrder,
    start: TreeId,
    now: TreeId,
) -> Result<Inspection, Refusal> {
    let steps = order.recipe.0.clone();
    scope
        .in_folder(move |folder| read(folder, &folder.trees().variants(&start, &now, &steps, &[])?, &now))
        .await
}

pub(super) async fn inspect(scope: &Scope, variants: Variants, now: TreeId) -> Result<Inspection, Refusal> {
    scope.in_folder(move |folder| read(folder, &variants, &now)).await
}

/// Against the tree that already has the new tests, all that differs is source.
fn read(folder: &dyn Folder, variants: &Variants, now: &TreeId) -> Result<Inspection, Refusal> {
    let files = folder.trees().compare(&variants.early, now, None)?.files;
    let (source, others): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| !file.binary && is_source(&file.path));
    let mut paths = source.into_iter().map(|file| file.path);
    let source: Vec<String> = paths.by_ref().take(limits::INSPECTED_FILES).collect();
    let others = paths
        .chain(others.into_iter().map(|file| file.path))
        .chain(variants.changed_configuration.iter().filter(|path| !is_source(path)).cloned());
    let source =
        if source.is_empty() { Vec::new() } else { edits(folder.trees(), &variants.early, now, &source)? };
    let has_changed_tests = !variants.changed_tests.is_empty() || !variants.changed_configuration.is_empty();
    Ok(Inspection::new(&source, &others.collect::<Vec<_>>(), has_changed_tests))
}

/// The largest upgrade of a dependency between two trees.
pub(super) async fn upgrade(scope: &Scope, start: &TreeId, now: &TreeId) -> Result<Option<Upgrade>, Refusal> {
    let (start, now) = (start.clone(), now.clone());
    let diff = scope.in_folder(move |folder| folder.trees().compare(&start, &now, None)).await?;
    Ok(diff.patches.iter().filter_map(upgrade_in).max())
}

pub(super) async fn read_coverage(scope: &Scope, checks: &[CheckResult]) -> Result<Coverage, Refusal> {
    let mut all = Coverage::new();
    for stored in checks.iter().filter_map(|result| result.coverage.as_ref()) {
        coverage::merge(
            &mut all,
            serde_json::from_str(&scope.shared().load_text(stored).await?).map_err(unreadable)?,
        );
    }
    Ok(all)
}

pub(super) async fn new_skips(
    scope: &Scope,
    edits: &Edits,
    submitted: &Run,
    start: &TreeId,
) -> Result<Vec<Finding>, Refusal> {
    let skipped = edits.new_skips(submitted);
    if skipped.is_empty() {
        return Ok(Vec::new());
    }
    let paths: Vec<_> =
        edits.other_files_with_skips(submitted).into_iter().take(limits::INSPECTED_FILES).collect();
    let start = start.clone();
    let others = scope.in_folder(move |folder| folder.trees().files_at(&start, &paths)).await?;
    let others: Vec<_> = others.iter().flatten().map(|bytes| String::from_utf8_lossy(bytes).into()).collect();
    let finding = |place: String| {
        let (flaw, text) = match edits.shares_its_skip(&place, &others) {
            true => (Flaw::SkippedHere, "is new, and skipped here for the same reason as older tests"),
            false => (Flaw::SkippedTest, "is new, and skipped or expected to fail"),
        };
        Finding { flaw, place, text: text.to_owned() }
    };
    Ok(skipped.into_iter().map(finding).collect())
}

pub(super) async fn dropped_tests(
    scope: &Scope,
    attempt: &Attempt,
    edits: &Edits,
    submitted: &Run,
) -> Result<Vec<Finding>, Refusal> {
    let bodies: Vec<Body> = scope.read(|session| {
        let own =
            session.artifacts().iter().filter(|artifact| artifact.attempt.as_ref() == Some(attempt.id()));
        own.map(|artifact| artifact.body.clone()).collect()
    });
    let mut seen = Sightings::default();
    for body in &bodies {
        match body {
            Body::Change { diff, .. } => seen.wrote(&scope.shared().load_text(diff).await?),
            Body::Output(result) if result.check.kind == CheckKind::Other => {
                seen.printed(&result.check.to_string(), &scope.shared().load_text(&result.output).await?);
            }
            Body::Output(result) => seen.ran(&read_run(scope, [&**result]).await?),
            Body::Verification(report) => seen.ran(&read_run(scope, &report.checks).await?),
            _ => {}
        }
    }
    Ok(seen.dropped(submitted, edits))
}
