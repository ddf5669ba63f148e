//! Times the first command on a long journal beside a bare `sled::open`, and finds the peak memory of audits.
//!
//! `MARINA_BENCH_EVENTS=1000000 cargo bench --bench journal`
//!
//! The history is one session that the real binary recorded, repeated under new ids and listed in the
//! world as the binary would. A small session comes last. The files are in the page cache.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use marina_engine::aggregate::Fact;
use marina_engine::ids::SessionId;
use marina_engine::{resident, session, world};
use marina_journal::{Append, Audit, Boundary, Journal, NewEvent, Record};

const DEFAULT_EVENTS: u64 = 1_000_000;
/// Each is a note and a write: three events.
const STEPS_PER_SESSION: usize = 166;
const ROUNDS: usize = 9;

/// Whatever needs memory runs as a child, since a child's peak starts at its parent's.
fn main() {
    match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [task, journal, events] if task == "fill" => fill(Path::new(journal), events.parse().unwrap()),
        [task, journal] if task == "open" => {
            let started = Instant::now();
            let _open = sled::open(Path::new(journal).join("sled")).unwrap();
            println!("{}", started.elapsed().as_micros());
        }
        _ => {
            let events = env::var("MARINA_BENCH_EVENTS")
                .map_or(DEFAULT_EVENTS, |count| count.parse().expect("MARINA_BENCH_EVENTS must be a number"));
            [events / 10, events].into_iter().for_each(measure);
        }
    }
}

fn measure(events: u64) {
    let scratch = tempfile::tempdir().unwrap();
    let base = scratch.path();
    let journal = record_a_session(base);
    run(this_program().arg("fill").arg(&journal).arg(events.to_string()));
    run(marina(base).args(["-c", "code start small", "-c", "code observe the last session"]));

    println!("{events} events; the first three times are the median of {ROUNDS}");
    time_the_first_command(base, &journal);
    let export = File::create(base.join("export.jsonl")).unwrap();
    let audit = |arguments: &[&str], out: Stdio| {
        let label = arguments[..arguments.len().min(2)].join(" ");
        report_peak(&label, marina(base).arg("journal").args(arguments).stdout(out));
    };
    audit(&["log", "--json"], Stdio::null());
    audit(&["export"], export.into());
    audit(&["verify", "--file", "../export.jsonl"], Stdio::null());
    audit(&["verify"], Stdio::null());
    report_peak("sled::open", this_program().arg("open").arg(&journal).stdout(Stdio::null()));
}

/// The two take turns, so that a busy machine slows both alike.
fn time_the_first_command(base: &Path, journal: &Path) {
    let (mut answered, mut exited, mut bare) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let mut child =
            marina(base).args(["-c", "code observe one more"]).stdout(Stdio::piped()).spawn().unwrap();
        let answer = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        answered.push(started.elapsed());
        assert!(child.wait().unwrap().success(), "{answer}");
        exited.push(started.elapsed());
        let micros = run(this_program().arg("open").arg(journal));
        bare.push(Duration::from_micros(micros.trim().parse().unwrap()));
    }
    let [bare, answered, exited] = [bare, answered, exited].map(median);
    for (label, time) in [("sled::open", bare), ("first answer", answered), ("exit after it", exited)] {
        println!("  {label:16}{:>6} ms {:>8.2} x", time.as_millis(), time.div_duration_f64(bare));
    }
}

/// Returns the journal's folder.
fn record_a_session(base: &Path) -> PathBuf {
    fs::create_dir(base.join("project")).unwrap();
    let mut marina = marina(base);
    for step in 0..STEPS_PER_SESSION {
        marina.args(["-c", &format!("code observe module {step} needs a constant of its own")]);
        marina.args(["-c", &format!("code write module{step}.rs\npub const VALUE: usize = {step};\n")]);
    }
    run(&mut marina);
    fs::read_dir(base.join("home/projects")).unwrap().next().unwrap().unwrap().path().join("journal")
}

/// Repeats the recorded session until the journal has at least this many events.
fn fill(dir: &Path, events: u64) {
    let recorded: Vec<Record> = Audit::open(dir).unwrap().records().map(Result::unwrap).collect();
    let of = |kind| recorded.iter().filter(move |record| record.stream.starts_with(kind));
    let (world, resident) = (of("world/").next_back().unwrap(), of("resident/").next_back().unwrap());
    let root = dir.ancestors().nth(4).unwrap().join("project").to_str().unwrap().to_owned();
    let journal = Journal::open(dir).unwrap();
    let append = |stream: &str, expected_version, like: &Record, event| {
        let (actor, at_ms, unsettled) =
            (like.actor.clone(), like.at_ms, like.boundary == Boundary::EndsUnsettled);
        journal.append(Append {
            stream: stream.to_owned(),
            expected_version,
            actor,
            at_ms,
            events: vec![event],
            unsettled,
        })
    };
    for copy in 0..events.div_ceil(of("session/").count() as u64 + 2) {
        // Scattered, as random ids are.
        let id = SessionId(format!("code_{:08x}-000", (copy as u32).wrapping_mul(0x9e37_79b1)));
        let started =
            session::Event::SessionStarted { id: id.clone(), title: "project".into(), root: root.clone() };
        let stream = format!("session/{id}");
        let mut queued = Vec::new();
        for record in of("session/") {
            let Record { kind, payload, blobs, .. } = record.clone();
            let event =
                if record.version == 1 { encode(&started) } else { NewEvent { kind, payload, blobs } };
            queued.push(append(&stream, record.version - 1, record, event));
        }
        let (listed, selected) =
            (world::Event::SessionListed(id.clone()), resident::Event::SessionSelected(Some(id)));
        queued.push(append(&world.stream, world.version + copy, world, encode(&listed)));
        queued.push(append(&resident.stream, resident.version + copy, resident, encode(&selected)));
        for durable in queued {
            pollster::block_on(durable).unwrap();
        }
    }
    journal.close().unwrap();
}

fn encode(event: &impl Fact) -> NewEvent {
    let payload = bincode::serde::encode_to_vec(event, bincode::config::standard()).unwrap();
    NewEvent { kind: event.kind().to_owned(), payload, blobs: Vec::new() }
}

fn marina(base: &Path) -> Command {
    let mut marina = Command::new(env!("CARGO_BIN_EXE_marina"));
    marina.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("MARINA_HOME", base.join("home"));
    marina.env("TMPDIR", base).current_dir(base.join("project"));
    marina
}

fn this_program() -> Command {
    Command::new(env::current_exe().unwrap())
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Prints the command's peak resident memory, and its time.
fn report_peak(label: &str, command: &mut Command) {
    let started = Instant::now();
    let pid = command.spawn().unwrap().id() as libc::pid_t;
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?}");
    let units_per_mib = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    println!(
        "  {label:16}{:>6} MiB{:>8.1} s",
        usage.ru_maxrss / units_per_mib,
        started.elapsed().as_secs_f64()
    );
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
