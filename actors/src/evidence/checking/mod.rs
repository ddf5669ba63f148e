//! Running checks: single commands, verification requests and the proof of a submission.

mod admission;
mod borrowing;
mod candidate;
mod delivery;
mod failures;
mod inspecting;
mod live;
mod mutants;
mod proof;
mod remote;
mod request;
mod trials;

use std::sync::Arc;

use marina_engine::base::ids::ArtifactId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{CheckFault, Refusal};
use marina_engine::base::text::Stored;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::project::check::{CaseOutcome, Check, Exit, Installation, NotReady, Plan, Ran, Step};
use marina_engine::project::coverage::Watched;
use marina_engine::project::options::{Dependencies, Options};
use marina_engine::project::source::{FileChange, GitState, TreeId};
use marina_engine::project::workspace;
use marina_engine::verb::Notice;

pub(crate) use self::admission::{resume, verify};
pub(crate) use self::delivery::Delivery;
pub(crate) use self::mutants::try_alone as try_mutants;
pub(crate) use self::proof::prove;
use crate::context::jobs::Output;
use crate::context::{Permit, Scope, Shared};
use crate::runtime::seams::{Cancel, Site, Sites};

/// Runs checks in one directory. It holds the permit that allows starting them.
pub(crate) struct CheckRunner<'a> {
    pub(crate) permit: &'a Permit,
    pub(crate) site: Arc<dyn Site>,
}

impl<'a> CheckRunner<'a> {
    /// In whatever `copy` lays out. The caller holds the workspace's place for a verification.
    async fn in_copy(
        permit: &'a Permit,
        copy: impl FnOnce(&dyn Sites, &Cancel) -> Result<Arc<dyn Site>, Refusal> + Send + 'static,
    ) -> Result<Self, Refusal> {
        let cancel = permit.cancel.clone();
        let site = permit.scope.in_folder(move |folder| copy(folder.sites(), &cancel)).await;
        permit.require_authority()?;
        Ok(Self { permit, site: site? })
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Site, &Cancel) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (site, cancel) = (self.site.clone(), self.permit.cancel.clone());
        self.permit.scope.shared().services.blocking(move || call(&*site, &cancel)).await
    }

    /// A probe that was cut short says nothing about the environment, so authority is checked after it too.
    pub(crate) async fn plan(
        &self,
        steps: &[Step],
        changed: &[String],
        options: Options,
    ) -> Result<Result<Plan, NotReady>, Refusal> {
        self.permit.require_authority()?;
        let (steps, changed) = (steps.to_vec(), changed.to_vec());
        let plan = self.call(move |site, cancel| site.plan(&steps, &changed, options, cancel)).await?;
        self.permit.require_authority().map(|()| plan)
    }

    async fn install(
        &self,
        dependencies: Dependencies,
    ) -> Result<Result<Option<Installation<Stored>>, NotReady>, Refusal> {
        let installation = match self.call(move |site, cancel| site.install(dependencies, cancel)).await? {
            Ok(Some(installation)) => installation,
            nothing => return Ok(nothing.map(|_| None)),
        };
        let output = self.permit.scope.shared().store_text(installation.output.clone()).await?;
        Ok(Ok(Some(installation.with_output(output))))
    }

    pub(crate) async fn run(&self, check: Check) -> Result<CheckResult, Refusal> {
        self.run_watching(check, Watched::default()).await
    }

    async fn run_watching(&self, check: Check, watched: Watched) -> Result<CheckResult, Refusal> {
        let scope = &self.permit.scope;
        scope.announce(Notice::CheckStarted(check.to_string()));
        let output = Arc::new(Output::default());
        let heard = output.clone();
        let mut run = std::pin::pin!(self.call(move |site, cancel| (
            site.run_watching(&check, watched, cancel, &mut |chunk| heard.push(chunk)),
            check
        )));
        let (ran, check) = loop {
            tokio::select! {
                biased;
                ended = &mut run => break ended?,
                mut lines = scope.next_lines(&output) => scope.announce(Notice::Tail(lines.pop().unwrap_or_default())),
            }
        };
        // It may have made a credential file, and printed it.
        scope.learn_secrets().await?;
        keep_result(scope, check, ran).await
    }
}

/// Also notes the hosts that an agent's command may have failed for.
pub(crate) async fn keep_result(scope: &Scope, check: Check, ran: Ran) -> Result<CheckResult, Refusal> {
    if scope.caller.is_hosted() && ran.exit != Exit::Code(0) {
        scope.caller.view.lock().denied_hosts.extend(ran.denied_hosts.iter().cloned());
    }
    store_result(scope.shared(), check, ran).await
}

pub(crate) async fn store_result(shared: &Shared, check: Check, ran: Ran) -> Result<CheckResult, Refusal> {
    let Ran { exit, duration_ms, output, tests, cases, is_exit_only, coverage, .. } = ran;
    let failed = cases.iter().flatten().filter(|(_, outcome)| **outcome == CaseOutcome::Failed);
    let failing = failed.map(|(id, _)| id.clone()).take(limits::NAMED_FAILURES).collect();
    let cases = match cases.and_then(|cases| serde_json::to_string(&cases).ok()) {
        Some(json) => Some(shared.store_text(json).await?),
        None => None,
    };
    let coverage = match serde_json::to_string(&coverage).ok().filter(|_| !coverage.is_empty()) {
        Some(json) => Some(shared.store_text(json).await?),
        None => None,
    };
    let output = shared.store_text(output).await?;
    Ok(CheckResult { check, exit, duration_ms, tests, output, cases, is_exit_only, coverage, failing })
}

/// Waits for the workspace's one place for a verification, which also owns its scratch directory.
async fn take_slot(scope: &Scope, id: &ArtifactId) -> Result<(), Refusal> {
    let Scope { workspace, caller, .. } = scope;
    while let Err(refusal) = workspace.execute(&caller.name, workspace::Command::Admit(id.clone())).await {
        let Refusal::Check(CheckFault::Running(running)) = refusal else { return Err(refusal) };
        scope
            .wait_for_workspace(workspace.until(|workspace| workspace.verifying() != Some(&running)))
            .await?;
    }
    Ok(())
}

async fn free_slot(scope: &Scope) -> Result<(), Refusal> {
    let folder = scope.folder.clone();
    let removed = scope.shared().services.blocking(move || folder.sites().remove_copy()).await;
    scope.workspace.record(&scope.caller.name, workspace::Command::Release).await.and(removed)
}

async fn changes(scope: &Scope, from: TreeId, to: TreeId) -> Result<Vec<FileChange>, Refusal> {
    scope.in_folder(move |folder| folder.trees().compare(&from, &to, None)).await.map(|diff| diff.files)
}

/// The tree that the active attempt started from.
fn attempt_start(scope: &Scope) -> Option<TreeId> {
    scope.read(|session| Some(session.active()?.assignment.base.clone()))
}

/// What the active attempt has changed so far; `None` outside one.
async fn attempt_changes(scope: &Scope, now: Option<TreeId>) -> Result<Option<Vec<FileChange>>, Refusal> {
    let Some(base) = attempt_start(scope) else { return Ok(None) };
    let now = match now {
        Some(now) => now,
        None => scope.snapshot().await?,
    };
    changes(scope, base, now).await.map(Some)
}

/// The paths that decide the language and the relevant tests: the attempt's, or else all that are uncommitted.
pub(crate) async fn changed_paths(
    scope: &Scope,
    in_attempt: Option<&[FileChange]>,
) -> Result<Vec<String>, Refusal> {
    if let Some(files) = in_attempt {
        return Ok(files.iter().map(|file| file.path.clone()).collect());
    }
    Ok(match scope.in_folder(|folder| folder.files().git_state()).await? {
        GitState::Repository { changed, .. } => changed,
        GitState::NoRepository | GitState::Unavailable { .. } => Vec::new(),
    })
}
