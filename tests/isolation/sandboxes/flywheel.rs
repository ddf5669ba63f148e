//! A stand-in for Flywheel's API on loopback. Its sandboxes are real containers.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::podman::IMAGE;
use crate::support::project::{Project, wait_until};

pub(super) const TOKEN: &str = "operator-0123456789abcdefghij";
const CAPABILITY: &str = "capability-1";

pub(super) struct Flywheel {
    env: BTreeMap<String, String>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) methods: Vec<String>,
    status: Option<&'static str>,
    pub(super) published: Option<Value>,
    /// Each stream ends before its process has.
    pub(super) breaks_streams: bool,
    /// A port is published, and the answer waits until this is false.
    pub(super) withholds_address: bool,
}

impl Flywheel {
    pub(super) fn start(project: &mut Project) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        project.set("FLYWHEEL_RPC_URL", &format!("http://{}/rpc", listener.local_addr().unwrap()));
        project.set("FLYWHEEL_TOKEN", TOKEN);
        project.set("FLYWHEEL_IMAGE", IMAGE);
        let service = Arc::new(Self { env: project.env.clone(), state: Mutex::default() });
        let served = service.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let served = served.clone();
                std::thread::spawn(move || served.answer(connection));
            }
        });
        service
    }

    fn answer(&self, mut connection: TcpStream) {
        let mut reader = BufReader::new(&connection);
        let head: Vec<String> =
            (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let mut body = vec![0; header("content-length: ").parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        let method = header("POST /rpc/flywheel.v1.APIService/").split(' ').next().unwrap();
        self.state.lock().methods.push(method.to_owned());

        let token = if ["CreateSession", "MintCapability"].contains(&method) { TOKEN } else { CAPABILITY };
        let (status, answer) = if header("authorization: Bearer ") != token {
            (401, json!({"code": "unauthenticated", "message": "bad token"}))
        } else if method == "Exec" {
            return self.exec(&serde_json::from_slice(&body[5..]).unwrap(), connection);
        } else {
            (200, self.unary(method, &serde_json::from_slice(&body).unwrap()))
        };
        wait_until("the answer may go", || method != "Publish" || !self.state.lock().withholds_address);
        // Its caller may have been killed.
        drop(write!(connection, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{answer}"));
    }

    fn unary(&self, method: &str, request: &Value) -> Value {
        let mut state = self.state.lock();
        let mut turn = |status, arguments: &[&str]| {
            assert!(self.podman().args(arguments).output().unwrap().status.success());
            state.status = Some(status);
        };
        match method {
            "CreateSession" => return json!({"sessionId": "session-1"}),
            "MintCapability" => return json!({"token": CAPABILITY, "expiresAt": "2100-01-01T00:00:00Z"}),
            "CreateSandbox" => {
                let image = request["image"].as_str().unwrap();
                turn(
                    "running",
                    &["run", "-d", "--network=none", "--tmpfs=/tmp", "--name=box", image, "sleep", "3600"],
                );
                return json!({"sandboxId": "box", "keepAlive": true});
            }
            "ListSandboxes" => {
                let listed = state.status.map(|status| json!({"id": "box", "status": status}));
                return json!({"sandboxes": Vec::from_iter(listed)});
            }
            "Hibernate" => turn("hibernated", &["stop", "-t", "0", "box"]),
            "Resume" => turn("running", &["start", "box"]),
            "StopSandbox" => turn("stopped", &["rm", "-f", "-t", "0", "box"]),
            "Publish" => {
                state.published = Some(request["port"].clone());
                return json!({"url": "https://web.flywheel.invalid", "subdomain": "web"});
            }
            "Unpublish" if request["subdomain"] == "web" => state.published = None,
            _ => panic!("Flywheel has no {method} for {request}"),
        }
        json!({})
    }

    fn exec(&self, request: &Value, mut connection: TcpStream) {
        let arguments = request["args"].as_array().unwrap().iter();
        let words = [&request["sandboxId"], &request["command"]].into_iter().chain(arguments);
        let mut exec = self.podman();
        let output = exec.arg("exec").args(words.map(|word| word.as_str().unwrap())).output().unwrap().stdout;

        write!(connection, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").unwrap();
        let mut send = |flags: u8, message: Value| {
            let message = message.to_string().into_bytes();
            let length = u32::try_from(message.len()).unwrap().to_be_bytes();
            connection.write_all(&[&[flags][..], &length, &message].concat()).unwrap();
        };
        if self.state.lock().breaks_streams {
            return;
        }
        // Flywheel's client knows both shapes of an event.
        for (index, piece) in output.chunks(20).enumerate() {
            let event = json!({"kind": "EVENT_KIND_STDOUT", "data": STANDARD.encode(piece), "running": true});
            let wrapped = json!({"body": {"case": "process", "value": event}});
            send(0, if index % 2 == 0 { json!({"process": event}) } else { wrapped });
        }
        send(0, json!({"process": {"kind": "EVENT_KIND_STOP"}}));
        send(2, json!({}));
    }

    fn podman(&self) -> Command {
        let mut podman = Command::new("podman");
        podman.env_clear().envs(&self.env).stdin(Stdio::null());
        podman
    }
}
