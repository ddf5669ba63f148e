//! Automations and their runs.

use schemars::JsonSchema;
use serde::Serialize;

use crate::automation::{Automation, Ending, Phase, Run, Step, Try};
use crate::base::aggregate::Timestamp;
use crate::base::ids::{AttemptId, Label, Name, SessionId};
use crate::base::limits;
use crate::base::text::count;
use crate::verb::action::Action;
use crate::verb::fields::{choices, line, option, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, quiet, replies, time, view, warning};

verbs! { AutomationVerb;
    /// Add the automations of a file in your workspace, or replace them
    Add { path: String = line("file.toml") } -> AutomationsAdded = world("auto add", EXEC, Records).for_screens();
    /// List your automations, with what each waits for
    List -> Automations = world("auto list", OPEN, Reads).aliases(&["auto"]).immediate().for_screens();
    /// Start a run now; its steps need their author's gates
    Run { name: Label = word("name") } -> Run = world("auto run", EXEC, Acts).for_screens();
    /// List an automation's runs, with the steps of the latest or of that one
    Runs { name: Label = word("name"), run: Option<u64> = word("run") } -> Runs = world("auto runs", OPEN, Reads).immediate().for_screens();
    /// Show what the latest run's task changed, a page at a time
    Diff { name: Label = word("name"), page: Option<usize> = option("<n>") } -> DiffPage = world("auto diff", OPEN, Reads).for_screens();
    /// Let a run go on from its question or pause, or cancel it there
    Answer {
        name: Label = word("name"),
        answer: YesOrNo = word("yes|no"),
        ticket: Option<u64> = option("<n>"),
        text: Option<String> = line("note").up_to(limits::MESSAGE_BYTES)
    } -> Run | CalledOff = world("auto answer", OPEN, Records).immediate().for_screens();
    /// End the open run; its changes stay
    Cancel { name: Label = word("name") } -> CalledOff = world("auto cancel", OPEN, Records).immediate().for_screens();
    /// Switch a trigger off; an open run goes on
    Pause { name: Label = word("name") } -> Automations = world("auto pause", OPEN, Records).immediate().for_screens();
    /// Switch a trigger on again
    Resume { name: Label = word("name") } -> Automations = world("auto resume", OPEN, Records).immediate().for_screens();
    /// Forget an automation, and cancel its parked run
    Remove { name: Label = word("name") } -> AutomationRemoved = world("auto remove", OPEN, Records).for_screens();
}

replies! { AutomationReply;
    /// `actions` are those that need no automation.
    Automations { automations: Vec<AutomationView>, actions: Vec<Action> },
    AutomationsAdded { automations: Vec<AutomationView> },
    AutomationRemoved { removed: Label },
    /// Newest first.
    Runs { runs: Vec<RunView> },
    /// A run that the caller has started or let go on, as far as it has come.
    Run { run: RunView },
    /// A run that the caller has told to end.
    CalledOff { run: RunView },
}

choices! { pub YesOrNo { Yes, No } }

view! {
    AutomationView(automation => &Automation, status => Arming, monitor => MonitorView) {
        name: Label = automation.definition.name.clone(),
        author: Name = automation.author.clone(),
        workspace: String = automation.home.root.clone(),
        on: String = automation.definition.trigger.to_string(),
        steps: Vec<String> = automation.definition.steps.iter().map(Step::to_string).collect(),
        recover: Vec<String> = automation.definition.recover.iter().map(Step::to_string).collect(),
        status: Arming = status,
        #[serde(flatten)]
        monitor: MonitorView = monitor,
        latest: Option<RunView> = automation.runs.front().map(|run| RunView::of(automation, run)),
        /// The last attempt of that run, whose changes `auto diff` shows.
        fix: Option<AttemptId> = None,
        /// What the reader can do with it now.
        actions: Vec<Action> = Vec::new(),
    }
}

view! {
    RunView(automation => &Automation, run => &Run) {
        automation: Label = automation.definition.name.clone(),
        number: u64 = run.number,
        status: &'static str = run.status(),
        #[serde(skip)]
        phase: Phase = run.phase,
        cause: String = run.cause.clone(),
        /// `None` until the run has reached a command.
        session: Option<SessionId> = run.has_commands.then(|| run.session.clone()),
        started_at: Timestamp = run.began,
        ended_at: Option<Timestamp> = if let Phase::Ended(_, at) = run.phase { Some(at) } else { None },
        steps: Vec<TryView> = run.tries.iter().map(|own| TryView::of(own, run)).collect(),
        parked: Option<Parking> = match run.phase {
            Phase::Parked { ticket, until } => Some(Parking::of(ticket, until, automation.current_step())),
            Phase::Running { .. } | Phase::Ended(..) => None,
        },
    }
}

view! {
    TryView(own => &Try, run => &Run) {
        title: String = own.title.clone(),
        status: &'static str = own.ended.as_ref().map_or(run.status(), |(outcome, _)| (*outcome).into()),
        output: String = own.ended.as_ref().map(|(_, text)| text.clone()).unwrap_or_default(),
    }
}

view! {
    /// What a run waits for: the answer to a `question`, or the time `until`.
    Parking(ticket => u64, until => Option<Timestamp>, step => Option<&Step>) {
        ticket: u64 = ticket,
        question: Option<String> = if let Some(Step::Question(text)) = step { Some(text.clone()) } else { None },
        until: Option<Timestamp> = until,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Arming {
    Armed,
    /// This process watches no triggers.
    Unarmed,
    Paused,
    Manual,
    /// The automation was added on another machine or in another folder.
    Foreign,
}

/// What this process has seen of a trigger. None of it is stored.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MonitorView {
    pub next_at: Option<Timestamp>,
    /// Ticks that came while a run was open.
    pub skipped: u64,
    /// Why the trigger cannot fire at present.
    pub trouble: Option<String>,
}

impl Answer for AutomationReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Run { run } => !matches!(run.phase, Phase::Ended(ending, _) if ending != Ending::Succeeded),
            Self::Automations { .. } | Self::AutomationsAdded { .. } | Self::AutomationRemoved { .. } => true,
            Self::Runs { .. } | Self::CalledOff { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Automations { automations, .. } if automations.is_empty() => {
                quiet("There are no automations. `auto add <file.toml>` adds those of a file.")
            }
            Self::Automations { automations, .. } => list(automations, |own| {
                let is_asking = own.latest.as_ref().is_some_and(|run| run.parked.is_some());
                let fix = (is_asking && own.fix.is_some())
                    .then(|| format!("`/auto diff {}` shows its change.", own.name));
                own.latest
                    .iter()
                    .map(|run| summary(run).then(waiting(run)))
                    .collect::<Document>()
                    .maybe(Tone::Quiet, fix)
            }),
            Self::AutomationsAdded { automations } => {
                plain(format!("Added {}.", count(automations.len(), "automation")))
                    .then(list(automations, plan))
            }
            Self::AutomationRemoved { removed } => plain(format!("Removed {removed}.")),
            Self::Runs { runs } => match runs.split_first() {
                None => quiet("It has not run yet."),
                Some((latest, earlier)) => earlier.iter().map(summary).fold(run(latest), Document::then),
            },
            Self::Run { run: own } | Self::CalledOff { run: own } => run(own),
        }
    }
}

/// What its author is told of a run that needs them.
pub fn run_letter(run: &RunView) -> String {
    let RunView { automation, number, status, steps, parked, .. } = run;
    match (parked, steps.last()) {
        (None, Some(last)) => format!(
            "Run {number} of {automation} ended as {status} at `{}`. `/auto runs {automation}` shows why.",
            last.title
        ),
        _ => format!("Run {number} of {automation} waits for you.\n{}", waiting(run)),
    }
}

fn list(automations: &[AutomationView], details: impl Fn(&AutomationView) -> Document) -> Document {
    let row = |own: &AutomationView| {
        let AutomationView { name, on, status, monitor, .. } = own;
        let next = monitor.next_at.map(|at| format!(", next at {}", time(at))).unwrap_or_default();
        let skipped = match monitor.skipped {
            0 => String::new(),
            ticks => format!(", {} skipped", count(ticks, "tick")),
        };
        Document::of(Tone::Heading, format!("{name}  {status}  {on}{next}{skipped}"))
            .maybe(Tone::Warning, monitor.trouble.clone())
            .then(details(own))
    };
    let hint = |status, text| if automations.iter().any(|own| own.status == status) { text } else { "" };
    let unarmed = hint(Arming::Unarmed, "Triggers are armed while `marina` or `marina serve` is open.");
    let foreign = hint(Arming::Foreign, "One that is foreign was added elsewhere, and does not run here.");
    automations.iter().map(row).collect::<Document>().and(Tone::Quiet, unarmed).and(Tone::Quiet, foreign)
}

fn plan(AutomationView { steps, recover, .. }: &AutomationView) -> Document {
    let steps = steps.iter().map(|step| format!("  {step}"));
    Document::rows(steps.chain(recover.iter().map(|step| format!("  to recover: {step}"))), "")
}

fn summary(RunView { automation, number, status, phase, cause, started_at, .. }: &RunView) -> Document {
    let tone = match phase {
        Phase::Ended(Ending::Succeeded, _) => Tone::Good,
        Phase::Ended(Ending::Failed | Ending::Orphaned, _) => Tone::Bad,
        _ => Tone::Plain,
    };
    Document::of(tone, format!("Run {number} of {automation}: {status}  {}  {cause}", time(*started_at)))
}

fn run(run: &RunView) -> Document {
    let step = |TryView { title, status, output }: &TryView| {
        let output: String = output.lines().map(|line| format!("    {line}\n")).collect();
        plain(format!("  {title} — {status}")).and(Tone::Quiet, output)
    };
    let session = run.session.iter().map(|id| format!("Its session: code resume {id}"));
    let steps = run.steps.iter().map(step).collect();
    summary(run).then(steps).and(Tone::Quiet, session.collect::<String>()).then(waiting(run))
}

fn waiting(RunView { automation, parked, .. }: &RunView) -> Document {
    let Some(Parking { ticket, question, until }) = parked else { return Document::default() };
    let (what, yes) = match until {
        Some(until) => (format!("It pauses until {}.", time(*until)), "now"),
        None => (question.clone().unwrap_or_default(), "with its steps"),
    };
    warning(what).and(
        Tone::Quiet,
        format!("`/auto answer {automation} yes ticket:{ticket}` goes on {yes}, and `no` cancels the run."),
    )
}
