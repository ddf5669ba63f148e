//! One verification request, as its steps record it.

use std::sync::Arc;

use marina_engine::base::ids::ArtifactId;
use marina_engine::base::refusal::{Refusal, RemoteFault};
use marina_engine::evidence::order::CheckOrder;
use marina_engine::evidence::proof::Role;
use marina_engine::evidence::remote::Obstacle;
use marina_engine::evidence::verdict::CheckResult;
use marina_engine::evidence::verification::{Command, Verification};
use marina_engine::project::check::Check;
use marina_engine::project::check::CheckKind;
use marina_engine::project::coverage::Watched;
use marina_engine::session::{Body, EffectOutcome};

use super::CheckRunner;
use crate::context::{Permit, Scope, produced};
use crate::runtime::registry::Handle;

/// A request under way.
pub(super) struct OpenVerification {
    pub(super) permit: Arc<Permit>,
    pub(super) id: ArtifactId,
    pub(super) order: CheckOrder,
    actor: Handle<Verification>,
}

impl OpenVerification {
    pub(super) async fn open(
        permit: Arc<Permit>,
        id: ArtifactId,
        order: CheckOrder,
    ) -> Result<Self, Refusal> {
        let actor = permit.scope.shared().actors.get::<Verification>(&id.0).await?;
        Ok(Self { permit, id, order, actor })
    }

    pub(super) async fn conclude(
        &self,
        checked: Result<(), Refusal>,
    ) -> Result<(EffectOutcome, ArtifactId), Refusal> {
        match checked {
            // A remote checker's receipt is judged as it is recorded.
            Ok(()) if self.actor.read(Verification::report).is_some() => {}
            Ok(()) => self.record(Command::Conclude).await?,
            Err(left @ Refusal::Remote(RemoteFault::Left)) => return Err(left),
            Err(why) => self.record(Command::GiveUp(Obstacle::of(&why).verdict())).await?,
        }
        let report =
            self.read(Verification::report).ok_or(Refusal::Internal("a verification has no verdict"))?;
        Ok(produced(self.id.clone(), Body::Verification(Box::new(report))))
    }

    pub(super) fn scope(&self) -> &Scope {
        &self.permit.scope
    }

    pub(super) async fn record(&self, command: Command) -> Result<(), Refusal> {
        self.actor.record(&self.scope().caller.name, command).await
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&Verification) -> T) -> T {
        self.actor.read(look)
    }

    /// Runs one more check after the planned ones, with its own intent.
    pub(super) async fn trial(
        &self,
        runner: &CheckRunner<'_>,
        role: Role,
        check: Check,
    ) -> Result<CheckResult, Refusal> {
        self.permit.require_authority()?;
        self.record(Command::StartTrial(role, check.clone())).await?;
        let result = runner.run(check).await?;
        self.record(Command::FinishTrial(result.clone())).await.map(|()| result)
    }

    /// Installs, plans and runs every check, each with its own intent.
    pub(super) async fn run_checks(
        &self,
        runner: &CheckRunner<'_>,
        changed: &[String],
        watched: impl Future<Output = Result<Watched, Refusal>>,
    ) -> Result<(), Refusal> {
        let CheckOrder { recipe, options, .. } = &self.order;
        if options.dependencies.installs() {
            self.install(runner).await?;
        }
        let plan = runner.plan(&recipe.0, changed, *options).await??;
        // Finding the places means parsing the change, and Git's whitespace check runs none of them.
        let runs_code = plan.checks.iter().any(|check| check.kind != CheckKind::Whitespace);
        let watched = if runs_code { watched.await? } else { Watched::default() };
        self.record(Command::Adopt(plan)).await?;
        while let Some(check) = self.actor.read(|request| request.next_check().cloned()) {
            self.permit.require_authority()?;
            self.record(Command::StartNextCheck).await?;
            self.record(Command::FinishCheck(runner.run_watching(check, watched.clone()).await?)).await?;
        }
        Ok(())
    }

    async fn install(&self, runner: &CheckRunner<'_>) -> Result<(), Refusal> {
        self.permit.require_authority()?;
        self.record(Command::StartInstall).await?;
        let installed = runner.install(self.order.options.dependencies).await?;
        self.record(Command::FinishInstall(installed.clone().unwrap_or_default())).await?;
        self.permit.require_authority()?;
        installed?.map_or(Ok(()), |installation| installation.require_success())
    }
}
