//! Artifacts, listed and in full.

use super::checks::{self, Detail};
use super::{Document, Tone, files, time};
use crate::base::text::{count, head_and_tail};
use crate::project::mcp::{Action, Exchange};
use crate::reply::Opened;
use crate::session::{Artifact, Body, Export, Kind, RequestState};

const SHOWN_BYTES: usize = 24 << 10;

pub(super) fn list(kind: Option<Kind>, artifacts: &[Artifact], omitted: usize) -> Document {
    let rows = artifacts
        .iter()
        .map(|artifact| format!("{}  {}  {}", artifact.id, artifact.stamp.by, artifact.body.headline()));
    let noun = kind.map_or("artifact".to_owned(), |kind| kind.to_string());
    older(omitted).then(Document::rows(rows, &format!("This session has no {noun} yet.")))
}

pub(super) fn thread(notes: &[Artifact], omitted: usize) -> Document {
    if notes.is_empty() {
        return Document::of(
            Tone::Quiet,
            "No notes yet. Add one with `code observe`, `code plan` or `code decision`.",
        );
    }
    let entry = |note: &Artifact| show(&Opened { artifact: note.clone(), texts: Vec::new(), proof: None });
    notes.iter().map(entry).fold(older(omitted), Document::then)
}

pub(super) fn show(opened: &Opened) -> Document {
    let Artifact { id, stamp, attempt, .. } = &opened.artifact;
    let during = attempt.as_ref().map(|attempt| format!(" · {attempt}")).unwrap_or_default();
    Document::of(Tone::Quiet, format!("{id} · {} · {}{during}", stamp.by, time(stamp.at)))
        .then(contents(opened, Detail::Everything))
}

pub(super) fn contents(Opened { artifact, texts, proof }: &Opened, detail: Detail) -> Document {
    let first_text = texts.first().map_or("", String::as_str);
    match &artifact.body {
        Body::Note { text, .. } => Document::of(Tone::Plain, text),
        Body::Patch { files, .. } | Body::Change { files, .. } => {
            Document::of(Tone::Plain, artifact.body.headline())
                .then(files::stat(files))
                .and(Tone::Diff, first_text)
        }
        Body::Export { kind, title, blob, bytes } => {
            let ending = match kind {
                Export::Patch => "patch",
                Export::Archive => "tar.gz",
                Export::Screenshot => "png",
            };
            Document::of(Tone::Plain, format!("{}: {title}, {}", artifact.id, count(*bytes, "byte")))
                .and(Tone::Diff, head_and_tail(first_text, SHOWN_BYTES))
                .and(
                    Tone::Quiet,
                    format!("To save it: marina journal blob {blob} > {}.{ending}", artifact.id),
                )
        }
        Body::Archive { .. } => Document::of(Tone::Plain, first_text),
        Body::Visual { image, question, model, .. } => {
            Document::of(Tone::Quiet, format!("{} (SHA-256 {}): {question}", image.path, image.sha256.0))
                .and(Tone::Plain, first_text)
                .and(Tone::Quiet, format!("That is {model}'s word, unchecked. Kept as {}.", artifact.id))
        }
        Body::Mcp { exchange, is_error, .. } => answer(artifact, exchange, *is_error, first_text, detail),
        Body::Checkpoint { title, tree } => Document::of(Tone::Plain, format!("{title}\nTree: {tree}")),
        Body::Output(result) => checks::output(&artifact.id, result, first_text, detail),
        Body::Request { order, state } => Document::of(Tone::Plain, format!("{order}: {state}")).and(
            Tone::Warning,
            match state {
                RequestState::Running => "",
                RequestState::Interrupted => {
                    "Marina ended meanwhile, so the outcome is unknown. Nothing was run again."
                }
                RequestState::Failed { reason } => reason,
            },
        ),
        Body::Verification(report) => checks::report(&artifact.id, report, texts, detail)
            .then(proof.as_ref().map(checks::proof).unwrap_or_default()),
        Body::Proof { proof, trials, .. } => {
            let (mut document, mut outputs) = (Document::default(), texts.as_slice());
            for trial in trials {
                document = document.and(Tone::Heading, format!("{}:", trial.role)).then(checks::results(
                    &artifact.id,
                    &trial.checks,
                    outputs,
                    detail,
                ));
                outputs = outputs.get(trial.checks.len()..).unwrap_or_default();
            }
            document.then(checks::proof(proof)).and(Tone::Warning, proof.notices().join("\n"))
        }
    }
}

fn answer(artifact: &Artifact, exchange: &Exchange, is_error: bool, text: &str, detail: Detail) -> Document {
    let (id, tone) = (&artifact.id, if is_error { Tone::Bad } else { Tone::Quiet });
    let heading = Document::of(tone, format!("{id}: {}", artifact.body.headline()));
    match (detail, &exchange.action) {
        (Detail::Everything, Action::Call { arguments, .. }) => {
            heading.and(Tone::Quiet, format!("Arguments: {arguments}")).and(Tone::Plain, text)
        }
        (Detail::Failures, _) if text.len() > SHOWN_BYTES => heading
            .and(Tone::Plain, head_and_tail(text, SHOWN_BYTES))
            .and(Tone::Quiet, format!("The rest: code show {id} lines:<first-last>")),
        _ => heading.and(Tone::Plain, text),
    }
}

pub(super) fn older(omitted: usize) -> Document {
    Document::of(
        Tone::Quiet,
        if omitted > 0 { format!("… {omitted} older ones are not listed.") } else { String::new() },
    )
}
