//! What follows failing checks: a second run for tests that may be flaky, and a comparison with the start.

use std::collections::BTreeSet;

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::baseline::{self, Baseline, Key};
use marina_engine::evidence::edits::Edits;
use marina_engine::evidence::failures;
use marina_engine::evidence::proof::Role;
use marina_engine::evidence::verdict::{CheckResult, Failures, State};
use marina_engine::evidence::verification::{Command, Verification};
use marina_engine::project::check::{CaseOutcome, Check, NotReady, Origin, Wanted};
use marina_engine::project::source::TreeId;
use marina_engine::session::Attempt;
use marina_engine::verb::Notice;

use super::request::OpenVerification;
use super::trials::{Trials, differences, read_run};
use super::{CheckRunner, attempt_changes, attempt_start, changed_paths};
use crate::evidence::uncleared;

fn has_failed(result: &CheckResult) -> bool {
    result.verdict().state == State::Failed
}

/// Runs each failing test by itself where the checks ran, and the whole check again if one passes.
pub(super) async fn retry(request: &OpenVerification, runner: &CheckRunner<'_>) -> Result<(), Refusal> {
    let (scope, results) = (request.scope(), request.read(|own| own.results().to_vec()));
    let may_be_flaky =
        |result: &CheckResult| has_failed(result) && result.tests.is_some() && result.cases.is_some();
    if !results.iter().any(may_be_flaky) {
        return Ok(());
    }
    let edits = match attempt_start(scope) {
        Some(start) => {
            differences(scope, &request.order, [start, scope.snapshot().await?], Vec::new()).await?.1
        }
        None => Edits::default(),
    };
    for (place, result) in results.iter().enumerate().filter(|(_, result)| may_be_flaky(result)) {
        let first = read_run(scope, [result]).await?;
        let tests = failures::worth_retrying(&first, &edits);
        if tests.is_empty() {
            continue;
        }
        let only = Some(Wanted { tests: tests.clone(), ..Wanted::default() });
        scope.announce(Notice::Proving(Role::Alone));
        let alone = request.trial(runner, Role::Alone, Check { only, ..result.check.clone() }).await?;
        let alone = read_run(scope, [&alone]).await?;
        let flaky: BTreeSet<_> =
            tests.into_iter().filter(|id| alone.outcome(id) == Some(CaseOutcome::Passed)).collect();
        if flaky.is_empty() {
            continue;
        }
        scope.announce(Notice::Proving(Role::Again));
        let result = request.trial(runner, Role::Again, result.check.clone()).await?;
        if failures::shows_flakiness(&flaky, &first, &read_run(scope, [&result]).await?) {
            request.record(Command::Replace { place, result, flaky: flaky.into_iter().collect() }).await?;
        }
    }
    Ok(())
}

/// Keeps the request's own results as those of `start`, which are the bytes that it checked.
pub(super) async fn keep_as_baseline(request: &OpenVerification, start: TreeId) -> Result<(), Refusal> {
    let checks = request.read(|own| own.results().to_vec());
    let is_whole =
        checks.iter().all(|result| matches!(result.verdict().state, State::Passed | State::Failed));
    if is_whole { keep(request, start, checks).await } else { Ok(()) }
}

/// Tells new failures from old. Outside an attempt that matters only for a type checker that Marina added,
/// whose start is HEAD.
pub(super) async fn sort(request: &OpenVerification) -> Result<(), Refusal> {
    let (scope, results) = (request.scope(), request.read(|own| own.results().to_vec()));
    let attempt = scope.active_attempt();
    let is_compared = |check: &Check| attempt.is_some() || check.origin == Origin::Added;
    if !results.iter().any(|result| has_failed(result) && is_compared(&result.check)) {
        return Ok(());
    }
    let start = match at_start(request, attempt.as_ref(), &results).await? {
        Ok(checks) => read_run(scope, &checks).await?,
        Err(NotReady(why)) => {
            return request.record(Command::Note(format!("which failures are new is unknown: {why}"))).await;
        }
    };
    let mut runs = Vec::new();
    for result in &results {
        runs.push((result, read_run(scope, [result]).await?));
    }
    let failures = Failures::sort(&runs, &start);
    for result in failures.excused.iter().filter_map(|&place| results.get(place)) {
        let note = format!("`{}` does not count: all of its errors were there before", result.check);
        request.record(Command::Note(note)).await?;
    }
    let has_more = results.iter().any(|result| has_failed(result) && !is_compared(&result.check));
    let failures =
        if has_more { Failures { excused: failures.excused, ..Failures::default() } } else { failures };
    request.record(Command::Sort(failures)).await
}

async fn at_start(
    request: &OpenVerification,
    attempt: Option<&Attempt>,
    results: &[CheckResult],
) -> Result<Result<Vec<CheckResult>, NotReady>, Refusal> {
    let scope = request.scope();
    let start = match attempt {
        Some(attempt) => attempt.assignment.base.clone(),
        None => match scope.in_folder(|folder| folder.trees().head_tree()).await? {
            Some(head) => head,
            None => return Ok(Err(NotReady("there is no commit to compare with".to_owned()))),
        },
    };
    let key = Key::new(start.clone(), &request.order, request.read(Verification::image));
    if let Some(known) = scope.baselines().await?.read(|all| all.find(&key, results).cloned()) {
        return Ok(Ok(known.checks));
    }
    let changed = changed_paths(scope, attempt_changes(scope, None).await?.as_deref()).await?;
    let withheld = match attempt {
        Some(attempt) => {
            uncleared::created(&scope.own_ignored_files(attempt, &scope.snapshot().await?).await?)
        }
        None => Vec::new(),
    };
    let (permit, order) = (&request.permit, &request.order);
    let trials = Trials { permit, order, changed: &changed, withheld: &withheld, request: Some(request) };
    let choose = |mut plan: Vec<Check>| {
        plan.retain(|check| attempt.is_some() || check.origin == Origin::Added);
        plan
    };
    let checks = trials.run(Role::Start, &start, choose).await?;
    if let Some(checks) = checks.as_ref().ok().filter(|_| attempt.is_some()) {
        keep(request, start, checks.clone()).await?;
    }
    Ok(checks)
}

async fn keep(request: &OpenVerification, start: TreeId, checks: Vec<CheckResult>) -> Result<(), Refusal> {
    let (scope, key) = (request.scope(), Key::new(start, &request.order, request.read(Verification::image)));
    let commands = request.read(|own| baseline::commands(own.results()));
    let keep = baseline::Command::Keep(Box::new(Baseline { key, commands, checks }));
    scope.baselines().await?.record(&scope.caller.name, keep).await
}
