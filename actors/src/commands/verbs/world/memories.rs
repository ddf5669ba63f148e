//! Notes and pools.

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Label;
use marina_engine::base::limits;
use marina_engine::base::refusal::{PoolFault, Refusal, SessionFault};
use marina_engine::verb::{MemoryReply, MemoryVerb, Note, PoolAction};
use marina_engine::world::pool::{Command, Event, Kind, Pool};
use marina_engine::world::{self, List};

use crate::context::Caller;
use crate::runtime::registry::Handle;
use crate::world::memory;

const PROJECT: &str = "project";

pub(crate) async fn handle(caller: &Caller, verb: MemoryVerb) -> Result<MemoryReply, Refusal> {
    let (shared, world) = (&caller.shared, caller.shared.world().await?);
    let pools = || {
        let listed = world.read(|world| world.listed(List::Pools).cloned().collect());
        [vec![Label(PROJECT.to_owned())], listed].concat()
    };
    let in_own = async |action| act(caller, &memory::of_resident(shared, &caller.name).await?, action).await;
    match verb {
        MemoryVerb::Note { text } if is_request_for_list(&text.text) => in_own(PoolAction::List).await,
        MemoryVerb::Note { text } => in_own(PoolAction::Add(text)).await,
        MemoryVerb::Recall { text } => in_own(PoolAction::Recall(text)).await,
        MemoryVerb::Forget { id } => in_own(PoolAction::Forget(id)).await,
        MemoryVerb::Pool { name: label, text: action } if label.0 == PROJECT => {
            // Coders act on what they read there.
            if let PoolAction::Add(_) = action {
                caller.require(Gate::Exec)?;
            }
            act(caller, &project_pool(caller).await?, action).await
        }
        MemoryVerb::Pool { name: label, text: action } if pools().contains(&label) => {
            act(caller, &shared.actors.get(&label.0).await?, action).await
        }
        MemoryVerb::Pool { name: label, .. } => Err(PoolFault::Unknown(label).into()),
        MemoryVerb::Create { name: label } if ["create", "list"].contains(&label.0.as_str()) => {
            Err(Refusal::BadLabel(label.0))
        }
        MemoryVerb::Create { name: label } if pools().contains(&label) => {
            Err(PoolFault::Exists(label).into())
        }
        MemoryVerb::Create { name: label } => {
            world.execute(&caller.name, world::Command::List(List::Pools, label)).await?;
            Ok(MemoryReply::Pools { pools: pools() })
        }
        MemoryVerb::Pools => Ok(MemoryReply::Pools { pools: pools() }),
    }
}

/// The project pool of the caller's session, or of where its next one would open.
pub(crate) async fn project_pool(caller: &Caller) -> Result<Handle<Pool>, Refusal> {
    caller.require_access()?;
    let root = match caller.selected() {
        Some(session) => session.root,
        // Anyone may talk to an agent that has no session, and so must not reach a project through it.
        None if caller.is_hosted() => return Err(SessionFault::NoneSelected.into()),
        None => caller.chosen_root(),
    };
    caller.shared.config.require_within_roots(&root)?;
    memory::of_project(&caller.shared, &root).await
}

pub(crate) async fn act(
    caller: &Caller,
    pool: &Handle<Pool>,
    action: PoolAction,
) -> Result<MemoryReply, Refusal> {
    match action {
        PoolAction::Add(Note { text, importance }) => {
            remember(caller, pool, Kind::Note, text, importance).await
        }
        PoolAction::Recall(query) => {
            let memories =
                memory::recall(&caller.shared, pool.read(|pool| pool.memories().to_vec()), query).await?;
            Ok(MemoryReply::listing(&memories, 0))
        }
        PoolAction::List => Ok(pool.read(|pool| {
            let omitted = pool.memories().len().saturating_sub(limits::LISTED_ROWS);
            MemoryReply::listing(&pool.memories()[omitted..], omitted)
        })),
        PoolAction::Forget(id) => {
            let is_operator = caller.holds(Gate::Operate);
            pool.execute(&caller.name, Command::Forget { id, is_operator }).await?;
            Ok(MemoryReply::Forgotten { id })
        }
    }
}

pub(crate) async fn remember(
    caller: &Caller,
    pool: &Handle<Pool>,
    kind: Kind,
    text: String,
    importance: u8,
) -> Result<MemoryReply, Refusal> {
    match pool.execute(&caller.name, Command::Remember { kind, text, importance }).await?.pop() {
        Some(Event::Remembered { id, .. }) => Ok(MemoryReply::Remembered { id }),
        _ => Err(Refusal::Internal("a note got no number")),
    }
}

/// `list`, `list all` and `list 5` are nothing that anyone wants remembered.
fn is_request_for_list(text: &str) -> bool {
    let text = text.to_lowercase();
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["list"] | ["list", "all"] => true,
        ["list", count] => count.parse::<u32>().is_ok(),
        _ => false,
    }
}
