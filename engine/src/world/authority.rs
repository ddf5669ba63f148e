//! Which gates are open to whom: by grant, by merit, by the world's autonomy, and never beyond one's owner.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::approval::{ExecMode, Judge};
use super::resident::{Autonomy, Resident};
use crate::base::gate::Gate;
use crate::base::ids::Name;

/// What the operator has decided about gates, for the whole world.
#[derive(Clone, Copy, Debug, Default)]
pub struct GatePolicy {
    pub autonomy: Autonomy,
    /// In the shared world, whoever was granted any gate is admitted to the projects by that.
    pub is_shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Authority {
    held: BTreeSet<Gate>,
    /// The held gates, and those that the world's autonomy leaves open.
    passed: BTreeSet<Gate>,
    revoked: BTreeSet<Gate>,
}

impl Authority {
    /// What a resident may do in its own right.
    pub fn of(resident: &Resident, policy: GatePolicy) -> Self {
        let gates = |is_in: &dyn Fn(Gate) -> bool| {
            Gate::VARIANTS.iter().copied().filter(|&gate| is_in(gate)).collect()
        };
        let is_admitted = policy.is_shared && resident.has_grants() && !resident.is_revoked(Gate::Read);
        let holds = |gate| resident.holds(gate) || gate == Gate::Read && is_admitted;
        let is_left_open = |gate| {
            policy.autonomy == Autonomy::Open
                && matches!(gate, Gate::Exec | Gate::Spawn)
                && !resident.is_revoked(gate)
        };
        Self {
            held: gates(&holds),
            passed: gates(&|gate| holds(gate) || is_left_open(gate)),
            revoked: gates(&|gate| resident.is_revoked(gate)),
        }
    }

    /// An agent may do only what its owner may, and anyone in a session only what the session's creator may.
    #[must_use]
    pub fn under(self, superior: Self) -> Self {
        Self {
            held: &self.held & &superior.held,
            passed: &self.passed & &superior.passed,
            revoked: &self.revoked | &superior.revoked,
        }
    }

    pub fn holds(&self, gate: Gate) -> bool {
        self.held.contains(&gate)
    }

    pub fn passes(&self, gate: Gate) -> bool {
        self.passed.contains(&gate)
    }

    /// Whether a command that these gates stop runs anyway, and is put up for approval afterwards.
    pub fn is_trusted_with(&self, shut: &BTreeSet<Gate>, policy: GatePolicy) -> bool {
        policy.autonomy == Autonomy::Earned
            && *shut == [Gate::Exec].into()
            && !self.revoked.contains(&Gate::Exec)
    }

    /// Whether an approval by `approver`, who has this authority, earns standing or a vouch. `founders` are the
    /// residents at the top of the approver's line of owners, and of the earner's.
    ///
    /// Names are free, so without `code.exec` two new ones could approve each other into it. An agent that Marina
    /// runs does what anyone tells it, so its approval counts for nothing.
    pub fn can_reward(&self, approver: &Name, founders: [&Name; 2]) -> bool {
        founders[0] == approver && founders[1] != approver && self.holds(Gate::Exec)
    }
}

impl Judge {
    pub fn of(resident: &Resident, policy: GatePolicy) -> Self {
        Self { is_person: resident.is_person(), gates: Authority::of(resident, policy).held }
    }
}

impl ExecMode {
    /// Whether a command outside the allowlist, or an MCP call, runs without being asked about.
    pub fn lets_through(self, caller: &Judge, session_creator: &Authority) -> bool {
        self == Self::Auto && session_creator.holds(Gate::Unrestricted)
            || caller.is_person && caller.gates.contains(&Gate::Unrestricted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::aggregate::{Aggregate, Stamp, Timestamp};
    use crate::world::resident::Event;

    fn with(events: &[Event], autonomy: Autonomy) -> Authority {
        let (mut resident, stamp) = (Resident::default(), Stamp { by: Name::system(), at: Timestamp(0) });
        events.iter().for_each(|event| resident.evolve(event, &stamp));
        Authority::of(&resident, GatePolicy { autonomy, is_shared: false })
    }

    #[test]
    fn nobody_passes_a_gate_that_is_shut_to_their_superior() {
        let (granted, revoked) = ([Event::GateGranted(Gate::Exec)], [Event::GateRevoked(Gate::Exec)]);
        for (owner, autonomy, holds, passes, is_trusted) in [
            (&granted[..], Autonomy::Guarded, true, true, false),
            (&[], Autonomy::Guarded, false, false, false),
            (&[], Autonomy::Open, false, true, false),
            (&revoked, Autonomy::Open, false, false, false),
            (&[], Autonomy::Earned, false, false, true),
            (&revoked, Autonomy::Earned, false, false, false),
        ] {
            let agent = with(&granted, autonomy).under(with(owner, autonomy));
            let trusted =
                agent.is_trusted_with(&[Gate::Exec].into(), GatePolicy { autonomy, is_shared: false });
            assert_eq!(
                (agent.holds(Gate::Exec), agent.passes(Gate::Exec), trusted),
                (holds, passes, is_trusted),
                "{owner:?} {autonomy}"
            );
        }
    }

    #[test]
    fn only_an_outsider_who_holds_exec_can_reward() {
        let [ada, bo, agent] = ["ada", "bo", "coder1"].map(|name| Name(name.to_owned()));
        let holder = with(&[Event::GateGranted(Gate::Exec)], Autonomy::Guarded);
        assert!(holder.can_reward(&ada, [&ada, &bo]));
        assert!(!holder.can_reward(&ada, [&ada, &ada]));
        assert!(!holder.can_reward(&agent, [&ada, &bo]));
        assert!(!with(&[], Autonomy::Open).can_reward(&ada, [&ada, &bo]));
    }
}
