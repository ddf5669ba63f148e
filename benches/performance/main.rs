//! Marina beside its peers. `docs/internals/performance.md` gives each method.
//!
//! `cargo bench --bench performance [-- <part>…] [--write]` prints the rows of that page's tables, and `--write`
//! puts them there. Under `cargo test` every part runs at a tiny size, which shows only that it works.
#![expect(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark reports, and its set-up may panic"
)]

mod agents;
#[path = "../../tests/server/dashboard/browser.rs"]
mod browser;
mod client;
mod container;
mod dashboard;
mod journal;
mod measure;
mod monitors;
mod proof;
#[cfg(feature = "temporal")]
mod remote;
mod report;
mod soak;
#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;
mod tree;
mod verification;
mod world;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::report::Report;

type Part = fn(&mut Report);

const PARTS: &[(&str, Part)] = &[
    ("task", agents::task),
    ("native", agents::native),
    ("turns", agents::turns),
    ("writes", world::writes),
    ("status", world::status),
    ("crowd", world::crowd),
    ("capture", tree::capture),
    ("search", tree::search),
    ("files", tree::growth),
    ("shell", tree::shell),
    ("verification", verification::second),
    ("proof", proof::fix),
    ("check", proof::check),
    ("large", proof::large),
    ("container", container::command),
    #[cfg(feature = "temporal")]
    ("remote", remote::queue),
    ("journal", journal::long),
    ("dashboard", dashboard::paging),
    ("monitors", monitors::idle),
    ("soak", soak::soak),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments.as_slice() {
        [measure::TASK, rest @ ..] => return measure::as_child(rest),
        [journal::TASK, rest @ ..] => return journal::as_child(rest),
        _ => {}
    }
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (flags, wanted): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
    let names: Vec<&str> = PARTS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(name)), "the parts are {}", names.join(", "));
    let is_full_size = flags.contains(&"--bench");
    measure::forget_cached(env!("CARGO_BIN_EXE_marina"));
    let mut report = Report::new(is_full_size, is_full_size && flags.contains(&"--write"));
    for (_, part) in PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        part(&mut report);
    }
}
