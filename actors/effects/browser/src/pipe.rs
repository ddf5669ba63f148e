//! The DevTools protocol on a pipe: JSON objects, each ended by a zero byte.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use marina_process::Cancel;
use serde_json::{Value, json};

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
const CLOSE_TIME: Duration = Duration::from_secs(5);
const GONE: &str = "The browser has ended.";

pub(crate) struct Pipe {
    input: PipeWriter,
    messages: Receiver<Value>,
    cancel: Cancel,
    last_id: u64,
    pub(crate) has_answered: bool,
}

impl Pipe {
    pub(crate) fn open(input: PipeWriter, output: PipeReader, cancel: &Cancel) -> Self {
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let frames = BufReader::new(output).split(0).map_while(Result::ok);
            frames
                .filter_map(|bytes| serde_json::from_slice(&bytes).ok())
                .try_for_each(|message| sender.send(message))
        });
        Self { input, messages, cancel: cancel.clone(), last_id: 0, has_answered: false }
    }

    /// Lets the browser end by itself, so that it removes its temporary files.
    pub(crate) fn close(&mut self) {
        let deadline = Instant::now() + CLOSE_TIME;
        drop(self.send(&Value::Null, "Browser.close", json!({})));
        while let Ok(Some(_)) = self.receive(deadline) {}
    }

    /// Gives the id that its answer will have. A null `session` is the browser itself.
    pub(crate) fn send(&mut self, session: &Value, method: &str, params: Value) -> Result<u64, String> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !session.is_null() {
            message["sessionId"] = session.clone();
        }
        self.input
            .write_all(format!("{message}\0").as_bytes())
            .map(|()| self.last_id)
            .map_err(|_| GONE.to_owned())
    }

    /// `None` once the deadline has passed.
    pub(crate) fn receive(&mut self, deadline: Instant) -> Result<Option<Value>, String> {
        while Instant::now() < deadline {
            match self.messages.recv_timeout(LOOK_INTERVAL) {
                _ if self.cancel.is_cancelled() => return Err("It was stopped.".to_owned()),
                Ok(message) => {
                    self.has_answered = true;
                    return Ok(Some(message));
                }
                Err(RecvTimeoutError::Disconnected) => return Err(GONE.to_owned()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(None)
    }
}
