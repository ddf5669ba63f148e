//! The daemon under mixed load for a long time.

use std::fs;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use marina_scripted_model::Step;
use serde_json::Value;

use crate::client::{Client, block_on, serve};
use crate::measure::{median, status_field};
use crate::report::{Figure, Report};
use crate::support::project::{BUG, CURE, Project, read};

const VISITORS: usize = 20;
const PAUSE: Duration = Duration::from_millis(200);
const PERIODS: usize = 5;
const SAMPLES_PER_PERIOD: u32 = 60;

pub(crate) fn soak(report: &mut Report) {
    let period = Duration::from_millis(report.size(300, 120_000));
    let mut project = Project::discount();
    project.write("src/lib.rs", project.read("src/lib.rs").replace(BUG, CURE));
    let _model = project
        .cast(vec![("\"tool_calls\"", vec![Step::text("It is right.")]), ("", vec![read("src/lib.rs")])]);
    let daemon = serve(&mut project);
    let (pid, end) = (daemon.child.id(), Instant::now() + period * PERIODS as u32);
    let sampler = std::thread::spawn(move || [(); PERIODS].map(|()| sample(pid, period)));
    let token = daemon.owner().session["token"].take();
    let (visits, tasks) = block_on(async {
        let visitors = join_all((0..VISITORS).map(|number| visit(&daemon.url, number, end)));
        tokio::join!(visitors, work(&daemon.url, token, end))
    });
    let periods = sampler.join().unwrap();
    report.row("Resident memory", &periods.map(|[kib, ..]| Figure::Bytes(kib * 1024).to_string()));
    report.row("Threads", &periods.map(|[_, threads, _]| threads.to_string()));
    report.row("File descriptors", &periods.map(|[.., descriptors]| descriptors.to_string()));
    report.row(
        "Load of the long run",
        &[format!("{} visits and {tasks} checked tasks", visits.iter().sum::<u64>())],
    );
}

/// The medians of resident KiB, threads and descriptors.
fn sample(pid: u32, period: Duration) -> [u64; 3] {
    let take = |_| {
        std::thread::sleep(period / SAMPLES_PER_PERIOD);
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64;
        [status_field(pid, "VmRSS"), status_field(pid, "Threads"), descriptors]
    };
    let samples: Vec<[u64; 3]> = (0..SAMPLES_PER_PERIOD).map(take).collect();
    std::array::from_fn(|figure| median(samples.iter().map(|sample| sample[figure])))
}

/// Connects, works a little in a new session and drops the connection, again and again.
async fn visit(url: &str, number: usize, end: Instant) -> u64 {
    let (mut token, mut visits) = (Client::login(url, &format!("v{number}")).await.token, 0);
    while Instant::now() < end {
        let mut client = Client::auth(url, &token).await;
        for line in [
            "/code start",
            "/code read src/lib.rs",
            "/code search percent",
            "/code observe it rounds down",
            "/code status",
            "/who",
            "/code done",
        ] {
            client.command(line).await;
            tokio::time::sleep(PAUSE).await;
        }
        (token, visits) = (client.token, visits + 1);
    }
    visits
}

/// Has the coder do a task, and runs the project's tests, again and again.
async fn work(url: &str, mut token: Value, end: Instant) -> u64 {
    let mut tasks = 0;
    while Instant::now() < end {
        let mut client = Client::auth(url, &token).await;
        client.command("/code start").await;
        client.command("/code do Check the discount.").await;
        client.until("\"terminal\":true").await;
        client.command("/code verify").await;
        tokio::time::sleep(PAUSE).await;
        (token, tasks) = (client.token, tasks + 1);
    }
    tasks
}
