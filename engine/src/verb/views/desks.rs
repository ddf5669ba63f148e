//! Desks: a session at a glance, personal or published on a canvas.

use std::collections::BTreeMap;

use super::streams::{Participant, participant};
use crate::base::aggregate::Timestamp;
use crate::base::ids::{ArtifactId, AttemptId, Label, Name, TaskId};
use crate::base::limits;
use crate::base::text::{count, headline, in_words};
use crate::evidence::verdict::Report;
use crate::session::{Artifact, Attempt, Happening, Header, Phase, Session};
use crate::verb::action::Action;
use crate::verb::code::{Activity, SessionView};
use crate::verb::fields::{option, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, quiet, replies, time, view, warning};
use crate::world::board::Posting;
use crate::world::canvas::{Canvas, Node};

/// How many lines of a desk's history and of its artifacts are worded.
const DESK_ROWS: usize = 5;

verbs! { DeskVerb;
    /// List your sessions and your workers', with what each is doing
    List -> Desks = world("desk list", OPEN, Reads).immediate().for_screens();
    /// Show a session's activity, artifacts and recorded verification
    Open { session: Option<String> = word("session") } -> Desk = world("desk", OPEN, Reads).immediate().for_screens();
    /// List the canvases and their published desks
    Canvases -> Canvases = world("canvas list", OPEN, Reads).aliases(&["canvas"]).immediate().for_screens();
    /// Make a canvas
    CreateCanvas { name: Label = word("name") } -> Canvases = world("canvas create", OPEN, Records).for_screens();
    /// Publish a session's desk; that gives nobody access
    Publish {
        name: Label = word("canvas"),
        session: Option<String> = word("session"),
        task: Option<TaskId> = option("<id>"),
        participant: Option<String> = option("<name>")
    } -> Published = world("canvas publish", OPEN, Records).for_screens();
    /// Show as much of a published desk as you may see
    OpenPublished { name: Label = word("canvas"), id: u64 = word("desk") } -> Panel = world("canvas open", OPEN, Reads).immediate().for_screens();
    /// Take a desk off a canvas, or remove an empty canvas
    Remove { name: Label = word("canvas"), id: Option<u64> = word("desk") } -> Canvases = world("canvas remove", OPEN, Records).for_screens();
}

replies! { DeskReply;
    /// Newest first.
    Desks { sessions: Vec<SessionRow> },
    Desk { desk: Box<Desk> },
    /// The action that makes a canvas is named `+`. One that removes is named for its canvas, and then its desk's number.
    Canvases { canvases: BTreeMap<Label, Canvas>, actions: Vec<Action> },
    Published { canvas: Label, node: Node },
    /// Each part is there only if the reader may see it anyway.
    Panel { canvas: Label, node: Node, desk: Option<Box<Desk>>, task: Option<Box<Posting>>, participant: Option<Box<Participant>> },
}

view! {
    /// `header` is the session's, with its folder as it is now.
    Desk(session => &Session, header => &Header, activity => Activity, reader => &Name) {
        session: SessionRow = SessionRow::of(session, header, activity),
        /// The latest effect that is under way.
        doing: Option<String> = session.awaited().last().map(|pending| pending.intent.to_string()),
        /// The latest attempts, newest first, as are the history and the artifacts.
        attempts: Vec<AttemptRow> = session.attempts().iter().rev().take(limits::LISTED_ROWS).map(AttemptRow::of).collect(),
        history: Vec<Happening> = session.history().iter().rev().cloned().collect(),
        artifacts: Vec<ArtifactRow> = session.artifacts().iter().rev().take(limits::LISTED_ROWS).map(ArtifactRow::of).collect(),
        /// The latest verdict, which may be about other bytes than the present ones.
        verification: Option<RecordedVerdict> = session.receipt(None).map(RecordedVerdict::of),
        actions: Vec<Action> = match header.phase == Phase::Open && session.may_be_targeted_by(reader) {
            true => Action::of_session(session),
            false => Vec::new(),
        },
    }
}

view! {
    SessionRow(session => &Session, header => &Header, activity => Activity) {
        #[serde(flatten)]
        header: SessionView = SessionView::of(header),
        activity: String = activity.to_string(),
        attempt_count: usize = session.attempts().len(),
        latest: Option<AttemptRow> = session.attempts().last().map(AttemptRow::of),
    }
}

view! {
    AttemptRow(attempt => &Attempt) {
        id: AttemptId = attempt.id().clone(),
        title: String = headline(&attempt.assignment.request, limits::TITLE_CHARS),
        status: &'static str = attempt.status(),
        review: Option<String> = attempt.review.as_ref().map(|(_, review)| review.to_string()),
        worker: Name = attempt.assignment.assignee.clone(),
        started_at: Timestamp = attempt.started,
        is_undone: bool = attempt.is_undone,
    }
}

view! {
    ArtifactRow(Artifact { id, stamp, body, .. } => &Artifact) {
        id: ArtifactId = id.clone(),
        kind: String = body.kind().to_string(),
        headline: String = body.headline(),
        by: Name = stamp.by.clone(),
        at: Timestamp = stamp.at,
    }
}

view! {
    RecordedVerdict((receipt, report) => (&ArtifactId, &Report)) {
        receipt: ArtifactId = receipt.clone(),
        status: String = report.verdict.state.to_string(),
        reason: String = report.verdict.reason.clone(),
    }
}

impl Answer for DeskReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Desks { sessions } => {
                Document::rows(sessions.iter().map(session), "You have no sessions. `code start` begins one.")
            }
            Self::Desk { desk: own } => desk(own),
            Self::Canvases { canvases, .. } => canvases.iter().map(canvas).collect::<Document>(),
            Self::Published { canvas, node } => {
                plain(format!("Published {} on {canvas} as desk {}.", node.desk.session, node.id)).and(
                    Tone::Quiet,
                    format!("That gave nobody access. To open it: /panel open {canvas} {}", node.id),
                )
            }
            Self::Panel { canvas, node, desk: own, task, participant: attached } => {
                let closed = || warning("You have no access to its session, and publishing gives none.");
                let task =
                    task.iter().map(|task| format!("Task {} ({}): {}", task.id, task.status, task.title));
                quiet(format!("Desk {} on {canvas}, published by {}", node.id, node.by))
                    .then(own.as_deref().map_or_else(closed, desk))
                    .then(Document::rows(task, ""))
                    .then(Document::rows(attached.as_deref().map(participant), ""))
            }
        }
    }
}

fn session(
    SessionRow { header: SessionView { id, title, .. }, activity, attempt_count, .. }: &SessionRow,
) -> String {
    format!("{id}  {}  {}  {title}", in_words(activity), count(*attempt_count, "attempt"))
}

fn desk(Desk { session, doing, history, artifacts, verification, .. }: &Desk) -> Document {
    let doing = doing.as_ref().map(|doing| format!(": {doing}")).unwrap_or_default();
    let latest = session.latest.iter().map(|attempt| {
        format!("{} ({}): {}", attempt.id, attempt.review.as_deref().unwrap_or(attempt.status), attempt.title)
    });
    let verdict =
        verification.iter().map(|own| format!("Recorded verification: {} — {}", own.status, own.reason));
    let history = history.iter().take(DESK_ROWS).rev();
    let history = history.map(|line| format!("  {}  {}", line.by, headline(&line.text, 100)));
    let artifacts = artifacts.iter().take(DESK_ROWS).rev();
    let artifacts = artifacts.map(|own| format!("  {}  {}", own.id, headline(&own.headline, 100)));
    Document::of(
        Tone::Heading,
        format!("{} · {} · {}{doing}", session.header.title, session.header.id, in_words(&session.activity)),
    )
    .then(Document::rows(latest, ""))
    .then(Document::rows(verdict, "No verification is recorded."))
    .and(Tone::Heading, "Activity")
    .then(Document::rows(history, "  Nothing has happened yet."))
    .and(Tone::Heading, "Artifacts")
    .then(Document::rows(artifacts, "  None yet."))
}

fn canvas((name, canvas): (&Label, &Canvas)) -> Document {
    let node = |Node { id, by, at, desk }: &Node| format!("  {id}  {}  by {by}, {}", desk.session, time(*at));
    Document::of(Tone::Heading, format!("Canvas {name}")).then(Document::rows(
        canvas.nodes.iter().map(node),
        &format!("  No desks. /panel publish {name} adds yours."),
    ))
}
