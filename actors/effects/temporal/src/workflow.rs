//! The workflow and its one activity. Their names and payloads are shared with every worker.
#![expect(unreachable_pub, reason = "Temporal's macros need public items")]

use std::sync::Arc;
use std::time::Duration;

use marina_engine::evidence::remote::{Job, Receipt};
use marina_process::Cancel;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowResult};

/// The time for the wait and the checks together.
pub(crate) const LONGEST_REQUEST: Duration = Duration::from_secs(24 * 3600);
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);
/// Temporal refuses a payload of 2 MiB.
pub(crate) const MAX_PAYLOAD_BYTES: usize = 1536 << 10;

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) job: Job,
    /// A worker that is silent for this long is lost.
    pub(crate) silence_ms: u64,
}

#[workflow]
#[derive(Default)]
pub struct Verify;

#[workflow_methods]
impl Verify {
    /// The receipt is read from the activity's result, so it is not stored a second time.
    #[run(name = "marina.verify.v1")]
    pub async fn run(context: &mut WorkflowContext<Self>, ticket: Ticket) -> WorkflowResult<()> {
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_REQUEST)
            .heartbeat_timeout(Duration::from_millis(ticket.silence_ms))
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .do_not_eagerly_execute(true);
        context.execute_activity(Checks::check, ticket.job, options.build()).await?;
        Ok(())
    }
}

pub(crate) type Work = dyn Fn(&Job, &Cancel) -> Receipt + Send + Sync;

pub struct Checks(pub(crate) Arc<Work>);

#[activities]
impl Checks {
    /// Even when it is cancelled it waits for the work, so that the next job finds the machine free.
    #[activity(name = "marina.check.v1")]
    pub async fn check(
        self: Arc<Self>,
        context: ActivityContext,
        job: Job,
    ) -> Result<Receipt, ActivityError> {
        let cancel = Cancel::default();
        let flag = cancel.clone();
        let mut work = tokio::task::spawn_blocking(move || (self.0)(&job, &flag));
        loop {
            context.record_heartbeat(()).await?;
            if let Ok(receipt) = tokio::time::timeout(HEARTBEAT, &mut work).await {
                return Ok(fitted(receipt?));
            }
            if context.is_cancelled() {
                cancel.cancel();
            }
        }
    }
}

/// A verdict needs no test's name, and only a summary of what changed.
fn fitted(mut receipt: Receipt) -> Receipt {
    if serde_json::to_vec(&receipt).is_ok_and(|json| json.len() > MAX_PAYLOAD_BYTES) {
        receipt.results.iter_mut().for_each(|ran| ran.cases = None);
        receipt.altered.truncate(100);
        receipt.plan.notes.push("the tests' names were too many to send back".to_owned());
    }
    receipt
}
