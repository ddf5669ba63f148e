//! Automations and their runs. They share one stream, so that two ticks cannot both begin a run.

mod definition;
mod run;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::definition::{Definition, FileGlob, Schedule, Step, Trigger};
use self::run::Course;
pub use self::run::{Ending, Phase, Run, StepOutcome, Try};
use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::{Label, Name, SessionId};
use crate::base::limits;
use crate::base::refusal::{AutomationFault, Refusal};
use crate::base::text::head_and_tail;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Automations {
    by_name: BTreeMap<Label, Automation>,
    last_ticket: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Automation {
    pub definition: Definition,
    /// The steps run with this resident's gates.
    pub author: Name,
    pub home: Home,
    pub is_paused: bool,
    /// The latest, newest first. Only the first can be open.
    pub runs: VecDeque<Run>,
}

/// Where an automation was added. It runs nowhere else, wherever its journal is taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home {
    pub machine: String,
    pub root: String,
}

#[derive(Debug)]
pub enum Command {
    /// All or none. One that its author has added before is replaced.
    Add(Home, Vec<Definition>),
    Remove(Label),
    /// Whether its trigger is off.
    SetPaused(Label, bool),
    Begin {
        name: Label,
        cause: String,
        session: SessionId,
        is_tick: bool,
    },
    EndStep {
        name: Label,
        outcome: StepOutcome,
        output: String,
    },
    /// Refused unless the run is parked on that `ticket`.
    Answer {
        name: Label,
        ticket: u64,
        is_yes: bool,
        note: String,
    },
    /// The pause with this ticket is over.
    Wake(Label, u64),
    Cancel(Label),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    AutomationAdded { home: Home, definition: Definition },
    AutomationRemoved(Label),
    AutomationPaused(Label),
    AutomationResumed(Label),
    RunBegan { name: Label, number: u64, cause: String, session: SessionId },
    StepBegan { name: Label, step: usize },
    StepEnded { name: Label, outcome: StepOutcome, output: String },
    RunParked { name: Label, step: usize, ticket: u64, until: Option<Timestamp> },
    RunUnparked { name: Label, outcome: StepOutcome, note: String },
    RunCalledOff(Label),
    RunEnded { name: Label, ending: Ending },
}

impl Automation {
    pub fn open_run(&self) -> Option<&Run> {
        self.runs.front().filter(|run| run.is_open())
    }

    /// The step that its open run is at.
    pub fn current_step(&self) -> Option<&Step> {
        self.definition.step(self.open_run()?.step())
    }

    /// Whether their runs must not overlap.
    pub fn shares_key_with(&self, other: &Self) -> bool {
        (&self.home, &self.definition.key) == (&other.home, &other.definition.key)
    }

    fn is_mid_step(&self) -> bool {
        self.open_run().is_some_and(|run| is_running(run.phase))
    }

    fn require_idle(&self) -> Result<(), AutomationFault> {
        self.open_run().map_or(Ok(()), |_| Err(AutomationFault::Busy(self.definition.name.clone())))
    }
}

impl Automations {
    pub fn all(&self) -> impl Iterator<Item = &Automation> {
        self.by_name.values()
    }

    pub fn get(&self, name: &Label) -> Result<&Automation, AutomationFault> {
        self.by_name.get(name).ok_or_else(|| AutomationFault::Unknown(name.clone()))
    }

    /// Refuses while it, or another with its key, has an open run.
    pub fn require_free(&self, name: &Label) -> Result<(), AutomationFault> {
        let own = self.get(name)?;
        self.all().filter(|other| other.shares_key_with(own)).try_for_each(Automation::require_idle)
    }

    fn course<'a>(&self, automation: &'a Automation, stamp: &Stamp) -> Course<'a> {
        Course { definition: &automation.definition, next_ticket: self.last_ticket + 1, now: stamp.at }
    }

    fn add(&self, home: &Home, definitions: Vec<Definition>, by: &Name) -> Result<Vec<Event>, Refusal> {
        let (mut events, mut present) = (Vec::new(), self.by_name.len());
        for definition in definitions {
            match self.by_name.get(&definition.name) {
                Some(old) if old.author != *by || old.home.root != home.root => {
                    return Err(AutomationFault::Taken(definition.name).into());
                }
                Some(old) if old.definition == definition && old.home == *home => continue,
                Some(old) => old.require_idle()?,
                None => {
                    Refusal::unless_room(present, limits::AUTOMATIONS, "automations")?;
                    present += 1;
                }
            }
            events.push(Event::AutomationAdded { home: home.clone(), definition });
        }
        Ok(events)
    }

    /// Ends the try that the open run of `name` is at, if that run's phase `fits`.
    fn conclude(
        &self,
        name: &Label,
        fits: impl Fn(Phase) -> bool,
        (outcome, output): (StepOutcome, &str),
        stamp: &Stamp,
    ) -> Option<Vec<Event>> {
        let automation = self.by_name.get(name)?;
        let run = automation.open_run().filter(|run| fits(run.phase))?;
        let output = head_and_tail(output, limits::STEP_OUTPUT_BYTES).into_owned();
        Some(run.conclude(&self.course(automation, stamp), outcome, output))
    }

    fn cancel(&self, name: Label, stamp: &Stamp) -> Result<Vec<Event>, AutomationFault> {
        let phase = self.get(&name)?.open_run().ok_or_else(|| AutomationFault::Idle(name.clone()))?.phase;
        let declined = (StepOutcome::Declined, &*format!("{} cancelled the run.", stamp.by));
        Ok(match phase {
            Phase::Running { is_called_off: false } => vec![Event::RunCalledOff(name)],
            _ => self.conclude(&name, is_parked_on(None), declined, stamp).unwrap_or_default(),
        })
    }

    fn change_run(&mut self, name: &Label, change: impl FnOnce(&mut Run, &Definition)) {
        if let Some(Automation { runs, definition, .. }) = self.by_name.get_mut(name)
            && let Some(run) = runs.front_mut()
        {
            change(run, definition);
        }
    }

    fn enter(&mut self, name: &Label, step: usize, phase: Phase) {
        self.change_run(name, |run, definition| {
            let title = definition.step(step).map(Step::to_string).unwrap_or_default();
            run.tries.push(Try { step, title, ended: None });
            run.has_commands |= is_running(phase);
            run.phase = phase;
        });
    }
}

fn is_running(phase: Phase) -> bool {
    matches!(phase, Phase::Running { .. })
}

fn is_parked_on(wanted: Option<u64>) -> impl Fn(Phase) -> bool {
    move |phase| matches!(phase, Phase::Parked { ticket, .. } if wanted.is_none_or(|wanted| wanted == ticket))
}

impl Aggregate for Automations {
    const KIND: &'static str = "automations";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Add(home, definitions) => self.add(&home, definitions, &stamp.by)?,
            Command::Remove(name) if self.get(&name)?.is_mid_step() => {
                return Err(AutomationFault::Busy(name).into());
            }
            Command::Remove(name) => {
                let cancelled = self.cancel(name.clone(), stamp).unwrap_or_default();
                cancelled.into_iter().chain([Event::AutomationRemoved(name)]).collect()
            }
            Command::SetPaused(name, is_paused) if self.get(&name)?.is_paused == is_paused => Vec::new(),
            Command::SetPaused(name, true) => vec![Event::AutomationPaused(name)],
            Command::SetPaused(name, false) => vec![Event::AutomationResumed(name)],
            Command::Begin { name, cause, session, is_tick } => {
                let automation = self.get(&name)?;
                if is_tick && automation.is_paused {
                    return Err(AutomationFault::Paused(name).into());
                }
                self.require_free(&name)?;
                let number = automation.runs.front().map_or(1, |last| last.number + 1);
                vec![
                    Event::RunBegan { name, number, cause, session },
                    self.course(automation, stamp).enter(0),
                ]
            }
            Command::EndStep { name, outcome, output } => self
                .conclude(&name, is_running, (outcome, &output), stamp)
                .ok_or(Refusal::Internal("a step ended twice"))?,
            Command::Answer { name, ticket, is_yes, note } => {
                let (outcome, word) =
                    if is_yes { (StepOutcome::Done, "yes") } else { (StepOutcome::Declined, "no") };
                let answer = format!("{} said {word}. {note}", stamp.by);
                self.conclude(&name, is_parked_on(Some(ticket)), (outcome, answer.trim_end()), stamp)
                    .ok_or(AutomationFault::NotAsked(name))?
            }
            Command::Wake(name, ticket) => self
                .conclude(&name, is_parked_on(Some(ticket)), (StepOutcome::Done, ""), stamp)
                .unwrap_or_default(),
            Command::Cancel(name) => self.cancel(name, stamp)?,
            Command::Recover => {
                let orphan = |name| self.conclude(name, is_running, (StepOutcome::Interrupted, ""), stamp);
                self.by_name.keys().filter_map(orphan).flatten().collect()
            }
        })
    }

    fn evolve(&mut self, event: &Event, Stamp { by, at }: &Stamp) {
        match event.clone() {
            Event::AutomationAdded { home, definition } => {
                let name = definition.name.clone();
                let old = self.by_name.remove(&name);
                let (is_paused, runs) = old.map(|old| (old.is_paused, old.runs)).unwrap_or_default();
                self.by_name
                    .insert(name, Automation { definition, author: by.clone(), home, is_paused, runs });
            }
            Event::AutomationRemoved(name) => drop(self.by_name.remove(&name)),
            Event::AutomationPaused(name) | Event::AutomationResumed(name) => {
                let is_paused = matches!(event, Event::AutomationPaused(_));
                self.by_name.entry(name).and_modify(|automation| automation.is_paused = is_paused);
            }
            Event::RunBegan { name, number, cause, session } => {
                let phase = Phase::Running { is_called_off: false };
                let run =
                    Run { number, cause, session, has_commands: false, began: *at, tries: Vec::new(), phase };
                self.by_name.entry(name).and_modify(|automation| {
                    automation.runs.push_front(run);
                    automation.runs.truncate(limits::KEPT_RUNS);
                });
            }
            Event::StepBegan { name, step } => {
                self.enter(&name, step, Phase::Running { is_called_off: false })
            }
            Event::RunParked { name, step, ticket, until } => {
                self.last_ticket = ticket;
                self.enter(&name, step, Phase::Parked { ticket, until });
            }
            Event::StepEnded { name, outcome, output }
            | Event::RunUnparked { name, outcome, note: output } => {
                self.change_run(&name, |run, _| {
                    if let Some(last) = run.tries.last_mut() {
                        last.ended = Some((outcome, output));
                    }
                });
            }
            Event::RunCalledOff(name) => {
                self.change_run(&name, |run, _| run.phase = Phase::Running { is_called_off: true });
            }
            Event::RunEnded { name, ending } => {
                self.change_run(&name, |run, _| run.phase = Phase::Ended(ending, *at));
            }
        }
    }

    /// A parked run is not open work: it loses nothing in a crash.
    fn open_work(&self) -> usize {
        self.all().filter(|automation| automation.is_mid_step()).count()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::StepBegan { .. } => 1,
            Self::StepEnded { .. } => -1,
            _ => 0,
        }
    }
}
