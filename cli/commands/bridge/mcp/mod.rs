//! `marina mcp`: a folder's verbs as MCP tools, over stdio. The folder is open only while a call runs.

mod tools;

use marina_engine::agents::native::WORLD_TOOL;
use marina_engine::base::limits;
use marina_engine::base::text::headline;
use marina_engine::verb;
use marina_engine::verb::RawCall;
use marina_engine::verb::wording::Tone;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::oneshot;

pub(crate) use self::tools::Listing;
use super::threads::Threads;
use crate::commands::lines;
use crate::config::place::Place;
use crate::launch::{Keeping, Launch};
use crate::link::{Answer, Link};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;

/// The longest command, with room for JSON's escapes.
const MESSAGE_BYTES: usize = 4 * limits::COMMAND_BYTES;
const INSTRUCTIONS: &str = "Marina works in one project folder and records what is done there. \
    After changing files, by any means, call code_verify_candidate: it checks the exact source and returns the \
    verdict. A call waits for the work that it starts. `tell` reaches the folder's owner as `owner`, and \
    tell_inbox has the replies.";

struct Server {
    launch: Launch,
    calls: Threads,
    /// The client is a worker that speaks ACP, which gets one tool for the world's commands.
    is_for_worker: bool,
    listing: Listing,
}

pub(crate) async fn run(launch: Launch, is_for_worker: bool, listing: Listing) -> Result<u8, Error> {
    if launch.keeping != Keeping::Journal {
        return Err(Error::usage("With --fresh, each MCP call would forget the last."));
    }
    Place::of(&launch.folder)?;
    let (calls, mut signals) = (Threads::default(), Signals::listen()?);
    let served = tokio::select! {
        served = serve(Server { launch, calls: calls.clone(), is_for_worker, listing }) => served,
        () = signals.next() => Ok(()),
    };
    calls.finish().await;
    served.map(|()| 0)
}

async fn serve(server: Server) -> Result<(), Error> {
    let stdio = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
    let failed =
        |why: String| Error::Declined(format!("Cannot serve the MCP client: {}.", headline(&why, 200)));
    match server.serve(stdio.with_max_line_length(MESSAGE_BYTES)).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|why| failed(why.to_string())),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(why) => Err(failed(why.to_string())),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("marina", env!("CARGO_PKG_VERSION")))
            .with_instructions(if self.is_for_worker { "" } else { INSTRUCTIONS })
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let worker = self.launch.guest.as_deref().filter(|_| self.is_for_worker);
        Ok(ListToolsResult::with_all_items(
            worker.map_or_else(|| tools::listed(self.listing), tools::of_worker),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name == if self.is_for_worker { WORLD_TOOL } else { tools::ANY_COMMAND } {
            let line = request
                .arguments
                .as_ref()
                .and_then(|fields| fields.get("command")?.as_str())
                .unwrap_or("help");
            let call = if self.is_for_worker {
                verb::agents_line(line).map(|call| call.raw())
            } else {
                tools::call_of(line)
            };
            let answer = async { self.call(call?).await };
            return Ok(answer.await.map_or_else(|why| failure(&why), |answer| result(&answer)).into());
        }
        let verb = tools::verb_of(&request.name).ok_or_else(|| {
            ErrorData::invalid_params(format!("There is no tool `{}`.", headline(&request.name, 60)), None)
        })?;
        // Faults are results and not protocol errors, so that the calling model reads them.
        let answer =
            self.call(RawCall { verb: verb.command(), fields: request.arguments.unwrap_or_default() });
        Ok(answer.await.map_or_else(|why| failure(&why), |answer| result(&answer)).into())
    }
}

impl Server {
    async fn call(&self, call: RawCall) -> Result<Answer, Error> {
        // A malformed call is refused without opening the folder.
        call.read()?;
        let (launch, (reply, answer)) = (self.launch.clone(), oneshot::channel());
        self.calls.start("calls", async move || run_call(&launch, call, reply).await)?;
        answer.await.map_err(|_| Error::Lost("the call ended with no answer".to_owned()))?
    }
}

/// Runs one call, and answers before it closes the folder, since closing waits for the calls that have joined meanwhile.
async fn run_call(launch: &Launch, call: RawCall, reply: oneshot::Sender<Result<Answer, Error>>) {
    let mut reply = Some(reply);
    let body = async |mut link: Link| {
        let answer = lines::complete(&mut link, &mut Screen::stderr(), call.into()).await;
        drop(reply.take().map(|reply| reply.send(answer)));
        link.close().await;
        Ok(0)
    };
    match (launch.share(body).await, reply) {
        (Ok(_), _) => {}
        (Err(why), Some(reply)) => drop(reply.send(Err(why))),
        (Err(why), None) => Screen::stderr().say(Tone::Bad, format!("marina: {why}")),
    }
}

fn result(answer: &Answer) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(answer.text())]);
    result.is_error = Some(!answer.is_ok);
    // Some clients show a model the data in place of the text, so the data holds that too.
    let mut data = answer.details();
    if let Some(fields) = data.as_object_mut().filter(|fields| !fields.is_empty()) {
        fields.insert("replyText".to_owned(), answer.text().into());
        result.structured_content = Some(data);
    }
    result
}

fn failure(why: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(why.to_string())])
}
