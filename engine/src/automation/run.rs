//! One run of an automation, and the rules that take it from step to step.

use serde::{Deserialize, Serialize};

use super::{Definition, Event, Step};
use crate::base::aggregate::Timestamp;
use crate::base::ids::SessionId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Counts from 1 within its automation.
    pub number: u64,
    /// What started it, in words.
    pub cause: String,
    /// The session that the run's commands act in. The first command starts it.
    pub session: SessionId,
    pub has_commands: bool,
    pub began: Timestamp,
    /// Each try of each step that it has reached.
    pub tries: Vec<Try>,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Try {
    pub step: usize,
    /// The step in one line, since its automation may be replaced.
    pub title: String,
    /// How the try ended, with its output, or for a question who answered and their note.
    pub ended: Option<(StepOutcome, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// A command is under way. Once called off, the run ends when that does.
    Running {
        is_called_off: bool,
    },
    /// `ticket` is unique in the world. Only a pause has an `until`.
    Parked {
        ticket: u64,
        until: Option<Timestamp>,
    },
    Ended(Ending, Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Succeeded,
    Failed,
    Cancelled,
    /// Marina ended in the middle of a command.
    Orphaned,
}

/// How one try of a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StepOutcome {
    Done,
    /// The command ran, and was not ok.
    Failed,
    /// The command did not run, or not to a result.
    Refused,
    /// Someone said no, or cancelled the run while it was parked.
    Declined,
    Interrupted,
}

/// Where a run goes after a try.
enum Next {
    Step(usize),
    End(Ending),
}

impl Run {
    pub fn is_open(&self) -> bool {
        !matches!(self.phase, Phase::Ended(..))
    }

    pub fn status(&self) -> &'static str {
        match self.phase {
            Phase::Running { .. } => "running",
            Phase::Parked { .. } => "parked",
            Phase::Ended(ending, _) => ending.into(),
        }
    }

    /// The step that it is at, or ended at.
    pub fn step(&self) -> usize {
        self.tries.last().map_or(0, |last| last.step)
    }

    /// How often that step has been tried before its latest try.
    pub fn earlier_tries(&self) -> usize {
        self.tries.iter().filter(|earlier| earlier.step == self.step()).count().saturating_sub(1)
    }

    /// Ends the open try, and in the same append begins the next or ends the run. So no crash can leave a
    /// run between two steps.
    pub(super) fn conclude(&self, course: &Course, outcome: StepOutcome, output: String) -> Vec<Event> {
        let name = course.definition.name.clone();
        let ended = match self.phase {
            Phase::Parked { .. } => Event::RunUnparked { name: name.clone(), outcome, note: output },
            _ => Event::StepEnded { name: name.clone(), outcome, output },
        };
        let next = match self.next(course.definition, outcome) {
            Next::Step(step) => course.enter(step),
            Next::End(ending) => Event::RunEnded { name, ending },
        };
        vec![ended, next]
    }

    fn next(&self, definition: &Definition, outcome: StepOutcome) -> Next {
        let step = self.step();
        let may_retry = matches!(definition.step(step), Some(Step::Command { retries, .. })
            if self.earlier_tries() < usize::from(*retries));
        let or_end = |next: Option<usize>, ending| next.map_or(Next::End(ending), Next::Step);
        match outcome {
            StepOutcome::Interrupted => Next::End(Ending::Orphaned),
            StepOutcome::Declined => Next::End(Ending::Cancelled),
            _ if self.phase == (Phase::Running { is_called_off: true }) => Next::End(Ending::Cancelled),
            StepOutcome::Done => or_end(definition.step_after(step), Ending::Succeeded),
            StepOutcome::Failed | StepOutcome::Refused if may_retry => Next::Step(step),
            StepOutcome::Failed => or_end(definition.step_after_failed(step), Ending::Failed),
            // Checks that never ran say nothing about the source, so there is nothing to recover from.
            StepOutcome::Refused => Next::End(Ending::Failed),
        }
    }
}

/// What it takes to enter a step.
pub(super) struct Course<'a> {
    pub(super) definition: &'a Definition,
    pub(super) next_ticket: u64,
    pub(super) now: Timestamp,
}

impl Course<'_> {
    pub(super) fn enter(&self, step: usize) -> Event {
        let name = self.definition.name.clone();
        let until = match self.definition.step(step) {
            Some(Step::Question(_)) => None,
            Some(Step::Pause { ms }) => Some(Timestamp(self.now.0.saturating_add_unsigned(*ms))),
            Some(Step::Command { .. }) | None => return Event::StepBegan { name, step },
        };
        Event::RunParked { name, step, ticket: self.next_ticket, until }
    }
}
