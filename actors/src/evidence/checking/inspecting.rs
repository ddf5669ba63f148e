//! Looks at the change itself: where to watch the tests, and what is wrong with it though they pass.

use std::sync::Arc;

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::revision::unreadable;
use marina_engine::evidence::dropped::Sightings;
use marina_engine::evidence::edits::{Edit, Edits};
use marina_engine::evidence::findings::{Finding, Flaw};
use marina_engine::evidence::inspection::{Inspection, is_source};
use marina_engine::evidence::order::CheckOrder;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::run::Run;
use marina_engine::evidence::upgrades::{self, Upgrade};
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::check::CheckKind;
use marina_engine::project::coverage::{self, Coverage, Watched};
use marina_engine::project::source::TreeId;
use marina_engine::session::{Attempt, Body};

use super::attempt_start;
use super::trials::{edits, read_run};
use crate::context::Scope;
use crate::runtime::seams::Folder;

const MANIFEST_BYTES: u64 = 1 << 20;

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
) -> Result<Arc<Inspection>, Refusal> {
    let (steps, end) = (order.recipe.0.clone(), now.clone());
    inspect(
        scope,
        scope.in_folder(move |folder| folder.trees().variants(&start, &end, &steps, &[])).await?,
        now,
    )
    .await
}

pub(super) async fn inspect(
    scope: &Scope,
    variants: Variants,
    now: TreeId,
) -> Result<Arc<Inspection>, Refusal> {
    let (last, change) = (&scope.shared().last_inspection, (variants.clone(), now.clone()));
    if let Some((_, known)) = last.lock().as_ref().filter(|(inspected, _)| *inspected == change) {
        return Ok(known.clone());
    }
    let inspection = Arc::new(scope.in_folder(move |folder| read(folder, &variants, &now)).await?);
    *last.lock() = Some((change, inspection.clone()));
    Ok(inspection)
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

/// The manifests that differ between two trees.
fn manifests(folder: &dyn Folder, start: &TreeId, now: &TreeId) -> Result<Vec<Edit>, Refusal> {
    let paths = folder.trees().compare(start, now, None)?.files.into_iter().map(|file| file.path);
    edits(folder.trees(), start, now, &paths.filter(|path| upgrades::is_manifest(path)).collect::<Vec<_>>())
}

pub(super) async fn changes_a_version(scope: &Scope, start: TreeId, now: TreeId) -> Result<bool, Refusal> {
    scope
        .in_folder(move |folder| Ok(manifests(folder, &start, &now)?.iter().any(upgrades::changes_a_version)))
        .await
}

/// A package that the changed source used, and of which a new major version is both asked for and installed.
/// `early` is the start with the new tests.
pub(super) async fn upgraded_package(
    scope: &Scope,
    [start, early, now]: [TreeId; 3],
) -> Result<Option<Upgrade>, Refusal> {
    let find = move |folder: &dyn Folder| {
        let mut found: Vec<_> = manifests(folder, &start, &now)?.iter().flat_map(Upgrade::all_in).collect();
        found.retain(|upgrade| {
            let installed = folder.files().read_whole(&upgrade.installed_at(), MANIFEST_BYTES);
            installed.is_ok_and(|(manifest, _)| upgrade.is_installed(&manifest))
        });
        if found.is_empty() {
            return Ok(None);
        }
        let paths = folder.trees().compare(&early, &now, None)?.files.into_iter().map(|file| file.path);
        let paths: Vec<_> = paths.filter(|path| is_source(path)).take(limits::INSPECTED_FILES).collect();
        let source = edits(folder.trees(), &early, &now, &paths)?;
        Ok(found.into_iter().find(|upgrade| source.iter().any(|file| upgrade.was_used_in(file))))
    };
    scope.in_folder(find).await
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
