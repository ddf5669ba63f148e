//! Automations and their runs, as text.

use super::{Document, Tone, time};
use crate::automation::{Ending, Phase};
use crate::base::text::count;
use crate::reply::{Arming, AutomationReply, AutomationView, Parking, RunView, TryView};

pub(super) fn reply(reply: &AutomationReply) -> Document {
    match reply {
        AutomationReply::List { automations } if automations.is_empty() => Document::of(
            Tone::Quiet,
            "There are no automations. `auto add <file.toml>` adds those of a file.",
        ),
        AutomationReply::List { automations } => list(automations, |own| {
            own.latest
                .iter()
                .map(|run| summary(run).then(waiting(run)))
                .fold(Document::default(), Document::then)
        }),
        AutomationReply::Added { automations } => {
            Document::of(Tone::Plain, format!("Added {}.", count(automations.len(), "automation")))
                .then(list(automations, plan))
        }
        AutomationReply::Removed { removed } => Document::of(Tone::Plain, format!("Removed {removed}.")),
        AutomationReply::Runs { runs } => match runs.split_first() {
            None => Document::of(Tone::Quiet, "It has not run yet."),
            Some((latest, earlier)) => earlier.iter().map(summary).fold(run(latest), Document::then),
        },
        AutomationReply::Run { run: own } | AutomationReply::CalledOff { run: own } => run(own),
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
            .and(Tone::Warning, monitor.trouble.clone().unwrap_or_default())
            .then(details(own))
    };
    let hint = |status, text| if automations.iter().any(|own| own.status == status) { text } else { "" };
    automations
        .iter()
        .map(row)
        .fold(Document::default(), Document::then)
        .and(
            Tone::Quiet,
            hint(Arming::Unarmed, "Triggers are armed while `marina` or `marina serve` is open."),
        )
        .and(
            Tone::Quiet,
            hint(Arming::Foreign, "One that is foreign was added elsewhere, and does not run here."),
        )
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
        Document::of(Tone::Plain, format!("  {title} — {status}")).and(Tone::Quiet, output)
    };
    let session = run.session.iter().map(|id| format!("Its session: code resume {id}"));
    run.steps
        .iter()
        .map(step)
        .fold(summary(run), Document::then)
        .and(Tone::Quiet, session.collect::<String>())
        .then(waiting(run))
}

fn waiting(RunView { automation, parked, .. }: &RunView) -> Document {
    let Some(Parking { ticket, question, until }) = parked else { return Document::default() };
    let (what, yes) = match until {
        Some(until) => (format!("It pauses until {}.", time(*until)), "now"),
        None => (question.clone().unwrap_or_default(), "with its steps"),
    };
    Document::of(Tone::Warning, what).and(
        Tone::Quiet,
        format!("`/auto answer {automation} yes ticket:{ticket}` goes on {yes}, and `no` cancels the run."),
    )
}
