//! The session's notes, reports, tasks, artifacts and history.

use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::count;
use marina_engine::present;
use marina_engine::project::source::LineRange;
use marina_engine::reply::Reply;
use marina_engine::session::{
    Artifact, Blocker, Body, Command, Draft, Event, Kind, NoteKind, Reference, Task,
};

use crate::context::Scope;

pub(super) fn history(scope: &Scope) -> Reply {
    Reply::History(scope.session.read(|session| session.history().iter().cloned().collect()))
}

pub(super) fn artifacts(scope: &Scope, kind: Option<Kind>) -> Reply {
    let (artifacts, omitted) = latest(scope, |body| kind.is_none_or(|kind| body.kind() == kind));
    Reply::Artifacts { kind, artifacts, omitted }
}

pub(super) fn thread(scope: &Scope) -> Reply {
    let (notes, omitted) = latest(scope, |body| matches!(body, Body::Note { .. }));
    Reply::Thread { notes, omitted }
}

/// The newest artifacts that are `wanted`, oldest first, and how many older ones there are.
fn latest(scope: &Scope, wanted: impl Fn(&Body) -> bool) -> (Vec<Artifact>, usize) {
    scope.session.read(|session| {
        let matching = session.artifacts().iter().filter(|artifact| wanted(&artifact.body));
        let omitted = matching.clone().count().saturating_sub(limits::LISTED_ROWS);
        (matching.skip(omitted).cloned().collect(), omitted)
    })
}

pub(super) async fn show(
    scope: &Scope,
    reference: &Reference,
    range: Option<LineRange>,
) -> Result<Reply, Refusal> {
    let id =
        scope.session.read(|session| session.find(reference, None).map(|artifact| artifact.id.clone()))?;
    let opened = scope.open_artifact(&id).await?;
    let Some(LineRange { first, last }) = range else { return Ok(Reply::Shown(opened)) };
    let text = if opened.texts.is_empty() {
        present::reply(&Reply::Shown(opened)).to_string()
    } else {
        opened.texts.join("\n")
    };
    let total_lines = text.lines().count() as u64;
    if first > total_lines {
        return Err(Refusal::Outside(format!("{id} has only {}.", count(total_lines, "line"))));
    }
    let lines = text
        .lines()
        .zip(1..=last.unwrap_or(u64::MAX))
        .filter(|(_, number)| *number >= first)
        .map(|(line, _)| line.to_owned());
    Ok(Reply::ShownLines { id, first_line: first, lines: lines.collect(), total_lines })
}

pub(super) async fn note(scope: &Scope, kind: NoteKind, text: String) -> Result<Reply, Refusal> {
    let id = scope.shared().new_artifact_id(kind.into());
    scope.execute(Command::Record(Draft { id: id.clone(), body: Body::Note { kind, text } })).await?;
    Ok(Reply::Recorded { id, kind: kind.into() })
}

pub(super) async fn task(scope: &Scope, title: String) -> Result<Reply, Refusal> {
    if title.is_empty() {
        return Ok(Reply::Tasks(scope.session.read(|session| {
            let attempt_at = |task: &Task| {
                session.attempts().iter().rfind(|attempt| attempt.assignment.task == task.id).cloned()
            };
            let tasks = session.tasks().iter().rev().take(limits::LISTED_ROWS).rev();
            tasks.map(|task| (task.clone(), attempt_at(task))).collect()
        })));
    }
    scope.session.read(|session| session.require_contributor(&scope.caller.name))?;
    let task = Task { id: scope.number_task().await?, title };
    scope.execute(Command::AddTask(task.clone())).await?;
    Ok(Reply::TaskAdded(task))
}

pub(super) async fn blocked(scope: &Scope, kind: Blocker, reason: String) -> Result<Reply, Refusal> {
    let is_answered =
        scope.session.read(|session| session.active().is_some_and(|attempt| attempt.would_answer(kind)));
    let id = scope.shared().new_artifact_id(if is_answered { Kind::Assumption } else { Kind::Handoff });
    match scope.execute(Command::Block { id, kind, reason }).await?.pop() {
        Some(Event::Assumed { .. }) => Ok(Reply::Answered),
        _ => Ok(Reply::Blocked),
    }
}

pub(super) async fn assume(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    let id = scope.shared().new_artifact_id(Kind::Assumption);
    scope.execute(Command::Assume { id: id.clone(), text }).await?;
    Ok(Reply::Recorded { id, kind: Kind::Assumption })
}
