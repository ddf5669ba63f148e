//! What the `auto` commands answer. Serialized, each is its JSON `data`.

use serde::Serialize;

use crate::automation::{Automation, Ending, Phase, Run, Step, Try};
use crate::base::aggregate::Timestamp;
use crate::base::ids::{Label, Name, SessionId};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum AutomationReply {
    List {
        automations: Vec<AutomationView>,
    },
    /// Those of the file.
    Added {
        automations: Vec<AutomationView>,
    },
    Removed {
        removed: Label,
    },
    /// Newest first.
    Runs {
        runs: Vec<RunView>,
    },
    /// A run that the caller has started or let go on, as far as it has come.
    Run {
        run: RunView,
    },
    /// A run that the caller has told to end.
    CalledOff {
        run: RunView,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AutomationView {
    pub name: Label,
    pub author: Name,
    pub workspace: String,
    pub on: String,
    pub steps: Vec<String>,
    pub recover: Vec<String>,
    pub status: Arming,
    #[serde(flatten)]
    pub monitor: MonitorView,
    pub latest: Option<RunView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Arming {
    Armed,
    /// This process watches no triggers.
    Unarmed,
    Paused,
    Manual,
    /// It was added on another machine or in another folder.
    Foreign,
}

/// What this process has seen of a trigger. None of it is stored.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MonitorView {
    pub next_at: Option<Timestamp>,
    /// Ticks that came while a run was open.
    pub skipped: u64,
    /// Why it cannot fire at present.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    pub automation: Label,
    pub number: u64,
    pub status: &'static str,
    #[serde(skip)]
    pub phase: Phase,
    pub cause: String,
    /// `None` until it has reached a command.
    pub session: Option<SessionId>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub steps: Vec<TryView>,
    pub parked: Option<Parking>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TryView {
    pub title: String,
    pub status: &'static str,
    pub output: String,
}

/// It has a `question` or an `until`.
#[derive(Clone, Debug, Serialize)]
pub struct Parking {
    pub ticket: u64,
    pub question: Option<String>,
    pub until: Option<Timestamp>,
}

impl AutomationReply {
    pub(super) fn is_ok(&self) -> bool {
        let Self::Run { run } = self else { return true };
        !matches!(run.phase, Phase::Ended(ending, _) if ending != Ending::Succeeded)
    }
}

impl From<AutomationReply> for super::Reply {
    fn from(reply: AutomationReply) -> Self {
        Self::Automation(Box::new(reply))
    }
}

impl AutomationView {
    pub fn of(automation: &Automation, status: Arming, monitor: MonitorView) -> Self {
        let Automation { definition, author, home, runs, .. } = automation;
        let titles = |steps: &[Step]| steps.iter().map(Step::to_string).collect();
        Self {
            name: definition.name.clone(),
            author: author.clone(),
            workspace: home.root.clone(),
            on: definition.trigger.to_string(),
            steps: titles(&definition.steps),
            recover: titles(&definition.recover),
            status,
            monitor,
            latest: runs.front().map(|run| RunView::of(automation, run)),
        }
    }
}

impl RunView {
    pub fn of(automation: &Automation, run: &Run) -> Self {
        let question = match automation.current_step() {
            Some(Step::Question(text)) => Some(text.clone()),
            _ => None,
        };
        let (parked, ended_at) = match run.phase {
            Phase::Running { .. } => (None, None),
            Phase::Parked { ticket, until } => (Some(Parking { ticket, question, until }), None),
            Phase::Ended(_, at) => (None, Some(at)),
        };
        let step = |Try { title, ended, .. }: &Try| {
            let (status, output) =
                ended.clone().map_or((run.status(), String::new()), |(outcome, text)| (outcome.into(), text));
            TryView { title: title.clone(), status, output }
        };
        Self {
            automation: automation.definition.name.clone(),
            number: run.number,
            status: run.status(),
            phase: run.phase,
            cause: run.cause.clone(),
            session: run.has_commands.then(|| run.session.clone()),
            started_at: run.began,
            ended_at,
            steps: run.tries.iter().map(step).collect(),
            parked,
        }
    }
}
