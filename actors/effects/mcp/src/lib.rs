//! A client of Model Context Protocol servers, over stdio and streamable HTTP.
//!
//! A server is started or reached when it is first asked something, and the connection is kept. It has one
//! exchange at a time. A request that got no answer is never sent again: the connection is closed, and
//! the next exchange opens another. The client offers servers nothing: no sampling, roots or elicitation.

mod connection;
mod http;
mod render;
mod settings;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use marina_engine::base::refusal::{Refusal, SessionFault};
use marina_engine::base::text::head_and_tail;
use marina_engine::project::mcp::{Answer, Brought, Exchange};
use tokio::sync::Mutex;
use tokio::time::sleep;

use self::connection::{Connection, Failure};
pub use self::http::{validate_header, validate_url};
pub use self::settings::{Server, Transport};

/// Long enough for `npx` or `uvx` to fetch a server.
const START_LIMIT: Duration = Duration::from_secs(60);
const MESSAGE_BYTES: usize = 16 << 20;
const ANSWER_BYTES: usize = 1 << 20;
const FAILURE_BYTES: usize = 2 << 10;

#[derive(Default)]
pub struct Servers {
    configured: Vec<Arc<Slot>>,
    brought: parking_lot::Mutex<Vec<Weak<Slot>>>,
}

struct Slot {
    name: String,
    server: Server,
    connection: Mutex<Option<Connection>>,
}

impl Slot {
    fn new((name, server): (String, Server)) -> Arc<Self> {
        Arc::new(Self { name, server, connection: Mutex::default() })
    }
}

impl Servers {
    /// Starts nothing.
    pub fn new(servers: BTreeMap<String, Server>) -> Self {
        Self { configured: servers.into_iter().map(Slot::new).collect(), ..Self::default() }
    }

    /// Adds servers until the result is dropped.
    pub fn bring(&self, servers: Vec<Brought>) -> Box<dyn Send + Sync> {
        let slot = |Brought { name, command, args, env, cwd }| {
            let transport = Transport::Stdio { command, args, env, cwd: cwd.into() };
            Slot::new((name, Server { transport, time_limit: Server::USUAL_TIME_LIMIT }))
        };
        let (slots, mut brought) = (servers.into_iter().map(slot).collect::<Vec<_>>(), self.brought.lock());
        brought.retain(|slot| slot.strong_count() > 0);
        brought.extend(slots.iter().map(Arc::downgrade));
        Box::new(slots)
    }

    /// Of several with one name, a configured one counts, or else the one that was brought last.
    fn slots(&self) -> BTreeMap<String, Arc<Slot>> {
        let brought = self.brought.lock();
        let all = brought.iter().filter_map(Weak::upgrade).chain(self.configured.iter().cloned());
        all.map(|slot| (slot.name.clone(), slot)).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.slots().into_keys().collect()
    }

    /// Values that must never be stored.
    pub fn secrets(&self) -> Vec<String> {
        self.slots().values().flat_map(|slot| slot.server.secrets()).collect()
    }

    /// Gives up when `stop` resolves. A server's process has then ended before this returns.
    pub async fn ask(&self, exchange: &Exchange, stop: impl Future<Output = ()>) -> Result<Answer, Refusal> {
        let name = &exchange.server;
        let slot = self.slots().remove(name).ok_or_else(|| SessionFault::UnknownServer(name.clone()))?;
        let server = &slot.server;
        match converse(server, &slot.connection, exchange, stop).await {
            Ok(Answer { text, is_error }) => {
                Ok(Answer { text: head_and_tail(&server.masked(text), ANSWER_BYTES).into_owned(), is_error })
            }
            Err(why) => Err(Refusal::Declined(format!(
                "MCP server {name} {}",
                head_and_tail(&server.masked(why), FAILURE_BYTES)
            ))),
        }
    }
}

/// An error goes on from the server's name.
async fn converse(
    server: &Server,
    slot: &Mutex<Option<Connection>>,
    exchange: &Exchange,
    stop: impl Future<Output = ()>,
) -> Result<Answer, String> {
    let mut stop = pin!(stop);
    let mut slot = tokio::select! {
        biased;
        () = &mut stop => return Err("was not asked, because the command was stopped.".to_owned()),
        slot = slot.lock() => slot,
    };
    let connection = match slot.take().filter(Connection::is_open) {
        Some(connection) => connection,
        None => Connection::open(&server.transport, patience(START_LIMIT, &mut stop)).await?,
    };
    let result = connection.ask(&exchange.action, patience(server.time_limit, &mut stop)).await;
    let result = match result {
        Ok(answer) => Ok(answer),
        Err(Failure::Refused(why)) => Err(why),
        Err(Failure::Unanswered(why)) => {
            let doubt = if exchange.is_call() { " The call may have taken effect." } else { "" };
            return Err(format!("{why}.{doubt}{}", connection.close().await));
        }
    };
    *slot = Some(connection);
    result
}

/// Resolves when it is time to give up, with the reason.
async fn patience(limit: Duration, stop: impl Future<Output = ()>) -> String {
    tokio::select! {
        () = stop => "was stopped before it answered".to_owned(),
        () = sleep(limit) => format!("did not answer within {} s", limit.as_secs_f64()),
    }
}
