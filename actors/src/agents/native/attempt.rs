//! An attempt by a native agent: its turns, and Marina's checks between them.

use std::sync::Arc;

use marina_engine::agents::ledger::Charge;
use marina_engine::agents::native::TurnEnd;
use marina_engine::agents::transcript::{self, Message};
use marina_engine::agents::worker::{self, Entry};
use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::session::{Assignment, Command, EffectOutcome, Intent, Session};
use marina_engine::verb::{AttemptReply, Notice, Reply, feedback};

use crate::context::processes::Process;
use crate::context::{Permit, Scope};
use crate::evidence::{ownership, submission};
use crate::world::{mail, spending};

/// The agent has its own instructions and its own memory of earlier tasks.
pub(crate) fn brief(Assignment { request, contract, .. }: &Assignment) -> String {
    let checks = match contract.verification {
        None => "",
        Some(_) if contract.tests_may_change => "\n\nThe project's checks will be run on your change.",
        Some(_) => {
            "\n\nThe project's checks will be run on your change. Do not skip, weaken or remove tests."
        }
    };
    format!("{request}{checks}")
}

/// The end of a turn stands for a summary, so it is held to the attempt's contract like one.
pub(crate) async fn work(scope: Scope, id: AttemptId) -> Result<(), Refusal> {
    let process = scope.shared().processes.of(&scope.caller.name)?;
    let active = || scope.read(|session| session.require_active(&id).ok().cloned());
    // Whoever has the worker's turn is giving it its mail, perhaps as this very task.
    if let Some(_turn) = process.worker.free_turn() {
        mail::read_out(&scope).await?;
    }
    while active().is_some() {
        let summary = turn(&scope, &process, &id).await?;
        let Some(attempt) = active().filter(|_| !scope.read(Session::has_unread)) else { continue };
        let overdue = attempt.overdue(scope.shared().clock.now());
        let submitted = Box::pin(submission::submit(&scope, &attempt, summary, false, overdue));
        let (evidence, receipt) = match submitted.await {
            Ok(Reply::Attempt(AttemptReply::NotSubmitted { evidence, receipt })) => (evidence, receipt),
            Ok(_) | Err(Refusal::Attempt(AttemptFault::UnreadSteering)) => continue,
            Err(why) => return Err(why),
        };
        let (state, doubt) = (evidence.state, evidence.doubt().unwrap_or_default());
        scope.announce(Notice::Trouble(format!("sent back with the checks' output ({state}: {doubt})")));
        scope.execute(Command::Remind(feedback(&evidence, receipt.as_deref()).to_string())).await?;
    }
    Ok(())
}

/// Runs one turn and gives its last words. The prompt is all that the agent has not been told, so nothing is sent twice.
async fn turn(scope: &Scope, process: &Process, attempt: &AttemptId) -> Result<String, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    if let Some(cap) = spending::exhausted(caller).await? {
        return Err(ModelFailure { kind: FailureKind::Quota, message: cap.to_string() }.into());
    }
    let (told, model) = (scope.read(|session| session.messages().len()), caller.choose_model()?);
    let effect = |permit: Arc<Permit>| async move {
        let prompt = scope.read(|session| {
            let texts = session.messages().iter().skip(told).filter_map(|message| match message {
                Message::User(text) => Some(text.as_str()),
                _ => None,
            });
            texts.collect::<Vec<_>>().join("\n\n")
        });
        let entry = Entry::Told(shared.store_text(prompt.clone()).await?);
        process.worker.execute(&caller.name, worker::Command::Log(entry)).await?;
        let turn = ownership::as_command(scope, process.take_turn(prompt, permit.called_off())).await?;
        let attempt = Some(attempt.clone());
        let charge = Charge { model: model.clone(), usage: turn.usage, cost: turn.cost, attempt };
        spending::charge(caller, charge).await?;
        let text = match turn.end {
            TurnEnd::Finished if turn.text.trim().is_empty() => "The turn ended with no words.".to_owned(),
            TurnEnd::Finished => turn.text,
            TurnEnd::Interrupted => {
                return Err(Refusal::Declined(format!("The turn of {} was interrupted.", caller.name)));
            }
            TurnEnd::Failed(why) => return Err(Refusal::Declined(format!("{} failed: {why}", caller.name))),
        };
        let answer = transcript::Turn { model, text: text.clone(), ..Default::default() };
        Ok((EffectOutcome::Answered(answer), text))
    };
    scope.perform(Intent::Delegate, effect).await
}
