//! The invariants of automations, worked out from events without the engine's rules.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::automation::{Automations, Ending, Event, Step, StepOutcome};
use marina_engine::base::ids::Name;
use marina_engine::session::{self, Session};

use super::invariants::ensure;
use super::timeline::{Seen, events};
use crate::simulation::fakes::monitors::OWN_EDIT;
use crate::simulation::fakes::script::Rows;

pub(super) const LINES: Rows = &[
    (1, "auto add nightly.toml"),
    (1, "auto add watch.toml"),
    (1, "auto add asking.toml"),
    (5, "auto run nightly"),
    (4, "auto run asking"),
    (1, "auto run watch"),
    (4, "auto answer nightly yes"),
    (6, "auto answer asking yes"),
    (1, "auto answer asking yes ticket:1"),
    (1, "auto answer nightly no not like that"),
    (1, "auto answer asking no"),
    (5, "auto cancel nightly"),
    (1, "auto cancel asking"),
    (1, "auto cancel watch"),
    (1, "auto pause watch"),
    (1, "auto resume watch"),
    (1, "auto remove asking"),
    (1, "auto remove watch"),
    (1, "auto list"),
    (2, "code write lib.py\nbad {n}"),
    (1, "resident revoke peer code.exec"),
    (1, "resident grant peer code.exec"),
    (1, "code approve {approval}"),
];

pub(super) const OPENINGS: &[&[(&str, &str)]] = &[
    &[("owner", "auto add nightly.toml"), ("owner", "auto add asking.toml"), ("owner", "auto run asking")],
    &[("owner", "auto add nightly.toml"), ("peer", "auto add watch.toml"), ("peer", "auto add asking.toml")],
    &[
        ("peer", "auto add nightly.toml"),
        ("guest", "auto add asking.toml"),
        ("peer", "code approve {approval}"),
    ],
];

/// Only its author or the operator ends a wait early. No restart does, and a pause lasts its time.
pub(super) fn parked_runs_wait(timeline: &[Seen]) -> Result<(), String> {
    let (mut parked, mut authors, mut unanswered) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for seen in timeline {
        match (seen, seen.event::<Automations>()) {
            (Seen::Started(_), _) => unanswered.clear(),
            (Seen::Sent { id, by, line, .. }, _) => drop(unanswered.insert(id, (by, line))),
            (Seen::Replied { id, .. }, _) => drop(unanswered.remove(id)),
            (Seen::Stored(stored), Some(Event::AutomationAdded { definition, .. })) => {
                authors.insert(definition.name, &stored.stamp.by);
            }
            (_, Some(Event::RunParked { name, until, .. })) => drop(parked.insert(name, until)),
            (Seen::Stored(stored), Some(Event::RunUnparked { name, outcome, .. })) => {
                let (by, until) = (&stored.stamp.by, parked.remove(&name).ok_or("a run was not parked")?);
                let verbs: &[&str] = match outcome {
                    StepOutcome::Done => &["answer {} yes"],
                    _ => &["answer {} no", "cancel {}", "remove {}"],
                };
                let asks = |line: &str| verbs.iter().any(|verb| line.contains(&verb.replace("{}", &name.0)));
                let is_asked = unanswered.values().any(|(sender, line)| *sender == by && asks(line))
                    && (by == authors[&name] || by.0 == "owner");
                let is_over = *by == Name::system() && until.is_some_and(|until| until <= stored.stamp.at);
                ensure(is_asked || is_over, || format!("{by} ended the wait of {name} as {outcome:?}"))?;
            }
            (_, Some(Event::StepBegan { name, .. } | Event::RunEnded { name, .. })) => {
                ensure(!parked.contains_key(&name), || format!("{name} moved while it was parked"))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// A command that a restart cut short orphans its run. Another is repeated only after it failed, and within
/// its `retries`. A run's session has no effect outside a command.
pub(super) fn steps_run_once(timeline: &[Seen]) -> Result<(), String> {
    let (mut definitions, mut sessions, mut tries) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let (mut open, mut cut_short, mut last) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for seen in timeline {
        match (seen, seen.event::<Automations>()) {
            (Seen::Started(_), _) => cut_short.append(&mut open),
            (Seen::Ready, _) => ensure(cut_short.is_empty(), || format!("{cut_short:?} was not orphaned"))?,
            (_, Some(Event::AutomationAdded { definition, .. })) => {
                definitions.insert(definition.name.clone(), definition);
            }
            (_, Some(Event::RunBegan { name, session, .. })) => {
                sessions.insert(session.0, name.clone());
                tries.insert(name, Vec::new());
            }
            (_, Some(Event::StepBegan { name, step })) => {
                let earlier = tries.get_mut(&name).ok_or("a step began outside a run")?;
                let Some(&Step::Command { retries, .. }) = definitions[&name].step(step) else {
                    return Err(format!("step {step} of {name} is no command"));
                };
                let repeats = earlier.iter().filter(|other| **other >= step).count();
                let is_retry = matches!(last.get(&name), Some(StepOutcome::Failed | StepOutcome::Refused));
                let is_allowed = repeats == 0 || is_retry && repeats <= usize::from(retries);
                ensure(is_allowed && !cut_short.contains(&name), || format!("{name} repeated step {step}"))?;
                earlier.push(step);
                open.insert(name);
            }
            (_, Some(Event::StepEnded { name, outcome, .. })) => {
                open.remove(&name);
                last.insert(name, outcome);
            }
            (_, Some(Event::RunEnded { name, ending })) => {
                tries.remove(&name);
                ensure(!cut_short.remove(&name) || ending == Ending::Orphaned, || {
                    format!("{name} was cut short, and ended as {ending:?}")
                })?;
            }
            (Seen::Stored(stored), _) if let Some(name) = sessions.get(stored.key()) => {
                let is_effect =
                    matches!(seen.event::<Session>(), Some(session::Event::EffectIntended { .. }));
                ensure(!is_effect || open.contains(name), || format!("{name} had an effect outside a step"))?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn keys_do_not_overlap(timeline: &[Seen]) -> Result<(), String> {
    let (mut keys, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (.., event) in events::<Automations>(timeline) {
        match event {
            Event::AutomationAdded { definition, .. } => drop(keys.insert(definition.name, definition.key)),
            Event::RunBegan { name, .. } => {
                ensure(taken.insert(keys[&name].clone()), || format!("{name} began beside another run"))?;
            }
            Event::RunEnded { name, .. } => drop(taken.remove(&keys[&name])),
            _ => {}
        }
    }
    Ok(())
}

/// Each tick follows a change of its own, made since the last start and by someone else, while not paused.
pub(super) fn ticks_have_causes(timeline: &[Seen]) -> Result<(), String> {
    let (mut source, mut is_changed, mut paused) = (None, false, BTreeSet::new());
    for seen in timeline {
        match (seen, seen.event::<Automations>()) {
            (Seen::Started(_), _) => is_changed = false,
            (Seen::Source(files), _) => {
                let now = &files["lib.py"];
                is_changed |= source.replace(now) != Some(now) && now != OWN_EDIT;
            }
            (_, Some(Event::AutomationPaused(name))) => drop(paused.insert(name)),
            (_, Some(Event::AutomationResumed(name) | Event::AutomationRemoved(name))) => {
                paused.remove(&name);
            }
            (Seen::Stored(stored), Some(Event::RunBegan { name, .. }))
                if stored.stamp.by == Name::system() =>
            {
                ensure(std::mem::take(&mut is_changed) && !paused.contains(&name), || {
                    format!("{name} began for no reason")
                })?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Where the oldest step began that is under way for `author` at `now`.
pub(super) fn step_began(timeline: &[Seen], author: &Name, now: usize) -> Option<usize> {
    let (mut authors, mut open) = (BTreeMap::new(), BTreeMap::new());
    for (then, stored, event) in events::<Automations>(&timeline[..now]) {
        match event {
            Event::AutomationAdded { definition, .. } => {
                authors.insert(definition.name, &stored.stamp.by);
            }
            Event::StepBegan { name, .. } if authors[&name] == author => drop(open.insert(name, then)),
            Event::StepEnded { name, .. } => {
                open.remove(&name);
            }
            _ => {}
        }
    }
    open.into_values().min()
}

/// What the runs of a case came to, beyond the kinds of their events.
pub(super) fn feats(timeline: &[Seen]) -> Vec<String> {
    let (mut parked, mut survivors, mut feats) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for seen in timeline {
        match (seen, seen.event::<Automations>()) {
            (Seen::Started(_), _) => survivors.clone_from(&parked),
            (_, Some(Event::RunParked { name, .. })) => drop(parked.insert(name)),
            (Seen::Stored(stored), Some(Event::RunUnparked { name, outcome: StepOutcome::Done, .. })) => {
                let what = if stored.stamp.by == Name::system() { "a pause ends" } else { "an answer comes" };
                feats.extend(survivors.remove(&name).then(|| format!("{what} after a restart")));
                parked.remove(&name);
            }
            (Seen::Stored(stored), Some(Event::RunBegan { .. })) if stored.stamp.by == Name::system() => {
                feats.push("a trigger fires".to_owned());
            }
            (_, Some(Event::RunEnded { name, ending })) => {
                feats.push(format!("a run ends {ending:?}"));
                parked.remove(&name);
                survivors.remove(&name);
            }
            _ => {}
        }
    }
    feats
}
