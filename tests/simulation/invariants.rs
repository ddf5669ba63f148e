//! What must hold of every timeline. To add an invariant, write a function and list it in `ALL`.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::agents::agent::{self, Agent};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::verification::{self, Verification};
use marina_engine::session::{EffectOutcome, Ending, Event, EvidenceState, Intent, Review, Session};
use marina_engine::verb::{
    ApprovalReply, AttemptReply, AutomationReply, ChangeReply, CheckReply, CrewReply, MemoryReply,
    RecordReply, Reply, ReviewReply, SessionReply, TalkReply, TaskReply,
};

use super::rooms::Rooms;
use super::timeline::{Effect, Seen, events, replay};
use super::{automations, crews, gates, losses, mentions, waiting};
use crate::simulation::fakes::folder::{files_of, passes, with_test_of};

type Invariant = fn(&[Seen]) -> Result<(), String>;

pub(super) const ALL: &[(&str, Invariant)] = &[
    ("nothing acknowledged is lost", acknowledged_is_durable),
    ("no effect starts twice or during replay", effects_follow_intents),
    ("every intent ends with one outcome", intents_end_once),
    ("nothing stays open", waiting::nothing_stays_open),
    ("one active attempt per worker", one_attempt_per_worker),
    ("approval needs current passing evidence", approvals_are_earned),
    ("a refusal changes nothing", refusals_change_nothing),
    ("no command meets an internal fault", no_internal_faults),
    ("an effect needs its gate or one approval", gates::effects_need_gates),
    ("a request is decided once, by another person with its gates", gates::approvers_are_entitled),
    ("standing comes from outside one's lineage", gates::standing_comes_from_others),
    ("a parked run waits for its answer or its time", automations::parked_runs_wait),
    ("a step runs once, or within its retries", automations::steps_run_once),
    ("runs with one key never overlap", automations::keys_do_not_overlap),
    ("a tick follows someone else's change", automations::ticks_have_causes),
    ("only the lock's holder writes", crews::holders_write),
    ("the lock moves only by its rules", crews::locks_move_by_the_rules),
    ("only the worker or its crew submits", crews::rosters_submit),
    ("a crew, its session and its agents agree", crews::crews_agree),
    ("an agent has one job at a time", crews::agents_have_one_job),
    ("an agent asks only after a message", crews::agents_wake_on_messages),
    ("nobody outside a session sees it", crews::sessions_are_private),
    ("only an entitled tag starts a job, and only once", mentions::tags_start_jobs),
    ("a file has one job at a time", mentions::jobs_keep_apart),
    ("a job's reply is true", mentions::replies_are_true),
    ("an attempt owns only its own work", losses::attempts_own_only_their_work),
    ("every letter arrives", losses::letters_arrive),
    ("nobody is locked out", losses::nobody_is_locked_out),
];

pub(super) fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

/// The store never forgets, so it is enough that what a reply tells of is stored before the reply.
fn acknowledged_is_durable(timeline: &[Seen]) -> Result<(), String> {
    let mut lines = BTreeMap::new();
    for (now, seen) in timeline.iter().enumerate() {
        if let Seen::Sent { id, line, .. } = seen {
            lines.insert(id, line);
        }
        let Seen::Replied { id, result: Ok(reply) } = seen else { continue };
        // Every text ends in a word and a new number.
        let words: Vec<&str> = lines[id].split(' ').collect();
        let text = &words[words.len().saturating_sub(2)..].join(" ");
        let (kind, id) = match reply {
            Reply::Session(SessionReply::Started { session }) => ("SessionListed", &session.id.0),
            Reply::Record(RecordReply::Recorded { id, .. })
            | Reply::Change(ChangeReply::Proposed { id, .. }) => ("ArtifactRecorded", &id.0),
            Reply::Change(ChangeReply::Changed { id, .. } | ChangeReply::Checkpointed { id, .. }) => {
                ("EffectEnded", &id.0)
            }
            Reply::Check(CheckReply::Checked(opened)) => ("EffectEnded", &opened.artifact.id.0),
            Reply::Check(CheckReply::Admitted { id }) => ("EffectIntended", &id.0),
            Reply::Change(ChangeReply::Rejected { id }) => ("PatchRejected", &id.0),
            Reply::Record(RecordReply::TaskAdded { title, .. }) => ("TaskAdded", title),
            Reply::Attempt(AttemptReply::Dispatched { attempt }) => ("AttemptStarted", &attempt.id.0),
            Reply::Attempt(AttemptReply::Stopped { attempt: Some(id) }) => ("AttemptEnded", &id.0),
            Reply::Review(ReviewReply::Review(own)) if own.attempt.review.is_some() => {
                ("AttemptReviewed", &own.attempt.id().0)
            }
            Reply::Automation(reply) => match reply {
                AutomationReply::AutomationsAdded { automations }
                    if let Some(first) = automations.first() =>
                {
                    ("AutomationAdded", &first.name.0)
                }
                AutomationReply::Run { run } if let Some(session) = &run.session => ("RunBegan", &session.0),
                AutomationReply::AutomationRemoved { removed } => ("AutomationRemoved", &removed.0),
                _ => continue,
            },
            Reply::Approval(ApprovalReply::Held { request }) => ("ApprovalRequested", &request.id.0),
            Reply::Approval(ApprovalReply::Decided { request }) => match words.get(1).copied() {
                Some("approve") => ("ApprovalGranted", &request.id.0),
                Some("deny") => ("ApprovalDenied", &request.id.0),
                _ => ("ApprovalRequested", &request.id.0),
            },
            Reply::Comment(_) if ["new", "reply"].contains(&words[1]) => ("Commented", text),
            Reply::Talk(TalkReply::Told { .. }) => ("LetterReceived", text),
            Reply::Memory(MemoryReply::Remembered { .. }) => ("Remembered", text),
            Reply::Task(TaskReply::Task { task }) if words[1] == "create" => ("TaskPosted", &task.title),
            Reply::Crew(CrewReply::Crew { crew }) => ("CrewFormed", &crew.goal),
            Reply::Crew(CrewReply::SentToCrew { .. }) => ("CrewDispatched", text),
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
            (Seen::Started(_), ..) => (unused, proving) = Default::default(),
            (_, Some(Event::EffectIntended { id, intent }), _) => match intent {
                Intent::Write { files, .. } => drop(unused.insert(key(id.0), Effect::Write(files))),
                Intent::Checkpoint => drop(unused.insert(key(id.0), Effect::Checkpoint)),
                Intent::Run(_) | Intent::Shell(_) => drop(unused.insert(key(id.0), Effect::Check)),
                Intent::AskModel | Intent::Compact | Intent::See(_) => {
                    drop(unused.insert(key(id.0), Effect::AskModel))
                }
                Intent::Prove => drop(proving.insert(key(id.0))),
                Intent::Verify { .. } => {}
                Intent::AddWorktree(path) | Intent::RemoveWorktree(path) => {
                    drop(unused.insert(key(id.0), Effect::Worktree(path)))
                }
                Intent::Delegate
                | Intent::Shoot(_)
                | Intent::Fetch(_)
                | Intent::Consult(_)
                | Intent::Commit(_) => panic!("{intent}, though it has no such program"),
                Intent::FetchImage(_) => panic!("{intent}, though it has no containers"),
                Intent::Mcp(exchange) => panic!("{exchange}, though this machine has no server"),
                Intent::Sandbox(action) => panic!("{action}, though this machine has no sandbox"),
            },
            (_, Some(Event::EffectEnded { id, .. }), _) => {
                drop((unused.remove(&key(id.0)), proving.remove(&key(id.0))))
            }
            (.., Some(verification::Event::CheckStarted(_) | verification::Event::TrialStarted { .. })) => {
                drop(unused.insert(key(0), Effect::Check))
            }
            _ if seen.event::<Agent>() == Some(agent::Event::AgentAsked) => {
                unused.insert(key(0), Effect::AgentAsks(Name(seen.stored().unwrap().key().to_owned())));
            }
            _ if seen.stored().is_some_and(|stored| stored.kind == "AgentAnswered") => {
                drop(unused.remove(&key(0)))
            }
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
            (Seen::Started(_), _) => is_recovering = true,
            (Seen::Ready, _) => is_recovering = false,
            (_, Some(Event::EffectIntended { id, intent })) => {
                ensure(ever.insert(key(id)), || format!("intent {id} was made twice"))?;
                open.insert(key(id), intent);
            }
            (_, Some(Event::EffectEnded { id, outcome })) => {
                let intent = open.remove(&key(id)).ok_or_else(|| format!("intent {id} ended twice"))?;
                let is_verdict =
                    matches!((&intent, &outcome), (Intent::Verify { .. }, EffectOutcome::Produced(_)));
                ensure(is_verdict || (outcome == EffectOutcome::Interrupted) == is_recovering, || {
                    format!("{intent:?} ended as {outcome:?}")
                })?;
            }
            _ => {}
        }
    }
    ensure(open.is_empty(), || format!("{open:?} never ended"))
}

/// Also, a worker that has no attempt in a session is granted no effect there, unless it is in the crew.
fn one_attempt_per_worker(timeline: &[Seen]) -> Result<(), String> {
    let (mut active, mut rooms) = (BTreeMap::new(), Rooms::default());
    for (_, stored, event) in events::<Session>(timeline) {
        let (room, by) = (rooms.of(stored.key()), &stored.stamp.by);
        match &event {
            Event::AttemptStarted(given) => {
                let other = active.insert(given.assignee.clone(), given.id.clone());
                ensure(other.is_none(), || format!("{other:?} was still active"))?;
            }
            Event::AttemptEnded { attempt, .. } => {
                let count = active.len();
                active.retain(|_, id| id != attempt);
                ensure(active.len() < count, || format!("{attempt} ended twice"))?;
            }
            Event::EffectIntended { intent, .. } => {
                ensure(room.is_at_work(by), || format!("{by} was {intent} with no attempt"))?;
            }
            _ => {}
        }
        room.follow(&event, by);
    }
    Ok(())
}

/// At some moment between the command and the approval, the folder held files on which a check really
/// passed during the attempt, and not by weakening a test that failed at its start, or at that of the attempt
/// whose weakened source it started on.
fn approvals_are_earned(timeline: &[Seen]) -> Result<(), String> {
    let (mut attempts, mut asked) = (BTreeMap::new(), BTreeMap::new());
    for (now, seen) in timeline.iter().enumerate() {
        match (seen, seen.event::<Session>()) {
            (Seen::Started(_), _) => asked.clear(),
            (Seen::Sent { id, line, .. }, _)
                if line.contains("review approve") || line.contains("task approve") =>
            {
                asked.insert(id, now);
            }
            (Seen::Replied { id, .. }, _) => drop(asked.remove(id)),
            (_, Some(Event::AttemptStarted(given))) => drop(attempts.insert(given.id.clone(), (now, given))),
            (_, Some(Event::AttemptReviewed { attempt, review: Review::Approved(evidence) })) => {
                let (started, given) = &attempts[&attempt];
                if given.contract.verification.is_none() && evidence.state != EvidenceState::Passed {
                    continue;
                }
                let since = *asked.values().min().ok_or("nobody asked for the approval")?;
                let since =
                    timeline[..since].iter().rposition(|seen| matches!(seen, Seen::Source(_))).unwrap();
                let (session, _) = replay::<Session>(&timeline[..*started], &seen.stored().unwrap().stream);
                let (later, _) = replay::<Session>(&timeline[..now], &seen.stored().unwrap().stream);
                let weakener = session.attempts().last().and_then(|last| later.attempt(last.id())).filter(|last| {
                    matches!(last.ending(), Some(Ending::Submitted { evidence, .. }) if evidence.is_weakened())
                        && last.end.as_ref() == Some(&given.base)
                        && !matches!(last.review, Some((_, Review::AcceptedUnverified { .. })))
                });
                let starts: Vec<_> = weakener
                    .map(|last| &last.assignment.base)
                    .into_iter()
                    .chain([&given.base])
                    .map(files_of)
                    .collect();
                let is_earned = timeline[since..now].iter().any(|seen| {
                    let Seen::Source(files) = seen else { return false };
                    let is_fair =
                        starts.iter().all(|start| passes(start) || passes(&with_test_of(files, start)));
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
