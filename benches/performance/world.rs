//! The shared world under load.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::Value;

use crate::client::{Client, block_on, serve};
use crate::measure::{median, quantile, status_field};
use crate::report::{Cost, Figure, Must, Report};
use crate::support::project::{Project, wait_until};

const WRITERS: usize = 50;
/// For a crowd of up to 1,000 residents and 10,000 sessions.
const MOST_BYTES: u64 = 200_000_000;
/// About one stored note.
const RECORD_BYTES: usize = 200;
/// Between two looks at the status, as a busy dashboard might leave.
const STATUS_PAUSE: Duration = Duration::from_millis(1);
const BUSY_TEST: &str = r#"
#[test]
fn keeps_a_core_busy() {
    std::fs::write("started", "").unwrap();
    while !std::fs::exists("enough").unwrap() {
        (0..100_000).for_each(|step| _ = std::hint::black_box(step));
    }
}
"#;

pub(crate) fn writes(report: &mut Report) {
    let mut project = Project::loose(&[]);
    let daemon = serve(&mut project);
    let time = Duration::from_millis(report.size(50, 2000));
    let rounds = block_on(async {
        let (mut clients, mut rounds) = (writers(&daemon.url).await, Vec::new());
        for _ in 0..report.size(1, 5) {
            let bare = bare_rate(&project.home().join("bare"), time);
            let started = Instant::now();
            let count = write_for(&mut clients, time).await.len();
            rounds.push((count as f64 / started.elapsed().as_secs_f64(), bare));
        }
        rounds
    });
    let (_, ours, bare) = median(rounds.into_iter().map(|(ours, bare)| (ours / bare, ours, bare)));
    let beside = ("a bare append and `fdatasync`", Figure::PerSecond(bare));
    report.compare("Durable writes by 50 clients", Figure::PerSecond(ours), beside, Must::AtLeast(2.0));
}

pub(crate) fn status(report: &mut Report) {
    let mut project = Project::discount();
    project.write("tests/discount.rs", BUSY_TEST);
    project.write(".gitignore", "/target\n/Cargo.lock\n/started\n/enough\n");
    let daemon = serve(&mut project);
    let time = Duration::from_millis(report.size(50, 5000));
    let token = daemon.owner().session["token"].take();
    let (idle, loaded, writes) = block_on(async {
        let mut owner = Client::auth(&daemon.url, &token).await;
        owner.command("/code start").await;
        let idle = poll(&mut owner, time).await;
        owner.command("/code verify start").await;
        wait_until("the check runs", || project.has("started"));
        let (url, (ready, are_ready)) = (daemon.url.clone(), std::sync::mpsc::channel());
        let writing = std::thread::spawn(move || {
            block_on(async {
                let mut clients = writers(&url).await;
                ready.send(()).unwrap();
                write_for(&mut clients, time).await
            })
        });
        are_ready.recv().unwrap();
        (idle, poll(&mut owner, time).await, writing.join().unwrap())
    });
    project.write("enough", "");
    let [idle, loaded, writes] = [idle, loaded, writes].map(|times| Figure::Time(quantile(times, 0.99)));
    let work = "`code status`, p99, while a check runs and 50 clients write";
    report.compare(work, loaded, ("on an idle world", idle), Must::AtMost(10.0));
    report.compare("The same", loaded, ("p99 of those writes", writes), Must::AtMost(1.0));
}

pub(crate) fn crowd(report: &mut Report) {
    let residents = report.size(2, 100);
    report.growth("Sessions of 100 residents", residents * 10, |sessions| {
        gather(residents, sessions / residents)
    });
    report.growth("Connected residents with 10 sessions each", residents, |residents| gather(residents, 10));
}

/// All make their sessions, come back after a restart, and list them. The peak is the higher of the two servers'.
fn gather(residents: usize, sessions_each: usize) -> Cost {
    let mut project = Project::loose(&[]);
    let (started, mut daemon) = (Instant::now(), serve(&mut project));
    let (tokens, making_kib): (Vec<Value>, u64) = block_on(async {
        let mut clients = Vec::new();
        for number in 0..residents {
            clients.push(Client::login(&daemon.url, &format!("r{number}")).await);
        }
        join_all(clients.iter_mut().map(async |client| {
            for _ in 0..sessions_each {
                client.command("/code start").await;
                client.command("/code observe the parser drops the last line").await;
            }
        }))
        .await;
        (
            clients.iter().map(|client| client.token.clone()).collect(),
            status_field(daemon.child.id(), "VmHWM"),
        )
    });
    daemon.stop();
    let daemon = serve(&mut project);
    block_on(async {
        let mut clients = Vec::new();
        for token in &tokens {
            let mut client = Client::auth(&daemon.url, token).await;
            client.command("/code list").await;
            clients.push(client);
        }
        let peak_bytes = making_kib.max(status_field(daemon.child.id(), "VmHWM")) * 1024;
        assert!(peak_bytes <= MOST_BYTES, "{residents} residents took {peak_bytes} bytes");
        Cost { time: started.elapsed(), peak_bytes }
    })
}

async fn writers(url: &str) -> Vec<Client> {
    let mut clients = Vec::new();
    for number in 0..WRITERS {
        let mut client = Client::login(url, &format!("w{number}")).await;
        client.command("/code start").await;
        clients.push(client);
    }
    clients
}

/// Each client has one write in flight. Returns how long each write took.
async fn write_for(clients: &mut [Client], time: Duration) -> Vec<Duration> {
    let started = Instant::now();
    let each = clients.iter_mut().map(async |client| {
        let mut times = Vec::new();
        while times.is_empty() || started.elapsed() < time {
            let sent = Instant::now();
            client.command(&format!("/code observe the parser drops line {}", times.len())).await;
            times.push(sent.elapsed());
        }
        times
    });
    join_all(each).await.concat()
}

async fn poll(client: &mut Client, time: Duration) -> Vec<Duration> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while started.elapsed() < time {
        let sent = Instant::now();
        client.command("/code status").await;
        times.push(sent.elapsed());
        std::thread::sleep(STATUS_PAUSE);
    }
    times
}

fn bare_rate(path: &Path, time: Duration) -> f64 {
    let (mut file, mut count, started) = (File::create(path).unwrap(), 0, Instant::now());
    while started.elapsed() < time {
        file.write_all(&[b'x'; RECORD_BYTES]).unwrap();
        file.sync_data().unwrap();
        count += 1;
    }
    f64::from(count) / started.elapsed().as_secs_f64()
}
