//! The session's notes, tasks and artifacts.

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::count;
use marina_engine::project::source::LineRange;
use marina_engine::session::{Body, Command, Draft, Kind, NoteKind, Reference, Session, Task};
use marina_engine::verb::{ListedArtifact, RecordReply, RecordVerb, Reply, TaskRow, Title, TodoStep};

use crate::context::Scope;

pub(crate) async fn handle(scope: &Scope, verb: RecordVerb) -> Result<Reply, Refusal> {
    match verb {
        RecordVerb::Artifacts { kind, .. } => Ok(artifacts(scope, kind)),
        RecordVerb::Show { artifact_id, lines } => show(scope, &artifact_id, lines).await,
        RecordVerb::Thread => {
            let (artifacts, omitted) = latest(scope, |body| matches!(body, Body::Note { .. }));
            Ok(RecordReply::Notes { artifacts, omitted }.into())
        }
        RecordVerb::Plan { text } => note(scope, NoteKind::Plan, text).await,
        RecordVerb::Todo { text } => {
            let (id, steps) = (
                scope.shared().new_artifact_id(Kind::Todo),
                TodoStep::list(&scope.shared().services.codec.masked(&text)),
            );
            scope
                .execute(Command::Record(Draft {
                    id: id.clone(),
                    body: Body::Note { kind: NoteKind::Todo, text },
                }))
                .await?;
            Ok(RecordReply::Todo { id, steps }.into())
        }
        RecordVerb::Decision { text } => note(scope, NoteKind::Decision, text).await,
        RecordVerb::Observe { text } => note(scope, NoteKind::Observation, text).await,
        RecordVerb::Task { title: Some(Title(title)) } => add_task(scope, title).await,
        RecordVerb::Task { title: None } => Ok(RecordReply::SessionTasks { tasks: scope.read(tasks) }.into()),
    }
}

pub(crate) fn artifacts(scope: &Scope, kind: Option<Kind>) -> Reply {
    let (artifacts, omitted) = latest(scope, |body| kind.is_none_or(|kind| body.kind() == kind));
    RecordReply::Artifacts { kind, artifacts, omitted }.into()
}

/// The newest artifacts that are `wanted`, oldest first, and how many older ones there are.
fn latest(scope: &Scope, wanted: impl Fn(&Body) -> bool) -> (Vec<ListedArtifact>, usize) {
    scope.read(|session| {
        let matching = session.artifacts().iter().filter(|artifact| wanted(&artifact.body));
        let omitted = matching.clone().count().saturating_sub(limits::LISTED_ROWS);
        (matching.skip(omitted).map(ListedArtifact::of).collect(), omitted)
    })
}

async fn show(scope: &Scope, reference: &Reference, range: Option<LineRange>) -> Result<Reply, Refusal> {
    let id = scope.find_artifact(reference, None)?.id;
    let opened = scope.open_artifact(&id).await?;
    let Some(LineRange { first, last }) = range else { return Ok(RecordReply::shown(opened).into()) };
    let text = if opened.texts.is_empty() { opened.text().to_string() } else { opened.texts.join("\n") };
    let total_lines = text.lines().count() as u64;
    if first > total_lines {
        return Err(Refusal::Declined(format!("{id} has only {}.", count(total_lines, "line"))));
    }
    let numbered = text.lines().zip(1..=last.unwrap_or(u64::MAX));
    let lines = numbered.filter(|(_, number)| *number >= first).map(|(line, _)| line.to_owned());
    Ok(RecordReply::ShownLines { id, first_line: first, lines: lines.collect(), total_lines }.into())
}

pub(crate) async fn note(scope: &Scope, kind: NoteKind, text: String) -> Result<Reply, Refusal> {
    let id = scope.shared().new_artifact_id(kind.into());
    scope.execute(Command::Record(Draft { id: id.clone(), body: Body::Note { kind, text } })).await?;
    Ok(RecordReply::Recorded { id, kind: kind.into() }.into())
}

fn tasks(session: &Session) -> Vec<TaskRow> {
    let latest = session.tasks().iter().rev().take(limits::LISTED_ROWS).rev();
    latest.map(|task| TaskRow::of(task, session.attempt_at(task.id))).collect()
}

async fn add_task(scope: &Scope, title: String) -> Result<Reply, Refusal> {
    scope.read(|session| session.require_contributor(&scope.caller.name))?;
    let id = scope.shared().number_task(&scope.caller.name, Some(scope.id.clone())).await?;
    scope.execute(Command::AddTask(Task { id, title: title.clone() })).await?;
    Ok(RecordReply::TaskAdded { id, title }.into())
}
