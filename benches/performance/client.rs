//! A client of the wire protocol that keeps nothing, so that thousands fit on one thread.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::support::project::Project;
use crate::support::wire::Daemon;

pub(crate) struct Client {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// What it comes back with.
    pub(crate) token: Value,
}

/// The shared world, with no limit on the rate of commands.
pub(crate) fn serve(project: &mut Project) -> Daemon {
    project.set("MARINA_COMMAND_RATE", "unlimited");
    Daemon::shared(project, &[])
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

impl Client {
    pub(crate) async fn login(url: &str, name: &str) -> Self {
        Self::enter(url, json!({"type": "login", "name": name})).await
    }

    pub(crate) async fn auth(url: &str, token: &Value) -> Self {
        Self::enter(url, json!({"type": "auth", "token": token})).await
    }

    async fn enter(url: &str, frame: Value) -> Self {
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let opened = tokio_tungstenite::connect_async_with_config(url, Some(config), true).await;
        let mut client = Self { socket: opened.unwrap().0, token: Value::Null };
        client.send(frame).await;
        client.token = client.until("\"entityId\"").await["token"].take();
        client
    }

    pub(crate) async fn command(&mut self, line: &str) {
        self.send(json!({"type": "command", "command": line, "request_id": "1"})).await;
        let end = self.until("\"command_result\"").await;
        assert_eq!(end["command_result"]["ok"], true, "{line}: {end}");
    }

    async fn send(&mut self, frame: Value) {
        self.socket.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// The data of the next frame that holds `mark`.
    pub(crate) async fn until(&mut self, mark: &str) -> Value {
        loop {
            let text = self.socket.next().await.unwrap().unwrap().into_text().unwrap();
            if text.contains(mark) {
                return serde_json::from_str::<Value>(&text).unwrap()["data"].take();
            }
        }
    }
}
