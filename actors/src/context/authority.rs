//! Which gates are open to whom, and whose approval counts.

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::world::approval::Judge;
use marina_engine::world::resident::{self, Autonomy, Resident};
use strum::VariantArray;

use super::Shared;
use crate::runtime::config::Config;
use crate::runtime::registry::Handle;

/// A resident, then its owner, and so on. It may do only what all of them may.
#[derive(Clone)]
pub(crate) struct Lineage {
    residents: Vec<Handle<Resident>>,
    /// The last of them.
    founder: Name,
}

impl Lineage {
    pub(crate) async fn of(shared: &Shared, name: &Name) -> Result<Self, Refusal> {
        let mut lineage = Self { residents: Vec::new(), founder: name.clone() };
        loop {
            let resident = shared.actors.get::<Resident>(&lineage.founder.0).await?;
            let owner = resident.read(|resident| resident.owner().cloned());
            lineage.residents.push(resident);
            match owner {
                Some(owner) => lineage.founder = owner,
                None => return Ok(lineage),
            }
        }
    }

    pub(crate) fn holds(&self, gate: Gate, config: &Config) -> bool {
        self.all(|resident| holds(resident, gate, config))
    }

    /// Whether a command goes through the gate, which the world's autonomy may leave open.
    pub(crate) fn passes(&self, gate: Gate, config: &Config) -> bool {
        let is_open = config.autonomy == Autonomy::Open && matches!(gate, Gate::Exec | Gate::Spawn);
        self.all(|resident| holds(resident, gate, config) || is_open && !resident.is_revoked(gate))
    }

    /// It is an operator, or an agent that Marina runs for one.
    pub(crate) fn is_operators(&self) -> bool {
        self.residents.last().is_some_and(|founder| founder.read(|it| it.holds(Gate::Operate)))
    }

    pub(crate) fn all(&self, holds: impl Fn(&Resident) -> bool) -> bool {
        self.residents.iter().all(|resident| resident.read(&holds))
    }
}

/// In the shared world, whoever was granted any gate is admitted by that.
fn holds(resident: &Resident, gate: Gate, config: &Config) -> bool {
    resident.holds(gate)
        || gate == Gate::Read && config.is_shared && resident.has_grants() && !resident.is_revoked(gate)
}

pub(crate) fn judge(resident: &Resident, config: &Config) -> Judge {
    let gates = Gate::VARIANTS.iter().copied().filter(|&gate| holds(resident, gate, config));
    Judge { is_person: resident.is_person(), gates: gates.collect() }
}

/// Gives `earner` standing or a vouch. Why the approver must hold `code.exec`: names are free, so
/// otherwise two new ones could approve each other into it. An agent that Marina runs does what
/// anyone tells it, so its approval counts for nothing.
pub(crate) async fn reward(
    shared: &Shared,
    earner: &Name,
    approver: &Name,
    reward: resident::Command,
) -> Result<(), Refusal> {
    let (own, other) = (Lineage::of(shared, earner).await?, Lineage::of(shared, approver).await?);
    if other.founder == *approver && own.founder != other.founder && other.holds(Gate::Exec, &shared.config) {
        own.residents[0].execute(approver, reward).await?;
    }
    Ok(())
}
