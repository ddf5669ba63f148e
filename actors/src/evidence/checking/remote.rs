//! A candidate's checks on a remote checker. The wait for its receipt is the one effect that a restart takes up again.

use std::time::Duration;

use marina_engine::base::refusal::{Refusal, RemoteFault};
use marina_engine::evidence::remote::{Job, Receipt, StoredReceipt};
use marina_engine::evidence::subject::{CheckedCandidate, Loan, Subject};
use marina_engine::evidence::verification::Command;
use marina_engine::project::source::Candidate;
use marina_engine::verb::Notice;

use super::request::OpenVerification;
use super::store_result;
use crate::context::Shared;
use crate::runtime::registry::workspace_key;
use crate::runtime::seams::Queues;

/// How long Temporal has to take the order to stop.
const CALL_OFF_TIME: Duration = Duration::from_secs(3);

pub(super) async fn check(
    request: &OpenVerification,
    queue: String,
    candidate: Candidate,
    changed: Vec<String>,
) -> Result<(), Refusal> {
    let (scope, cancel) = (request.scope(), request.permit.cancel.clone());
    let (queues, root) = (scope.shared().effects.queues()?, scope.root());
    let job = Job {
        request: request.id.clone(),
        project: workspace_key(&root),
        tree: candidate.capture.tree.clone(),
        subfolder: candidate.capture.subfolder.clone(),
        recipe: request.order.recipe.clone(),
        options: request.order.options,
        changed,
    };
    let directory = "a worker's copy".to_owned();
    let checked = CheckedCandidate { candidate, directory, successor: None, loan: Loan::default() };
    request.record(Command::Identify(Subject::Candidate(Box::new(checked)))).await?;
    let is_served = !queues.checkers(&queue).await?.is_empty();
    let (offerer, offered) = (queues.clone(), job.clone());
    scope.shared().services.blocking(move || offerer.offer(&root, &offered, &cancel)).await??;

    let sent = async {
        request.permit.require_authority()?;
        request.record(Command::Delegate(queue.clone())).await?;
        queues.send(&queue, job).await
    };
    if let Err(why) = sent.await {
        // A refusal and a lost answer look alike.
        drop(call_off(request, &*queues).await);
        withdraw(request).await;
        return Err(why);
    }
    let absence = if is_served { "" } else { ", which has no worker yet" };
    scope.announce(Notice::Progress(format!("sent to the queue {queue}{absence}")));
    collect(request).await
}

/// Closing leaves the checks to go on, and only a stop ends them.
pub(super) async fn collect(request: &OpenVerification) -> Result<(), Refusal> {
    let shared = request.scope().shared();
    let queues = shared.effects.queues()?;
    let receipt = tokio::select! {
        biased;
        () = request.permit.stopped() => Err(match call_off(request, &*queues).await {
            Ok(()) => Refusal::Revoked("it was stopped"),
            Err(why) => Refusal::Broken(format!("It was stopped here, but may go on at a worker. {why}")),
        }),
        receipt = shared.remote_waits.track_future(queues.collect(&request.id)) => receipt,
        () = shared.closing.cancelled() => return Err(RemoteFault::Left.into()),
    };
    if matches!(receipt, Err(Refusal::Remote(RemoteFault::Lost(_)))) {
        drop(call_off(request, &*queues).await);
    }
    withdraw(request).await;
    request.record(Command::Collect(Box::new(store(shared, receipt?).await?))).await
}

async fn call_off(request: &OpenVerification, queues: &dyn Queues) -> Result<(), Refusal> {
    tokio::select! {
        ended = queues.call_off(&request.id) => ended,
        () = request.scope().shared().clock.sleep(CALL_OFF_TIME) => {
            Err(Refusal::Broken("Temporal does not answer.".to_owned()))
        }
    }
}

/// A tree that stays on the remote does no harm to the verdict.
async fn withdraw(request: &OpenVerification) {
    let (shared, root, id) = (request.scope().shared(), request.scope().root(), request.id.clone());
    let effects = shared.effects.clone();
    if let Err(why) = shared.services.blocking(move || effects.queues()?.withdraw(&root, &id)).await.flatten()
    {
        tracing::warn!(%why, "a tree stays on the remote");
    }
}

async fn store(shared: &Shared, receipt: Receipt) -> Result<StoredReceipt, Refusal> {
    let Receipt { checker, tree, installation, plan, results, altered, obstacle } = receipt;
    let mut stored = Receipt { tree, altered, obstacle, ..StoredReceipt::empty(checker) };
    if let Some(installation) = installation {
        let output = shared.store_text(installation.output.clone()).await?;
        stored.installation = Some(installation.with_output(output));
    }
    for (check, ran) in plan.checks.iter().zip(results) {
        stored.results.push(store_result(shared, check.clone(), ran).await?);
    }
    Ok(Receipt { plan, ..stored })
}
