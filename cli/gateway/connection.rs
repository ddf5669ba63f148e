//! One WebSocket, from the welcome to the close.

use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::SinkExt;
use marina_engine::base::ids::Name;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite;

use super::encode::{self, Rejection};
use super::login::{self, Claim, Peer};
use super::throttle::Throttle;
use super::{Conversation, FAREWELL_TIME, Shared, catalog};
use crate::wire::{
    Asked, CallFrame, ClientFrame, CodingTarget, Command, Data, Frame, Greeting, Kind, PROTOCOL, RequestId,
};

/// Nothing is queued for a client: one whose socket stays full for this long is dropped.
pub(super) const STALL_TIME: Duration = Duration::from_secs(30);
/// The resident's own queue is shorter, but immediate verbs pass it.
const UNANSWERED_COMMANDS: usize = 256;

pub(super) struct Connection<'a> {
    shared: &'a Shared,
    peer: Peer,
    pub(super) conversation: Option<Conversation>,
    /// The client sent `quit`, and stays until its commands are answered.
    is_leaving: bool,
}

/// Why a connection ends: a close code and its reason.
struct Close(u16, &'static str);

pub(super) async fn run(mut socket: WebSocket, shared: &Shared, peer: Peer) {
    let mut connection = Connection::new(shared, peer);
    let Err(Close(code, reason)) = connection.converse(&mut socket).await;
    let resident = connection.conversation.take().map(|conversation| conversation.name().0.clone());
    tracing::info!(resident, address = ?connection.peer.address, reason, "disconnected");
    let farewell = async {
        // Sending fails if the client closed first, and then the flush answers its close.
        drop(socket.feed(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await);
        socket.flush().await
    };
    drop(timeout(FAREWELL_TIME, farewell).await);
}

impl<'a> Connection<'a> {
    pub(super) fn new(shared: &'a Shared, peer: Peer) -> Self {
        Self { shared, peer, conversation: None, is_leaving: false }
    }

    async fn converse(&mut self, socket: &mut WebSocket) -> Result<std::convert::Infallible, Close> {
        let idle_time = self.shared.settings.limits.idle_time;
        let mut silence = std::pin::pin!(sleep(idle_time));
        let mut closing = std::pin::pin!(self.shared.closing.cancelled());
        let mut frames = vec![catalog::welcome()];
        let mut pinged = 0;
        loop {
            // The pong repeats the number, and so shows that all before the ping has arrived.
            let shown = self.conversation.as_ref().map_or(0, Conversation::letters_shown);
            let ping = (std::mem::replace(&mut pinged, shown) < shown).then(|| shown.to_string());
            timeout(STALL_TIME.min(idle_time), send(socket, frames, ping))
                .await
                .map_err(|_| Close(close_code::POLICY, "The client stopped reading."))??;
            if self.is_leaving && self.conversation.as_ref().is_none_or(|own| own.unanswered() == 0) {
                return Err(Close(close_code::NORMAL, "The client quit."));
            }
            frames = tokio::select! {
                // Output first, so that a closing server has said all that it knows.
                biased;
                frames = output(&mut self.conversation) => frames?,
                () = &mut closing => return Err(Close(close_code::AWAY, "The server is shutting down.")),
                message = socket.recv() => {
                    let frames = self.receive(message).await?;
                    // Until it logs in, nothing that a client sends keeps its slot.
                    if self.conversation.is_some() {
                        silence.as_mut().reset(tokio::time::Instant::now() + idle_time);
                    }
                    frames
                }
                () = &mut silence => return Err(Close(close_code::NORMAL, "The connection was silent for too long.")),
            };
        }
    }

    /// The frames that answer at once.
    async fn receive(&mut self, message: Option<Result<Message, axum::Error>>) -> Result<Vec<Frame>, Close> {
        let parsed = match message {
            Some(Ok(Message::Text(text))) => ClientFrame::parse(&text),
            Some(Ok(Message::Binary(_))) => Err(("it is binary, and must be text".to_owned(), None)),
            Some(Ok(Message::Ping(_))) => return Ok(Vec::new()),
            Some(Ok(Message::Pong(number))) => {
                if let (Some(own), Ok(number)) = (&mut self.conversation, serde_json::from_slice(&number)) {
                    own.confirm_letters(number);
                }
                return Ok(Vec::new());
            }
            Some(Ok(Message::Close(_))) | None => return Err(Close::LEFT),
            Some(Err(error)) => return Err(Close::after(error)),
        };
        if let (Ok(ClientFrame::Command(_) | ClientFrame::Call(_)), Some(own)) =
            (&parsed, &mut self.conversation)
        {
            own.confirm_token().await;
        }
        Ok(match parsed {
            Err((problem, id)) => {
                let why = format!("That is no frame of {PROTOCOL}: {problem}.");
                encode::rejected(Rejection::Malformed, why, id)
            }
            Ok(ClientFrame::Ping) => Vec::new(),
            Ok(ClientFrame::Login { name, greeting }) => self.log_in(Claim::Name(name), greeting).await,
            Ok(ClientFrame::Auth { token, greeting }) => self.log_in(Claim::Token(token), greeting).await,
            Ok(ClientFrame::Capabilities { request_id, capability_key }) => {
                vec![catalog::capabilities(request_id, capability_key.as_deref())]
            }
            Ok(ClientFrame::Command(command)) if self.is_quit(&command.command) => {
                self.is_leaving = true;
                command.request_id.map(|id| encode::end_of(id, None)).into_iter().collect()
            }
            Ok(ClientFrame::Command(Command { command, request_id, coding_target })) => {
                self.run(Asked::Line(command), request_id, coding_target)
            }
            Ok(ClientFrame::Call(CallFrame { call, request_id, coding_target })) => {
                self.run(call.into(), request_id, coding_target)
            }
            Ok(ClientFrame::ContextPreview { request_id, options }) => {
                self.admit(Some(request_id.clone()), self.shared.commands.as_ref(), |conversation| {
                    conversation.preview(options.query, request_id)
                })
            }
            // It starts nothing, and refusing it would hide how an admitted command ended.
            Ok(ClientFrame::Wait { request_id }) => {
                self.admit(Some(request_id.clone()), None, |conversation| conversation.wait(request_id))
            }
        })
    }

    /// A terminal leaves by itself, and its lines mean the same over the wire as in process.
    fn is_quit(&self, line: &str) -> bool {
        let is_terminal = self.conversation.as_ref().is_some_and(|own| own.state().is_some());
        !is_terminal && line.trim().trim_start_matches('/').eq_ignore_ascii_case("quit")
    }

    pub(super) async fn log_in(&mut self, claim: Claim, greeting: Greeting) -> Vec<Frame> {
        let entered = match &self.conversation {
            Some(own) => Err(format!("This connection belongs to {}. Open another.", own.name())),
            // Boxed, so that each connection does not carry room for a login all its life.
            None => Box::pin(login::log_in(self.shared, &self.peer, claim, greeting)).await,
        };
        match entered {
            Ok((conversation, frames)) => {
                self.conversation = Some(conversation);
                frames
            }
            Err(why) => vec![Frame::new(Kind::AuthError, Data::text(why))],
        }
    }

    pub(super) fn run(
        &mut self,
        asked: Asked,
        id: Option<RequestId>,
        target: Option<CodingTarget>,
    ) -> Vec<Frame> {
        self.admit(id.clone(), self.shared.commands.as_ref(), |conversation| {
            conversation.run(asked, id, target)
        })
    }

    fn admit(
        &mut self,
        id: Option<RequestId>,
        throttle: Option<&Throttle<Name>>,
        start: impl FnOnce(&mut Conversation),
    ) -> Vec<Frame> {
        let Some(conversation) = &mut self.conversation else {
            return encode::rejected(Rejection::Anonymous, "Log in first: send `login` or `auth`.", id);
        };
        if conversation.unanswered() >= UNANSWERED_COMMANDS {
            let why = format!(
                "{UNANSWERED_COMMANDS} commands are unanswered. Send this one again when some are done."
            );
            return encode::rejected(Rejection::Overloaded, why, id);
        }
        if let Some(throttle) = throttle {
            let (name, now) = (conversation.name(), Instant::now());
            if !throttle.allows(name, now) {
                let why = format!("{name} is sending commands too fast. Send this one again in a moment.");
                return encode::rejected(Rejection::Overloaded, why, id);
            }
            throttle.spend(name, now);
        }
        start(conversation);
        Vec::new()
    }
}

async fn output(conversation: &mut Option<Conversation>) -> Result<Vec<Frame>, Close> {
    let Some(conversation) = conversation else { return std::future::pending().await };
    conversation.next().await.map_err(|ended| Close(close_code::POLICY, ended.reason()))
}

/// All in one write.
async fn send(socket: &mut WebSocket, frames: Vec<Frame>, ping: Option<String>) -> Result<(), Close> {
    if frames.is_empty() {
        return Ok(());
    }
    for frame in frames {
        let text =
            serde_json::to_string(&frame).map_err(|_| Close(close_code::ERROR, "A frame has no JSON."))?;
        socket.feed(Message::text(text)).await.map_err(Close::after)?;
    }
    if let Some(ping) = ping {
        socket.feed(Message::Ping(ping.into())).await.map_err(Close::after)?;
    }
    socket.flush().await.map_err(Close::after)
}

impl Close {
    const LEFT: Self = Self(close_code::NORMAL, "The client left.");

    fn after(error: axum::Error) -> Self {
        use tungstenite::error::{Error, ProtocolError};
        match error.into_inner().downcast_ref() {
            Some(Error::Capacity(_)) => Self(close_code::SIZE, "A frame is over the limit of 8 MiB."),
            Some(Error::Utf8(_)) => Self(close_code::INVALID, "A text frame is not UTF-8."),
            Some(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => Self::LEFT,
            Some(Error::Protocol(_)) => {
                Self(close_code::PROTOCOL, "The client broke the WebSocket protocol.")
            }
            _ => Self::LEFT,
        }
    }
}
