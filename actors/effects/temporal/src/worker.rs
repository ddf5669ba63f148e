//! Takes jobs from a task queue, one at a time.

use std::sync::Arc;

use marina_engine::evidence::remote::{Job, Receipt};
use marina_process::Cancel;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::workflow::{Checks, HEARTBEAT, Verify};
use crate::{Server, cause};

/// Steps of workflows take no time, and must not wait for the checks.
const WORKFLOW_SLOTS: usize = 8;

/// `work` may block. Once `stop` resolves it takes no more, and returns when the job in hand is answered.
pub async fn serve(
    server: &Server,
    (name, queue): (&str, &str),
    work: impl Fn(&Job, &Cancel) -> Receipt + Send + Sync + 'static,
    on_ready: impl FnOnce(),
    stop: impl Future<Output = ()>,
) -> Result<(), String> {
    let failed = |why: &dyn std::error::Error| format!("The worker cannot go on: {}.", cause(why));
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(|why| failed(&why))?;
    let slots = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(queue)
        .register_workflow::<Verify>()
        .map_err(|why| failed(&why))?
        .register_activities(Checks(Arc::new(work)))
        .tuner(slots.build())
        // A cached workflow would wait for this worker, even after it was lost.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT);
    let mut worker =
        Worker::new(&runtime, server.connect(name).await?, options.build()).map_err(|why| failed(&why))?;
    let shut_down = worker.shutdown_handle();
    on_ready();
    let mut running = std::pin::pin!(worker.run());
    let ended = tokio::select! {
        ended = &mut running => ended,
        () = stop => {
            shut_down();
            running.await
        }
    };
    ended.map_err(|why| failed(&why))
}
