//! The shared world under load: durable writes beside a bare append and sync, and the memory of a crowd.
//!
//! `cargo bench --bench world [-- writes|memory]`. It fails if a target is missed.
#![expect(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark reports, and its set-up may panic"
)]

#[path = "../tests/project.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod project;
#[path = "../tests/wire.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod wire;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use self::project::Project;
use self::wire::Daemon;

const WRITERS: usize = 50;
const ROUNDS: usize = 5;
const ROUND_TIME: Duration = Duration::from_secs(2);
/// About one stored note.
const RECORD_BYTES: usize = 200;
const WANTED_RATIO: f64 = 2.0;

const RESIDENTS: usize = 1000;
const SESSIONS_EACH: usize = 10;
const WANTED_MEGABYTES: f64 = 200.0;

struct Client(WebSocketStream<MaybeTlsStream<TcpStream>>);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let is_wanted = |part| only.as_deref().is_none_or(|only| only == part);
    let ratio = if is_wanted("writes") { Some(writes().await) } else { None };
    let megabytes = if is_wanted("memory") { Some(memory().await) } else { None };
    assert!(ratio.is_none_or(|ratio| ratio >= WANTED_RATIO), "writes are too slow");
    assert!(megabytes.is_none_or(|megabytes| megabytes <= WANTED_MEGABYTES), "it takes too much memory");
}

fn world() -> Project {
    let mut project = Project::loose(&[]);
    project.set("MARINA_COMMAND_RATE", "unlimited");
    project
}

/// The median ratio. Each client has one command in flight, and the two loops take turns.
async fn writes() -> f64 {
    let project = world();
    let daemon = Daemon::shared(&project, &[]);
    let mut clients = Vec::new();
    for number in 0..WRITERS {
        let (mut client, _) =
            Client::enter(&daemon, json!({"type": "login", "name": format!("w{number}")})).await;
        client.command("/code start").await;
        clients.push(client);
    }
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let bare = bare_rate(&project.home().join("bare"));
        let started = Instant::now();
        let counts = join_all(clients.iter_mut().map(async |client| {
            let mut count = 0;
            while started.elapsed() < ROUND_TIME {
                client.command(&format!("/code observe the parser drops line {count}")).await;
                count += 1;
            }
            count
        }));
        let rate = f64::from(counts.await.iter().sum::<u32>()) / started.elapsed().as_secs_f64();
        println!("{WRITERS} clients: {rate:.0} writes/s; bare: {bare:.0}/s; ratio {:.2}", rate / bare);
        ratios.push(rate / bare);
    }
    ratios.sort_by(f64::total_cmp);
    println!("median ratio {:.2}", ratios[ROUNDS / 2]);
    ratios[ROUNDS / 2]
}

fn bare_rate(path: &Path) -> f64 {
    let (mut file, mut count, started) = (File::create(path).unwrap(), 0, Instant::now());
    while started.elapsed() < ROUND_TIME {
        file.write_all(&[b'x'; RECORD_BYTES]).unwrap();
        file.sync_data().unwrap();
        count += 1;
    }
    f64::from(count) / started.elapsed().as_secs_f64()
}

/// The higher of two peaks: the server that made the sessions, and one that all residents come back to.
async fn memory() -> f64 {
    let project = world();
    let mut daemon = Daemon::shared(&project, &[]);
    let (mut clients, mut tokens) = (Vec::new(), Vec::new());
    for number in 0..RESIDENTS {
        let (client, token) =
            Client::enter(&daemon, json!({"type": "login", "name": format!("r{number}")})).await;
        clients.push(client);
        tokens.push(token);
    }
    join_all(clients.iter_mut().map(async |client| {
        for _ in 0..SESSIONS_EACH {
            client.command("/code start").await;
            client.command("/code observe the parser drops the last line").await;
        }
    }))
    .await;
    let filling = report_memory(&daemon, "after making them");
    daemon.stop();

    let daemon = Daemon::shared(&project, &[]);
    clients.clear();
    for token in tokens {
        let (mut client, _) = Client::enter(&daemon, json!({"type": "auth", "token": token})).await;
        client.command("/code list").await;
        clients.push(client);
    }
    filling.max(report_memory(&daemon, "after a restart and listing them all"))
}

/// Returns the peak.
fn report_memory(daemon: &Daemon, moment: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.child.id())).unwrap();
    let [now, peak] = ["VmRSS:", "VmHWM:"].map(|field| {
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        kibibytes.unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    });
    let sessions = RESIDENTS * SESSIONS_EACH;
    println!("{RESIDENTS} connected, {sessions} sessions, {moment}: {now:.0} MB resident, peak {peak:.0} MB");
    peak
}

impl Client {
    /// With its next token.
    async fn enter(daemon: &Daemon, frame: Value) -> (Self, Value) {
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let opened = tokio_tungstenite::connect_async_with_config(&daemon.url, Some(config), true).await;
        let mut client = Self(opened.unwrap().0);
        let mut session = client.exchange(frame, "\"entityId\"").await;
        (client, session["token"].take())
    }

    async fn command(&mut self, line: &str) {
        let frame = json!({"type": "command", "command": line, "request_id": "1"});
        let end = self.exchange(frame, "\"command_result\"").await;
        assert_eq!(end["command_result"]["ok"], true, "{end}");
    }

    /// The data of the next frame that holds `mark`.
    async fn exchange(&mut self, frame: Value, mark: &str) -> Value {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
        loop {
            let text = self.0.next().await.unwrap().unwrap().into_text().unwrap();
            if text.contains(mark) {
                return serde_json::from_str::<Value>(&text).unwrap()["data"].take();
            }
        }
    }
}
