//! A model server for tests. It listens on loopback, plays a script one step a request, and speaks
//! Chat Completions, Responses, Anthropic, Gemini or Ollama according to the path that it is asked on.
//!
//! Like a real provider it streams in small pieces, signs its reasoning, and refuses a request
//! that has no key or leaves a tool call without a result. A refused request uses up no step.

pub mod agent;
mod events;
mod http;
mod step;
mod wire;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

pub use crate::agent::Agent;
use crate::http::Request;
pub use crate::step::Step;
use crate::step::{Answer, Extent, Turn};
use crate::wire::Wire;

/// The key that [`ScriptedModel::env`] hands out.
pub const KEY: &str = "sk-scripted-5f1c09e7b2a84d63";

/// Stops when dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    script: Arc<Mutex<Script>>,
    listener: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Script {
    /// Each with its cue, and how many of its steps were played.
    parts: Vec<(&'static str, Vec<Step>, usize)>,
    bodies: Vec<String>,
    heads: Vec<String>,
    /// Kept open, so that their clients go on waiting.
    unanswered: Vec<TcpStream>,
    stopped: bool,
}

impl ScriptedModel {
    /// After the last step it repeats the last step.
    pub fn start(steps: Vec<Step>) -> Self {
        Self::cast(vec![("", steps)])
    }

    /// For several agents at once: a request plays the first script whose cue is in its body.
    pub fn cast(parts: Vec<(&'static str, Vec<Step>)>) -> Self {
        assert!(parts.iter().all(|(_, steps)| !steps.is_empty()), "a script needs a step");
        let parts = parts.into_iter().map(|(cue, steps)| (cue, steps, 0)).collect();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        let script = Arc::new(Mutex::new(Script { parts, ..Script::default() }));
        let shared = Arc::clone(&script);
        let listener = thread::spawn(move || {
            for connection in listener.incoming().take_while(|_| !lock(&shared).stopped).flatten() {
                let script = Arc::clone(&shared);
                // Tests kill clients in mid-request, so a broken connection is no failure.
                thread::spawn(move || serve(connection, &script).ok());
            }
        });
        ScriptedModel { address, script, listener: Some(listener) }
    }

    /// The variables that make `<provider>/scripted` the default model and send it here. Each base
    /// URL has the form that the provider's own SDK takes.
    pub fn env(&self, provider: &str) -> Vec<(String, String)> {
        let (prefix, path) = match provider {
            "anthropic" => ("ANTHROPIC", ""),
            "openai" | "openai-responses" => ("OPENAI", "/v1"),
            "gemini" => ("GEMINI", ""),
            "groq" => ("GROQ", ""),
            "openrouter" => ("OPENROUTER", "/api/v1"),
            "mistral" => ("MISTRAL", "/mistral"),
            "ollama" => ("OLLAMA", "/ollama"),
            "llamacpp" => ("LLAMACPP", "/llamacpp"),
            other => panic!("there is no provider called {other}"),
        };
        let mut env = vec![
            ("MARINA_DEFAULT_MODEL".into(), format!("{provider}/scripted")),
            (format!("{prefix}_BASE_URL"), format!("http://{}{path}", self.address)),
        ];
        if !["ollama", "llamacpp"].contains(&provider) {
            env.push((format!("{prefix}_API_KEY"), KEY.into()));
        }
        env
    }

    /// The body of every request so far, refused ones included.
    pub fn requests(&self) -> Vec<Value> {
        lock(&self.script).bodies.iter().map(|body| serde_json::from_str(body).unwrap_or_default()).collect()
    }

    /// The line and the headers of every request so far, in lower case.
    pub fn heads(&self) -> Vec<String> {
        lock(&self.script).heads.clone()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The same bodies as they were sent, one a line.
    pub fn heard(&self) -> String {
        lock(&self.script).bodies.join("\n")
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        lock(&self.script).stopped = true;
        // The listener looks at the flag only when a connection wakes it.
        if let (Ok(_), Some(listener)) = (TcpStream::connect(self.address), self.listener.take()) {
            let _ = listener.join();
        }
    }
}

fn lock(script: &Mutex<Script>) -> MutexGuard<'_, Script> {
    script.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(mut connection: TcpStream, script: &Mutex<Script>) -> io::Result<()> {
    let request = Request::read(&mut connection)?;
    if let Some(description) = wire::description(&request.path) {
        return http::send_json(connection, 200, None, &description);
    }
    lock(script).heads.push(request.head.clone());
    let agents_path = request.path.strip_prefix(agent::PREFIX);
    let wire = Wire::at(agents_path.unwrap_or(&request.path));
    let tools = agents_path.map(|_| agent::offered_tools(&request.body));
    // An agent's requests on the side, such as for a title, offer no tools. They are no part of the script.
    if let (Some(wire), Some([])) = (wire, tools.as_deref()) {
        let turn = Turn { text: "Aside".into(), ..Turn::default() };
        return http::send_events(connection, &events::render(wire, &turn, 0, Extent::Whole));
    }
    if wire.is_some() || agents_path.is_none() {
        lock(script).bodies.push(request.body.clone());
    }
    let Some(wire) = wire else {
        return http::send_json(connection, 404, None, &error(&format!("no such path: {}", request.path)));
    };
    if let Some(objection) = wire.objection(&request) {
        return http::send_json(connection, 400, None, &error(&objection));
    }
    let (number, step) = {
        let mut script = lock(script);
        let Some((_, steps, played)) = script.parts.iter_mut().find(|(cue, ..)| request.body.contains(cue))
        else {
            return http::send_json(connection, 400, None, &error("no script has a cue in this request"));
        };
        *played += 1;
        (*played, steps[(*played).min(steps.len()) - 1].clone())
    };
    if let Some(action) = &step.before {
        action();
    }
    if step.extent == Extent::Stalled {
        lock(script).unanswered.push(connection.try_clone()?);
    }
    match step.answer {
        Answer::Turn(mut turn) => {
            agent::qualify(&mut turn, &tools.unwrap_or_default());
            let send = if wire == Wire::Ollama { http::send_lines } else { http::send_events };
            send(connection, &events::render(wire, &turn, number, step.extent))
        }
        Answer::Events(events) => http::send_events(connection, &events),
        Answer::Status(code, body) => http::send_json(connection, code, step.retry_after_seconds, &body),
        Answer::Silence => {
            lock(script).unanswered.push(connection);
            Ok(())
        }
    }
}

fn error(message: &str) -> Value {
    json!({"error": {"type": "invalid_request_error", "message": message}})
}
