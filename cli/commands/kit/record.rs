//! A job's records, in its folder's journal. A job may last for a day, so it never keeps that journal: each record
//! goes to the process that has it, over the private socket, or else the journal is opened for that record alone.

use std::path::Path;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::http::{Request, header};
use hyper_util::rt::TokioIo;
use marina_actors::real::{JobLog, JournalError};
use marina_engine::isolation::kit::job::Command;
use parking_lot::Mutex;

use crate::gateway::jobs::PATH;
use crate::link::private_socket;
use crate::process::panics::quietly;

/// A holder that is starting or closing has the journal's lock, and no socket.
const PATIENCE: Duration = Duration::from_secs(40);
const ANSWER_TIME: Duration = Duration::from_secs(10);
const ANSWER_BYTES: usize = 64 << 10;

/// A job and its children would otherwise wait on each other's lock of the journal.
static TURN: Mutex<()> = Mutex::new(());

/// A record that is sent twice is stored once, so a holder that ends without answering costs only another try.
pub(super) fn record(state_dir: &Path, id: &str, command: Command) -> Result<(), String> {
    let (_turn, began) = (TURN.lock(), Instant::now());
    actix::System::new().block_on(async {
        loop {
            let answer = match tokio::time::timeout(ANSWER_TIME, ask_holder(state_dir, id, &command)).await {
                Ok(Some(Ok(()))) => return Ok(()),
                answer => answer.ok().flatten(),
            };
            match quietly(|| JobLog::open(&state_dir.join("journal"))) {
                Ok(log) => return log.record(id, command).await.map_err(|refusal| refusal.to_string()),
                Err(JournalError::Locked { .. }) if began.elapsed() < PATIENCE => {}
                Err(error) => return answer.unwrap_or(Err(format!("{error}."))),
            }
        }
    })
}

/// `None` if no holder answers.
async fn ask_holder(state_dir: &Path, id: &str, command: &Command) -> Option<Result<(), String>> {
    let stream = TokioIo::new(private_socket::connect(state_dir)?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.ok()?;
    tokio::spawn(connection);
    let request = Request::post(PATH).header(header::CONTENT_TYPE, "application/json");
    let request = request.body(Body::from(serde_json::to_vec(&(id, command)).ok()?)).ok()?;
    let response = sender.send_request(request).await.ok()?;
    let status = response.status();
    let why = to_bytes(Body::new(response.into_body()), ANSWER_BYTES).await.ok()?;
    let refusal = || {
        format!("The Marina that has this folder open answered {status}. {}", String::from_utf8_lossy(&why))
    };
    Some(status.is_success().then_some(()).ok_or_else(refusal))
}
