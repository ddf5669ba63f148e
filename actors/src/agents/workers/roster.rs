//! Taking workers on, resuming them and letting them go.

use std::sync::Arc;

use marina_engine::agents::native::Runtime;
use marina_engine::agents::worker::{Command, Occupant, Post, Worker};
use marina_engine::base::ids::{ArtifactId, Name, SessionId};
use marina_engine::base::refusal::{AttemptFault, Refusal, ResidentFault, WorkerFault};
use marina_engine::project::source::TreeId;
use marina_engine::project::workspace;
use marina_engine::session;
use marina_engine::world;

use super::worktrees;
use crate::agents::{attempts, native};
use crate::context::{Caller, Scope};
use crate::evidence::changes;
use crate::runtime::config::OWNER;
use crate::runtime::registry::Handle;
use crate::world::hiring;

pub(crate) struct Hire {
    pub(crate) runtime: Runtime,
    pub(crate) name: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) has_worktree: bool,
    /// A racer edits unasked, and speaks to nobody.
    pub(crate) is_racer: bool,
    /// For a tag's job, the checkpoint of the project that its worktree starts as.
    pub(crate) start: Option<(ArtifactId, TreeId)>,
}

/// The worker is listed last, so a crash before that leaves at most a name, a session and a clean worktree.
pub(crate) async fn hire(caller: &Arc<Caller>, hire: Hire) -> Result<Handle<Worker>, Refusal> {
    let (shared, owner) = (&caller.shared, &caller.name);
    if hire.start.is_none() {
        require_terminal(caller)?;
    }
    let model = require_possible(caller, &hire.runtime, hire.model).await?;
    let name = choose_name(caller, &hire.runtime, hire.name).await?;
    let worktree = if hire.has_worktree { Some(worktrees::add(caller, &name).await?) } else { None };
    let occupant = Occupant { name: name.clone(), runtime: hire.runtime, model };
    hiring::spawn(caller, &name, None).await?;

    let id = SessionId(shared.new_id("code"));
    let directory = worktree.as_ref().map_or_else(|| caller.chosen_root(), |worktree| worktree.root.clone());
    let session = shared.session(&id).await?;
    let start = session::Command::Start { id: id.clone(), title: name.0.clone(), root: directory.clone() };
    session.execute(owner, start).await?;
    session.execute(owner, session::Command::Occupy(occupant.clone())).await?;
    // Its checks must not be a way onto the host.
    let own = match caller.session() {
        Some(own) => own,
        None => super::home(caller).await?.session,
    };
    if let Some(runner) = own.read(|own| own.runner().cloned()) {
        session.execute(owner, session::Command::ChooseRunner(runner)).await?;
    }
    // The worker does its own tasks, so that its work has one name everywhere.
    session.execute(owner, session::Command::BindAssignee(name.clone())).await?;
    if !occupant.is_native() {
        session.execute(owner, session::Command::ChooseModel(occupant.model.clone())).await?;
    }
    let worktree = match worktree {
        Some(worktree) => {
            let scope = Scope::open(caller.clone(), session).await?;
            // The project's recipes say what verifies it, wherever it is checked.
            let recipes = super::home(caller).await?.workspace.read(|project| project.recipes().clone());
            for (name, recipe) in recipes {
                scope.workspace.execute(owner, workspace::Command::SaveRecipe { name, recipe }).await?;
            }
            if let Some((checkpoint, tree)) = hire.start {
                changes::catch_up(&scope, checkpoint, tree).await?;
            }
            Some((worktree, changes::take_checkpoint(&scope, "As checked out".to_owned()).await?.1.tree))
        }
        None => None,
    };

    let (worker, is_native) = (shared.actors.get::<Worker>(&name.0).await?, occupant.is_native());
    let post =
        Post { occupant, owner: owner.clone(), session: id.clone(), directory, worktree, is_removed: false };
    worker.execute(owner, Command::Post(post)).await?;
    shared.world().await?.execute(owner, world::Command::ListWorker(name)).await?;
    caller.follow(id);
    if is_native {
        // Whether it comes up is told later, so that its start overlaps the first task's checkpoint.
        drop(native::start(shared, &worker, hire.is_racer).await?);
    }
    Ok(worker)
}

pub(super) fn require_terminal(caller: &Caller) -> Result<(), WorkerFault> {
    let config = &caller.shared.config;
    if config.is_daemon || config.worktrees.is_none() { Err(WorkerFault::OnServer) } else { Ok(()) }
}

/// Refuses before anything is recorded. Gives the model that the worker will have.
pub(super) async fn require_possible(
    caller: &Caller,
    runtime: &Runtime,
    model: Option<String>,
) -> Result<Option<String>, Refusal> {
    let shared = &caller.shared;
    match (runtime, model) {
        (Runtime::Marina, Some(model)) => shared.effects.choose_model(Some(&model)).map(Some),
        (Runtime::Marina, None) => super::home(caller).await?.caller.choose_model().map(Some),
        (_, model) => {
            shared.processes.require_room().and(shared.effects.find_native(runtime)).map(|()| model)
        }
    }
}

async fn choose_name(caller: &Caller, runtime: &Runtime, given: Option<String>) -> Result<Name, Refusal> {
    let world = caller.shared.world().await?;
    let take = match given {
        // `/use claude` must never have two meanings.
        Some(name) if name.parse::<Runtime>().is_ok() || name.eq_ignore_ascii_case(OWNER) => {
            return Err(ResidentFault::NameTaken(Name(name)).into());
        }
        Some(name) => world::Command::TakeName(Name(name)),
        None => world::Command::NumberName(runtime.word()),
    };
    match world.execute(&caller.name, take).await?.pop() {
        Some(world::Event::NameTaken(name)) => Ok(name),
        _ => Err(Refusal::Internal("a worker got no name")),
    }
}

/// Restarts a stopped worker, and returns once the agent has found the conversation, as far as it can say so before
/// a prompt.
pub(crate) async fn resume(caller: &Arc<Caller>, worker: &Handle<Worker>) -> Result<(), Refusal> {
    let (Post { occupant, directory, .. }, has_conversation) =
        worker.read(|worker| (worker.post().clone(), worker.conversation().is_some()));
    let (scope, name) = (super::scope(caller, worker).await?, occupant.name.clone());
    if !occupant.is_native() {
        return Err(WorkerFault::NotNative(name).into());
    }
    worker.check(&name, Command::Start)?;
    if !has_conversation {
        return Err(WorkerFault::NoConversation(name).into());
    }
    if scope.root() != directory || !scope.in_folder(|folder| Ok(folder.files().exists("."))).await? {
        return Err(WorkerFault::Moved { name, directory }.into());
    }
    require_terminal(caller)?;
    require_possible(caller, &occupant.runtime, None).await?;
    native::start(&caller.shared, worker, false).await?.ready().await
}

/// Says why its worktree stays, if it does. With `spares_ignored`, files that Git ignores are a reason.
pub(crate) async fn dismiss(
    caller: &Arc<Caller>,
    worker: &Handle<Worker>,
    spares_ignored: bool,
) -> Result<Option<String>, Refusal> {
    let scope = super::scope(caller, worker).await?;
    match attempts::stop(&scope).await {
        Ok(_) | Err(Refusal::Attempt(AttemptFault::NothingToStop)) => {}
        Err(why) => return Err(why),
    }
    let _measured = scope.session.turn().await;
    caller.shared.processes.end(worker).await;
    worktrees::remove_if_merged(&scope, worker, spares_ignored).await
}
