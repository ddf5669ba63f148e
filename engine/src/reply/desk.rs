//! A session at a glance, with what can be done in it. It is as recorded, so making one reads no file.

use serde::{Deserialize, Serialize};

use super::Activity;
use crate::base::aggregate::Timestamp;
use crate::base::ids::{ArtifactId, AttemptId, Name, SessionId};
use crate::base::limits;
use crate::base::text::headline;
use crate::session::{Artifact, Attempt, Header, Phase, Session};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Desk {
    pub session: SessionRow,
    /// The latest effect that is under way.
    pub doing: Option<String>,
    /// The latest, newest first, as are the next two.
    pub attempts: Vec<AttemptRow>,
    pub history: Vec<Happening>,
    pub artifacts: Vec<ArtifactRow>,
    /// The latest verdict, which may be about other bytes than the present ones.
    pub verification: Option<Recorded>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    pub id: SessionId,
    pub title: String,
    pub workspace: String,
    pub status: String,
    pub activity: String,
    pub started_at: Timestamp,
    pub attempt_count: usize,
    pub latest: Option<AttemptRow>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttemptRow {
    pub id: AttemptId,
    pub title: String,
    pub status: &'static str,
    pub review: Option<String>,
    pub worker: Name,
    pub started_at: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct Happening {
    pub at: Timestamp,
    pub by: Name,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ArtifactRow {
    pub id: ArtifactId,
    pub kind: String,
    pub headline: String,
    pub by: Name,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    pub receipt: ArtifactId,
    pub status: String,
    pub reason: String,
}

/// A form whose result is a command, so that no client needs to know what is possible when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub name: String,
    pub label: String,
    /// What sending it does.
    pub effect: String,
    /// Each field that has a value is added to this.
    pub command: String,
    pub fields: Vec<Field>,
    /// The session that it is addressed to, and the attempt that must still be active there.
    pub session_id: Option<SessionId>,
    pub run_id: Option<AttemptId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: FieldKind,
    /// It stands before the value.
    pub prefix: String,
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// As typed.
    Text,
    /// One line, in double quotes.
    Path,
    /// The prefix alone.
    Checkbox,
}

impl Desk {
    /// `header` is the session's, with its folder as it is now.
    pub fn of(session: &Session, header: Header, activity: Activity, reader: &Name) -> Self {
        let history = session.history().iter().rev();
        let artifact = |Artifact { id, stamp, body, .. }: &Artifact| ArtifactRow {
            id: id.clone(),
            kind: body.kind().to_string(),
            headline: body.headline(),
            by: stamp.by.clone(),
            at: stamp.at,
        };
        let takes_requests = header.phase == Phase::Open && session.may_be_targeted_by(reader);
        Self {
            doing: session.pending().values().last().map(|pending| pending.intent.to_string()),
            attempts: session.attempts().iter().rev().take(limits::LISTED_ROWS).map(AttemptRow::of).collect(),
            history: history
                .map(|(stamp, text)| Happening { at: stamp.at, by: stamp.by.clone(), text: text.clone() })
                .collect(),
            artifacts: session.artifacts().iter().rev().take(limits::LISTED_ROWS).map(artifact).collect(),
            verification: session.receipt(None).map(|(receipt, report)| Recorded {
                receipt: receipt.clone(),
                status: report.verdict.state.to_string(),
                reason: report.verdict.reason.clone(),
            }),
            actions: if takes_requests { actions(session) } else { Vec::new() },
            session: SessionRow::of(session, header, activity),
        }
    }
}

impl SessionRow {
    pub fn of(session: &Session, header: Header, activity: Activity) -> Self {
        Self {
            id: header.id,
            title: header.title,
            workspace: header.root,
            status: header.phase.to_string(),
            activity: activity.to_string(),
            started_at: header.started,
            attempt_count: session.attempts().len(),
            latest: session.attempts().last().map(AttemptRow::of),
        }
    }
}

impl AttemptRow {
    fn of(attempt: &Attempt) -> Self {
        Self {
            id: attempt.id().clone(),
            title: headline(&attempt.assignment.request, limits::TITLE_CHARS),
            status: attempt.status(),
            review: attempt.review.as_ref().map(|(_, review)| review.to_string()),
            worker: attempt.assignment.worker.clone(),
            started_at: attempt.started,
        }
    }
}

impl Action {
    pub fn new(name: &str, label: &str, effect: &str, command: impl Into<String>) -> Self {
        let [name, label, effect] = [name, label, effect].map(str::to_owned);
        Self { name, label, effect, command: command.into(), ..Self::default() }
    }

    pub fn stop(session: &SessionId) -> Self {
        let effect = "Ends the active attempt and whatever runs in the session. Changes stay.";
        Self::new("stop", "Stop", effect, format!("stream stop {session}"))
    }

    #[must_use]
    pub fn with(mut self, kind: FieldKind, name: &str, label: &str, prefix: &str) -> Self {
        let [name, label, prefix] = [name, label, prefix].map(str::to_owned);
        self.fields.push(Field { name, label, kind, prefix, is_required: kind != FieldKind::Checkbox });
        self
    }

    /// The command for these values. The error is a required field that has none.
    pub fn line<'a>(&self, value_of: impl Fn(&Field) -> &'a str) -> Result<String, &Field> {
        self.fields.iter().try_fold(self.command.clone(), |line, field| {
            Ok(match (value_of(field).trim(), field.kind) {
                ("", _) if field.is_required => return Err(field),
                ("", _) => line,
                (text, FieldKind::Text) => format!("{line}{}{text}", field.prefix),
                (path, FieldKind::Path) => format!("{line}{}\"{path}\"", field.prefix),
                (_, FieldKind::Checkbox) => line + &field.prefix,
            })
        })
    }
}

fn actions(session: &Session) -> Vec<Action> {
    use FieldKind::{Checkbox, Path, Text};
    let id = &session.header().id;
    let request = match session.active() {
        Some(attempt) => Action {
            run_id: Some(attempt.id().clone()),
            ..Action::new(
                "request",
                "Review steering",
                "The working coder reads this before its next step.",
                "code do",
            )
        },
        None => Action::new(
            "request",
            "Review request",
            "Gives the coder a task. It may change files and run commands.",
            "code do",
        )
        .with(Checkbox, "verify", "It must pass the project's checks", " verification:candidate"),
    };
    let checks = "Runs the project's checks on a capture of its source.";
    let delivery = "Runs the manifest's checks on its files alone, in a clean directory.";
    let image = "Sends the image to the session's model, and keeps its answer.";
    let mut actions = vec![
        request.with(Text, "request", "Request", " -- "),
        Action::new("checks", "Review project checks", checks, "code verify candidate"),
        Action::new("delivery", "Review delivery check", delivery, "code verify delivery").with(
            Path,
            "manifest",
            "Manifest",
            " manifest:",
        ),
    ];
    if session.native().is_none() {
        let mut see = Action::new("image", "Inspect image", image, "code see")
            .with(Path, "image", "Image", " ")
            .with(Text, "question", "Question", " ");
        see.fields[1].is_required = false;
        actions.push(see);
    }
    actions.iter_mut().for_each(|action| action.session_id = Some(id.clone()));
    actions.extend((session.active().is_some() || !session.pending().is_empty()).then(|| Action::stop(id)));
    actions
}
