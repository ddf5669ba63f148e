//! A long journal: one session that the real binary recorded, repeated under new ids and listed in the world as
//! the binary would. A small session comes last.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use marina_engine::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use marina_engine::base::ids::{Name, SessionId};
use marina_engine::base::revision::Revision;
use marina_engine::world::resident;
use marina_engine::{session, world};
use marina_journal::{Append, Audit, Boundary, Journal, NewEvent, Record};

use crate::measure::{Run, medians, this_program, timed};
use crate::report::{Figure, Must, Report};
use crate::support::project::Project;

/// The first argument with which this program opens a journal, in a process that has nothing of it cached.
pub(crate) const TASK: &str = "open";
const MARINA: &str = env!("CARGO_BIN_EXE_marina");

pub(crate) fn long(report: &mut Report) {
    let usual = report.size(100, 100_000);
    let journals = [usual, usual * 10].map(|events| filled(report.size(10, 166), events));
    let (project, dir) = &journals[1];
    let [ours, bare] =
        medians(report.size(1, 9), || [first_answer(project), in_child("sled", dir).0].map(Figure::Time));
    let work = "First command with a million events";
    report.compare(work, ours, ("a bare `sled::open`", bare), Must::AtMost(1.5));

    let [ours, bare] = medians(report.size(1, 3), || {
        let ((replaying, events), (scanning, _)) = (in_child("replay", dir), in_child("scan", dir));
        [replaying, scanning].map(|time| Figure::PerSecond(events as f64 / time.as_secs_f64()))
    });
    report.compare("Replay of those events", ours, ("a bare scan of the tree", bare), Must::AtLeast(0.5));

    let jobs: [(&str, &[&str]); 4] = [
        ("Events before one command", &["-c", "code observe one more"]),
        ("Events in `journal log --json`", &["journal", "log", "--json"]),
        ("Events in `journal export`", &["journal", "export"]),
        ("Events in `journal verify`", &["journal", "verify"]),
    ];
    for (what, arguments) in jobs {
        report.growth(what, usual, |events| {
            Run::of(journals[usize::from(events > usual)].0.program(MARINA).args(arguments), 0).cost()
        });
    }
}

/// Prints how many microseconds the job took, and how many items it went through.
pub(crate) fn as_child(arguments: &[&str]) {
    let open = || sled::open(Path::new(arguments[1]).join("sled")).unwrap();
    let (time, count) = match arguments[0] {
        "sled" => (timed(open).0, 0),
        "scan" => {
            let tree = open();
            timed(|| tree.iter().map(Result::unwrap).count() as u64)
        }
        _ => {
            let journal = Journal::open(Path::new(arguments[1])).unwrap();
            timed(|| (0..).map(|copy| replay(&journal, copy)).take_while(|events| *events > 0).sum())
        }
    };
    println!("[{}, {count}]", time.as_micros());
}

fn in_child(job: &str, dir: &Path) -> (Duration, u64) {
    let output = this_program().args([TASK, job]).arg(dir).stderr(Stdio::inherit()).output().unwrap();
    let (micros, count) = serde_json::from_slice(&output.stdout).unwrap();
    (Duration::from_micros(micros), count)
}

/// What an actor with no snapshot does when it loads. Returns the number of events.
fn replay(journal: &Journal, copy: u64) -> u64 {
    let (mut state, mut version) = (session::Session::default(), 0);
    for record in journal.read_stream(&format!("session/{}", id_of(copy)), 0).map(Result::unwrap) {
        let (event, _) = Revision::decode(&record.payload).unwrap();
        state.evolve(&event, &Stamp { by: Name(record.actor), at: Timestamp(record.at_ms) });
        version = record.version;
    }
    std::hint::black_box(state);
    version
}

fn first_answer(project: &Project) -> Duration {
    let mut marina = project.program(MARINA);
    marina.args(["-c", "code observe one more"]).stdout(Stdio::piped());
    let (time, mut child) = timed(|| {
        let mut child = marina.spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        child
    });
    assert!(child.wait().unwrap().success());
    time
}

/// With the journal's folder. Each step is a note and a write: three events.
pub(crate) fn filled(steps: usize, events: usize) -> (Project, PathBuf) {
    let project = Project::loose(&[]);
    let mut marina = project.program(MARINA);
    for step in 0..steps {
        marina.args(["-c", &format!("code observe module {step} needs a constant of its own")]);
        marina.args(["-c", &format!("code write module{step}.rs\npub const VALUE: usize = {step};\n")]);
    }
    Run::of(&marina, 0);
    let mut folders = fs::read_dir(project.home().join(".marina/projects")).unwrap();
    let dir = folders.next().unwrap().unwrap().path().join("journal");
    fill(&dir, project.root.to_str().unwrap(), events as u64);
    project.ok("code start small");
    (project, dir)
}

/// Scattered, as random ids are.
fn id_of(copy: u64) -> SessionId {
    SessionId(format!("code_{:08x}-000", (copy as u32).wrapping_mul(0x9e37_79b1)))
}

/// Repeats the recorded session until the journal has at least this many events.
fn fill(dir: &Path, root: &str, events: u64) {
    let recorded: Vec<Record> = Audit::open(dir).unwrap().records().map(Result::unwrap).collect();
    let of = |kind| recorded.iter().filter(move |record| record.stream.starts_with(kind));
    let (world, resident) = (of("world/").next_back().unwrap(), of("resident/").next_back().unwrap());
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
        let id = id_of(copy);
        let started =
            session::Event::SessionStarted { id: id.clone(), title: "project".into(), root: root.into() };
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
    let payload = Revision::CURRENT.encode(event).unwrap();
    NewEvent { kind: event.kind().to_owned(), payload, blobs: Vec::new() }
}
