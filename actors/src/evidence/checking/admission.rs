//! Admitting a verification, and taking it to the steps for its target.

use marina_engine::base::ids::ArtifactId;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::order::{CheckOrder, Target};
use marina_engine::evidence::verification::Command;
use marina_engine::project::workspace;
use marina_engine::session::{Intent, Kind};
use marina_engine::verb::{CheckReply, Reply};
use marina_engine::world;

use super::request::OpenVerification;
use super::{Delivery, candidate, delivery, free_slot, live, remote, take_slot};
use crate::context::{Attendance, Permit, Scope};

/// An awaited request waits for the workspace to be free. One for the background is refused if it is not,
/// and is answered as soon as its receipt is durable.
pub(crate) async fn verify(
    scope: &Scope,
    order: CheckOrder,
    delivery: Option<Delivery>,
    attendance: Attendance,
) -> Result<Reply, Refusal> {
    let (id, by) = (scope.shared().new_artifact_id(Kind::Verification), &scope.caller.name);
    scope.read(|session| session.require_contributor(by))?;
    match attendance {
        Attendance::Awaited => take_slot(scope, &id).await?,
        Attendance::Background => scope.workspace.record(by, workspace::Command::Admit(id.clone())).await?,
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
    Ok(CheckReply::Admitted { id }.into())
}

async fn release(scope: &Scope, id: &ArtifactId) -> Result<(), Refusal> {
    scope.shared().world().await?.execute(&scope.caller.name, world::Command::Release(id.clone())).await?;
    free_slot(scope).await
}

async fn see_through(
    permit: Permit,
    id: ArtifactId,
    order: CheckOrder,
    delivery: Option<Delivery>,
) -> Result<Reply, Refusal> {
    let scope = permit.scope.clone();
    let concluded = permit.carry_out(|permit| async {
        let request = OpenVerification::open(permit, id.clone(), order.clone()).await?;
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
    scope.open_artifact(&concluded?).await.map(Reply::from)
}

/// Collects the result of a request that was on a task queue when Marina last ended.
pub(crate) async fn resume(permit: Permit, id: ArtifactId, order: CheckOrder) -> Result<Reply, Refusal> {
    let scope = permit.scope.clone();
    let concluded = permit.carry_out(|permit| async {
        let request = OpenVerification::open(permit, id, order).await?;
        request.conclude(remote::collect(&request).await).await
    });
    scope.open_artifact(&concluded.await?).await.map(Reply::from)
}
