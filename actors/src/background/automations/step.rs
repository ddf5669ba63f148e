//! One try of a command, as its author and in its run's session.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::automation::{Phase, Step, StepOutcome};
use marina_engine::base::refusal::{AttemptFault, Refusal};
use marina_engine::evidence::verdict::State;
use marina_engine::session::{self, Body, Session};
use marina_engine::verb::{ApprovalVerb, Call, Line, Reply, Request};
use marina_engine::world::dialect::Dialect;
use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::agents::attempts;
use crate::context::{Background, Caller};
use crate::runtime::registry::Handle;

/// The wait before a step's first retry, which doubles with each further retry.
const FIRST_RETRY_WAIT: Duration = Duration::from_secs(1);

pub(super) async fn try_once(runner: &Runner) -> (StepOutcome, String) {
    let result = perform(runner).await;
    let outcome = match &result {
        Ok(reply) if reply.is_ok() => StepOutcome::Done,
        // Closing stops the command, so its failure says nothing and must start no recovery.
        _ if runner.shared.closing.is_cancelled() => StepOutcome::Interrupted,
        Ok(reply) if reply.checked().is_some_and(|opened| !has_failed(&opened.artifact.body)) => {
            StepOutcome::Refused
        }
        Ok(_) => StepOutcome::Failed,
        Err(_) => StepOutcome::Refused,
    };
    let output = result.map_or_else(|why| why.to_string(), |reply| reply.text().to_string());
    (outcome, runner.shared.services.codec.masked(&output))
}

/// Checks that did not run, or whose source moved under them, say nothing against the source.
fn has_failed(body: &Body) -> bool {
    match body {
        Body::Verification(report) => {
            report.verdict.state == State::Failed && report.subject.movement().is_none()
        }
        Body::Output(result) => result.verdict().state == State::Failed,
        _ => true,
    }
}

async fn perform(runner: &Runner) -> Result<Reply, Refusal> {
    let shared = &runner.shared;
    let (step, earlier_tries) = runner.read(|own, run| (own.current_step().cloned(), run.earlier_tries()))?;
    let Some(Step::Command { line, .. }) = step else {
        return Err(Refusal::Internal("a step is no command"));
    };
    let is_called_off = |phase| phase == Phase::Running { is_called_off: true };
    if let Some(retries) = earlier_tries.checked_sub(1) {
        tokio::select! {
            biased;
            () = shared.closing.cancelled() => {}
            () = runner.until(is_called_off) => {}
            () = shared.clock.sleep(FIRST_RETRY_WAIT * (1 << retries)) => {}
        }
    }
    let (caller, session) = author(runner).await?;
    restore_exec_mode(runner, &caller).await?;
    let call = Line::call(&line, &Dialect::default())?;
    if matches!(&call.request, Request::Attempt(verb) if verb.task().is_some()) {
        let root = runner.read(|own, _| own.home.root.clone())?;
        tokio::select! {
            biased;
            () = runner.until(is_called_off) => {}
            ended = shared.until_attempts_end(&root) => ended?,
        }
    }
    if runner.read(|_, run| is_called_off(run.phase))? {
        return Err(Refusal::Revoked("the run was cancelled"));
    }
    // In a task of its own, a panic fails the step and does not leave the run open for ever.
    let (work, done) =
        (Background(shared.tasks.spawn(complete(caller.clone(), call))), CancellationToken::new());
    let finish = async {
        let _done = done.clone().drop_guard();
        work.await
    };
    let stop_if_called_off = async {
        let mut is_due = done.run_until_cancelled(runner.until(is_called_off)).await.is_some();
        // The command may begin its effect only after a stop.
        while is_due
            && matches!(stop(&caller).await, Ok(_) | Err(Refusal::Attempt(AttemptFault::NothingToStop)))
        {
            is_due = done.run_until_cancelled(session.until(has_unstopped_work)).await.is_some();
        }
    };
    tokio::join!(biased; finish, stop_if_called_off).0
}

/// The author in the run's session. A run takes no turn in the author's queue, so their terminal never waits behind
/// a run. Its session is not
/// listed as one of theirs, so `code resume last` never lands in it.
async fn author(runner: &Runner) -> Result<(Arc<Caller>, Handle<Session>), Refusal> {
    let (name, id, root, title) = runner.read(|own, run| {
        let title = format!("Run {} of {}", run.number, own.definition.name);
        (own.author.clone(), run.session.clone(), own.home.root.clone(), title)
    })?;
    let caller = Caller::new(&runner.shared, &name).await?.with_model(runner.model.clone());
    caller.require_access()?;
    caller.view.lock().is_unattended = true;
    let session = runner.shared.session(&id).await?;
    if session.version() == 0 {
        session.execute(&caller.name, session::Command::Start { id, title, root }).await?;
    }
    Ok((Arc::new(caller.aimed_at(session.clone())), session))
}

/// An exec mode ends with its process, and a parked run does not. It is chosen anew, under its author's present gates.
async fn restore_exec_mode(runner: &Runner, caller: &Arc<Caller>) -> Result<(), Refusal> {
    let (session, calls) = runner.read(|own, run| {
        let done =
            run.tries.iter().rev().filter(|earlier| matches!(earlier.ended, Some((StepOutcome::Done, _))));
        let calls = done.filter_map(|earlier| match own.definition.step(earlier.step)? {
            Step::Command { line, .. } => Line::call(line, &Dialect::default()).ok(),
            _ => None,
        });
        (run.session.clone(), calls.collect::<Vec<_>>())
    })?;
    let chooses_mode =
        |call: &Call| matches!(call.request, Request::Approval(ApprovalVerb::ExecMode { mode: Some(_) }));
    let is_lost = !runner.shared.exec_policies.lock().contains_key(&session);
    if is_lost && let Some(call) = calls.into_iter().find(chooses_mode) {
        caller.execute(call).await?;
    }
    Ok(())
}

/// A command's reply, or the result of the background work that it starts.
async fn complete(caller: Arc<Caller>, call: Call) -> Result<Reply, Refusal> {
    let mut result = caller.execute(call).await;
    let background = std::mem::take(&mut caller.view.lock().background);
    for work in background {
        result = work.await;
    }
    result
}

async fn stop(caller: &Arc<Caller>) -> Result<Reply, Refusal> {
    attempts::stop(&caller.scope().await?).await
}

fn has_unstopped_work(session: &Session) -> bool {
    session.active().is_some() || session.awaited().any(|pending| !pending.called_off)
}
