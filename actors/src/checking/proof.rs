//! The proof of a submission: runs the starting tests in scratch copies, for the engine to compare.

use std::collections::BTreeMap;

use marina_engine::allowlist;
use marina_engine::check::{CheckKind, Exit, NotReady};
use marina_engine::evidence::proof::{Existing, Named, Proof, Regression, Role, Run, Trial, Variants};
use marina_engine::evidence::subject::Subject;
use marina_engine::evidence::verdict::{CheckResult, Report, State};
use marina_engine::ids::ArtifactId;
use marina_engine::options::{Dependencies, Options};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Notice;
use marina_engine::session::{Attempt, Body, Intent, Kind};
use marina_engine::source::{ChangeKind, DataRoots, FileChange, TreeId};

use super::{Bench, changed_paths, changes, free_slot, take_slot};
use crate::context::{Permit, Scope, produced};

/// One start that the submitted source is compared with.
struct Start<'a> {
    attempt: &'a Attempt,
    /// Through Marina, since then.
    written: &'a BTreeMap<String, FileChange>,
    /// No other is compared in this attempt, so its earlier proofs are about the same tree.
    is_sole: bool,
}

/// For the passing verification `receipt`: against the attempt's own start, and those of the attempts that it builds on.
pub(crate) async fn prove(
    scope: &Scope,
    attempt: &Attempt,
    receipt: &ArtifactId,
    report: &Report,
) -> Result<Proof, Refusal> {
    let now = match &report.subject {
        Subject::Live(tree) => tree.clone(),
        _ => scope.snapshot().await?,
    };
    let earlier = scope.session.read(|session| session.uncleared_before(attempt));
    let (mut written, mut proof, mut compared) = (BTreeMap::new(), Proof::untouched(), None);
    for from in [attempt].into_iter().chain(&earlier) {
        let mut own = scope.session.read(|session| session.written(from.id()));
        own.retain(|path, _| !DataRoots::is_output(path));
        if compared.replace(&from.assignment.base) == Some(&from.assignment.base) && own.is_empty() {
            continue;
        }
        written.append(&mut own);
        let start = Start { attempt: from, written: &written, is_sole: earlier.is_empty() };
        let found = compare(scope, start, now.clone(), receipt, report).await?;
        match found.existing_tests {
            Existing::Weakened(_) => return Ok(found),
            _ if proof.existing_tests == Existing::Untouched => proof = found,
            _ => {}
        }
    }
    Ok(proof)
}

/// Nothing is run unless tests or their configuration changed, or one was skipped that is not known to have been
/// skipped at the start.
async fn compare(
    scope: &Scope,
    start: Start<'_>,
    now: TreeId,
    receipt: &ArtifactId,
    report: &Report,
) -> Result<Proof, Refusal> {
    let Start { attempt, written, .. } = start;
    let variants = {
        let (start, now, steps, written) = (
            attempt.assignment.base.clone(),
            now.clone(),
            report.order.recipe.0.clone(),
            written.keys().cloned().collect::<Vec<_>>(),
        );
        scope.in_folder(move |folder| folder.variants(&start, &now, &steps, &written)).await?
    };
    let submitted = read_run(scope, &report.checks).await?;
    let paths = [variants.changed_tests.as_slice(), &variants.changed_configuration].concat();
    let is_untouched = paths.is_empty()
        && (now == attempt.assignment.base && written.is_empty()
            || !skips_more(scope, &start, &submitted).await?);
    if is_untouched {
        return Ok(Proof::untouched());
    }
    let is_created = |path: &String| written.get(path).is_some_and(|file| file.kind == ChangeKind::Added);
    // No checkpoint has an ignored test as it was, so nothing can show that the change to it was fair.
    let lost: Vec<String> = variants.ignored.iter().filter(|path| !is_created(path)).cloned().collect();
    if !lost.is_empty() {
        return Ok(Proof {
            existing_tests: Existing::Weakened(Named::new(lost)),
            regression: Regression::Unavailable,
            paths,
        });
    }
    let created: Vec<String> = written.keys().filter(|path| is_created(path)).cloned().collect();
    let withheld = {
        let now = now.clone();
        scope.in_folder(move |folder| folder.absent_from(&now, created)).await?
    };

    let changed =
        changed_paths(scope, Some(&changes(scope, attempt.assignment.base.clone(), now.clone()).await?))
            .await?;
    let id = scope.shared().new_artifact_id(Kind::Proof);
    take_slot(scope, &id).await?;
    let proved = scope.perform(Intent::Prove, |permit| async move {
        let mut comparison = Comparison {
            permit: &permit,
            attempt,
            report,
            now,
            variants,
            withheld,
            changed,
            submitted,
            trials: Vec::new(),
        };
        let (existing_tests, regression) = match comparison.judge().await {
            Err(Refusal::Outside(reason) | Refusal::Infrastructure(reason)) => {
                (Existing::Unavailable { reason }, Regression::Unavailable)
            }
            judged => judged?,
        };
        let proof = Proof { existing_tests, regression, paths };
        let body = Body::Proof { receipt: receipt.clone(), proof: proof.clone(), trials: comparison.trials };
        Ok((produced(id, body).0, proof))
    });
    let proved = proved.await;
    free_slot(scope).await.and(proved)
}

/// The start is known from a verification of the same bytes, or from an earlier proof in this attempt.
async fn skips_more(scope: &Scope, start: &Start<'_>, submitted: &Run) -> Result<bool, Refusal> {
    let attempt = start.attempt;
    if !submitted.skips_more_than(None) {
        return Ok(false);
    }
    let known = scope.session.read(|session| {
        session.artifacts().iter().rev().find_map(|artifact| match &artifact.body {
            Body::Verification(report)
                if report.subject == Subject::Live(attempt.assignment.base.clone()) =>
            {
                Some(report.checks.clone())
            }
            Body::Proof { trials, .. }
                if start.is_sole && artifact.attempt.as_ref() == Some(attempt.id()) =>
            {
                trials.iter().find(|trial| trial.role == Role::Start).map(|trial| trial.checks.clone())
            }
            _ => None,
        })
    });
    Ok(submitted.skips_more_than(Some(&read_run(scope, &known.unwrap_or_default()).await?)))
}

async fn read_run(scope: &Scope, checks: &[CheckResult]) -> Result<Run, Refusal> {
    let mut run = Run::default();
    for result in checks {
        let cases = match &result.cases {
            Some(stored) => serde_json::from_str(&scope.shared().load_text(stored).await?).ok(),
            None => None,
        };
        run.add(result, cases);
    }
    Ok(run)
}

struct Comparison<'a> {
    permit: &'a Permit,
    attempt: &'a Attempt,
    report: &'a Report,
    now: TreeId,
    variants: Variants,
    /// Ignored files that the worker created. No copy borrows them, so they cannot sway it.
    withheld: Vec<String>,
    changed: Vec<String>,
    submitted: Run,
    trials: Vec<Trial>,
}

impl Comparison<'_> {
    async fn judge(&mut self) -> Result<(Existing, Regression), Refusal> {
        let (base, Variants { changed_tests, changed_configuration, kept, early, .. }) =
            (self.attempt.assignment.base.clone(), self.variants.clone());
        let had_no_checks = self.attempt.assignment.recipe.is_none();
        let start = match self.trial(Role::Start, &base).await? {
            Ok(run) if run.ran_a_test() || !had_no_checks => run,
            // With no tests at the start, there were none to weaken.
            Ok(_) => Run::default(),
            Err(_) if had_no_checks => Run::default(),
            Err(NotReady(reason)) => {
                return Err(Refusal::Outside(format!("the starting tests cannot run in a copy: {reason}")));
            }
        };
        let kept = match () {
            () if changed_tests.is_empty() && changed_configuration.is_empty() => self.submitted.clone(),
            () if kept == base || start == Run::default() => start.clone(),
            // If the starting tests cannot even be found now, none of them passes.
            () => self.trial(Role::Kept, &kept).await?.unwrap_or_default(),
        };
        let existing = self.existing(start.clone(), kept).await?;
        let regression = match () {
            () if changed_tests.is_empty() => Regression::None,
            () if early == self.now => Regression::judge(&start, &self.submitted, &self.submitted),
            // What is known about the existing tests stands, whatever becomes of this run.
            () => match self.trial(Role::Early, &early).await {
                Ok(Ok(early)) => Regression::judge(&start, &early, &self.submitted),
                Ok(Err(_)) | Err(Refusal::Outside(_) | Refusal::Infrastructure(_)) => Regression::Unavailable,
                Err(other) => return Err(other),
            },
        };
        Ok((existing, regression))
    }

    /// Before it accuses, it makes sure that the copies are not to blame. That excuse is not open to a
    /// worker whose own withheld files may be what they lack.
    async fn existing(&mut self, mut start: Run, mut kept: Run) -> Result<Existing, Refusal> {
        let judged = Existing::judge(&start, &kept, &self.submitted);
        let Existing::Weakened(accused) = &judged else { return Ok(judged) };
        let is_excusable =
            accused.tests.iter().any(|id| !self.submitted.skipped(id)) && self.withheld.is_empty();
        if !is_excusable {
            return Ok(judged);
        }
        let control = self.trial(Role::Control, &self.now.clone()).await?.unwrap_or_default();
        let mut incomparable = start.forget_incomparable(&control, &self.submitted);
        incomparable.extend(kept.forget_incomparable(&control, &self.submitted));
        incomparable.sort();
        incomparable.dedup();
        Ok(match Existing::judge(&start, &kept, &self.submitted) {
            weakened @ Existing::Weakened(_) => weakened,
            _ => Existing::Unavailable {
                reason: format!("{} cannot pass in a copy of the project", Named::new(incomparable)),
            },
        })
    }

    async fn trial(&mut self, role: Role, tree: &TreeId) -> Result<Result<Run, NotReady>, Refusal> {
        let (scope, tree, withheld) = (&self.permit.scope, tree.clone(), self.withheld.clone());
        scope.announce(Notice::Proving(role));
        let bench = Bench {
            permit: self.permit,
            site: scope.in_folder(move |folder| folder.copy_tree(&tree, &withheld)).await?,
        };
        let checks = self.run_checks(&bench, role).await;
        let checks = match bench.close(checks).await? {
            Ok(checks) => checks,
            Err(not_ready) => return Ok(Err(not_ready)),
        };
        let run = read_run(scope, &checks).await?;
        let verdicts: Vec<_> = checks
            .iter()
            .map(|result| (result.verdict(), matches!(result.exit, Exit::Missing { .. })))
            .collect();
        self.trials.push(Trial { role, checks });
        self.permit.require_authority()?;
        match verdicts.into_iter().find(|(verdict, is_missing)| *is_missing || verdict.state == State::Error)
        {
            Some((verdict, true)) => Ok(Err(NotReady(verdict.reason))),
            Some((verdict, false)) => Err(Refusal::Infrastructure(verdict.reason)),
            None => Ok(Ok(run)),
        }
    }

    /// Linters and type checkers run only when their configuration may have changed. Otherwise an old test
    /// file that they dislike would look like a weakened check.
    async fn run_checks(
        &self,
        bench: &Bench<'_>,
        role: Role,
    ) -> Result<Result<Vec<CheckResult>, NotReady>, Refusal> {
        let order = &self.report.order;
        if self.report.installation.is_some()
            && let Err(not_ready) = bench.install(order.options.dependencies).await?
        {
            return Ok(Err(not_ready));
        }
        let dependencies = if order.options.dependencies == Dependencies::None {
            Dependencies::None
        } else {
            Dependencies::Check
        };
        let plan = match bench
            .plan(&order.recipe.0, &self.changed, Options { dependencies, ..order.options })
            .await?
        {
            Ok(plan) => plan,
            Err(not_ready) => return Ok(Err(not_ready)),
        };
        let compares_all =
            !self.variants.changed_configuration.is_empty() && matches!(role, Role::Start | Role::Kept);
        let last_test = plan.checks.iter().rposition(|check| check.kind == CheckKind::Test);
        let mut results = Vec::new();
        for (place, check) in plan.checks.into_iter().enumerate() {
            let is_wanted = match check.kind {
                CheckKind::Test => true,
                CheckKind::Build => compares_all || Some(place) < last_test,
                CheckKind::Typecheck | CheckKind::Lint => compares_all,
                CheckKind::Whitespace | CheckKind::Other => false,
            };
            if is_wanted {
                self.permit.require_authority()?;
                allowlist::admit(&check)?;
                results.push(bench.run(check).await?);
            }
        }
        Ok(Ok(results))
    }
}
