//! An artifact with its texts, in words and as JSON.

use schemars::JsonSchema;
use serde::Serialize;

use super::checks::{Detail, ExitJson, MutantsJson, ProofJson, ReportJson, VerdictJson};
use super::quiet;
use crate::base::ids::{ArtifactId, BlobId};
use crate::base::text::{count, head_and_tail};
use crate::evidence::proof::Proof;
use crate::project::check::TestCounts;
use crate::project::mcp::{Action, Exchange};
use crate::project::source::{ContentHash, FileDigest};
use crate::session::{Artifact, Body, Export, RequestState, TextKind};
use crate::verb::wording::{Document, Tone, checks, diffs, plain, spoken, time, view};

/// An artifact with the texts that it refers to.
#[derive(Clone, Debug)]
pub struct Opened {
    pub artifact: Artifact,
    /// In the order of [`Body::texts`].
    pub texts: Vec<String>,
    /// For a verification that a submission was proved on.
    pub proof: Option<Proof>,
}

view! {
    impl Opened as OpenedJson(opened) {
        id: ArtifactId = opened.artifact.id.clone(),
        kind: String = opened.artifact.body.kind().to_string(),
        #[serde(flatten)]
        details: Option<Details> = Details::of(opened),
    }
}

/// What only some kinds of artifact have in JSON.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Details {
    Output { status: String, reason: String, tests: TestCounts, exit: ExitJson },
    Visual { path: String, sha256: ContentHash, question: String, model: String, observation: String },
    Mcp { server: String, is_error: bool, result: String },
    Text { title: String, text: String },
    Export { sha256: BlobId, bytes: u64 },
    Request { status: String },
    Proof { proof: ProofJson },
    Mutants { mutants: MutantsJson },
    Verification(Box<ReportJson>),
}

impl Opened {
    /// The artifact in full, under a line that says whose it is.
    pub fn text(&self) -> Document {
        let Artifact { id, stamp, attempt, .. } = &self.artifact;
        let during = attempt.as_ref().map(|attempt| format!(" · {attempt}")).unwrap_or_default();
        quiet(format!("{id} · {} · {}{during}", stamp.by, time(stamp.at)))
            .then(contents(self, Detail::Everything))
    }
}

impl Details {
    fn of(Opened { artifact, texts, proof }: &Opened) -> Option<Self> {
        Some(match artifact.body.clone() {
            Body::Output(result) => {
                let VerdictJson { status, reason, tests } = VerdictJson::of(&result.verdict(), result.tests);
                Self::Output { status, reason, tests, exit: ExitJson::of(&result.exit) }
            }
            Body::Visual { image: FileDigest { path, sha256, .. }, question, model, .. } => {
                Self::Visual { path, sha256, question, model, observation: texts.concat() }
            }
            Body::Mcp { exchange, is_error, .. } => {
                Self::Mcp { server: exchange.server, is_error, result: texts.concat() }
            }
            Body::Text { title, .. } => Self::Text { title, text: texts.concat() },
            Body::Export { blob, bytes, .. } => Self::Export { sha256: blob, bytes },
            Body::Request { state, .. } => Self::Request { status: state.to_string() },
            Body::Proof { proof, .. } => Self::Proof { proof: ProofJson::of(&proof) },
            Body::Mutants(mutants) => Self::Mutants { mutants: MutantsJson::of(&mutants) },
            Body::Verification(report) => {
                Self::Verification(Box::new(ReportJson::of(&report, proof.as_ref())))
            }
            Body::Note { .. }
            | Body::Patch { .. }
            | Body::Change { .. }
            | Body::Checkpoint { .. }
            | Body::Archive { .. } => return None,
        })
    }
}

const SHOWN_BYTES: usize = 24 << 10;

pub(in crate::verb) fn contents(Opened { artifact, texts, proof }: &Opened, detail: Detail) -> Document {
    let first_text = texts.first().map_or("", String::as_str);
    match &artifact.body {
        Body::Note { text, .. } => plain(text),
        Body::Patch { files, .. } | Body::Change { files, .. } => {
            plain(artifact.body.headline()).then(diffs::stat(files)).and(Tone::Diff, first_text)
        }
        Body::Export { kind, title, blob, bytes } => {
            let ending = match kind {
                Export::Patch => "patch",
                Export::Archive => "tar.gz",
                Export::Screenshot => "png",
            };
            let id = &artifact.id;
            plain(format!("{id}: {title}, {}", count(*bytes, "byte")))
                .and(Tone::Diff, head_and_tail(first_text, SHOWN_BYTES))
                .and(Tone::Quiet, format!("To save it: marina journal blob {blob} > {id}.{ending}"))
        }
        Body::Archive { .. } => plain(first_text),
        Body::Mutants(mutants) => checks::mutants(mutants),
        Body::Text { kind: TextKind::Critique, .. } => critique(first_text),
        Body::Text { title, .. } if detail == Detail::Failures && first_text.len() > SHOWN_BYTES => {
            let (shown, _) = first_text.split_at(first_text.floor_char_boundary(SHOWN_BYTES));
            let (id, next, last) = (&artifact.id, shown.lines().count(), first_text.lines().count());
            quiet(title)
                .and(Tone::Plain, shown)
                .and(Tone::Quiet, format!("The rest: code show {id} lines:{next}-{last}"))
        }
        Body::Text { title, .. } => quiet(title).and(Tone::Plain, first_text),
        Body::Visual { image, question, model, .. } => {
            quiet(format!("{} (SHA-256 {}): {question}", image.path, image.sha256.0))
                .and(Tone::Plain, first_text)
                .and(Tone::Quiet, format!("That is {model}'s word, unchecked. Kept as {}.", artifact.id))
        }
        Body::Mcp { exchange, is_error, .. } => answer(artifact, exchange, *is_error, first_text, detail),
        Body::Checkpoint { title, tree } => plain(format!("{title}\nTree: {tree}")),
        Body::Output(result) => checks::output(&artifact.id, result, first_text, detail),
        Body::Request { order, state } => plain(format!("{order}: {state}")).and(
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
                let results = checks::results(&artifact.id, &trial.checks, outputs, detail);
                document = document.and(Tone::Heading, format!("{}:", trial.role)).then(results);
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

pub(in crate::verb) fn critique(text: &str) -> Document {
    plain(spoken("A model's opinion, which verifies nothing", &format!("\n{text}")))
}

/// The checks of a verification, with the output of those that did not pass.
pub(in crate::verb) fn failures(Opened { artifact, texts, .. }: &Opened) -> Document {
    let Body::Verification(report) = &artifact.body else { return Document::default() };
    checks::results(&artifact.id, &report.checks, texts, Detail::Failures)
}
