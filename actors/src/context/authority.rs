//! A resident with its line of owners, from which the engine works out its authority.

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::world::authority::{Authority, GatePolicy};
use marina_engine::world::resident::{self, Resident};

use super::Shared;
use crate::runtime::registry::Handle;

#[derive(Clone)]
pub(crate) struct Lineage {
    /// A resident, then its owner, and so on.
    residents: Vec<Handle<Resident>>,
    /// The name of the last of those.
    founder: Name,
    policy: GatePolicy,
}

impl Lineage {
    pub(crate) async fn of(shared: &Shared, name: &Name) -> Result<Self, Refusal> {
        let mut lineage =
            Self { residents: Vec::new(), founder: name.clone(), policy: shared.config.gate_policy() };
        loop {
            let resident = shared.resident(&lineage.founder).await?;
            let owner = resident.read(|resident| resident.owner().cloned());
            lineage.residents.push(resident);
            match owner {
                Some(owner) => lineage.founder = owner,
                None => return Ok(lineage),
            }
        }
    }

    pub(crate) fn authority(&self) -> Authority {
        let each = self.residents.iter().map(|own| own.read(|own| Authority::of(own, self.policy)));
        each.reduce(Authority::under).unwrap_or_default()
    }

    /// Whether the resident is an operator, or an agent that Marina runs for one.
    pub(crate) fn is_operators(&self) -> bool {
        self.residents.last().is_some_and(|founder| founder.read(|it| it.holds(Gate::Operate)))
    }
}

/// Gives `earner` standing or a vouch, if the word of `approver` counts for that.
pub(crate) async fn reward(
    shared: &Shared,
    earner: &Name,
    approver: &Name,
    reward: resident::Command,
) -> Result<(), Refusal> {
    let (own, other) = (Lineage::of(shared, earner).await?, Lineage::of(shared, approver).await?);
    if other.authority().can_reward(approver, [&other.founder, &own.founder]) {
        own.residents[0].execute(approver, reward).await?;
    }
    Ok(())
}
