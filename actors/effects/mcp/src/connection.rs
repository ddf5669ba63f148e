//! One connection to a server, from its handshake until it is closed.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use marina_engine::project::mcp::{Action, Answer};
use marina_http::root_cause;
use marina_process::{Command, Ending, Peer, Streamed};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
    ServerResult,
};
use rmcp::service::{ClientInitializeError, PeerRequestOptions, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{DynamicTransportError, IntoTransport};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use tokio::time::timeout;

use crate::{MESSAGE_BYTES, Transport, http, render};

/// The time for telling a server that a call is off, and again for closing the connection.
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
/// A server that has closed its output is given this long to exit, so that its own ending is the one reported.
const EXIT_GRACE: Duration = Duration::from_millis(200);
const TOOL_PAGES: usize = 32;

type Service = RunningService<RoleClient, ClientConfig>;

pub(crate) struct Connection {
    service: Service,
    process: Option<Peer>,
}

/// Each text goes on from the server's name.
pub(crate) enum Failure {
    /// The server said no, and the connection is still good.
    Refused(String),
    Unanswered(String),
}

impl Connection {
    pub(crate) async fn open(
        transport: &Transport,
        patience: impl Future<Output = String>,
    ) -> Result<Self, String> {
        let (service, process) = match transport {
            Transport::Stdio { command, args, env, cwd } => {
                let path = marina_process::trusted_first(&std::env::var_os("PATH").unwrap_or_default());
                let command = Command::new(command).args(args).cwd(cwd).env("PATH", path);
                let started = Peer::start(command.envs(env.iter().cloned()));
                let (process, requests, answers) = started.map_err(|why| format!("did not start: {why}."))?;
                let pipes =
                    AsyncRwTransport::new_client(answers, requests).with_max_line_length(MESSAGE_BYTES);
                (greet(pipes, patience).await, Some(process))
            }
            Transport::Http { url, headers } => {
                let http =
                    http::transport(url, headers).map_err(|why| format!("cannot be reached: {why}."))?;
                (greet(http, patience).await, None)
            }
        };
        match service {
            Ok(service) => Ok(Self { service, process }),
            Err(why) => Err(format!("{why}.{}", end(process).await)),
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.service.is_transport_closed() && self.process.as_ref().is_none_or(Peer::is_running)
    }

    pub(crate) async fn ask(
        &self,
        action: &Action,
        patience: impl Future<Output = String>,
    ) -> Result<Answer, Failure> {
        match action {
            Action::Call { tool, arguments } => self.call(tool, arguments, patience).await,
            Action::Describe { tool } => {
                let tools =
                    unless(patience, self.service.list_all_tools_with_max_pages(TOOL_PAGES)).await?.items;
                let Some(name) = tool else {
                    return Ok(Answer { text: render::tools(&tools), is_error: false });
                };
                let tool = tools.iter().find(|tool| tool.name == **name);
                let text =
                    render::tool(tool.ok_or_else(|| Failure::Refused(format!("has no tool `{name}`.")))?);
                Ok(Answer { text, is_error: false })
            }
        }
    }

    async fn call(
        &self,
        tool: &str,
        arguments: &str,
        patience: impl Future<Output = String>,
    ) -> Result<Answer, Failure> {
        let arguments = serde_json::from_str(arguments).map_err(|why| {
            Failure::Refused(format!("was not asked: the arguments are no object ({why})."))
        })?;
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let mut patience = pin!(patience);
        let sent = self.service.send_cancellable_request(request, PeerRequestOptions::no_options());
        let mut handle = unless(&mut patience, sent).await?;
        let answered = tokio::select! {
            biased;
            answered = &mut handle.rx => answered.unwrap_or(Err(ServiceError::TransportClosed))?,
            why = patience => {
                drop(timeout(CLOSE_LIMIT, handle.cancel(None)).await);
                return Err(Failure::Unanswered(why));
            }
        };
        match answered {
            ServerResult::CallToolResult(result) => Ok(render::result(&result)),
            _ => Err(Failure::Unanswered("sent something other than a tool's result".to_owned())),
        }
    }

    /// Says how its process failed, if it did.
    pub(crate) async fn close(mut self) -> String {
        drop(self.service.close_with_timeout(CLOSE_LIMIT).await);
        end(self.process).await
    }
}

async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    patience: impl Future<Output = String>,
) -> Result<Service, String> {
    let marina = Implementation::new("marina", env!("CARGO_PKG_VERSION"));
    let greeted = tokio::select! {
        greeted = ClientConfig::new(ClientCapabilities::default(), marina).serve(transport) => greeted,
        why = patience => return Err(why),
    };
    greeted.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) => "closed the connection before its handshake".to_owned(),
        _ if error.is_authorization_required() => "wants credentials. Check its `headers`".to_owned(),
        ClientInitializeError::TransportError { error, .. } => {
            format!("cannot be reached: {}", cause(&error))
        }
        other => format!("failed its handshake: {other}"),
    })
}

async fn unless<T>(
    patience: impl Future<Output = String>,
    work: impl Future<Output = Result<T, ServiceError>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        why = patience => Err(Failure::Unanswered(why)),
        result = work => Ok(result?),
    }
}

/// Ends a server's process. If that had failed by itself, says how, in sentences that follow others.
async fn end(process: Option<Peer>) -> String {
    let Some(process) = process else { return String::new() };
    match process.end(EXIT_GRACE).await {
        Some(Err(error)) => format!(" {error}"),
        Some(Ok(Streamed { ending, stderr })) if ending != Ending::Cancelled && !ending.success() => {
            format!(" It {ending}.\n{}", String::from_utf8_lossy(&stderr)).trim_end().to_owned()
        }
        _ => String::new(),
    }
}

fn cause(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => root_cause(error),
        _ => root_cause(&*error.error),
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => {
                Self::Refused(format!("refused the request ({}): {}", error.code.0, error.message))
            }
            ServiceError::TransportClosed => Self::Unanswered("closed the connection".to_owned()),
            ServiceError::TransportSend(error) => Self::Unanswered(format!("failed: {}", cause(&error))),
            other => Self::Unanswered(format!("failed: {other}")),
        }
    }
}
