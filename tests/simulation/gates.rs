//! The invariants of gates, approvals and standing, with an account of their own of who holds what.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{ApprovalId, Name};
use marina_engine::session::{self, EffectOutcome, Intent, Review, Session};
use marina_engine::world::approval::{self, AfterApproval, Approvals, Ask};
use marina_engine::world::board::{self, Board};
use marina_engine::world::resident::{self, Autonomy, Principal, Resident};

use super::automations::step_began;
use super::invariants::ensure;
use super::rooms::Rooms;
use super::timeline::{Seen, events};
use crate::simulation::fakes::script::is_unlisted;

/// Every change to every resident. A revocation does not undo a command that has passed the gate, so
/// the questions are about a span of the timeline.
struct Ledger<'a> {
    timeline: &'a [Seen],
    principals: BTreeMap<Name, Principal>,
    /// Each with the place where it was stored, and the place from which everyone could see it.
    changes: BTreeMap<Name, Vec<(usize, usize, resident::Event)>>,
}

#[derive(Default)]
struct Keys {
    granted: BTreeSet<Gate>,
    revoked: BTreeSet<Gate>,
    standing: usize,
    vouches: usize,
}

/// A held command between its approval and its end.
struct Run {
    by: Name,
    ask: Ask,
    span: std::ops::Range<usize>,
    /// One command makes at most one intent of each kind.
    spent: Vec<std::mem::Discriminant<Intent>>,
}

impl Keys {
    fn open(&self, gate: Gate, autonomy: Autonomy) -> bool {
        let is_free = match gate {
            Gate::Exec => autonomy != Autonomy::Guarded || self.standing >= 3 || self.vouches >= 3,
            Gate::Spawn => autonomy == Autonomy::Open || self.standing >= 40,
            Gate::Read => true,
            Gate::Unrestricted | Gate::Operate | Gate::Mention => false,
        };
        self.granted.contains(&gate)
            || self.granted.contains(&Gate::Operate)
            || is_free && !self.revoked.contains(&gate)
    }

    fn follow(&mut self, event: &resident::Event) {
        match event {
            resident::Event::Arrived { gates, .. } => self.granted.clone_from(gates),
            resident::Event::GateGranted(gate) => {
                self.granted.insert(*gate);
                self.revoked.remove(gate);
            }
            resident::Event::GateRevoked(gate) => {
                self.granted.remove(gate);
                self.revoked.insert(*gate);
            }
            resident::Event::StandingEarned(_) => self.standing += 1,
            resident::Event::Vouched(_) => self.vouches += 1,
            _ => {}
        }
    }
}

impl<'a> Ledger<'a> {
    fn of(timeline: &'a [Seen]) -> Self {
        let mut ledger = Self { timeline, principals: BTreeMap::new(), changes: BTreeMap::new() };
        for (now, stored, event) in events::<Resident>(timeline) {
            let name = Name(stored.key().to_owned());
            if let resident::Event::Arrived { principal, .. } = &event {
                ledger.principals.insert(name.clone(), principal.clone());
            }
            let shows_it = |seen: &Seen| {
                matches!(seen, Seen::Started(_))
                    || matches!(seen, Seen::Acknowledged(stream) if *stream == stored.stream)
            };
            let shown = timeline[now..].iter().position(shows_it).map_or(usize::MAX, |later| now + later);
            ledger.changes.entry(name).or_default().push((now, shown, event));
        }
        ledger
    }

    /// A resident, its owner, and so on.
    fn lineage(&self, name: &Name) -> Vec<Name> {
        let owner = |name: &Name| match &self.principals[name] {
            Principal::Agent { owner } => Some(owner.clone()),
            _ => None,
        };
        std::iter::successors(Some(name.clone()), owner).collect()
    }

    /// Whether the gate was open to `name` at some moment between `since` and `now`.
    fn held(&self, name: &Name, gate: Gate, autonomy: Autonomy, since: usize, now: usize) -> bool {
        let (mut keys, mut was_open) = (Keys::default(), false);
        for (_, shown, event) in self.changes[name].iter().take_while(|(stored, ..)| *stored < now) {
            was_open |= *shown > since && keys.open(gate, autonomy);
            keys.follow(event);
        }
        was_open || keys.open(gate, autonomy)
    }

    /// Where the command that `name` is running at `now` may have begun: its oldest line that has no
    /// reply, or for an agent that Marina runs, its model's last answer.
    fn began(&self, name: &Name, now: usize) -> usize {
        let (mut answered, mut began) = (BTreeSet::new(), now);
        for (then, seen) in self.timeline[..now].iter().enumerate().rev() {
            match seen {
                Seen::Started(_) => break,
                Seen::Replied { id, .. } => drop(answered.insert(id)),
                Seen::Sent { id, by, .. } if by == name && !answered.contains(id) => began = then,
                Seen::Stored(stored) if stored.stamp.by == *name => {
                    let is_answer = matches!(
                        seen.event::<Session>(),
                        Some(session::Event::EffectEnded { outcome: EffectOutcome::Answered(_), .. })
                    );
                    if is_answer || stored.kind == "AgentAnswered" {
                        return then;
                    }
                }
                _ => {}
            }
        }
        began
    }
}

/// A run ends with its hold, or with Marina.
fn runs(timeline: &[Seen]) -> Vec<Run> {
    let (mut asked, mut runs) = (BTreeMap::new(), Vec::new());
    for (now, stored, event) in events::<Approvals>(timeline) {
        match event {
            approval::Event::ApprovalRequested { id, ask } => {
                drop(asked.insert(id, (stored.stamp.by.clone(), ask)))
            }
            approval::Event::ApprovalGranted(granted) => {
                let ends_it = |seen: &Seen| {
                    matches!(seen, Seen::Started(_))
                        || matches!(seen.event::<Approvals>(), Some(approval::Event::HoldClosed { id, .. }) if id == granted)
                };
                let end = timeline[now..].iter().position(ends_it).map_or(usize::MAX, |later| now + later);
                let held = asked.remove(&granted).filter(|(_, ask)| {
                    matches!(ask.after, AfterApproval::Replay { .. } | AfterApproval::Resume)
                });
                runs.extend(held.map(|(by, ask)| Run { by, ask: *ask, span: now..end, spent: Vec::new() }));
            }
            _ => {}
        }
    }
    // Using the run that ends first finds a pairing if there is one.
    runs.sort_by_key(|run| run.span.end);
    runs
}

/// Whoever writes, starts a process or spawns passes that gate, as do its owners and the session's
/// creator. Otherwise it uses up an approval that was given to it, for that session, since the last start.
pub(super) fn effects_need_gates(timeline: &[Seen]) -> Result<(), String> {
    let Some(&Seen::Started(autonomy)) = timeline.iter().find(|seen| matches!(seen, Seen::Started(_))) else {
        return Err("Marina never started".to_owned());
    };
    let (ledger, mut runs, mut rooms) = (Ledger::of(timeline), runs(timeline), Rooms::default());
    let began = |runs: &[Run], by: &Name, now| {
        let running = runs.iter().filter(|run| run.by == *by && run.span.contains(&now));
        running
            .map(|run| run.span.start)
            .chain(step_began(timeline, by, now))
            .fold(ledger.began(by, now), usize::min)
    };
    for (now, stored, event) in events::<Session>(timeline) {
        let (room, by) = (rooms.of(stored.key()), &stored.stamp.by);
        room.follow(&event, by);
        let session::Event::EffectIntended { intent, .. } = event else { continue };
        if matches!(intent, Intent::AskModel | Intent::Compact) {
            continue;
        }
        let since = began(&runs, by, now);
        let answerable = [ledger.lineage(by), ledger.lineage(&room.creator)].concat();
        let mut shut = BTreeSet::new();
        if !answerable.iter().all(|name| ledger.held(name, Gate::Exec, autonomy, since, now)) {
            shut.insert(Gate::Exec);
        }
        if is_unlisted(&intent)
            && !(ledger.principals[by] == Principal::Person
                && ledger.held(by, Gate::Unrestricted, autonomy, since, now))
        {
            shut.insert(Gate::Unrestricted);
        }
        if shut.is_empty() {
            continue;
        }
        let kind = std::mem::discriminant(&intent);
        let covers = |run: &&mut Run| {
            run.by == *by
                && run.span.contains(&now)
                && run.ask.gates.is_superset(&shut)
                && run.ask.place.as_ref().is_some_and(|place| place.session.0 == stored.key())
                && !run.spent.contains(&kind)
        };
        let run =
            runs.iter_mut().find(covers).ok_or_else(|| format!("{by} was {intent} without {shut:?}"))?;
        run.spent.push(kind);
    }
    for (now, stored, event) in events::<Resident>(timeline) {
        let resident::Event::Arrived { principal: Principal::Agent { owner }, .. } = event else { continue };
        let since = began(&runs, &owner, now);
        let is_lent =
            |run: &Run| run.by == owner && run.span.contains(&now) && run.ask.gates.contains(&Gate::Spawn);
        let passes =
            ledger.lineage(&owner).iter().all(|name| ledger.held(name, Gate::Spawn, autonomy, since, now));
        ensure(passes || runs.iter().any(is_lent), || {
            format!("{owner} spawned {} without the gate", stored.key())
        })?;
    }
    Ok(())
}

/// Only the operator may approve their own request. The world's autonomy makes nobody an approver.
pub(super) fn approvers_are_entitled(timeline: &[Seen]) -> Result<(), String> {
    let (ledger, mut pending) = (Ledger::of(timeline), BTreeMap::<ApprovalId, (&Name, Ask)>::new());
    for (now, stored, event) in events::<Approvals>(timeline) {
        let by = &stored.stamp.by;
        let (id, is_granted) = match event {
            approval::Event::ApprovalRequested { id, ask } => {
                pending.insert(id, (by, *ask));
                continue;
            }
            approval::Event::ApprovalWithdrawn(id) | approval::Event::HoldClosed { id, .. } => {
                pending.remove(&id);
                continue;
            }
            approval::Event::HoldOpened(_) | approval::Event::RulesOffered { .. } => continue,
            approval::Event::ApprovalGranted(id) => (id, true),
            approval::Event::ApprovalDenied { id, .. } => (id, false),
        };
        let (requester, ask) = pending.remove(&id).ok_or_else(|| format!("{id} was not pending"))?;
        let holds = |gate| ledger.held(by, gate, Autonomy::Guarded, ledger.began(by, now), now);
        let is_entitled = if by == requester {
            !is_granted || holds(Gate::Operate)
        } else {
            ledger.principals[by] == Principal::Person && ask.gates.iter().copied().all(holds)
        };
        ensure(is_entitled, || format!("{by} decided {id} of {requester}, for {:?}", ask.gates))?;
    }
    Ok(())
}

/// Each credit and each vouch also uses up one decision by its giver in the earner's favour.
pub(super) fn standing_comes_from_others(timeline: &[Seen]) -> Result<(), String> {
    let (ledger, mut favours) = (Ledger::of(timeline), BTreeSet::new());
    let (mut requesters, mut attempts) = (BTreeMap::new(), BTreeMap::new());
    for seen in timeline {
        let Some(stored) = seen.stored() else { continue };
        let by = &stored.stamp.by;
        match (seen.event::<Approvals>(), seen.event::<Board>(), seen.event::<Session>()) {
            (Some(approval::Event::ApprovalRequested { id, .. }), ..) => drop(requesters.insert(id, by)),
            (Some(approval::Event::ApprovalGranted(id)), ..) => {
                favours.extend([(by, requesters[&id].clone(), id.0)])
            }
            (_, Some(board::Event::TaskApproved { id, claimant }), _) => {
                favours.extend([(by, claimant, id.to_string())])
            }
            (.., Some(session::Event::AttemptStarted(given))) => {
                drop(attempts.insert(given.id.clone(), given))
            }
            (.., Some(session::Event::AttemptReviewed { attempt, review })) if review != Review::Rejected => {
                favours.insert((
                    by,
                    attempts[&attempt].assignee.clone(),
                    attempts[&attempt].task.to_string(),
                ));
            }
            _ => {}
        }
        let deed = match seen.event::<Resident>() {
            Some(resident::Event::StandingEarned(task)) => task.to_string(),
            Some(resident::Event::Vouched(id)) => id.0,
            _ => continue,
        };
        let earner = Name(stored.key().to_owned());
        let is_kin = ledger.lineage(&earner).last() == ledger.lineage(by).last();
        ensure(!is_kin && favours.remove(&(by, earner.clone(), deed.clone())), || {
            format!("{earner} gained from {by} for {deed}")
        })?;
    }
    Ok(())
}
