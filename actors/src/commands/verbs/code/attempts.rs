//! Giving a task, steering and stopping it, and the coder's reports.

use super::records;
use crate::agents::{attempts, workers};
use crate::context::Scope;
use crate::evidence::submission::{submit, submitted_attempt};
use crate::world::{crews, mail, memory};
use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::session::{Blocker, Command, Event, Kind, NoteKind, Session};
use marina_engine::verb::{AttemptReply, AttemptVerb, RecordReply, Reply};

pub(crate) async fn handle(scope: &Scope, verb: AttemptVerb) -> Result<Reply, Refusal> {
    match verb {
        AttemptVerb::Do { task } => attempts::dispatch(scope, task, None).await,
        AttemptVerb::Assign { agent, text } => attempts::dispatch(scope, text, Some(&agent)).await,
        AttemptVerb::Steer { text } => attempts::steer(scope, text).await,
        AttemptVerb::Stop => match (workers::stop_race(&scope.caller).await?, attempts::stop(scope).await) {
            (true, Err(Refusal::Attempt(AttemptFault::NothingToStop))) => {
                Ok(AttemptReply::Stopped { attempt: None }.into())
            }
            (_, stopped) => stopped,
        },
        AttemptVerb::Summary { submit, not_done, text } => {
            scope.execute(Command::LeaveUndone(not_done)).await?;
            summary(scope, text, submit.is_some()).await
        }
        AttemptVerb::Blocked { kind, text } => blocked(scope, kind.unwrap_or_default(), text).await,
        AttemptVerb::Assume { text } => assume(scope, text).await,
        AttemptVerb::Declare { text } => {
            scope.execute(Command::DeclareTestChanges(text)).await.map(|_| AttemptReply::Declared {}.into())
        }
    }
}

/// From the assignee it is a submission. Marina first runs whatever checks the contract still lacks, and
/// then the proof that they were not weakened.
async fn summary(scope: &Scope, summary: String, for_crew: bool) -> Result<Reply, Refusal> {
    let Some(attempt) = submitted_attempt(scope, for_crew)? else {
        let recorded = records::note(scope, NoteKind::Summary, summary.clone()).await?;
        // While an attempt is active, it is only progress.
        if scope.read(|session| session.active().is_none()) {
            memory::deposit(scope, &summary).await?;
        }
        return Ok(recorded);
    };
    let overdue = || attempt.overdue(scope.shared().clock.now());
    if !for_crew && !attempt.assignment.roster.is_empty() && scope.caller.is_hosted() && overdue().is_none() {
        hear_the_crew_out(scope).await?;
    }
    submit(scope, &attempt, summary, for_crew, overdue()).await
}

/// A review that is under way is worth its cost only if the lead reads it.
async fn hear_the_crew_out(scope: &Scope) -> Result<(), Refusal> {
    crews::wait(scope).await?;
    mail::read_out(scope).await?;
    if scope.read(Session::has_unread) { Err(AttemptFault::UnreadSteering.into()) } else { Ok(()) }
}

async fn blocked(scope: &Scope, kind: Blocker, reason: String) -> Result<Reply, Refusal> {
    let is_answered =
        scope.read(|session| session.active().is_some_and(|attempt| attempt.would_answer(kind)));
    let id = scope.shared().new_artifact_id(if is_answered { Kind::Assumption } else { Kind::Handoff });
    match scope.execute(Command::Block { id, kind, reason }).await?.pop() {
        Some(Event::Assumed { .. }) => Ok(AttemptReply::NobodyToAsk {}.into()),
        _ => Ok(AttemptReply::Blocked {}.into()),
    }
}

async fn assume(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    let id = scope.shared().new_artifact_id(Kind::Assumption);
    scope.execute(Command::Assume { id: id.clone(), text }).await?;
    Ok(RecordReply::Recorded { id, kind: Kind::Assumption }.into())
}
