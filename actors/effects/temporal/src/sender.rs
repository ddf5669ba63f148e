//! Starts a request's workflow, and learns how it ended.

use std::time::Duration;

use futures::StreamExt;
use marina_engine::base::ids::ArtifactId;
use marina_engine::base::refusal::{Refusal, RemoteFault};
use marina_engine::evidence::remote::{Job, Receipt};
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_client::{
    Client, UntypedWorkflow, WorkflowFetchHistoryOptions, WorkflowIdReusePolicy, WorkflowStartOptions,
    WorkflowTerminateOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::sync::OnceCell;

use crate::Server;
use crate::workflow::{LONGEST_REQUEST, MAX_PAYLOAD_BYTES, Ticket, Verify};

const RECONNECT_WAIT: Duration = Duration::from_secs(2);

/// A client of Temporal, which connects when it is first used.
pub struct Sender {
    server: Server,
    /// A worker that is silent for this long is lost.
    silence: Duration,
    client: OnceCell<Client>,
}

impl Sender {
    pub fn new(server: Server, silence: Duration) -> Self {
        Self { server, silence, client: OnceCell::new() }
    }

    /// The workers that have asked for work in the last minutes.
    pub async fn workers(&self, queue: &str) -> Result<Vec<String>, Refusal> {
        let request = DescribeTaskQueueRequest {
            namespace: self.server.namespace.clone(),
            task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let answer = self.client().await?.clone().describe_task_queue(request.into_request()).await;
        let pollers = answer.map_err(|status| refused(status.message()))?.into_inner().pollers;
        let mut names: Vec<String> = pollers.into_iter().map(|poller| poller.identity).collect();
        names.sort();
        Ok(names)
    }

    /// Temporal never runs one id twice.
    pub async fn send(&self, queue: &str, job: Job) -> Result<(), Refusal> {
        if serde_json::to_vec(&job).is_ok_and(|json| json.len() > MAX_PAYLOAD_BYTES) {
            return Err(Refusal::Declined(
                "too many files have changed to name them to a worker; commit some".to_owned(),
            ));
        }
        let options = WorkflowStartOptions::new(queue, &job.request.0)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate)
            .execution_timeout(LONGEST_REQUEST);
        let ticket = Ticket { job, silence_ms: u64::try_from(self.silence.as_millis()).unwrap_or(u64::MAX) };
        match self.client().await?.start_workflow(Verify::run, ticket, options.build()).await {
            Ok(_) => Ok(()),
            Err(WorkflowStartError::Rpc(status)) => Err(refused(status.message())),
            Err(why) => Err(refused(&why.to_string())),
        }
    }

    /// Waits through an outage of Temporal, since the checks may well go on. The wait may be dropped.
    pub async fn collect(&self, request: &ArtifactId) -> Result<Receipt, Refusal> {
        let wait = async {
            loop {
                match self.follow(request).await {
                    Some(ending) => break ending,
                    None => tokio::time::sleep(RECONNECT_WAIT).await,
                }
            }
        };
        tokio::time::timeout(LONGEST_REQUEST, wait).await.unwrap_or(Err(RemoteFault::Unknown.into()))
    }

    /// Cancels a request. Its worker learns of that with its next heartbeat.
    pub async fn call_off(&self, request: &ArtifactId) -> Result<(), Refusal> {
        let workflow = self.client().await?.get_workflow_handle::<UntypedWorkflow>(&request.0);
        match workflow.terminate(WorkflowTerminateOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(why) => Err(refused(&why.to_string())),
        }
    }

    /// Reads the activity's end and not the workflow's, which needs a worker that is still alive. `None` if
    /// Temporal stopped answering.
    async fn follow(&self, request: &ArtifactId) -> Option<Result<Receipt, Refusal>> {
        let workflow = self.client().await.ok()?.get_workflow_handle::<UntypedWorkflow>(&request.0);
        let options = WorkflowFetchHistoryOptions::builder().wait_new_event(true).build();
        let (mut history, mut worker) = (std::pin::pin!(workflow.fetch_history(options)), String::new());
        let unknown = |what: &str| Some(Err(Refusal::Broken(format!("{what}. The outcome is unknown."))));
        loop {
            let event = match history.next().await {
                Some(Ok(event)) => event,
                Some(Err(WorkflowInteractionError::NotFound(_))) => {
                    return Some(Err(RemoteFault::Unknown.into()));
                }
                Some(Err(WorkflowInteractionError::Rpc(status)))
                    if [Code::PermissionDenied, Code::Unauthenticated].contains(&status.code()) =>
                {
                    return Some(Err(refused(status.message())));
                }
                Some(Err(_)) => return None,
                None => return unknown("The request's workflow ended with no receipt"),
            };
            match event.attributes {
                Some(Attributes::ActivityTaskStartedEventAttributes(started)) => worker = started.identity,
                Some(Attributes::ActivityTaskTimedOutEventAttributes(_)) => {
                    return Some(Err(RemoteFault::Lost(worker).into()));
                }
                Some(Attributes::ActivityTaskFailedEventAttributes(failed)) => {
                    return unknown(&format!(
                        "The worker {worker} failed: {}",
                        failed.failure.unwrap_or_default().message
                    ));
                }
                Some(Attributes::ActivityTaskCompletedEventAttributes(completed)) => {
                    let payload = completed.result.unwrap_or_default().payloads.pop().unwrap_or_default();
                    return match serde_json::from_slice(&payload.data) {
                        Ok(receipt) => Some(Ok(receipt)),
                        Err(why) => {
                            unknown(&format!("The receipt of the worker {worker} cannot be read ({why})"))
                        }
                    };
                }
                _ => {}
            }
        }
    }

    async fn client(&self) -> Result<&Client, Refusal> {
        self.client.get_or_try_init(|| self.server.connect("marina")).await.map_err(Refusal::Broken)
    }
}

fn refused(why: &str) -> Refusal {
    Refusal::Broken(format!("Temporal did not take the request: {why}"))
}
