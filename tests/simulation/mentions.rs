//! Threads, and what must hold of the jobs that their tags start.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::gate::Gate;
use marina_engine::comment::{Event, Fate, Spot, Threads};
use marina_engine::session::Session;
use marina_engine::world::resident::{self, Resident};

use super::invariants::ensure;
use super::timeline::{Seen, events, replay};
use crate::simulation::fakes::folder::{files_of, passes};
use crate::simulation::fakes::script::Rows;

pub(super) const CONCURRENCY: usize = 2;

pub(super) const SENDERS: Rows = &[(12, "owner"), (2, "peer"), (1, "guest"), (1, "visitor")];

pub(super) const LINES: Rows = &[
    (6, "comment new lib.py -- @marina task {n}"),
    (3, "comment new test.py:1 -- @marina task {n}"),
    (2, "comment new new.py -- @marina task {n}"),
    (1, "comment new lib.py -- plain {n}"),
    (1, "comment new lib.py --ask -- @marina quoted {n}"),
    (3, "comment reply {thread} -- @marina more {n}"),
    (1, "comment reply {thread} -- > @marina quoted {n}"),
    (1, "comment move {thread} lib.py"),
    (1, "comment resolve {thread}"),
    (1, "comment undo {thread}"),
    (1, "comment list"),
    (2, "resident grant {resident} code.mention"),
    (1, "resident revoke peer code.mention"),
    (8, "code write lib.py\nbad {n}"),
];

/// So that many jobs get as far as a merge.
pub(super) const ANSWERS: Rows = &[
    (30, r#"{"action":"edit","path":"lib.py","oldText":"bad","newText":"good {n}"}"#),
    (30, r#"{"action":"summary","text":"done {n}"}"#),
];

pub(super) fn tags_start_jobs(timeline: &[Seen]) -> Result<(), String> {
    let (mut granted, mut last_text) = (BTreeSet::from(["owner".to_owned()]), String::new());
    let (mut waiting, mut tries) = (BTreeSet::new(), BTreeMap::new());
    for seen in timeline {
        if seen.event::<Resident>() == Some(resident::Event::GateGranted(Gate::Mention)) {
            granted.insert(seen.stored().unwrap().key().to_owned());
        }
        match (seen, seen.event::<Threads>()) {
            (Seen::Moved, _) => waiting.clear(),
            (_, Some(Event::Commented(_, post))) => last_text = post.text,
            (_, Some(Event::MentionQueued { job, .. })) => {
                let by = &seen.stored().unwrap().stamp.by.0;
                let is_tag = last_text.starts_with("@marina") && !last_text.contains("quoted");
                ensure(is_tag && granted.contains(by) && by != "visitor", || {
                    format!("{by} started a job with {last_text:?}")
                })?;
                waiting.insert(job);
            }
            (_, Some(Event::MentionStarted(job))) => {
                ensure(waiting.remove(&job), || format!("job {job} started twice, or on another machine"))?;
            }
            (Seen::Started(_), _) => tries.clear(),
            (_, Some(Event::MentionAssigned(job, _))) => *tries.entry(job).or_insert(0) += 1,
            _ => {}
        }
        ensure(tries.values().all(|count| *count <= 2), || format!("a job was tried thrice: {tries:?}"))?;
    }
    Ok(())
}

pub(super) fn jobs_keep_apart(timeline: &[Seen]) -> Result<(), String> {
    let (mut paths, mut threads, mut running) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for (.., event) in events::<Threads>(timeline) {
        match event {
            Event::ThreadOpened(id, anchor) | Event::ThreadMoved(id, anchor) => {
                let Spot::File { path, .. } = anchor.spot else { continue };
                paths.insert(id, path);
            }
            Event::MentionQueued { job, thread, .. } => drop(threads.insert(job, thread)),
            Event::MentionStarted(job) => drop(running.insert(job)),
            Event::MentionEnded(job) | Event::MentionInterrupted(job) => drop(running.remove(&job)),
            _ => {}
        }
        let files: BTreeSet<&String> = running.iter().map(|job| &paths[&threads[job]]).collect();
        ensure(files.len() == running.len() && files.len() <= CONCURRENCY, || {
            format!("{running:?} ran at once")
        })?;
    }
    Ok(())
}

/// What is called verified did pass, and what is called exact is what the project held.
pub(super) fn replies_are_true(timeline: &[Seen]) -> Result<(), String> {
    for (now, _, event) in events::<Threads>(timeline) {
        let Event::Commented(_, post) = event else { continue };
        let (Some(change), past) = (post.change, &timeline[..now]) else { continue };
        let session = replay::<Session>(past, &format!("session/{}", change.session)).0;
        let end = files_of(session.attempt(&change.attempt).unwrap().end.as_ref().unwrap());
        ensure(change.evidence.doubt().is_some() || passes(&end), || format!("{end:?} was called verified"))?;
        let was_source = past.iter().any(|seen| matches!(seen, Seen::Source(files) if *files == end));
        ensure(was_source || !matches!(change.fate, Fate::Merged { is_exact: true, .. }), || {
            format!("the project never held {end:?}")
        })?;
    }
    Ok(())
}

pub(super) fn feats(timeline: &[Seen]) -> Vec<&'static str> {
    let (mut assigned, mut queued_now) = (BTreeSet::new(), BTreeSet::new());
    let feat = |seen: &Seen| {
        if let Seen::Started(_) = seen {
            queued_now.clear();
        }
        match seen.event::<Threads>()? {
            Event::Commented(_, post) => match post.change?.fate {
                Fate::Merged { .. } => Some("a job is merged"),
                Fate::Conflict(_) => Some("a job conflicts"),
                Fate::Kept | Fate::Undone => None,
            },
            Event::MentionQueued { job, .. } => (!queued_now.insert(job)).then_some("a job is queued twice"),
            Event::MentionStarted(job) => {
                (!queued_now.contains(&job)).then_some("a job waits through a restart")
            }
            Event::MentionAssigned(job, _) => (!assigned.insert(job)).then_some("a job is tried again"),
            _ => None,
        }
    };
    timeline.iter().filter_map(feat).collect()
}
