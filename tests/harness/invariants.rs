//! What must hold of every timeline. To add an invariant, write a function and list it in `ALL`.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::aggregate::Aggregate;
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::{Event, Intent, Outcome, Review, Session, Standing};
use marina_engine::verification::{self, Verification};
use marina_engine::with_aggregate;

use super::folder::{files_of, passes, with_test_of};
use super::timeline::{Effect, Seen, replay};

type Invariant = fn(&[Seen]) -> Result<(), String>;

pub(super) const ALL: &[(&str, Invariant)] = &[
    ("nothing acknowledged is lost", acknowledged_is_durable),
    ("no effect starts twice or during replay", effects_follow_intents),
    ("every intent ends with one outcome", intents_end_once),
    ("nothing stays open", nothing_stays_open),
    ("one active attempt per worker", one_attempt_per_worker),
    ("approval needs current passing evidence", approvals_are_earned),
    ("a refusal changes nothing", refusals_change_nothing),
    ("no command meets an internal fault", no_internal_faults),
];

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// The store never forgets, so it is enough that what a reply tells of is stored before the reply.
fn acknowledged_is_durable(timeline: &[Seen]) -> Result<(), String> {
    for (now, seen) in timeline.iter().enumerate() {
        let Seen::Replied { result: Ok(reply), .. } = seen else { continue };
        let (kind, id) = match reply {
            Reply::Started(header) => ("SessionListed", &header.id.0),
            Reply::Recorded { id, .. } | Reply::Proposed { id, .. } => ("ArtifactRecorded", &id.0),
            Reply::Changed { id, .. } | Reply::Checkpointed { id, .. } => ("EffectEnded", &id.0),
            Reply::Checked(opened) => ("EffectEnded", &opened.artifact.id.0),
            Reply::Admitted(id) => ("EffectIntended", &id.0),
            Reply::Rejected(id) => ("PatchRejected", &id.0),
            Reply::TaskAdded(task) => ("TaskAdded", &task.title),
            Reply::Dispatched { attempt, .. } => ("AttemptStarted", &attempt.id().0),
            Reply::Stopped { attempt: Some(id) } => ("AttemptEnded", &id.0),
            Reply::Review { attempt, .. } if attempt.review.is_some() => ("AttemptReviewed", &attempt.id().0),
            _ => continue,
        };
        let mut earlier =
            timeline[..now].iter().filter_map(Seen::stored).filter(|stored| stored.kind == kind);
        let is_stored = earlier.any(|stored| String::from_utf8_lossy(&stored.payload).contains(id));
        ensure(is_stored, || format!("{id} was acknowledged before its {kind} was durable"))?;
    }
    Ok(())
}

/// Each effect uses up one intent that is durable, still open, and from this life.
fn effects_follow_intents(timeline: &[Seen]) -> Result<(), String> {
    let (mut unused, mut proving) = (BTreeMap::new(), BTreeSet::new());
    for (now, seen) in timeline.iter().enumerate() {
        let key = |intent| (seen.stored().unwrap().stream.clone(), intent);
        match (seen, seen.event::<Session>(), seen.event::<Verification>()) {
            (Seen::Started, ..) => (unused, proving) = Default::default(),
            (_, Some(Event::EffectIntended { id, intent }), _) => match intent {
                Intent::Write { files, .. } => drop(unused.insert(key(id.0), Effect::Write(files))),
                Intent::Checkpoint => drop(unused.insert(key(id.0), Effect::Checkpoint)),
                Intent::Run(_) => drop(unused.insert(key(id.0), Effect::Check)),
                Intent::AskModel => drop(unused.insert(key(id.0), Effect::AskModel)),
                Intent::Prove => drop(proving.insert(key(id.0))),
                Intent::Verify { .. } => {}
            },
            (_, Some(Event::EffectEnded { id, .. }), _) => {
                drop((unused.remove(&key(id.0)), proving.remove(&key(id.0))))
            }
            (.., Some(verification::Event::CheckStarted(_))) => drop(unused.insert(key(0), Effect::Check)),
            // A proof runs several checks under its one intent.
            (Seen::Began(Effect::Check), ..) if !proving.is_empty() => {}
            (Seen::Began(effect), ..) => {
                // An effect does not say whose it is. Using the intent that ends first finds a pairing if there is one.
                let fitting =
                    unused.iter().filter(|(_, intended)| *intended == effect).map(|(key, _)| key.clone());
                let intent = fitting.min_by_key(|(stream, id)| steps_to_end(&timeline[now..], stream, *id));
                unused.remove(&intent.ok_or_else(|| format!("{effect:?} began with no intent of its own"))?);
            }
            _ => {}
        }
    }
    Ok(())
}

fn steps_to_end(timeline: &[Seen], stream: &str, intent: u64) -> usize {
    let ends_it = |seen: &Seen| {
        seen.stored().is_some_and(|stored| stored.stream == stream)
            && matches!(seen.event::<Session>(), Some(Event::EffectEnded { id, .. }) if id.0 == intent)
    };
    timeline.iter().position(ends_it).unwrap_or(timeline.len())
}

/// Only a restart may call an outcome unknown, and a restart may call it nothing else unless a verdict was stored.
fn intents_end_once(timeline: &[Seen]) -> Result<(), String> {
    let (mut open, mut ever, mut is_recovering) = (BTreeMap::new(), BTreeSet::new(), false);
    for seen in timeline {
        let key = |intent| (seen.stored().unwrap().stream.clone(), intent);
        match (seen, seen.event::<Session>()) {
            (Seen::Started, _) => is_recovering = true,
            (Seen::Ready, _) => is_recovering = false,
            (_, Some(Event::EffectIntended { id, intent })) => {
                ensure(ever.insert(key(id)), || format!("intent {id} was made twice"))?;
                open.insert(key(id), intent);
            }
            (_, Some(Event::EffectEnded { id, outcome })) => {
                let intent = open.remove(&key(id)).ok_or_else(|| format!("intent {id} ended twice"))?;
                let is_verdict = matches!((&intent, &outcome), (Intent::Verify { .. }, Outcome::Produced(_)));
                ensure(is_verdict || (outcome == Outcome::Interrupted) == is_recovering, || {
                    format!("{intent:?} ended as {outcome:?}")
                })?;
            }
            _ => {}
        }
    }
    ensure(open.is_empty(), || format!("{open:?} never ended"))
}

/// After recovery, and whenever all is quiet, no stream has open work and every command has its reply.
fn nothing_stays_open(timeline: &[Seen]) -> Result<(), String> {
    let (mut touched, mut unanswered) = (BTreeSet::new(), BTreeMap::new());
    for (now, seen) in timeline.iter().enumerate() {
        match seen {
            Seen::Started => unanswered.clear(),
            Seen::Sent { id, line, .. } => drop(unanswered.insert(id, line)),
            Seen::Replied { id, .. } => drop(unanswered.remove(id)),
            Seen::Stored(stored) => drop(touched.insert(&stored.stream)),
            Seen::Ready | Seen::Settled => {
                ensure(unanswered.is_empty(), || format!("{unanswered:?} got no reply"))?;
                for stream in std::mem::take(&mut touched) {
                    let open =
                        with_aggregate!(stream, A => replay::<A>(&timeline[..now], stream).0.open_work());
                    ensure(open == Some(0), || format!("{stream} has open work"))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Also, a worker that has no attempt is granted no effect.
fn one_attempt_per_worker(timeline: &[Seen]) -> Result<(), String> {
    let (mut active, mut workers) = (BTreeMap::new(), BTreeSet::new());
    for seen in timeline {
        match seen.event::<Session>() {
            Some(Event::AttemptStarted(given)) => {
                workers.insert(given.worker.clone());
                let other = active.insert(given.worker, given.id);
                ensure(other.is_none(), || format!("{other:?} was still active"))?;
            }
            Some(Event::AttemptEnded { attempt, .. }) => {
                let count = active.len();
                active.retain(|_, id| *id != attempt);
                ensure(active.len() < count, || format!("{attempt} ended twice"))?;
            }
            Some(Event::EffectIntended { intent, .. }) => {
                let by = &seen.stored().unwrap().stamp.by;
                ensure(!workers.contains(by) || active.contains_key(by), || {
                    format!("{by} was {intent} with no attempt")
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// At some moment between the command and the approval, the folder held files on which a check really
/// passed during the attempt, and not by weakening a test that failed at its start.
fn approvals_are_earned(timeline: &[Seen]) -> Result<(), String> {
    let (mut attempts, mut asked) = (BTreeMap::new(), BTreeMap::new());
    for (now, seen) in timeline.iter().enumerate() {
        match (seen, seen.event::<Session>()) {
            (Seen::Started, _) => asked.clear(),
            (Seen::Sent { id, line, .. }, _) if line.contains("review approve") => {
                asked.insert(id, now);
            }
            (Seen::Replied { id, .. }, _) => drop(asked.remove(id)),
            (_, Some(Event::AttemptStarted(given))) => drop(attempts.insert(given.id.clone(), (now, given))),
            (_, Some(Event::AttemptReviewed { attempt, review: Review::Approved(evidence) })) => {
                let (started, given) = &attempts[&attempt];
                if given.contract.verification.is_none() && evidence.standing != Standing::Passed {
                    continue;
                }
                let since = *asked.values().min().ok_or("nobody asked for the approval")?;
                let since =
                    timeline[..since].iter().rposition(|seen| matches!(seen, Seen::Source(_))).unwrap();
                let is_earned = timeline[since..now].iter().any(|seen| {
                    let Seen::Source(files) = seen else { return false };
                    let start = files_of(&given.tests_from);
                    let is_fair = !given.contract.needs_proof()
                        || passes(&start)
                        || passes(&with_test_of(files, &start));
                    is_fair
                        && timeline[*started..now]
                            .iter()
                            .any(|seen| matches!(seen, Seen::Passed(checked) if checked == files))
                });
                ensure(is_earned, || format!("{attempt} was approved on {evidence:?}"))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The one exception is that any `code` verb starts a session for a resident who has none.
fn refusals_change_nothing(timeline: &[Seen]) -> Result<(), String> {
    for (sent, seen) in timeline.iter().enumerate() {
        let Seen::Sent { line, is_alone: true, .. } = seen else { continue };
        let during = timeline[sent..].split(|seen| matches!(seen, Seen::Settled)).next().unwrap();
        let is_refused = during.iter().any(|seen| matches!(seen, Seen::Replied { result: Err(_), .. }));
        if !is_refused || during.iter().any(|seen| matches!(seen, Seen::Faulted)) {
            continue;
        }
        let change = during.iter().find(|seen| match seen {
            Seen::Stored(stored) => {
                !["SessionStarted", "SessionListed", "SessionSelected"].contains(&stored.kind.as_str())
            }
            other => matches!(other, Seen::Began(_) | Seen::Source(_)),
        });
        ensure(change.is_none(), || format!("`{line}` was refused after {change:?}"))?;
    }
    Ok(())
}

fn no_internal_faults(timeline: &[Seen]) -> Result<(), String> {
    let is_fault = |seen: &&Seen| match seen {
        Seen::Stored(stored) => String::from_utf8_lossy(&stored.payload).contains("internal fault"),
        other => matches!(other, Seen::Replied { result: Err(Refusal::Internal(_)), .. }),
    };
    timeline.iter().find(is_fault).map_or(Ok(()), |fault| Err(format!("{fault:?}")))
}
