//! The invariants of shared sessions: the write lock, submissions, agents' jobs and who sees what.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::agents::agent::{self, Agent};
use marina_engine::base::aggregate::split_stream;
use marina_engine::base::ids::Name;
use marina_engine::session::{Ending, Event, Intent, Session};
use marina_engine::verb::{Reply, StatusReply};
use marina_engine::world::crew::{self, Crew};
use marina_engine::world::inbox::{self, Inbox};

use super::actions::RESIDENTS;
use super::invariants::ensure;
use super::rooms::{Room, Rooms};
use super::timeline::{Seen, Stored, events};
use crate::simulation::fakes::script::is_unlisted;

/// Shows `check` each session event, with its session as it was just before.
fn walk(
    timeline: &[Seen],
    mut check: impl FnMut(usize, &Stored, &Event, &Room) -> Result<(), String>,
) -> Result<(), String> {
    let mut rooms = Rooms::default();
    for (now, stored, event) in events::<Session>(timeline) {
        let room = rooms.of(stored.key());
        check(now, stored, &event, room)?;
        room.follow(&event, &stored.stamp.by);
    }
    Ok(())
}

/// What a case reached that no single event shows.
pub(super) fn feats(timeline: &[Seen]) -> BTreeSet<&'static str> {
    let mut feats = BTreeSet::new();
    let _ = walk(timeline, |_, stored, event, room| {
        let (by, is_member) = (&stored.stamp.by, room.members.contains(&stored.stamp.by));
        feats.extend(match event {
            Event::AttemptEnded { ending: Ending::Submitted { .. }, .. } if is_member => {
                Some("a member submits")
            }
            Event::AttemptEnded { ending: Ending::Submitted { .. }, .. } if by.0 == "visitor" => {
                Some("a visitor submits")
            }
            Event::EffectIntended { intent: Intent::Write { .. }, .. } if is_member => {
                Some("a member writes")
            }
            Event::WriterChanged(_) if is_member && room.holder.as_ref() == Some(by) => {
                Some("a holder passes the lock")
            }
            _ => None,
        });
        Ok(())
    });
    feats
}

/// A program outside the allowlist counts as a write.
pub(super) fn holders_write(timeline: &[Seen]) -> Result<(), String> {
    walk(timeline, |_, stored, event, room| {
        let Event::EffectIntended { intent, .. } = event else { return Ok(()) };
        let (by, may_change_files) =
            (&stored.stamp.by, matches!(intent, Intent::Write { .. }) || is_unlisted(intent));
        ensure(!may_change_files || room.holder.as_ref().is_none_or(|holder| holder == by), || {
            format!("{by} was {intent} while the lock was with {:?}", room.holder)
        })
    })
}

/// The creator and the holder pass it, to a participant. An unattended worker may take it from the
/// creator, and a member who leaves gives it up.
pub(super) fn locks_move_by_the_rules(timeline: &[Seen]) -> Result<(), String> {
    walk(timeline, |now, stored, event, room| {
        let Event::WriterChanged(to) = event else { return Ok(()) };
        let (by, before) = (&stored.stamp.by, &timeline[now - 1]);
        let is_left = before.stored().is_some_and(|before| before.stamp == stored.stamp)
            && before.event::<Session>() == room.holder.clone().map(Event::MemberLeft);
        let is_reclaimed = to == by
            && room.holder.as_ref() == Some(&room.creator)
            && room.attempt.as_ref().is_some_and(|given| given.assignee == *by && given.contract.unattended);
        let is_allowed = if is_left {
            to == room.worker().unwrap_or(&room.creator)
        } else {
            let may_pass = room.creator == *by || room.holder.as_ref().is_none_or(|holder| holder == by);
            room.is_at_work(by)
                && (may_pass || is_reclaimed)
                && (room.is_inside(to) || room.have_acted.contains(to))
        };
        ensure(is_allowed, || format!("{by} moved the lock from {:?} to {to}", room.holder))
    })
}

/// A member must be on the roster, and in the crew both as the session and as the crew itself has it.
/// That an attempt is submitted only once follows from its ending only once.
pub(super) fn rosters_submit(timeline: &[Seen]) -> Result<(), String> {
    walk(timeline, |now, stored, event, room| {
        let (Event::AttemptEnded { attempt, ending: Ending::Submitted { .. } }
        | Event::SubmissionRefused { attempt, .. }) = event
        else {
            return Ok(());
        };
        let by = &stored.stamp.by;
        let is_in_crew = || {
            let mut crews = Crews::default();
            events::<Crew>(&timeline[..now]).for_each(|(_, stored, event)| crews.follow(stored.key(), event));
            room.crew
                .as_ref()
                .and_then(|crew| crews.0.get(&crew.0))
                .is_some_and(|members| members.contains(by))
        };
        let may_submit = room.attempt.as_ref().is_some_and(|given| {
            given.id == *attempt
                && (given.assignee == *by
                    || given.roster.contains(by) && room.members.contains(by) && is_in_crew())
        });
        ensure(may_submit, || format!("{by} submitted {attempt}"))
    })
}

/// The members of each active crew.
#[derive(Default)]
struct Crews(BTreeMap<String, BTreeSet<Name>>);

impl Crews {
    fn follow(&mut self, crew: &str, event: crew::Event) {
        let present = self.0.entry(crew.to_owned()).or_default();
        match event {
            crew::Event::CrewFormed { members, .. } => *present = members.into_keys().collect(),
            crew::Event::CrewJoined { name, .. } => present.extend([name]),
            crew::Event::CrewLeft(name) => drop(present.remove(&name)),
            crew::Event::CrewCompleted(_) | crew::Event::CrewDissolved => drop(self.0.remove(crew)),
            crew::Event::CrewDispatched(_) | crew::Event::CrewInvited(_) => {}
        }
    }
}

/// Whenever all is quiet, a session admits just the members of its active crew, and each agent that
/// Marina runs has its post in the crew that it is in.
pub(super) fn crews_agree(timeline: &[Seen]) -> Result<(), String> {
    let (mut crews, mut rooms) = (Crews::default(), Rooms::default());
    let (mut homes, mut posts) = (BTreeSet::new(), BTreeMap::new());
    for seen in timeline {
        let key = || seen.stored().unwrap().key();
        if let Some(event) = seen.event::<Crew>() {
            if let crew::Event::CrewFormed { session: Some(session), .. } = &event {
                homes.insert((key().to_owned(), session.0.clone()));
            }
            crews.follow(key(), event);
        } else if let Some(event) = seen.event::<Session>() {
            if let Event::CrewPosted(team) = &event {
                homes.insert((team.crew.0.clone(), key().to_owned()));
            }
            rooms.of(key()).follow(&event, &seen.stored().unwrap().stamp.by);
        } else if let Some(agent::Event::AgentPosted(post)) = seen.event::<Agent>() {
            posts.insert(Name(key().to_owned()), post.map(|post| post.crew.0));
        } else if let Seen::Ready | Seen::Settled = seen {
            for (crew, session) in &homes {
                let room = rooms.of(session);
                let admitted = room.crew.as_ref().filter(|own| own.0 == *crew).map(|_| &room.members);
                let members = crews.0.get(crew);
                ensure(admitted == members, || {
                    format!("{crew} has {members:?}, and {session} {admitted:?}")
                })?;
            }
            let placed =
                crews.0.iter().flat_map(|(crew, members)| members.iter().map(move |name| (name, crew)));
            for (name, crew) in placed.filter(|(name, _)| !RESIDENTS.contains(&name.0.as_str())) {
                ensure(posts.get(name) == Some(&Some(crew.clone())), || {
                    format!("{name} has no post in {crew}")
                })?;
            }
        }
    }
    Ok(())
}

/// Of the agents that Marina runs. A visitor chooses its own crews.
pub(super) fn agents_have_one_job(timeline: &[Seen]) -> Result<(), String> {
    let (mut crews, mut workers) = (Crews::default(), BTreeMap::new());
    for seen in timeline {
        match (seen.event::<Crew>(), seen.event::<Session>()) {
            (Some(event), _) => crews.follow(seen.stored().unwrap().key(), event),
            (_, Some(Event::AttemptStarted(given))) => drop(workers.insert(given.id, given.assignee)),
            (_, Some(Event::AttemptEnded { attempt, .. })) => drop(workers.remove(&attempt)),
            _ => continue,
        }
        let mut busy = BTreeSet::new();
        for name in crews.0.values().flatten().chain(workers.values()) {
            ensure(RESIDENTS.contains(&name.0.as_str()) || busy.insert(name), || {
                format!("{name} is twice among {:?} and {workers:?}", crews.0)
            })?;
        }
    }
    Ok(())
}

/// A letter that was really sent, and is heard once, lets an agent ask until it answers in plain words
/// or Marina dies.
pub(super) fn agents_wake_on_messages(timeline: &[Seen]) -> Result<(), String> {
    let (mut letters, mut unread, mut awake) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for seen in timeline {
        if let Seen::Started(_) = seen {
            awake.clear();
        }
        let Some(stored) = seen.stored() else { continue };
        let name = stored.key();
        match (seen.event::<Inbox>(), seen.event::<Agent>()) {
            (Some(inbox::Event::LetterReceived { text, .. }), _) => letters.push((name, text)),
            (_, Some(agent::Event::AgentHeard { letter, .. })) => {
                let sent = letters.iter().position(|(to, text)| *to == name && *text == letter.text);
                letters.remove(sent.ok_or_else(|| format!("{name} heard {letter:?}, which nobody sent"))?);
                unread.insert(name);
            }
            (_, Some(agent::Event::AgentAsked)) => {
                awake.extend(unread.take(name));
                ensure(awake.contains(name), || format!("{name} asked its model with nothing to answer"))?;
            }
            (_, Some(agent::Event::AgentAnswered(Some(turn)))) if turn.calls.is_empty() => {
                awake.remove(name);
            }
            _ => {}
        }
    }
    Ok(())
}

/// A notice goes only to those inside, and a status only to someone who has been.
pub(super) fn sessions_are_private(timeline: &[Seen]) -> Result<(), String> {
    // What is stored but not yet acknowledged cannot have taken effect.
    let (mut stored, mut shown) = (Rooms::default(), Rooms::default());
    let (mut senders, mut insiders) = (BTreeMap::new(), BTreeSet::new());
    for seen in timeline {
        match (seen, seen.event::<Session>()) {
            (Seen::Stored(record), Some(event)) => {
                let room = stored.of(record.key());
                room.follow(&event, &record.stamp.by);
                let inside = RESIDENTS.into_iter().filter(|name| room.is_inside(&Name((*name).to_owned())));
                insiders.extend(inside.map(|name| (record.key(), name)));
            }
            (Seen::Acknowledged(stream), _) if let ("session", id) = split_stream(stream) => {
                *shown.of(id) = stored.of(id).clone();
            }
            (Seen::Started(_), _) => shown = stored.clone(),
            (Seen::Heard { to, heard }, _) if let Some(id) = &heard.session => {
                ensure(shown.of(&id.0).is_inside(to), || format!("{to} heard {heard:?}"))?;
            }
            (Seen::Sent { id, by, .. }, _) => drop(senders.insert(id, by.0.as_str())),
            (Seen::Replied { id, result: Ok(Reply::Status(StatusReply::Status(status))) }, _) => {
                let (session, name) = (status.session.id.0.as_str(), senders[id]);
                ensure(insiders.contains(&(session, name)), || {
                    format!("{name} saw the status of {session}")
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}
