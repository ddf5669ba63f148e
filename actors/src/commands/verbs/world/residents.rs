//! Standing, and what the operator does for residents.

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{Refusal, ResidentFault};
use marina_engine::verb::{ResidentReply, ResidentVerb};
use marina_engine::world::resident::{Command, Principal, Resident};
use strum::VariantArray;

use crate::context::Caller;
use crate::runtime::config::OWNER;
use crate::world::entry;

pub(crate) async fn handle(caller: &Caller, verb: ResidentVerb) -> Result<ResidentReply, Refusal> {
    let (shared, by, world) = (&caller.shared, &caller.name, caller.shared.world().await?);
    let resolve = |given: &str| world.read(|world| world.resolve(given));
    let protected = |name, why| Err(ResidentFault::Protected { name, why }.into());
    let (name, change) = match verb {
        ResidentVerb::List => {
            let residents = world.read(|world| world.names().cloned().collect());
            return Ok(ResidentReply::Residents { residents });
        }
        ResidentVerb::Invite { name, principal: is_agent } => {
            let principal = if is_agent { Principal::Visitor } else { Principal::Person };
            let gates = shared.config.is_shared.then_some(Gate::Read).into_iter().collect();
            let (name, token) = entry::welcome(shared, by, name, principal, gates).await?;
            return Ok(ResidentReply::Token { name, token });
        }
        ResidentVerb::Reset { resident: given } => {
            let name = resolve(&given)?;
            if shared.is_hosted(&name).await? {
                return protected(name, "Marina runs it, so it has no token");
            }
            if name.0 == OWNER {
                return protected(name, "the owner's credential is made anew at each start");
            }
            let token = entry::reissue(shared, by, &name).await?;
            entry::close_views(shared, by, &name, None).await?;
            shared.audience.evict(&name, |_| true);
            return Ok(ResidentReply::Token { name, token });
        }
        ResidentVerb::Admit { resident } => (resolve(&resident)?, Some(Command::Grant(Gate::Read))),
        ResidentVerb::Standing { resident: given } => (resolve(given.as_ref().unwrap_or(&by.0))?, None),
        ResidentVerb::Grant { resident: given, gate } => {
            let name = resolve(&given)?;
            if gate == Gate::Operate && !shared.resident(&name).await?.read(Resident::is_person) {
                return protected(name, "only a person can be an operator");
            }
            (name, Some(Command::Grant(gate)))
        }
        ResidentVerb::Revoke { resident: given, gate } => {
            let name = resolve(&given)?;
            let is_operator = shared.resident(&name).await?.read(|resident| resident.holds(Gate::Operate));
            if name.0 == OWNER || is_operator && gate != Gate::Operate {
                return protected(name, "an operator holds every gate");
            }
            (name, Some(Command::Revoke(gate)))
        }
    };
    standing(caller, name, change).await
}

async fn standing(caller: &Caller, name: Name, change: Option<Command>) -> Result<ResidentReply, Refusal> {
    let other = Caller::new(&caller.shared, &name).await?;
    if let Some(change) = change {
        other.resident.execute(&caller.name, change).await?;
    }
    let gates = Gate::VARIANTS.iter().filter(|&&gate| other.holds(gate)).map(ToString::to_string).collect();
    Ok(other.resident.read(|resident| ResidentReply::Standing {
        name,
        standing: resident.standing(),
        approvals: resident.vouches(),
        gates,
    }))
}
