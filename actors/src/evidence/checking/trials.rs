//! Runs of the checks beyond those that give a verdict: on another tree, or of a few tests.

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::edits::{Edit, Edits};
use marina_engine::evidence::order::CheckOrder;
use marina_engine::evidence::proof::{Role, Variants};
use marina_engine::evidence::run::Run;
use marina_engine::evidence::verdict::{CheckResult, State};
use marina_engine::project::allowlist;
use marina_engine::project::check::{Cases, Check, CheckKind, Exit, NotReady};
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::source::TreeId;
use marina_engine::verb::Notice;

use super::CheckRunner;
use super::request::OpenVerification;
use crate::context::{Permit, Scope};
use crate::runtime::seams::{Cancel, Folder, Site, Sites, Trees};

/// Runs an order's checks in copies of other trees.
pub(super) struct Trials<'a> {
    pub(super) permit: &'a Permit,
    pub(super) order: &'a CheckOrder,
    /// The paths that decided which checks were planned.
    pub(super) changed: &'a [String],
    /// Ignored files that no copy borrows.
    pub(super) withheld: &'a [String],
    /// The verification that records each process. A proof has none, and runs them all under its one intent.
    pub(super) request: Option<&'a OpenVerification>,
}

impl Trials<'_> {
    /// `choose` is given the tree's whole plan. The inner error says why the tree cannot be checked.
    pub(super) async fn run(
        &self,
        role: Role,
        tree: &TreeId,
        choose: impl FnOnce(Vec<Check>) -> Vec<Check>,
    ) -> Result<Result<Vec<CheckResult>, NotReady>, Refusal> {
        let (tree, withheld) = (tree.clone(), self.withheld.to_vec());
        self.run_in_copy(role, move |sites, cancel| sites.copy_tree(&tree, &withheld, cancel), choose).await
    }

    /// Like [`Self::run`], in whatever `copy` lays out.
    pub(super) async fn run_in_copy(
        &self,
        role: Role,
        copy: impl FnOnce(&dyn Sites, &Cancel) -> Result<Arc<dyn Site>, Refusal> + Send + 'static,
        choose: impl FnOnce(Vec<Check>) -> Vec<Check>,
    ) -> Result<Result<Vec<CheckResult>, NotReady>, Refusal> {
        let scope = &self.permit.scope;
        scope.announce(Notice::Proving(role));
        let runner = match CheckRunner::in_copy(self.permit, copy).await {
            Ok(runner) => runner,
            Err(Refusal::Declined(why) | Refusal::Broken(why)) => return Ok(Err(NotReady(why))),
            Err(other) => return Err(other),
        };
        let results = self.run_in(&runner, role, choose).await?;
        self.permit.require_authority().map(|()| results)
    }

    /// Installs what a copy needs, and gives its whole plan.
    pub(super) async fn prepare(
        &self,
        runner: &CheckRunner<'_>,
    ) -> Result<Result<Vec<Check>, NotReady>, Refusal> {
        let CheckOrder { recipe, options, .. } = self.order;
        if options.dependencies.installs()
            && let Err(not_ready) = runner.install(options.dependencies).await?
        {
            return Ok(Err(not_ready));
        }
        let dependencies =
            if options.dependencies.installs() { Dependencies::Check } else { options.dependencies };
        let plan = runner.plan(&recipe.0, self.changed, Options { dependencies, ..*options }).await?;
        Ok(plan.map(|plan| plan.checks))
    }

    async fn run_in(
        &self,
        runner: &CheckRunner<'_>,
        role: Role,
        choose: impl FnOnce(Vec<Check>) -> Vec<Check>,
    ) -> Result<Result<Vec<CheckResult>, NotReady>, Refusal> {
        let plan = match self.prepare(runner).await? {
            Ok(plan) => plan,
            Err(not_ready) => return Ok(Err(not_ready)),
        };
        let mut results = Vec::new();
        for check in choose(plan) {
            self.permit.require_authority()?;
            allowlist::admit(&check)?;
            let result = match self.request {
                Some(request) => request.trial(runner, role, check).await?,
                None => runner.run(check).await?,
            };
            let verdict = result.verdict();
            // A proof can compare the tests without the old linter, and says what it makes of that.
            let may_lack = self.request.is_none() && result.check.kind == CheckKind::Lint;
            let cannot_go_on = if is_missing(&result) { !may_lack } else { verdict.state == State::Error };
            if cannot_go_on {
                return Ok(Err(NotReady(verdict.reason)));
            }
            results.push(result);
        }
        Ok(Ok(results))
    }
}

pub(super) fn is_missing(result: &CheckResult) -> bool {
    matches!(result.exit, Exit::Missing { .. })
}

pub(super) async fn read_run(
    scope: &Scope,
    checks: impl IntoIterator<Item = &CheckResult>,
) -> Result<Run, Refusal> {
    let mut run = Run::default();
    for result in checks.into_iter().collect::<Vec<_>>() {
        run.add(result, read_cases(scope, result).await?);
    }
    Ok(run)
}

pub(super) async fn read_cases(scope: &Scope, result: &CheckResult) -> Result<Option<Cases>, Refusal> {
    let Some(stored) = &result.cases else { return Ok(None) };
    let json = scope.shared().load_text(stored).await?;
    serde_json::from_str(&json).map(Some).map_err(marina_engine::base::revision::unreadable)
}

/// The trees that exchange the tests of `start` and `now`, and the texts that differ. `written` may name ignored files.
pub(super) async fn differences(
    scope: &Scope,
    order: &CheckOrder,
    [start, now]: [TreeId; 2],
    written: Vec<String>,
) -> Result<(Variants, Edits), Refusal> {
    let steps = order.recipe.0.clone();
    let compare = move |folder: &dyn Folder| {
        let trees = folder.trees();
        let variants = trees.variants(&start, &now, &steps, &written)?;
        if variants.changed_tests.is_empty() {
            return Ok((variants, Edits::default()));
        }
        // Against the tree with the old tests, a file of both source and tests differs only in its tests.
        let tests = edits(trees, &variants.kept, &now, &variants.changed_tests)?;
        let source = trees.compare(&variants.early, &now, None)?.files;
        let source: Vec<_> = source.into_iter().filter(|file| !file.binary).map(|file| file.path).collect();
        let edits = Edits::new(&tests, &edits(trees, &start, &variants.kept, &source)?);
        Ok((variants, edits))
    };
    scope.in_folder(compare).await
}

pub(super) fn edits(
    trees: &dyn Trees,
    old: &TreeId,
    new: &TreeId,
    paths: &[String],
) -> Result<Vec<Edit>, Refusal> {
    let text = |bytes: Option<Vec<u8>>| bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let texts = trees.files_at(old, paths)?.into_iter().zip(trees.files_at(new, paths)?);
    let edit = |(path, (old, new))| Edit { path, old: text(old), new: text(new) };
    Ok(paths.iter().cloned().zip(texts).map(edit).collect())
}
