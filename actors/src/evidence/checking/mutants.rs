//! Puts small faults into the changed lines of a copy, one at a time, and runs the tests that reach each.

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::findings::Mutants;
use marina_engine::evidence::inspection::{Fault, Inspection};
use marina_engine::evidence::order::CheckOrder;
use marina_engine::evidence::proof::Role;
use marina_engine::evidence::run::{Extent, Run};
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::allowlist;
use marina_engine::project::check::{CaseOutcome, Check, NotReady};
use marina_engine::project::coverage::Watched;
use marina_engine::project::source::TreeId;
use marina_engine::session::{Body, Intent, Kind};
use marina_engine::verb::{Notice, Reply};

use super::inspecting::{inspect_anew, read_coverage};
use super::trials::{Trials, read_run};
use super::{CheckRunner, changed_paths, changes, free_slot, take_slot};
use crate::context::{Scope, produced};

/// A fault may make a loop endless. Its run is ended after this long, and so many times that of the run without it.
const GRACE_MS: u64 = 5_000;
const SLOWDOWN: u64 = 3;

/// For the change from `start` to the folder as it is, outside any proof.
pub(crate) async fn try_alone(
    scope: &Scope,
    order: CheckOrder,
    start: TreeId,
    budget_ms: Option<u64>,
) -> Result<Reply, Refusal> {
    let (id, now) = (scope.shared().new_artifact_id(Kind::Mutants), scope.snapshot().await?);
    let changed = changed_paths(scope, Some(&changes(scope, start.clone(), now.clone()).await?)).await?;
    let inspection = inspect_anew(scope, &order, start, now.clone()).await?;
    take_slot(scope, &id).await?;
    let tried = scope.perform(Intent::Prove, |permit| async move {
        let trials =
            Trials { permit: &permit, order: &order, changed: &changed, withheld: &[], request: None };
        Ok(produced(id, Body::Mutants(try_all(&trials, &inspection, &now, budget_ms).await??)))
    });
    let tried = tried.await;
    free_slot(scope).await?;
    scope.open_artifact(&tried?).await.map(Reply::from)
}

/// The inner error says why the tests cannot judge any fault.
pub(super) async fn try_all(
    trials: &Trials<'_>,
    inspection: &Inspection,
    now: &TreeId,
    budget_ms: Option<u64>,
) -> Result<Result<Mutants, NotReady>, Refusal> {
    if inspection.faults(&Default::default()).is_empty() {
        return Ok(Ok(Mutants::default()));
    }
    let (scope, tree, withheld) = (&trials.permit.scope, now.clone(), trials.withheld.to_vec());
    scope.announce(Notice::Proving(Role::Mutant));
    let runner =
        CheckRunner::in_copy(trials.permit, move |sites, cancel| sites.copy_tree(&tree, &withheld, cancel))
            .await?;
    try_in(&runner, trials, inspection, budget_ms.unwrap_or(limits::MUTANTS_TIME_MS)).await
}

async fn try_in(
    runner: &CheckRunner<'_>,
    trials: &Trials<'_>,
    inspection: &Inspection,
    budget_ms: u64,
) -> Result<Result<Mutants, NotReady>, Refusal> {
    let (scope, clock) = (&runner.permit.scope, &runner.permit.scope.shared().clock);
    let plan = match trials.prepare(runner).await? {
        Ok(plan) => plan,
        Err(not_ready) => return Ok(Err(not_ready)),
    };
    let whole = Extent::Everything.select(plan.clone(), false, &Run::default());
    let results = run_all(runner, whole, &Watched { by_test: true, ..inspection.watched() }).await?;
    let control = read_run(scope, &results).await?;
    if control.with(CaseOutcome::Passed).next().is_none() {
        return Ok(Err(NotReady(
            "No test passes in a copy of the project, so none can catch a fault.".to_owned(),
        )));
    }
    let time_ms = GRACE_MS + SLOWDOWN * results.iter().map(|result| result.duration_ms).sum::<u64>();
    let plan: Vec<Check> =
        plan.into_iter().map(|check| Check { budget_ms: Some(time_ms), ..check }).collect();
    let (mut mutants, began) = (Mutants::default(), clock.now());
    for fault in inspection.faults(&read_coverage(scope, &results).await?) {
        let is_caught = match &fault.tests {
            None => Some(false),
            Some(_) if clock.now().ms_since(began) >= budget_ms => None,
            Some(tests) => {
                let known: Vec<String> =
                    tests.iter().filter(|id| control.has_passed_in(id)).cloned().collect();
                let extent = if tests.contains("") || known.is_empty() {
                    Extent::Everything
                } else {
                    Extent::of(known, [])
                };
                is_caught(runner, &fault, extent.select(plan.clone(), false, &control), &control).await?
            }
        };
        match is_caught {
            Some(true) => mutants.caught += 1,
            Some(false) if mutants.survivors.len() < limits::FINDINGS => {
                mutants.survivors.push(fault.survived())
            }
            Some(false) | None => mutants.untried += 1,
        }
    }
    Ok(Ok(mutants))
}

/// `None` if no test ran.
async fn is_caught(
    runner: &CheckRunner<'_>,
    fault: &Fault<'_>,
    checks: Vec<Check>,
    control: &Run,
) -> Result<Option<bool>, Refusal> {
    let write = |text: String| {
        let path = fault.path.to_owned();
        runner.call(move |site, _| site.overwrite(&path, &text))
    };
    let [faulty, sound] = fault.texts();
    write(faulty).await??;
    let run = read_run(&runner.permit.scope, &run_all(runner, checks, &Watched::default()).await?).await?;
    write(sound).await??;
    let has_failed = !run.failures().is_subset(&control.failures());
    Ok((has_failed || run.with(CaseOutcome::Passed).next().is_some()).then_some(has_failed))
}

async fn run_all(
    runner: &CheckRunner<'_>,
    checks: Vec<Check>,
    watched: &Watched,
) -> Result<Vec<CheckResult>, Refusal> {
    let mut results = Vec::new();
    for check in checks {
        runner.permit.require_authority()?;
        allowlist::admit(&check)?;
        results.push(runner.run_watching(check, watched.clone()).await?);
    }
    runner.permit.require_authority().map(|()| results)
}
