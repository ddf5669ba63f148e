//! Ends a task of the real binary at 1,000 seeded moments, half by a kill and half by a power cut, and times how it and
//! its children end. A power cut needs leave to mount a disk image.
//!
//! `cargo bench --bench kills [-- <rounds>]`. It fails if a round breaks a promise or a limit is missed.
#![expect(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark reports, and its set-up may panic"
)]

#[path = "../tests/durability/kills/disk.rs"]
mod disk;
#[path = "../tests/durability/kills/round.rs"]
mod round;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use self::round::{Fault, Pace};
use self::support::project::wait_until;

const ROUNDS: u64 = 1000;
const CHILD_LIMIT: Duration = Duration::from_secs(2);
const DRAIN_LIMIT: Duration = Duration::from_secs(30);

fn main() {
    // Under `cargo test` it only shows that it works.
    let is_full_size = std::env::args().any(|argument| argument == "--bench");
    let rounds = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(if is_full_size {
        ROUNDS
    } else {
        2
    });
    let drained = drain();
    println!("SIGTERM with a stuck background check: drained in {drained:.2?}");

    let mut longest = play(Fault::Kill, rounds / 2);
    if round::can_cut_power() {
        longest = longest.max(play(Fault::PowerCut, rounds - rounds / 2));
    }
    println!("Longest life of a child after the kill: {longest:.2?}");
    assert!(
        !is_full_size || longest < CHILD_LIMIT && drained <= DRAIN_LIMIT,
        "the limits are {CHILD_LIMIT:?} and {DRAIN_LIMIT:?}"
    );
}

/// Plays one round on each core at a time. Returns the longest life of a child after a kill.
fn play(fault: Fault, rounds: u64) -> Duration {
    let (pace, cores) = (&Pace::measure(fault), std::thread::available_parallelism().unwrap().get());
    let played: Vec<_> = std::thread::scope(|scope| {
        let share = |core| {
            (core as u64..rounds).step_by(cores).map(|seed| round::play(pace, seed)).collect::<Vec<_>>()
        };
        let players: Vec<_> = (0..cores).map(|core| scope.spawn(move || share(core))).collect();
        players.into_iter().flat_map(|player| player.join().unwrap()).collect()
    });
    let mut statuses = BTreeMap::new();
    played.iter().for_each(|(status, _)| *statuses.entry(status).or_insert(0) += 1);
    println!("{fault:?}: {rounds} rounds, all recovered; attempts: {statuses:?}");
    played.iter().map(|(_, outlived)| *outlived).max().unwrap_or_default()
}

/// From the signal until Marina and its children are gone.
fn drain() -> Duration {
    let project = round::watched_project();
    let watch = round::watch_dir(&project);
    std::fs::write(watch.join("stuck"), "").unwrap();
    let mut marina = project.start(&[]);
    // Kept open, since the end of the input would begin the shutdown by itself.
    let mut input = marina.stdin.take().unwrap();
    writeln!(input, "code verify start").unwrap();
    wait_until("the check is stuck", || watch.join("waiting").exists());
    let signalled = Instant::now();
    kill_process(Pid::from_child(&marina), Signal::TERM).unwrap();
    wait_until("Marina has ended", || marina.try_wait().unwrap().is_some());
    wait_until("its children have ended", || !round::has_children(&project));
    let drained = signalled.elapsed();
    assert_eq!(
        project.marina(&["journal", "uncertain", "--json"]).stdout,
        "",
        "the check's end is not recorded"
    );
    drained
}
