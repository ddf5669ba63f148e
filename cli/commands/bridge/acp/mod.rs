//! `marina acp`: the coder as an editor's agent, by version 1 of the Agent Client Protocol over stdio.
//!
//! The editor's user is the folder's owner. Nothing here waits: each session does that on its own thread.

mod markdown;
mod permissions;
mod prompt;
mod session;
mod sessions;
mod stdio;
mod view;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, Implementation, InitializeRequest, InitializeResponse,
    LoadSessionRequest, NewSessionRequest, PromptCapabilities, PromptRequest,
};
use agent_client_protocol::{self as acp, Agent, on_receive_notification, on_receive_request};
use marina_engine::base::text::headline;

use self::session::EditorRequest;
use self::sessions::{Opening, Sessions};
use crate::launch::Launch;
use crate::process::error::Error;
use crate::process::signals::Signals;

pub(crate) async fn run(launch: Launch) -> Result<u8, Error> {
    let (sessions, mut signals) = (Sessions::new(launch), Signals::listen()?);
    let served = tokio::select! {
        served = serve(&sessions) => served,
        () = signals.next() => Ok(()),
    };
    sessions.close().await;
    served.map(|()| 0).map_err(|why| Error::Lost(headline(&why.to_string(), 200)))
}

async fn serve(sessions: &Sessions) -> acp::Result<()> {
    Agent
        .v1()
        .name("marina")
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, editor| {
                sessions.open(request.cwd, request.mcp_servers, Opening::New(responder), editor);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, editor| {
                if let Some(EditorRequest::Load(responder)) =
                    sessions.pass(&request.session_id, EditorRequest::Load(responder))
                {
                    sessions.open(
                        request.cwd,
                        request.mcp_servers,
                        Opening::Load(request.session_id, responder),
                        editor,
                    );
                }
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| match sessions
                .pass(&request.session_id, EditorRequest::Prompt(request.prompt, responder))
            {
                Some(EditorRequest::Prompt(_, responder)) => responder.respond_with_error(invalid(format!(
                    "Session `{}` is not open. Load it, or start a new one.",
                    headline(&request.session_id.0, 60)
                ))),
                _ => Ok(()),
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                sessions.pass(&cancel.session_id, EditorRequest::Cancel);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(stdio::lines())
        .await
}

fn introduction() -> InitializeResponse {
    let prompts = PromptCapabilities::new().embedded_context(true);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(AgentCapabilities::new().load_session(true).prompt_capabilities(prompts))
        .agent_info(Implementation::new("marina", env!("CARGO_PKG_VERSION")).title("Marina".to_owned()))
}

/// Editors show an error's message and seldom its data, so the cause goes there.
fn failure(why: &impl ToString) -> acp::Error {
    acp::Error::new(acp::Error::internal_error().code, why.to_string())
}

fn invalid(why: impl Into<String>) -> acp::Error {
    acp::Error::new(acp::Error::invalid_params().code, why)
}
