//! One verification request, from its admission to its verdict.

use std::sync::Arc;

use marina_engine::ids::ArtifactId;
use marina_engine::order::{Order, Target};
use marina_engine::refusal::Refusal;
use marina_engine::remote::Fault;
use marina_engine::reply::Reply;
use marina_engine::session::{Body, Intent, Kind, Outcome};
use marina_engine::verdict::{State, Verdict};
use marina_engine::verification::{Command, Verification};
use marina_engine::{workspace, world};

use super::{Bench, Delivery, candidate, delivery, free_slot, live, remote, take_slot};
use crate::context::{Attendance, Permit, Scope, produced};
use crate::registry::Handle;

/// A request under way.
pub(super) struct Request {
    pub(super) permit: Arc<Permit>,
    pub(super) id: ArtifactId,
    pub(super) order: Order,
    actor: Handle<Verification>,
}

/// An awaited request waits for the workspace to be free. One for the background is refused if it is not,
/// and is answered as soon as its receipt is durable.
pub(crate) async fn verify(
    scope: &Scope,
    order: Order,
    delivery: Option<Delivery>,
    attendance: Attendance,
) -> Result<Reply, Refusal> {
    let (id, by) = (scope.shared().new_artifact_id(Kind::Verification), &scope.caller.name);
    scope.session.read(|session| session.require_contributor(by))?;
    match attendance {
        Attendance::Awaited => take_slot(scope, &id).await?,
        Attendance::Background => {
            drop(scope.workspace.execute(by, workspace::Command::Admit(id.clone())).await?)
        }
    }
    let admitted = async {
        if attendance == Attendance::Background {
            scope.shared().world().await?.execute(by, world::Command::Admit(id.clone())).await?;
        }
        scope.intend(Intent::Verify { id: id.clone(), order: order.clone() }, attendance).await
    };
    let permit = match admitted.await {
        Ok(permit) => permit,
        Err(refusal) => return release(scope, &id).await.and(Err(refusal)),
    };
    let work = see_through(permit, id.clone(), order, delivery);
    if attendance == Attendance::Awaited {
        return work.await;
    }
    scope.detach(work);
    Ok(Reply::Admitted(id))
}

async fn release(scope: &Scope, id: &ArtifactId) -> Result<(), Refusal> {
    scope.shared().world().await?.execute(&scope.caller.name, world::Command::Release(id.clone())).await?;
    free_slot(scope).await
}

async fn see_through(
    permit: Permit,
    id: ArtifactId,
    order: Order,
    delivery: Option<Delivery>,
) -> Result<Reply, Refusal> {
    let scope = permit.scope.clone();
    let concluded = permit.carry_out(|permit| async {
        let request = Request::open(permit, id.clone(), order.clone()).await?;
        request.record(Command::Request { session: scope.id.clone(), order }).await?;
        let checked = match (&request.order.target, delivery) {
            (_, Some(delivery)) => delivery::check(&request, delivery).await,
            (Target::Candidate, None) => candidate::check(&request).await,
            (Target::Live, None) => live::check(&request).await,
            (Target::Delivery { .. }, None) => Err(Refusal::Internal("a delivery has no manifest")),
        };
        request.conclude(checked).await
    });
    let concluded = concluded.await;
    release(&scope, &id).await?;
    scope.open_artifact(&concluded?).await.map(Reply::Checked)
}

/// Collects the result of a request that was on a task queue when Marina last ended.
pub(crate) async fn resume(permit: Permit, id: ArtifactId, order: Order) -> Result<Reply, Refusal> {
    let scope = permit.scope.clone();
    let concluded = permit.carry_out(|permit| async {
        let request = Request::open(permit, id, order).await?;
        request.conclude(remote::collect(&request).await).await
    });
    scope.open_artifact(&concluded.await?).await.map(Reply::Checked)
}

impl Request {
    async fn open(permit: Arc<Permit>, id: ArtifactId, order: Order) -> Result<Self, Refusal> {
        let actor = permit.scope.shared().actors.get::<Verification>(&id.0).await?;
        Ok(Self { permit, id, order, actor })
    }

    async fn conclude(&self, checked: Result<(), Refusal>) -> Result<(Outcome, ArtifactId), Refusal> {
        match checked {
            // A worker's receipt is judged as it is recorded.
            Ok(()) if self.actor.read(Verification::report).is_some() => {}
            Ok(()) => self.record(Command::Conclude).await?,
            Err(left @ Refusal::Remote(Fault::Left)) => return Err(left),
            // The source or the environment was declined, which is neither a fault nor a failure.
            Err(Refusal::Outside(reason)) => {
                self.record(Command::GiveUp(Verdict::new(State::NotRun, reason))).await?
            }
            Err(fault) => self.record(Command::GiveUp(Verdict::new(State::Error, fault.to_string()))).await?,
        }
        let report = self
            .actor
            .read(Verification::report)
            .ok_or(Refusal::Internal("a verification has no verdict"))?;
        Ok(produced(self.id.clone(), Body::Verification(Box::new(report))))
    }

    pub(super) fn scope(&self) -> &Scope {
        &self.permit.scope
    }

    pub(super) async fn record(&self, command: Command) -> Result<(), Refusal> {
        self.actor.execute(&self.scope().caller.name, command).await.map(drop)
    }

    /// Installs, plans and runs every check, each with its own intent.
    pub(super) async fn run_checks(&self, bench: &Bench<'_>, changed: &[String]) -> Result<(), Refusal> {
        let Order { target, recipe, options } = &self.order;
        if options.dependencies.installs() {
            self.install(bench).await?;
        }
        let plan = bench.plan(&recipe.0, changed, *options).await??;
        self.record(Command::Adopt(plan)).await?;
        while let Some(check) = self.actor.read(|request| request.next_check().cloned()) {
            // A copy is out of everyone's way, so only live checks keep writers waiting.
            let _turn =
                if *target == Target::Live { Some(self.scope().workspace_turn().await) } else { None };
            self.permit.require_authority()?;
            self.record(Command::StartNextCheck).await?;
            self.record(Command::FinishCheck(bench.run(check).await?)).await?;
        }
        Ok(())
    }

    async fn install(&self, bench: &Bench<'_>) -> Result<(), Refusal> {
        self.permit.require_authority()?;
        self.record(Command::StartInstall).await?;
        let installed = bench.install(self.order.options.dependencies).await?;
        self.record(Command::FinishInstall(installed.clone().unwrap_or_default())).await?;
        self.permit.require_authority()?;
        installed?.map_or(Ok(()), |installation| installation.require_success())
    }
}
