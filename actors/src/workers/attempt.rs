//! An attempt by a native agent: its turns, and Marina's checks between them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use marina_engine::ids::AttemptId;
use marina_engine::ledger::Charge;
use marina_engine::native::TurnEnd;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Delivery, Notice, Reply};
use marina_engine::session::{Assignment, Blocker, Command, Contract, Intent, Kind, Outcome, Session};
use marina_engine::transcript::{self, FailureKind, Message, ModelFailure};
use marina_engine::worker::{self, Entry, Worker};
use marina_engine::{limits, present};
use parking_lot::Mutex;

use super::process::Process;
use crate::caller::Caller;
use crate::marina::Shared;
use crate::registry::Handle;
use crate::scope::{Permit, Scope};
use crate::seams::Pending;
use crate::{coder, mail, spending, verbs};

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
    let active = || scope.session.read(|session| session.require_active(&id).ok().cloned());
    let mut feedbacks = 0;
    coder::read_mail(&scope).await?;
    while active().is_some() {
        let summary = turn(&scope, &process, &id).await?;
        let Some(attempt) = active().filter(|_| !scope.session.read(Session::has_unread)) else { continue };
        let overdue = attempt.overdue(scope.shared().seams.clock.now());
        let submitted: Pending<'_, _> = Box::pin(verbs::submit(&scope, &attempt, summary, false, overdue));
        let (evidence, receipt) = match submitted.await {
            Ok(Reply::NotSubmitted { evidence, receipt }) => (evidence, receipt),
            Ok(_) | Err(Refusal::UnreadSteering) => continue,
            Err(why) => return Err(why),
        };
        let (standing, doubt) = (evidence.standing, evidence.doubt().unwrap_or_default());
        // An unattended attempt never gets this far: its last summary goes through as unverified.
        if feedbacks == limits::REFUSED_SUBMISSIONS {
            let (id, reason) = (
                scope.shared().new_artifact_id(Kind::Handoff),
                format!("after {feedbacks} more turns, {doubt}"),
            );
            return scope.execute(Command::Block { id, kind: Blocker::Impossible, reason }).await.map(drop);
        }
        feedbacks += 1;
        scope.announce(Notice::Trouble(format!("sent back with the checks' output ({standing}: {doubt})")));
        scope.execute(Command::Remind(present::feedback(&evidence, receipt.as_deref()).to_string())).await?;
    }
    Ok(())
}

/// Its prompt is all that the agent has not been told yet, so nothing is ever sent twice. Gives its last words.
async fn turn(scope: &Scope, process: &Process, attempt: &AttemptId) -> Result<String, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    if let Some(cap) = spending::exhausted(caller).await? {
        return Err(ModelFailure { kind: FailureKind::Quota, message: cap.to_string() }.into());
    }
    let (told, model) = (scope.session.read(|session| session.messages().len()), caller.choose_model()?);
    let effect = |permit: Arc<Permit>| async move {
        let prompt = scope.session.read(|session| {
            let texts = session.messages().iter().skip(told).filter_map(|message| match message {
                Message::User(text) => Some(text.as_str()),
                _ => None,
            });
            texts.collect::<Vec<_>>().join("\n\n")
        });
        process
            .worker
            .execute(
                &caller.name,
                worker::Command::Log(Entry::Told(shared.store_text(prompt.clone()).await?)),
            )
            .await?;
        let turn = process.take_turn(prompt, permit.called_off()).await?;
        let charge = Charge {
            model: model.clone(),
            usage: turn.usage,
            cost: turn.cost,
            attempt: Some(attempt.clone()),
        };
        shared.ledger().await?.execute(&caller.name, charge).await?;
        let text = match turn.end {
            TurnEnd::Finished if turn.text.trim().is_empty() => "The turn ended with no words.".to_owned(),
            TurnEnd::Finished => turn.text,
            TurnEnd::Interrupted => {
                return Err(Refusal::Outside(format!("The turn of {} was interrupted.", caller.name)));
            }
            TurnEnd::Failed(why) => return Err(Refusal::Outside(format!("{} failed: {why}", caller.name))),
        };
        Ok((Outcome::Answered(transcript::Turn { model, text: text.clone(), ..Default::default() }), text))
    };
    scope.perform(Intent::Delegate, effect).await
}

/// A message is a task for an idle agent, and steers a busy one. For a stopped one it waits for the next task.
pub(crate) fn wake(shared: &Arc<Shared>, worker: Handle<Worker>, is_from_person: bool) -> Delivery {
    let name = worker.read(|worker| worker.post().occupant.name.clone());
    let Ok(process) = shared.processes.of(&name) else { return Delivery::Stored };
    if is_from_person {
        process.hear_from_a_person();
    } else if process.turns_without_a_person.fetch_add(1, Ordering::Relaxed) >= limits::TURNS_WITHOUT_A_PERSON
    {
        return Delivery::Stored;
    }
    let world = shared.clone();
    // Boxed, because an agent at work can wake another.
    let work: Pending<'static, ()> = Box::pin(async move {
        if let Err(why) = hear(world, worker).await {
            tracing::warn!(%name, %why, "a worker was not given its messages");
        }
    });
    shared.tasks.spawn(work);
    Delivery::Delivered
}

async fn hear(shared: Arc<Shared>, worker: Handle<Worker>) -> Result<(), Refusal> {
    let (_in_order, post) = (worker.turn().await, worker.read(|worker| worker.post().clone()));
    let scope = super::scope(&Caller::new(shared.clone(), post.owner, None).await?, &worker).await?;
    let (agent, letters) = (Caller::new(shared, post.occupant.name, None).await?, Mutex::new(Vec::new()));
    mail::collect(&agent.aimed_at(scope.session.clone()), |letter| {
        letters.lock().push(letter.quoted());
        std::future::ready(Ok(()))
    })
    .await?;
    match letters.into_inner().join("\n\n") {
        text if text.is_empty() => Ok(()),
        text => verbs::dispatch(&scope, text, Contract::default(), None, None).await.map(drop),
    }
}
