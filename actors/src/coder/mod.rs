//! The coder's loop: ask the model, run its calls as commands, repeat until the attempt ends.

mod ask;
mod prompt;

use marina_engine::ids::{AttemptId, Name};
use marina_engine::present;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Reply};
use marina_engine::session::{Assignment, Command, Ending};
use marina_engine::source::{ChangeKind, Diff, TreeId};
use marina_engine::text::head_and_tail;
use marina_engine::verb::{self, Call};
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::prompt::brief;
use crate::scope::Scope;

const TOOL_RESULT_BYTES: usize = 64 << 10;
const EMPTY_ANSWERS_IN_A_ROW: u32 = 3;

/// Works until the attempt ends, whoever ends it, then measures what changed. The worker's `turn` keeps
/// its next attempt from starting before that.
pub(crate) async fn see_through(
    scope: Scope,
    assignment: Assignment,
    turn: OwnedMutexGuard<()>,
) -> Result<Reply, Refusal> {
    let Assignment { id, model, base, .. } = assignment;
    // In a task of its own, a panic ends the attempt as failed and does not leave it active for ever.
    let worked = tokio::spawn(work(scope.clone(), model))
        .await
        .unwrap_or(Err(Refusal::Internal("the coder panicked")));
    if scope.shared().closing.is_cancelled() {
        let stop = Command::Stop { reason: "Marina was closed.".to_owned() };
        scope
            .session
            .execute(&Name::system(), stop)
            .await
            .map(drop)
            .or_else(|why| if why == Refusal::NothingToStop { Ok(()) } else { Err(why) })?;
    } else if let Err(why) = worked {
        scope.execute(Command::Fail { attempt: id.clone(), reason: why.to_string() }).await?;
    }
    let (diff, unrevertable) = match measure(&scope, &id, base).await {
        Ok((diff, ignored)) => (Ok(diff), ignored),
        Err(why) => (Err(why), Vec::new()),
    };
    if let Ok(diff) = &diff {
        scope.execute(Command::Measure { attempt: id.clone(), files: diff.files.clone() }).await?;
    }
    let attempt = scope
        .session
        .read(|session| session.attempt(&id).cloned())
        .ok_or(Refusal::Internal("an attempt is missing"))?;
    let evidence = match attempt.ending() {
        Some(Ending::Submitted { evidence, .. }) => evidence.clone(),
        _ => scope.assess(&id).await?.1,
    };
    drop(turn);
    Ok(Reply::Finished { attempt: Box::new(attempt), evidence, diff, unrevertable })
}

/// What differs from the attempt's start. Ignored files that it wrote are in no snapshot, so they are
/// taken from its record of changes, and also named apart.
async fn measure(scope: &Scope, id: &AttemptId, base: TreeId) -> Result<(Diff, Vec<String>), Refusal> {
    let mut written = scope.session.read(|session| session.written(id));
    let measured = scope.in_folder(move |folder| {
        let mut diff = folder.compare(&base, &folder.snapshot()?.tree, None)?;
        diff.files.iter().for_each(|file| drop(written.remove(&file.path)));
        written.retain(|path, file| file.kind != ChangeKind::Added || folder.exists(path));
        let ignored = if written.is_empty() {
            Vec::new()
        } else {
            folder.absent_from(&base, written.keys().cloned().collect())?
        };
        diff.files.extend(ignored.iter().filter_map(|path| written.remove(path)));
        Ok((diff, ignored))
    });
    let (mut diff, ignored) = measured.await?;
    diff.text = scope.shared().ground.codec.masked(&diff.text);
    Ok((diff, ignored))
}

async fn work(scope: Scope, model: String) -> Result<(), Refusal> {
    let is_active = || scope.session.read(|session| session.active().is_some());
    let mut empty_answers = 0;
    while is_active() {
        let turn = ask::ask(&scope, &model).await?;
        empty_answers =
            if turn.calls.is_empty() && turn.text.trim().is_empty() { empty_answers + 1 } else { 0 };
        if empty_answers >= EMPTY_ANSWERS_IN_A_ROW {
            return Err(Refusal::Outside(format!(
                "{model} gave {EMPTY_ANSWERS_IN_A_ROW} empty answers in a row."
            )));
        }
        if turn.calls.is_empty() && is_active() {
            // An answer with no call is the model's last word, so it is held to the same contract as a summary.
            let reminder = match empty_answers {
                0 => act(&scope, verb::summary_call(&turn.text)).await.0,
                _ => prompt::NUDGE.to_owned(),
            };
            if is_active() {
                scope.execute(Command::Remind(reminder)).await?;
            }
        }
        // In order, so that two edits of one file cannot race.
        for call in turn.calls {
            if !is_active() {
                break;
            }
            let (text, is_error) = act(&scope, verb::parse_tool_call(&call)).await;
            scope.execute(Command::AnswerCall { call_id: call.id, text, is_error }).await?;
        }
    }
    Ok(())
}

/// Runs one call. Returns what the model is told, and whether that is an error.
async fn act(scope: &Scope, call: Result<Call, Refusal>) -> (String, bool) {
    let result = match call.clone() {
        Ok(call) => execute(scope, call).await,
        Err(refusal) => Err(refusal),
    };
    let (text, is_error) = match &result {
        Ok(reply) => (present::reply(reply).to_string(), !reply.is_ok()),
        Err(refusal) => (refusal.to_string(), true),
    };
    scope.announce(Notice::Acted { call: call.ok(), result });
    (head_and_tail(&text, TOOL_RESULT_BYTES).into_owned(), is_error)
}

/// Boxed, because the command that started this loop is among those that a call could name.
fn execute(scope: &Scope, call: Call) -> crate::seams::Pending<'_, Result<Reply, Refusal>> {
    Box::pin(scope.caller.execute(call))
}
