//! One task for several coders, each in a worktree, each held to the same checks.

use std::sync::Arc;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::worker::Worker;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Conclusion, Contract, Ending};
use marina_engine::verb::{Finished, Notice, Racer, Reply, TaskTerms, WorkerReply};

use super::{Hire, roster};
use crate::agents::attempts;
use crate::context::{Background, Caller, Scope};
use crate::runtime::registry::Handle;

/// A runtime that is missing refuses the whole race. One that fails later only loses it.
pub(crate) async fn race(
    caller: &Arc<Caller>,
    text: String,
    runtimes: Vec<Runtime>,
    contract: Contract,
) -> Result<Reply, Refusal> {
    roster::require_terminal(caller)?;
    for runtime in &runtimes {
        roster::require_possible(caller, runtime, None).await?;
    }
    let (mut entrants, mut names) = (Vec::new(), Vec::new());
    caller.view.lock().race.clear();
    for runtime in runtimes {
        let hire = Hire { runtime, name: None, model: None, has_worktree: true, is_racer: true, start: None };
        let worker = match roster::hire(caller, hire).await {
            Ok(worker) => worker,
            Err(why) => {
                for (worker, _) in &entrants {
                    roster::dismiss(caller, worker, true).await?;
                }
                return Err(why);
            }
        };
        let scope = super::scope(caller, &worker).await?;
        caller.view.lock().race.push(scope.session.clone());
        names.push(worker.read(|worker| worker.post().occupant.name.clone()));
        entrants.push((worker, scope));
    }
    let mut running = Vec::new();
    for (worker, scope) in entrants {
        running.push((worker, begin(&scope, text.clone(), contract).await));
    }
    caller.detach(finish(caller.clone(), running));
    Ok(WorkerReply::Racing { workers: names, notes: super::left_behind(caller).await? }.into())
}

/// Says whether anyone was still racing.
pub(crate) async fn stop_race(caller: &Arc<Caller>) -> Result<bool, Refusal> {
    let (sessions, mut was_racing) = (caller.view.lock().race.clone(), false);
    for session in sessions {
        was_racing |= attempts::stop(&Scope::open(caller.clone(), session).await?).await.is_ok();
    }
    Ok(was_racing)
}

pub(crate) async fn begin(scope: &Scope, text: String, contract: Contract) -> Result<Background, Refusal> {
    Box::pin(attempts::dispatch(scope, TaskTerms { text, contract, ..TaskTerms::default() }, None)).await?;
    scope.caller.view.lock().background.pop().ok_or(Refusal::Internal("the task started no attempt"))
}

async fn finish(
    caller: Arc<Caller>,
    running: Vec<(Handle<Worker>, Result<Background, Refusal>)>,
) -> Result<Reply, Refusal> {
    // Each ends with its attempt, or a message could have it change what was verified.
    let end = |(worker, attempt): (Handle<Worker>, Result<Background, Refusal>)| {
        let shared = caller.shared.clone();
        tokio::spawn(async move {
            let result = async { attempt?.await }.await;
            shared.processes.end(&worker).await;
            (worker, result)
        })
    };
    let (endings, mut racers): (Vec<_>, _) = (running.into_iter().map(end).collect(), Vec::new());
    for ending in endings {
        let (worker, result) = ending.await.map_err(|_| Refusal::Internal("a racer panicked"))?;
        let (name, session) =
            worker.read(|worker| (worker.post().occupant.name.clone(), worker.post().session.clone()));
        caller.view.lock().race.retain(|other| other.read(|other| other.header().id != session));
        racers.push(row(name, result));
    }
    let result = Ok(WorkerReply::Race { racers }.into());
    caller.shared.audience.notify(&caller.name, Notice::Finished(result.clone()));
    result
}

fn row(name: Name, result: Result<Reply, Refusal>) -> Racer {
    let finished = result.as_ref().ok().and_then(Reply::finished).cloned();
    let Some(Finished { attempt, evidence, spend, .. }) = finished else {
        let reason = result.err().map(|why| why.to_string());
        return Racer { name, verdict: "failed".to_owned(), reason, ..Racer::default() };
    };
    let conclusion = attempt.conclusion(&evidence);
    let (verdict, reason) = match conclusion {
        Conclusion::Verified => ("verified", None),
        Conclusion::OutOfTime | Conclusion::Unfinished => {
            (attempt.status(), attempt.ending().and_then(Ending::reason))
        }
        _ => ("unverified", evidence.doubt()),
    };
    let files = attempt.files.as_deref().unwrap_or_default();
    Racer {
        name,
        attempt: Some(attempt.id().clone()),
        is_verified: conclusion == Conclusion::Verified,
        verdict: verdict.to_owned(),
        reason,
        proof: evidence.proof.map(|it| format!("tests {}, regression {}", it.existing_tests, it.regression)),
        files: files.len(),
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
        duration_ms: attempt.ended.as_ref().map_or(0, |(at, _)| at.ms_since(attempt.started)),
        cost: spend.cost().filter(|_| spend.calls > 0),
    }
}
