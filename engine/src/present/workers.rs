//! Workers, what they have done, and races.

use super::{Document, Tone, seconds, spoken, time};
use crate::base::text::names;
use crate::reply::{Logged, Presence, Racer, WorkerView};

pub(super) fn one(worker: &WorkerView) -> Document {
    Document::of(Tone::Plain, row(worker))
}

pub(super) fn list(workers: &[WorkerView], others: &[Presence]) -> Document {
    let row = |worker: &WorkerView| format!("{} {}", if worker.is_selected { '*' } else { ' ' }, row(worker));
    let others = names(others.iter().map(|other| format!("{} ({})", other.name, other.kind)));
    Document::rows(
        workers.iter().map(row),
        "No workers yet. `/use claude` starts one; so do codex, pi and opencode.",
    )
    .and(Tone::Quiet, if others.is_empty() { others } else { format!("Also here: {others}") })
}

pub(super) fn log(worker: &WorkerView, entries: &[Logged]) -> Document {
    Document::of(Tone::Heading, row(worker))
        .and(
            Tone::Quiet,
            worker.conversation.as_ref().map(|id| format!("Conversation: {id}")).unwrap_or_default(),
        )
        .then(Document::rows(
            entries.iter().map(logged),
            "Nothing is recorded. Marina's own coder has `code history`.",
        ))
}

pub(super) fn logged(Logged { at, kind, text }: &Logged) -> String {
    spoken(at.map_or((*kind).to_owned(), |at| format!("{}  {kind}", time(at))), text)
}

pub(super) fn race(racers: &[Racer]) -> Document {
    let cells = |racer: &Racer| {
        let size = format!("{} · +{} −{}", racer.files, racer.added, racer.removed);
        let cost = racer.cost.map_or("unknown".to_owned(), |cost| cost.to_string());
        [
            racer.name.to_string(),
            racer.verdict.clone(),
            racer.proof.clone().unwrap_or("none".to_owned()),
            size,
            seconds(racer.duration_ms),
            cost,
        ]
    };
    let heading = ["Worker", "Verdict", "Proof", "Files", "Time", "Cost"].map(str::to_owned);
    let rows: Vec<[String; 6]> = [heading].into_iter().chain(racers.iter().map(cells)).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let tones = racers.iter().map(|racer| if racer.is_verified { Tone::Good } else { Tone::Warning });
    let mut document = Document::default();
    for (row, tone) in rows.iter().zip([Tone::Heading].into_iter().chain(tones)) {
        let padded = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}  ", widest(column)));
        document.push(tone, padded.collect::<String>().trim_end());
    }
    let reasons = racers.iter().filter_map(|racer| Some(spoken(&racer.name, racer.reason.as_ref()?)));
    document
        .then(Document::rows(reasons, ""))
        .and(Tone::Quiet, "`/use <worker>` and `/diff` show a result, and `code merge <worker>` takes it.")
}

fn row(worker: &WorkerView) -> String {
    let place = match (worker.is_removed, worker.is_in_worktree) {
        (true, _) => "no worktree any more".to_owned(),
        (false, true) => format!("in the worktree {}", worker.directory),
        (false, false) => "in the project folder".to_owned(),
    };
    let model = worker.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    format!("{}  {}  {}{model}  {place}", worker.name, worker.state, worker.runtime)
}
