//! The verbs for workers: listing, choosing, starting and ending them.

use std::sync::Arc;

use marina_engine::agents::native::{Runtime, Step};
use marina_engine::agents::worker::{Entry, Worker};
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, WorkerFault};
use marina_engine::base::text::headline;
use marina_engine::verb::{AgentState, Logged, Presence, Race, Reply, WorkerReply, WorkerVerb, WorkerView};
use marina_engine::world::inbox::Letter;

use crate::agents::attempts;
use crate::agents::workers::{self, Hire};
use crate::context::Caller;
use crate::runtime::registry::Handle;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: WorkerVerb) -> Result<Reply, Refusal> {
    let find = async |given: &str| workers::find(&caller.shared, given).await;
    let (worker, notes) = match verb {
        WorkerVerb::List => return list(caller).await.map(Reply::from),
        WorkerVerb::Show { worker: given } => {
            return Ok(show(caller, &find(&given).await?).await?.into());
        }
        WorkerVerb::Stop { worker: given } => {
            return attempts::stop(&workers::scope(caller, &find(&given).await?).await?).await;
        }
        WorkerVerb::Merge { worker: given } => return workers::merge(caller, &find(&given).await?).await,
        WorkerVerb::Race { race: Race { text, runtimes, contract } } => {
            return workers::race(caller, text, runtimes, contract).await;
        }
        WorkerVerb::Use { agent: given, model } if given.parse() == Ok(Runtime::Marina) => {
            return go_home(caller, model).await;
        }
        WorkerVerb::Use { agent: given, model } => {
            let (worker, notes) = choose(caller, &given, model).await?;
            select(caller, &worker).await?;
            (worker, notes)
        }
        WorkerVerb::Spawn { runtime, name, model } => {
            let hire = Hire { runtime, name, model, has_worktree: true, is_racer: false, start: None };
            (workers::hire(caller, hire).await?, workers::left_behind(caller).await?)
        }
        WorkerVerb::Resume { stopped: given } => {
            let worker = find(&given).await?;
            workers::resume(caller, &worker).await?;
            select(caller, &worker).await?;
            let resumed = "No earlier task was sent again.".to_owned();
            let notes = [vec![resumed], waiting(caller, &worker).await?].concat();
            (worker, notes)
        }
        WorkerVerb::End { worker: given } => {
            let worker = find(&given).await?;
            let kept = workers::dismiss(caller, &worker, true).await?;
            (worker, kept.into_iter().collect())
        }
    };
    Ok(WorkerReply::Worker { worker: Box::new(view(caller, &worker).await?), notes }.into())
}

/// A note for each message that came while it was stopped.
async fn waiting(caller: &Caller, worker: &Handle<Worker>) -> Result<Vec<String>, Refusal> {
    let name = worker.read(|worker| worker.post().occupant.name.clone());
    let note = |letter: &Letter| {
        format!("It will get this with its next task: {}", headline(&letter.quoted().replace('\n', " "), 200))
    };
    Ok(caller.shared.inbox(&name).await?.read(|inbox| inbox.undelivered().map(note).collect()))
}

async fn select(caller: &Caller, worker: &Handle<Worker>) -> Result<(), Refusal> {
    caller.select(Some(worker.read(|worker| worker.post().session.clone()))).await
}

async fn go_home(caller: &Arc<Caller>, model: Option<String>) -> Result<Reply, Refusal> {
    let model = model.map(|model| caller.shared.effects.choose_model(Some(&model))).transpose()?;
    let session = workers::home(caller).await?.id;
    caller.select(Some(session.clone())).await?;
    if model.is_some() {
        caller.view.lock().model = model;
    }
    Ok(WorkerReply::Home { session }.into())
}

/// A runtime means its newest running worker, or a new one. A stopped worker is only looked at.
async fn choose(
    caller: &Arc<Caller>,
    given: &str,
    model: Option<String>,
) -> Result<(Handle<Worker>, Vec<String>), Refusal> {
    let Ok(runtime) = given.parse::<Runtime>() else {
        let worker = workers::find(&caller.shared, given).await?;
        let occupant = worker.read(|worker| worker.post().occupant.clone());
        if model.is_some() && model != occupant.model {
            return Err(WorkerFault::OwnTools { name: occupant.name, what: "a change of model" }.into());
        }
        let stopped = caller.shared.processes.of(&occupant.name).err().filter(|_| occupant.is_native());
        return Ok((worker, stopped.iter().map(ToString::to_string).collect()));
    };
    let running = caller.shared.processes.workers();
    let suits = |worker: &Worker| {
        let occupant = &worker.post().occupant;
        occupant.runtime == runtime && (model.is_none() || occupant.model == model)
    };
    if let Some(worker) = running.iter().rfind(|worker| worker.read(suits)) {
        return Ok((worker.clone(), Vec::new()));
    }
    let has_worktree = running.iter().any(|worker| worker.read(|worker| worker.post().worktree.is_none()));
    let hire = Hire { runtime, name: None, model, has_worktree, is_racer: false, start: None };
    let worker = workers::hire(caller, hire).await?;
    Ok((worker, if has_worktree { workers::left_behind(caller).await? } else { Vec::new() }))
}

async fn list(caller: &Caller) -> Result<WorkerReply, Refusal> {
    let shared = &caller.shared;
    let mut names = shared.world().await?.read(|world| world.workers().to_vec());
    let (omitted, mut workers) = (names.len().saturating_sub(limits::LISTED_ROWS), Vec::new());
    for name in names.split_off(omitted) {
        workers.push(view(caller, &shared.actors.get(&name.0).await?).await?);
    }
    let present = |kind, is_person| {
        let names =
            shared.audience.present(|other| other.is_person() == is_person && other.owner().is_none());
        names.into_iter().filter(|name| *name != caller.name).map(move |name| Presence { name, kind })
    };
    let others = present("person", true).chain(present("agent", false)).collect();
    Ok(WorkerReply::Workers { workers, omitted, others })
}

async fn show(caller: &Caller, worker: &Handle<Worker>) -> Result<WorkerReply, Refusal> {
    let entries = log(caller, worker).await?;
    Ok(WorkerReply::WorkerLog { worker: Box::new(view(caller, worker).await?), entries })
}

pub(crate) async fn log(caller: &Caller, worker: &Handle<Worker>) -> Result<Vec<Logged>, Refusal> {
    let mut entries = Vec::new();
    for (stamp, entry) in worker.read(|worker| worker.log().clone()) {
        let (kind, text) = match entry {
            Entry::Told(text) => ("told", caller.shared.load_text(&text).await?),
            Entry::Said(text) => ("said", caller.shared.load_text(&text).await?),
            Entry::Did(Step { title, is_error }) => (if is_error { "failed" } else { "did" }, title),
            Entry::Decided { title, denial: None } => ("allowed", title),
            Entry::Decided { title, denial: Some(why) } => ("denied", format!("{title}: {why}")),
            Entry::Exited(why) => ("exited", why.unwrap_or("Marina ended it.".to_owned())),
        };
        entries.push(Logged { at: Some(stamp.at), kind, text });
    }
    Ok(entries)
}

async fn view(caller: &Caller, worker: &Handle<Worker>) -> Result<WorkerView, Refusal> {
    let (post, conversation, is_running) = worker.read(|worker| {
        (worker.post().clone(), worker.conversation().map(str::to_owned), worker.is_running())
    });
    let session = caller.shared.session(&post.session).await?;
    Ok(WorkerView {
        state: match session.read(|session| session.active().is_some()) {
            true => AgentState::Working,
            false if is_running || !post.occupant.is_native() && !post.is_removed => AgentState::Idle,
            false => AgentState::Stopped,
        },
        is_selected: caller.selected().is_some_and(|selected| selected.id == post.session),
        name: post.occupant.name,
        runtime: post.occupant.runtime.to_string(),
        model: post.occupant.model,
        session: post.session,
        conversation,
        directory: post.directory,
        is_in_worktree: post.worktree.is_some(),
        is_removed: post.is_removed,
    })
}
