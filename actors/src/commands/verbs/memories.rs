//! Notes and pools.

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Label;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::reply::WorldReply;
use marina_engine::verb::{Memories, PoolAction};
use marina_engine::world::pool::{Command, Event, Fault, Kind, Pool};
use marina_engine::world::{self, List};

use crate::context::Caller;
use crate::runtime::registry::Handle;
use crate::world::memory;

const PROJECT: &str = "project";

pub(super) async fn handle(caller: &Caller, request: Memories) -> Result<WorldReply, Refusal> {
    let (shared, world) = (&caller.shared, caller.shared.world().await?);
    let pools = || {
        world.read(|world| {
            [Label(PROJECT.to_owned())]
                .into_iter()
                .chain(world.listed(List::Pools).cloned())
                .collect::<Vec<_>>()
        })
    };
    match request {
        Memories::Own(action) => act(caller, &memory::of_resident(shared, &caller.name).await?, action).await,
        Memories::Shared(label, action) if label.0 == PROJECT => {
            // Coders act on what they read there.
            if let PoolAction::Add { .. } = action {
                caller.require(Gate::Exec)?;
            }
            act(caller, &project_pool(caller).await?, action).await
        }
        Memories::Shared(label, action) if pools().contains(&label) => {
            act(caller, &shared.actors.get(&label.0).await?, action).await
        }
        Memories::Shared(label, _) => Err(Fault::Unknown(label).into()),
        Memories::Create(label) if ["create", "list"].contains(&label.0.as_str()) => {
            Err(Refusal::BadLabel(label.0))
        }
        Memories::Create(label) if pools().contains(&label) => Err(Fault::Exists(label).into()),
        Memories::Create(label) => {
            world.execute(&caller.name, world::Command::List(List::Pools, label)).await?;
            Ok(WorldReply::Pools { pools: pools() })
        }
        Memories::Pools => Ok(WorldReply::Pools { pools: pools() }),
    }
}

/// That of the caller's session, or of where its next one would open.
pub(super) async fn project_pool(caller: &Caller) -> Result<Handle<Pool>, Refusal> {
    caller.require_access()?;
    let root = match caller.selected() {
        Some(session) => session.root,
        // Anyone may talk to an agent that has no session, and so must not reach a project through it.
        None if caller.is_hosted() => return Err(Refusal::NoSession),
        None => caller.chosen_root(),
    };
    caller.shared.config.require_within_roots(&root)?;
    memory::of_project(&caller.shared, &root).await
}

pub(super) async fn act(
    caller: &Caller,
    pool: &Handle<Pool>,
    action: PoolAction,
) -> Result<WorldReply, Refusal> {
    match action {
        PoolAction::Add { text, importance } => remember(caller, pool, Kind::Note, text, importance).await,
        PoolAction::Recall(query) => {
            let memories =
                memory::recall(&caller.shared, pool.read(|pool| pool.memories().to_vec()), query).await?;
            Ok(WorldReply::Memories { memories, omitted: 0 })
        }
        PoolAction::List => Ok(pool.read(|pool| {
            let omitted = pool.memories().len().saturating_sub(limits::LISTED_ROWS);
            WorldReply::Memories { memories: pool.memories()[omitted..].to_vec(), omitted }
        })),
        PoolAction::Forget(id) => {
            pool.execute(&caller.name, Command::Forget { id, is_operator: caller.holds(Gate::Operate) })
                .await?;
            Ok(WorldReply::Forgotten { id })
        }
    }
}

pub(super) async fn remember(
    caller: &Caller,
    pool: &Handle<Pool>,
    kind: Kind,
    text: String,
    importance: u8,
) -> Result<WorldReply, Refusal> {
    match pool.execute(&caller.name, Command::Remember { kind, text, importance }).await?.pop() {
        Some(Event::Remembered { id, .. }) => Ok(WorldReply::Remembered { id }),
        _ => Err(Refusal::Internal("a note got no number")),
    }
}
