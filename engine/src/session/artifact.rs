//! What a session keeps for later reading: notes, patches, changes, checkpoints, outputs and verdicts.

use serde::{Deserialize, Serialize};

use crate::agents::conversation::Compaction;
use crate::base::aggregate::Stamp;
use crate::base::ids::{ArtifactId, AttemptId, BlobId, Name};
use crate::base::refusal::{Refusal, SessionFault};
use crate::base::text::{Stored, headline, some_of};
use crate::evidence::findings::Mutants;
use crate::evidence::order::CheckOrder;
use crate::evidence::proof::{Proof, Trial};
use crate::evidence::verdict::{CheckResult, Report};
use crate::project::mcp::Exchange;
use crate::project::source::{FileChange, FileDigest, TreeId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub id: ArtifactId,
    pub stamp: Stamp,
    /// The attempt that was active when work on it began.
    pub attempt: Option<AttemptId>,
    pub body: Body,
}

/// An artifact before the session has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub id: ArtifactId,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    Note {
        kind: NoteKind,
        text: String,
    },
    Patch {
        title: String,
        diff: Stored,
        files: Vec<FileChange>,
        state: PatchState,
    },
    Change {
        cause: Cause,
        diff: Stored,
        files: Vec<FileChange>,
    },
    Checkpoint {
        title: String,
        tree: TreeId,
    },
    Output(Box<CheckResult>),
    /// A verification that has no verdict. Its report takes its place when there is one.
    Request {
        order: CheckOrder,
        state: RequestState,
    },
    Verification(Box<Report>),
    /// The runs that compared the tests of the verification `receipt` with those at the start.
    Proof {
        receipt: ArtifactId,
        proof: Box<Proof>,
        trials: Vec<Trial>,
    },
    /// The messages that a compaction replaced.
    Archive {
        transcript: Stored,
        compaction: Compaction,
        is_by_model: bool,
    },
    /// What a model said that it saw in exactly these bytes. Nothing has checked that.
    Visual {
        image: FileDigest,
        question: String,
        model: String,
        observation: Stored,
    },
    /// What an MCP server answered. It is never evidence.
    Mcp {
        exchange: Exchange,
        is_error: bool,
        text: Stored,
    },
    /// Bytes that came out of a sandbox.
    Export {
        kind: Export,
        title: String,
        blob: BlobId,
        bytes: u64,
    },
    /// It is never evidence.
    Text {
        kind: TextKind,
        title: String,
        text: Stored,
    },
    /// Small faults that were tried by themselves, outside any proof.
    Mutants(Mutants),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextKind {
    /// A web page, under its URL.
    Page,
    /// A helper's answer, under its question.
    Findings,
    /// A commit's message, under its id.
    Commit,
    /// A model's opinion of an attempt, under that attempt's id.
    Critique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Export {
    Patch,
    Archive,
    Screenshot,
}

impl From<Export> for Kind {
    fn from(export: Export) -> Self {
        match export {
            Export::Patch => Self::ProjectPatch,
            Export::Archive => Self::ProjectArchive,
            Export::Screenshot => Self::Screenshot,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum RequestState {
    Running,
    /// Marina died meanwhile, and the outcome is unknown.
    Interrupted,
    #[strum(to_string = "error")]
    Failed {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NoteKind {
    Plan,
    Decision,
    Observation,
    Summary,
    Steering,
    Handoff,
    Assumption,
    Todo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum PatchState {
    Pending,
    Applied,
    Rejected,
}

/// Why files were written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Edit,
    Write,
    Apply {
        patch: ArtifactId,
    },
    Revert {
        checkpoint: ArtifactId,
        undo: ArtifactId,
    },
    /// `redo` is the checkpoint from just before.
    Undo {
        attempt: AttemptId,
        redo: ArtifactId,
    },
    Merge {
        worker: Name,
        undo: ArtifactId,
    },
    /// A diff that was applied without being proposed first.
    Patch,
}

/// The word for an artifact in commands, and the start of its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Kind {
    Plan,
    Decision,
    Observation,
    Summary,
    Steering,
    Handoff,
    Patch,
    Change,
    Checkpoint,
    Output,
    Verification,
    Proof,
    Assumption,
    Archive,
    VisualEvidence,
    Mcp,
    ProjectPatch,
    ProjectArchive,
    Screenshot,
    Todo,
    Page,
    Findings,
    Commit,
    Critique,
    Mutants,
}

impl From<NoteKind> for Kind {
    fn from(kind: NoteKind) -> Self {
        match kind {
            NoteKind::Plan => Self::Plan,
            NoteKind::Decision => Self::Decision,
            NoteKind::Observation => Self::Observation,
            NoteKind::Summary => Self::Summary,
            NoteKind::Steering => Self::Steering,
            NoteKind::Handoff => Self::Handoff,
            NoteKind::Assumption => Self::Assumption,
            NoteKind::Todo => Self::Todo,
        }
    }
}

impl Body {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Note { kind, .. } => (*kind).into(),
            Self::Patch { .. } => Kind::Patch,
            Self::Change { .. } => Kind::Change,
            Self::Checkpoint { .. } => Kind::Checkpoint,
            Self::Output(_) => Kind::Output,
            Self::Request { .. } | Self::Verification(_) => Kind::Verification,
            Self::Proof { .. } => Kind::Proof,
            Self::Archive { .. } => Kind::Archive,
            Self::Visual { .. } => Kind::VisualEvidence,
            Self::Mcp { .. } => Kind::Mcp,
            Self::Text { kind: TextKind::Page, .. } => Kind::Page,
            Self::Text { kind: TextKind::Findings, .. } => Kind::Findings,
            Self::Text { kind: TextKind::Commit, .. } => Kind::Commit,
            Self::Text { kind: TextKind::Critique, .. } => Kind::Critique,
            Self::Mutants(_) => Kind::Mutants,
            Self::Export { kind, .. } => (*kind).into(),
        }
    }

    /// The texts that it shows: a diff, or each check's output in order and then the install's.
    pub fn texts(&self) -> Vec<&Stored> {
        let other = match self {
            Self::Patch { diff, .. } | Self::Change { diff, .. } => Some(diff),
            Self::Archive { transcript: text, .. }
            | Self::Visual { observation: text, .. }
            | Self::Mcp { text, .. }
            | Self::Text { text, .. } => Some(text),
            Self::Verification(report) => {
                report.installation.as_ref().map(|installation| &installation.output)
            }
            _ => None,
        };
        self.checks().into_iter().map(|result| &result.output).chain(other).collect()
    }

    /// The first failing tests of each of its checks.
    pub fn failing(&self) -> impl Iterator<Item = &String> {
        self.checks().into_iter().flat_map(|result| &result.failing)
    }

    fn checks(&self) -> Vec<&CheckResult> {
        match self {
            Self::Output(result) => vec![result],
            Self::Verification(report) => report.checks.iter().collect(),
            Self::Proof { trials, .. } => trials.iter().flat_map(|trial| &trial.checks).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn blobs(&self) -> Vec<&BlobId> {
        let cases = self.checks().into_iter().flat_map(|result| result.cases.iter().chain(&result.coverage));
        let export = if let Self::Export { blob, .. } = self { Some(blob) } else { None };
        self.texts().into_iter().chain(cases).filter_map(Stored::blob).chain(export).collect()
    }

    /// One line for listings.
    pub fn headline(&self) -> String {
        let paths = |files: &[FileChange]| some_of(&files.iter().map(|file| &file.path).collect::<Vec<_>>());
        let line = match self {
            Self::Note { text, .. }
            | Self::Checkpoint { title: text, .. }
            | Self::Export { title: text, .. }
            | Self::Text { title: text, .. } => text,
            Self::Patch { title, state, .. } => &format!("{title} ({state})"),
            Self::Change { cause: Cause::Edit, files, .. } => &format!("edited {}", paths(files)),
            Self::Change { cause: Cause::Patch, files, .. } => &format!("patched {}", paths(files)),
            Self::Change { cause: Cause::Write, files, .. } => &format!("wrote {}", paths(files)),
            Self::Change { cause: Cause::Apply { patch }, files, .. } => {
                &format!("applied {patch} to {}", paths(files))
            }
            Self::Change { cause: Cause::Revert { checkpoint, .. }, .. } => {
                &format!("reverted to {checkpoint}")
            }
            Self::Change { cause: Cause::Merge { worker, .. }, .. } => {
                &format!("merged the work of {worker}")
            }
            Self::Change { cause: Cause::Undo { attempt, .. }, .. } => &format!("undid {attempt}"),
            Self::Archive { compaction, is_by_model, .. } => &format!(
                "compacted {} messages, {} a model",
                compaction.kept_from,
                if *is_by_model { "with" } else { "without" }
            ),
            Self::Visual { image, question, .. } => &format!("{}: {question}", image.path),
            Self::Mcp { exchange, is_error, .. } => {
                &format!("{exchange}{}", if *is_error { " (failed)" } else { "" })
            }
            Self::Mutants(mutants) => &mutants.to_string(),
            Self::Output(result) => &result.verdict().reason,
            Self::Request { order, state } => &format!("{state}: {order}"),
            Self::Proof { proof, .. } => {
                &format!("existing tests {}, regression {}", proof.existing_tests, proof.regression)
            }
            Self::Verification(report) => &format!("{}: {}", report.verdict.state, report.verdict.reason),
        };
        headline(line, 160)
    }

    fn title(&self) -> Option<&str> {
        match self {
            Self::Patch { title, .. } | Self::Checkpoint { title, .. } => Some(title),
            _ => None,
        }
    }
}

/// How a command points at an artifact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    Last(Option<Kind>),
    /// An id, the start of one, or a title.
    Named(String),
}

impl Reference {
    pub(crate) fn parse(text: &str) -> Self {
        match text.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["last"] => Self::Last(None),
            ["last", kind] if let Ok(kind) = kind.parse() => Self::Last(Some(kind)),
            _ => Self::Named(text.to_owned()),
        }
    }

    /// Of several artifacts with one title, the newest is meant.
    pub(super) fn find<'a>(
        &self,
        all: &'a [Artifact],
        wanted: Option<Kind>,
    ) -> Result<&'a Artifact, Refusal> {
        let noun = |kind: Option<Kind>| kind.map_or("artifact".to_owned(), |kind| kind.to_string());
        let newest_first = |kind: Option<Kind>| {
            all.iter().rev().filter(move |artifact| kind.is_none_or(|kind| artifact.body.kind() == kind))
        };
        match self {
            Self::Last(Some(said)) if wanted.is_some_and(|wanted| wanted != *said) => {
                Err(SessionFault::UnknownArtifact { kind: noun(wanted), given: format!("last {said}") }
                    .into())
            }
            Self::Last(said) => {
                let kind = wanted.or(*said);
                let hint = match kind {
                    Some(Kind::Patch) => "`code patch <title>` proposes one.",
                    Some(Kind::Checkpoint) => "Take one with `code checkpoint [title]`.",
                    _ => "`code artifacts` lists what it has.",
                };
                // To someone who only looks, an edit that was made at once is a patch too.
                let is_edit = |body: &Body| {
                    matches!(body, Body::Change { cause: Cause::Edit | Cause::Write | Cause::Patch, .. })
                };
                let takes_edits = wanted.is_none() && kind == Some(Kind::Patch);
                let fits =
                    |body: &Body| kind.is_none_or(|kind| body.kind() == kind) || takes_edits && is_edit(body);
                all.iter()
                    .rfind(|artifact| fits(&artifact.body))
                    .ok_or_else(|| SessionFault::NoArtifact { kind: noun(kind), hint }.into())
            }
            Self::Named(given) => {
                let title = given.to_lowercase();
                let has_title = |artifact: &&Artifact| {
                    artifact.body.title().is_some_and(|own| own.to_lowercase() == title)
                };
                // An approver was shown what an id stands for, so no later title may take its place.
                let by_id = newest_first(wanted).find(|artifact| artifact.id.0 == *given);
                if let Some(artifact) = by_id.or_else(|| newest_first(wanted).find(has_title)) {
                    return Ok(artifact);
                }
                // Without its underscore, "check" would be the start of every checkpoint's id.
                let starts =
                    |artifact: &&Artifact| given.contains('_') && artifact.id.0.starts_with(given.as_str());
                match newest_first(wanted).filter(starts).collect::<Vec<_>>().as_slice() {
                    [] => {
                        Err(SessionFault::UnknownArtifact { kind: noun(wanted), given: headline(given, 60) }
                            .into())
                    }
                    [artifact] => Ok(artifact),
                    several => {
                        let ids: Vec<&String> = several.iter().map(|artifact| &artifact.id.0).collect();
                        Err(Refusal::Ambiguous { given: given.clone(), matches: some_of(&ids) })
                    }
                }
            }
        }
    }
}
