//! The client's end of a WebSocket. It never reconnects: a command whose answer was lost may have run.

use std::time::Duration;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::process::error::Error;
use crate::wire::{ClientFrame, Data, Frame, Kind};

const PING_INTERVAL: Duration = Duration::from_secs(30);
/// For the handshake, and again for the login.
const ANSWER_TIME: Duration = Duration::from_secs(10);
const FAREWELL_TIME: Duration = Duration::from_secs(1);
/// Past this the socket is not read, which the server notices.
const UNSHOWN_FRAMES: usize = 256;

pub(crate) struct Socket {
    outgoing: mpsc::UnboundedSender<ClientFrame>,
    incoming: mpsc::Receiver<Result<Frame, String>>,
    writing: JoinHandle<()>,
}

impl Socket {
    /// `place` names the server in errors.
    pub(crate) async fn open<S: AsyncRead + AsyncWrite + Unpin + Send + 'static, Response>(
        place: &str,
        handshake: impl Future<Output = Result<(WebSocketStream<S>, Response), tungstenite::Error>>,
    ) -> Result<Self, Error> {
        let unreachable = |cause: String| Error::Unreachable { url: place.to_owned(), cause };
        let (sink, stream) = match timeout(ANSWER_TIME, handshake).await {
            Ok(Ok((socket, _))) => socket.split(),
            Ok(Err(tungstenite::Error::Io(cause))) => return Err(unreachable(cause.to_string())),
            Ok(Err(cause)) => return Err(unreachable(cause.to_string())),
            Err(_) => return Err(unreachable("it does not answer".to_owned())),
        };
        let ((outgoing, unsent), (received, incoming)) =
            (mpsc::unbounded_channel(), mpsc::channel(UNSHOWN_FRAMES));
        tokio::spawn(read(stream, received));
        Ok(Self { outgoing, incoming, writing: tokio::spawn(write(sink, unsent)) })
    }

    /// The data of the session frame.
    pub(super) async fn enter(&mut self, entry: ClientFrame) -> Result<Data, Error> {
        self.send(entry);
        let answered = async {
            loop {
                let Frame { kind, data, .. } = self.receive().await?;
                match kind {
                    Kind::AuthError | Kind::Error => {
                        return Err(Error::Declined(data.text.unwrap_or_default()));
                    }
                    _ if data.entity_id.is_some() => return Ok(*data),
                    _ => {}
                }
            }
        };
        timeout(ANSWER_TIME, answered).await.map_err(|_| Error::Lost("the login got no answer".to_owned()))?
    }

    /// If the connection is lost, [`Self::receive`] says so.
    pub(super) fn send(&self, frame: ClientFrame) {
        drop(self.outgoing.send(frame));
    }

    pub(super) async fn receive(&mut self) -> Result<Frame, Error> {
        self.incoming.recv().await.unwrap_or(Err("it is closed".to_owned())).map_err(Error::Lost)
    }

    pub(super) async fn close(self) {
        drop(self.outgoing);
        drop(timeout(FAREWELL_TIME, self.writing).await);
    }
}

async fn read(
    mut stream: impl Stream<Item = Result<Message, tungstenite::Error>> + Unpin,
    received: mpsc::Sender<Result<Frame, String>>,
) {
    while let Some(message) = stream.next().await {
        let frame = match message {
            Ok(Message::Text(text)) => {
                serde_json::from_str(&text).map_err(|problem| format!("it sent a malformed frame: {problem}"))
            }
            Ok(Message::Close(Some(close))) => Err(close.reason.trim_end_matches('.').to_lowercase()),
            Ok(_) => continue,
            Err(tungstenite::Error::Protocol(_)) => Err("the server went away".to_owned()),
            Err(cause) => Err(cause.to_string()),
        };
        let is_last = frame.is_err();
        if received.send(frame).await.is_err() || is_last {
            return;
        }
    }
}

async fn write(mut sink: impl Sink<Message> + Unpin, mut unsent: mpsc::UnboundedReceiver<ClientFrame>) {
    while let Some(frame) = timeout(PING_INTERVAL, unsent.recv()).await.unwrap_or(Some(ClientFrame::Ping)) {
        if sink.send(Message::text(serde_json::json!(frame).to_string())).await.is_err() {
            return;
        }
    }
    drop(sink.close().await);
}
