//! The coder's loop: ask the model, run its calls as commands, repeat until the attempt ends.

mod ask;
mod prompt;
mod waking;

use std::sync::Arc;
use std::time::Duration;

use marina_engine::ids::{AttemptId, Name};
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Reply};
use marina_engine::session::{Assignment, Attempt, Command, Ending};
use marina_engine::source::{ChangeKind, Diff, TreeId};
use marina_engine::text::head_and_tail;
use marina_engine::verb::{self, Call};
use marina_engine::{crew, present};
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::prompt::{brief, data_briefing};
pub(crate) use self::waking::wake;
use crate::caller::Caller;
use crate::scope::Scope;
use crate::workforce::Engagement;
use crate::{crews, mail};

const TOOL_RESULT_BYTES: usize = 64 << 10;
const EMPTY_ANSWERS_IN_A_ROW: u32 = 3;

/// What an attempt holds until it has been measured, so that nothing else starts in its session or for its worker.
pub(crate) struct Tenure {
    pub(crate) _engagement: Option<Engagement>,
    pub(crate) _session: OwnedMutexGuard<()>,
}

/// Sees an attempt to its end, whoever ends it, then measures what changed.
pub(crate) async fn see_through(
    scope: Scope,
    assignment: Assignment,
    tenure: Tenure,
) -> Result<Reply, Refusal> {
    let Assignment { id, model, base, contract, .. } = assignment;
    let (shared, worker) = (scope.shared(), &scope.caller);
    let turn = if worker.is_hosted() { Some(worker.resident.turn().await) } else { None };
    // In a task of its own, a panic ends the attempt as failed and does not leave it active for ever.
    let mut work = tokio::spawn(work(scope.clone(), id.clone(), model));
    let out_of_time = async {
        match contract.budget_ms {
            Some(ms) => shared.seams.clock.sleep(Duration::from_millis(ms)).await,
            None => std::future::pending().await,
        }
    };
    let worked = tokio::select! {
        biased;
        worked = &mut work => worked,
        () = out_of_time => {
            stop(&scope, "Its time budget ran out.").await?;
            work.await
        }
    };
    if let Err(why) = worked.unwrap_or(Err(Refusal::Internal("the coder panicked")))
        && !shared.closing.is_cancelled()
    {
        turn_to_the_crew(&scope, &why).await;
        scope.execute(Command::Fail { attempt: id.clone(), reason: why.to_string() }).await?;
    }
    if shared.closing.is_cancelled() {
        stop(&scope, "Marina was closed.").await?;
    }
    wind_up(&scope, &id).await?;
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
    drop((turn, tenure));
    Ok(Reply::Finished { attempt: Box::new(attempt), evidence, diff, unrevertable })
}

/// What differs from the attempt's start. Ignored files and outputs that it wrote are in no snapshot, so they are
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

async fn stop(scope: &Scope, reason: &str) -> Result<(), Refusal> {
    match scope.session.execute(&Name::system(), Command::Stop { reason: reason.to_owned() }).await {
        Ok(_) | Err(Refusal::NothingToStop) => Ok(()),
        Err(why) => Err(why),
    }
}

/// A lead that cannot go on leaves its crew the chance to submit what is there.
async fn turn_to_the_crew(scope: &Scope, why: &Refusal) {
    let (shared, lead) = (scope.shared(), &scope.caller.name);
    let roster = scope.session.read(|session| {
        let roster = session.active().into_iter().flat_map(|attempt| &attempt.assignment.roster);
        roster.filter(|name| session.has_member(name)).cloned().collect::<Vec<_>>()
    });
    for member in &roster {
        let text =
            format!("I cannot go on ({why}). If the task is done, submit it: summary with submit crew.");
        mail::notify(shared, lead, member, text).await;
    }
    tokio::select! {
        biased;
        () = shared.workforce.until_asleep(&roster) => {}
        () = scope.caller.dismissed() => {}
    }
}

/// Ends the crew that was formed around the attempt.
async fn wind_up(scope: &Scope, id: &AttemptId) -> Result<(), Refusal> {
    let (team, ending) = scope
        .session
        .read(|session| (session.team().cloned(), session.attempt(id).and_then(Attempt::ending).cloned()));
    if let Some(team) = team.filter(|team| team.is_for_attempt) {
        let ending = if let Some(Ending::Submitted { summary, .. }) = ending {
            crew::Action::Complete(summary)
        } else {
            crew::Action::Dissolve
        };
        crews::release(scope.shared(), &team, ending).await?;
    }
    if scope.caller.is_hosted() {
        mail::set_aside(scope.shared(), &scope.caller.name).await?;
    }
    Ok(())
}

/// Puts the messages that have come for a worker into its conversation.
pub(crate) async fn read_mail(scope: &Scope) -> Result<(), Refusal> {
    mail::collect(&scope.caller, async |letter| {
        scope.execute(Command::Remind(letter.quoted())).await.map(drop)
    })
    .await
}

async fn work(scope: Scope, id: AttemptId, model: String) -> Result<(), Refusal> {
    if !scope.caller.is_hosted() {
        scope.caller.dismissed().await;
        return Ok(());
    }
    let is_active = || scope.session.read(|session| session.active().map(Attempt::id) == Some(&id));
    let act = async |call| act(&scope.caller, Some(&scope), call).await;
    let mut empty_answers = 0;
    while is_active() {
        read_mail(&scope).await?;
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
                0 => act(verb::summary_call(&turn.text)).await.0,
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
            let (text, is_error) = act(verb::parse_tool_call(&call)).await;
            scope.execute(Command::AnswerCall { call_id: call.id, text, is_error }).await?;
        }
    }
    Ok(())
}

/// Runs one call. Returns what the model is told, and whether that is an error.
async fn act(caller: &Arc<Caller>, scope: Option<&Scope>, call: Result<Call, Refusal>) -> (String, bool) {
    let result = match call.clone() {
        Ok(call) => execute(caller, call).await,
        Err(refusal) => Err(refusal),
    };
    let (text, is_error) = match &result {
        Ok(reply) => (present::reply(reply).to_string(), !reply.is_ok()),
        Err(refusal) => (refusal.to_string(), true),
    };
    // What an agent learns from the world is not for everyone in its session.
    let is_private =
        |call: &Call| call.verb.family == verb::Family::World && call.verb.reach == verb::Reach::Reads;
    if let Some(scope) = scope.filter(|_| !call.as_ref().is_ok_and(is_private)) {
        scope.announce(Notice::Acted { call: call.ok(), result });
    }
    (head_and_tail(&text, TOOL_RESULT_BYTES).into_owned(), is_error)
}

/// Boxed, because the command that started this loop is among those that a call could name.
fn execute(caller: &Arc<Caller>, call: Call) -> crate::seams::Pending<'_, Result<Reply, Refusal>> {
    Box::pin(caller.execute(call))
}
