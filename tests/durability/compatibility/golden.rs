//! The stored bytes of every event. bincode misreads a changed shape without an error, so each sample
//! keeps its meaning beside it, as JSON.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use marina_actors::audit::{self, Record};
use marina_engine::agents::agent;
use marina_engine::base::aggregate::{Aggregate, Fact};
use marina_engine::base::revision::Revision;
use marina_engine::evidence::verification;
use marina_engine::project::workspace;
use marina_engine::world::{approval, board, channel, crew, inbox, pool, resident};
use marina_engine::{session, world};
use marina_journal::Boundary;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::samples::samples;
use super::{HOW_TO_ADD, Update, fixture};
use crate::support::project::files_under;

const AGGREGATES: &[fn(Update) -> Vec<String>] = &[
    faults::<world::World>,
    faults::<resident::Resident>,
    faults::<workspace::Workspace>,
    faults::<session::Session>,
    faults::<verification::Verification>,
    faults::<inbox::Inbox>,
    faults::<channel::Channel>,
    faults::<board::Board>,
    faults::<pool::Pool>,
    faults::<agent::Agent>,
    faults::<crew::Crew>,
    faults::<approval::Approvals>,
    faults::<marina_engine::isolation::sandbox::Sandboxes>,
    faults::<marina_engine::isolation::kit::job::Job>,
    faults::<marina_engine::agents::ledger::Ledger>,
    faults::<marina_engine::automation::Automations>,
    faults::<marina_engine::world::canvas::Canvases>,
    faults::<marina_engine::comment::Threads>,
    faults::<marina_engine::world::dashboard::Dashboard>,
    faults::<marina_engine::agents::worker::Worker>,
    faults::<marina_engine::evidence::baseline::Baselines>,
    faults::<marina_engine::world::redaction::Redactions>,
];

/// One line of `events/<kind>.jsonl`.
#[derive(Clone, Serialize, Deserialize)]
struct Golden {
    variant: String,
    event: Value,
    bytes: String,
}

#[test]
fn every_variant_has_golden_bytes_that_still_mean_the_same() {
    let faults: Vec<String> = AGGREGATES.iter().flat_map(|faults| faults(Update::asked())).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_aggregate_is_listed() {
    let sources = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("engine/src"));
    let sources = sources.iter().filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
    let found =
        sources.map(|file| fs::read_to_string(file).unwrap().matches("\nimpl Aggregate for ").count());
    assert_eq!(found.sum::<usize>(), AGGREGATES.len(), "add the new aggregate to AGGREGATES");
}

#[test]
fn bytes_that_would_be_misread_are_noticed() {
    type Session = session::Session;
    let started =
        session::Event::SessionStarted { id: Default::default(), title: "a".into(), root: "b".into() };
    let golden = Golden::of(String::new(), &started, Revision::FIRST);
    assert_eq!((golden.bytes.as_str(), golden.check::<Session>()), ("000001610162", Ok(())));
    // Fields swapped, a variant inserted before, a field removed, a field added.
    for bytes in ["000001620161", "010001610162", "00000161016200", "00000161"] {
        assert!(Golden { bytes: bytes.to_owned(), ..golden.clone() }.check::<Session>().is_err(), "{bytes}");
    }
}

fn faults<A: Aggregate>(update: Update) -> Vec<String> {
    let file_of = |format| fixture(format, &format!("events/{}.jsonl", A::KIND));
    let read = |format| -> Vec<Golden> {
        let text = fs::read_to_string(file_of(format)).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let changed = |golden: Golden| {
        Some(format!("{} in {} was changed: {}", golden.variant, A::KIND, golden.check::<A>().err()?))
    };
    let newest = Revision::CURRENT.number();
    let mut faults: Vec<String> = (1..=newest).flat_map(read).filter_map(changed).collect();
    let (file, mut stored) = (file_of(newest), read(newest));
    let covered: BTreeSet<String> = stored.iter().map(|golden| golden.variant.clone()).collect();
    let lacking = samples::<A::Event>().into_iter().filter(|(variant, _)| !covered.contains(variant));
    if update == Update::Nothing {
        faults.extend(lacking.map(|(variant, _)| format!("{variant} has no golden bytes: {HOW_TO_ADD}")));
    } else if faults.is_empty() {
        stored.extend(lacking.map(|(variant, event)| Golden::of(variant, &event, Revision::CURRENT)));
        stored.sort_by(|a, b| a.variant.cmp(&b.variant));
        let lines = stored.iter().map(|golden| serde_json::to_string(golden).unwrap() + "\n");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, lines.collect::<String>()).unwrap();
    }
    faults
}

impl Golden {
    fn of(variant: String, event: &impl Fact, revision: Revision) -> Self {
        let bytes = hex::encode(revision.encode(event).unwrap());
        Self { variant, event: revision.during(|| json!(event)), bytes }
    }

    /// The event must be written as the bytes, and Marina's own reader must read them as the event.
    fn check<A: Aggregate>(&self) -> Result<(), String> {
        let event: A::Event = serde_json::from_value(self.event.clone()).map_err(|why| why.to_string())?;
        let payload = hex::decode(&self.bytes).unwrap();
        let written = Self::of(String::new(), &event, Revision::of(&payload).unwrap()).bytes;
        if written != self.bytes {
            return Err(format!("{} is now written as {written}", self.bytes));
        }
        let hash = "0".repeat(64).parse().unwrap();
        let record = Record {
            seq: 1,
            stream: format!("{}/golden", A::KIND),
            version: 1,
            actor: String::new(),
            at_ms: 0,
            kind: event.kind().to_owned(),
            payload,
            blobs: Vec::new(),
            boundary: Boundary::EndsSettled,
            hash,
            previous: hash,
            is_redacted: false,
        };
        let read = audit::describe(&record).map_err(|why| why.to_string())?["data"].take();
        if read == self.event[event.kind()] { Ok(()) } else { Err(format!("it is now read as {read}")) }
    }
}

#[test]
fn the_stored_outcomes_of_test_cases_still_mean_the_same() {
    use marina_engine::project::check::CaseOutcome::*;
    use marina_engine::project::check::Cases;
    let cases: Cases =
        serde_json::from_str(r#"{"a":"Passed","b":"Failed","c":"Skipped","d":"Unloadable"}"#).unwrap();
    assert_eq!(cases.into_values().collect::<Vec<_>>(), [Passed, Failed, Skipped, Unloadable]);
}
