//! A real `marina serve` on a free port, and a small client of `marina.wire.v1`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, HandshakeError, Message, WebSocket};

use crate::support::project::Project;

/// It only keeps a broken build from hanging.
const DEADLINE: Duration = Duration::from_secs(90);

/// Killed when dropped.
pub(crate) struct Daemon {
    pub(crate) child: Child,
    pub(crate) announced: Value,
    /// Where anyone connects. A folder's owner uses the announced URL instead.
    pub(crate) url: String,
    operator_file: Option<PathBuf>,
    log: PathBuf,
}

pub(crate) struct Wire {
    socket: WebSocket<TcpStream>,
    /// Every frame that has been read, oldest first.
    pub(crate) seen: Vec<Value>,
    /// The `data` of its session frame.
    pub(crate) session: Value,
    requests: u64,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) ok: bool,
    /// The command's last frame of output.
    pub(crate) output: Value,
}

impl Daemon {
    /// The shared world, with the project as its root.
    pub(crate) fn shared(project: &Project, flags: &[&str]) -> Self {
        let mut daemon = Self::start(project, &[&["--listen", "127.0.0.1:0"], flags].concat());
        daemon.operator_file = Some(project.home().join(".marina/sessions/operator.json"));
        daemon
    }

    pub(crate) fn folder(project: &Project, flags: &[&str]) -> Self {
        Self::start(project, &[&["."], flags].concat())
    }

    fn start(project: &Project, arguments: &[&str]) -> Self {
        Self::run_by(project.program(env!("CARGO_BIN_EXE_marina")), project, arguments)
    }

    /// `command` runs `marina` with the arguments that are added to it.
    pub(crate) fn run_by(mut command: Command, project: &Project, arguments: &[&str]) -> Self {
        let log = project.scratch.path().join("serve.log");
        command.args(["serve", "--json"]).args(arguments).stderr(File::create(&log).unwrap());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("it did not start: {}", fs::read_to_string(&log).unwrap()));
        let announced: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let url = format!("ws://{}", authority(announced["url"].as_str().unwrap()));
        Self { child, announced, url, operator_file: None, log }
    }

    /// Past the welcome, and not logged in.
    pub(crate) fn connect(&self) -> Wire {
        Wire::open(&format!("{}/ws", self.url), &[]).unwrap()
    }

    /// A new person.
    #[track_caller]
    pub(crate) fn login(&self, name: &str) -> Wire {
        self.connect().entered(json!({"type": "login", "name": name, "principal": "person"}))
    }

    #[track_caller]
    pub(crate) fn auth(&self, token: &Value) -> Wire {
        self.connect().entered(json!({"type": "auth", "token": token}))
    }

    /// The folder's owner, or the shared world's operator.
    pub(crate) fn owner(&self) -> Wire {
        let Some(file) = &self.operator_file else {
            let wire = Wire::open(self.announced["url"].as_str().unwrap(), &[]).unwrap();
            return wire.entered(json!({"type": "login", "name": self.announced["name"]}));
        };
        let mut identity: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        let wire = self.auth(&identity["token"]);
        identity["token"] = wire.session["token"].clone();
        fs::write(file, identity.to_string()).unwrap();
        wire
    }

    /// The status and the body.
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        let (host, mut response) = (authority(&self.url), String::new());
        let mut stream = TcpStream::connect(host).unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Sends SIGTERM and returns the exit code.
    pub(crate) fn stop(&mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

impl Wire {
    /// Reads the welcome. The error is an HTTP status.
    pub(crate) fn open(url: &str, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let stream = TcpStream::connect(authority(url)).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut request = url.into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let socket = match tungstenite::client::client_with_config(request, stream, Some(config)) {
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                return Err(response.status().into());
            }
            opened => opened.unwrap().0,
        };
        let mut wire = Self { socket, seen: Vec::new(), session: Value::Null, requests: 0 };
        wire.receive();
        Ok(wire)
    }

    pub(crate) fn send(&mut self, frame: Value) {
        self.send_raw(frame.to_string()).unwrap();
    }

    pub(crate) fn send_raw(&mut self, message: impl Into<Message>) -> Result<(), tungstenite::Error> {
        self.socket.send(message.into())
    }

    /// Sends a `login` or an `auth`, and returns the session frame or the refusal.
    pub(crate) fn enter(&mut self, frame: Value) -> Value {
        self.send(frame);
        self.next(|frame| frame["kind"] == "auth_error" || frame["data"]["entityId"].is_string())
    }

    #[track_caller]
    pub(crate) fn entered(mut self, frame: Value) -> Self {
        let mut answer = self.enter(frame);
        assert_eq!(answer["kind"], "system", "{answer}");
        self.session = answer["data"].take();
        self
    }

    /// Sends a command without waiting, and returns its id. `more` holds further fields of its frame.
    pub(crate) fn start(&mut self, line: &str, mut more: Value) -> String {
        self.requests += 1;
        let id = self.requests.to_string();
        (more["type"], more["command"], more["request_id"]) = (json!("command"), json!(line), json!(id));
        self.send(more);
        id
    }

    pub(crate) fn finish(&mut self, id: &str) -> Answer {
        let end = self.wait(|frame| frame["data"]["command_result"]["request_id"] == id);
        let output = self.seen.iter().rfind(|frame| frame["command_request_id"] == id);
        Answer {
            ok: end["data"]["command_result"]["ok"] == true,
            output: output.cloned().unwrap_or_default(),
        }
    }

    pub(crate) fn command(&mut self, line: &str) -> Answer {
        self.command_with(line, json!({}))
    }

    pub(crate) fn command_with(&mut self, line: &str, more: Value) -> Answer {
        let id = self.start(line, more);
        self.finish(&id)
    }

    /// The text of a command that must be ok.
    #[track_caller]
    pub(crate) fn ok(&mut self, line: &str) -> String {
        self.text(line, true)
    }

    #[track_caller]
    pub(crate) fn not_ok(&mut self, line: &str) -> String {
        self.text(line, false)
    }

    /// The data of a command that must be ok, as `-c --json` prints it.
    #[track_caller]
    pub(crate) fn details(&mut self, line: &str) -> Value {
        let mut answer = self.command(line);
        assert!(answer.ok, "{line}: {answer:?}");
        answer.output["data"]["details"].take()
    }

    /// The first frame that matches, read already or still to come.
    pub(crate) fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.seen.iter().find(|frame| wanted(frame)).cloned().unwrap_or_else(|| self.next(wanted))
    }

    /// The first frame that matches among those still to come.
    pub(crate) fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.receive()).find(wanted).unwrap()
    }

    /// The `metadata` of the first run to end.
    pub(crate) fn run_result(&mut self) -> Value {
        self.wait(|frame| frame["data"]["code"]["metadata"]["terminal"] == true)["data"]["code"]["metadata"]
            .take()
    }

    /// Reads to the end. Returns the close code, unless the connection just broke.
    pub(crate) fn until_closed(&mut self) -> Option<u16> {
        std::iter::repeat_with(|| self.read()).find_map(Result::err).unwrap()
    }

    #[track_caller]
    fn text(&mut self, line: &str, ok: bool) -> String {
        let answer = self.command(line);
        assert_eq!(answer.ok, ok, "{line}: {answer:?}");
        answer.output["data"]["text"].as_str().unwrap_or_default().to_owned()
    }

    fn receive(&mut self) -> Value {
        self.read().unwrap_or_else(|code| panic!("closed with {code:?} after {:?}", self.seen.last()))
    }

    fn read(&mut self) -> Result<Value, Option<u16>> {
        match self.socket.read() {
            Ok(Message::Close(close)) => Err(close.map(|close| close.code.into())),
            Ok(Message::Ping(_)) => self.read(),
            Ok(message) => {
                let frame: Value = serde_json::from_slice(&message.into_data()).unwrap();
                self.seen.push(frame.clone());
                Ok(frame)
            }
            Err(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {
                panic!("nothing more came after {:?}", self.seen.last())
            }
            // Another test's child has ended. Even an ignored signal can cut short a read that has a time limit.
            Err(tungstenite::Error::Io(error)) if error.kind() == std::io::ErrorKind::Interrupted => {
                self.read()
            }
            Err(_) => Err(None),
        }
    }
}

fn authority(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}
