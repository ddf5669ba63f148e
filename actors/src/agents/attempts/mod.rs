//! An attempt from its start to its end, whoever works on it.

mod course;
mod goal;
mod judge;
mod message;
mod start;

use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::session::{Command, Contract, Event, Kind, Session};
use marina_engine::verb::{AttemptReply, Reply, TaskTerms};
use marina_engine::world::crew;

pub(crate) use self::goal::assemble;
pub(crate) use self::judge::judge;
use self::message::Message;
use crate::agents::coder;
use crate::context::Scope;
use crate::world::{crews, hiring, mail};

/// While an attempt is active, a follow-up steers it. It cannot change the contract or the assignee.
pub(crate) async fn dispatch(scope: &Scope, task: TaskTerms, agent: Option<&str>) -> Result<Reply, Refusal> {
    let TaskTerms { text, attached, contract, driver, checks } = task;
    scope.require_owner().and(scope.read(Session::require_open))?;
    let message = Message::expanded(scope, text, attached).await?;
    if let Some(active) = scope.active_attempt().map(|active| active.assignment) {
        let is_other_assignee = agent.is_some_and(|agent| !agent.eq_ignore_ascii_case(&active.assignee.0));
        if is_other_assignee || contract != Contract::default() && contract != active.contract {
            return Err(AttemptFault::Active(active.id).into());
        }
        match steer_with(scope, message.clone()).await {
            Err(Refusal::Attempt(AttemptFault::NoneActive)) => {}
            steered => return steered,
        }
    }
    match hiring::crew_for_task(scope, contract, driver, agent) {
        Some(false) => goal::give_goal(scope, message.whole()).await.map(Reply::from),
        led => start::start(scope, message, (contract, checks), agent, led.is_some()).await,
    }
}

pub(crate) async fn steer(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    steer_with(scope, Message::plain(text)).await
}

async fn steer_with(scope: &Scope, message: Message) -> Result<Reply, Refusal> {
    scope.require_owner()?;
    scope.active_attempt().ok_or(AttemptFault::NoneActive)?;
    // Another maker's agent runs its own hooks.
    let is_native = scope.caller.native().is_some();
    let of_hooks = if is_native { String::new() } else { coder::screen(scope, &message.text).await? };
    message.attach(scope).await?;
    let (id, text) = (scope.shared().new_artifact_id(Kind::Steering), message.text + &of_hooks);
    scope.execute(Command::Steer { id, text: text.clone() }).await?;
    if let Some(assignee) = scope.read(|session| session.assignee().cloned())
        && !scope.shared().is_hosted(&assignee).await?
    {
        mail::notify(scope.shared(), &scope.caller.name, &assignee, text).await;
    }
    Ok(if is_native { AttemptReply::Queued {} } else { AttemptReply::Steered {} }.into())
}

pub(crate) async fn stop(scope: &Scope) -> Result<Reply, Refusal> {
    let (reason, team) =
        (format!("Stopped by {}.", scope.caller.name), scope.read(|session| session.team().cloned()));
    let mut stopped = scope.execute(Command::Stop { reason: reason.clone() }).await;
    let may_stop = matches!(stopped, Ok(_) | Err(Refusal::Attempt(AttemptFault::NothingToStop)));
    if may_stop && scope.shared().workforce.end_waits(&scope.id) {
        stopped = Ok(stopped.unwrap_or_default());
    }
    if may_stop && let Some(team) = team {
        crews::release(scope.shared(), &team, crew::Action::Dissolve).await?;
        // A member may have begun something before it was released.
        let late = scope.execute(Command::Stop { reason }).await.unwrap_or_default();
        stopped = Ok(stopped.into_iter().flatten().chain(late).collect());
    }
    let attempt = stopped?
        .into_iter()
        .find_map(|event| if let Event::AttemptEnded { attempt, .. } = event { Some(attempt) } else { None });
    Ok(AttemptReply::Stopped { attempt }.into())
}
