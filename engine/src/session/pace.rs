//! What an attempt may still do as its time runs out.

use super::Attempt;
use super::budget::Forced;
use crate::base::aggregate::Timestamp;

const SHORTEST_RESERVE_MS: u64 = 15_000;
const LONGEST_RESERVE_MS: u64 = 120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Free,
    /// Three quarters of the time are used.
    Converge,
    /// Only submitting and reporting are left.
    Reserve,
}

impl Attempt {
    /// The time until its reserve begins: a tenth of its budget within bounds, and never over half.
    pub fn ms_to_reserve(&self, now: Timestamp) -> Option<u64> {
        let budget = self.assignment.contract.budget_ms?;
        let reserve = (budget / 10).clamp(SHORTEST_RESERVE_MS, LONGEST_RESERVE_MS).min(budget / 2);
        Some((budget - reserve).saturating_sub(now.ms_since(self.started)))
    }

    pub fn pace(&self, now: Timestamp) -> Pace {
        match self.assignment.contract.budget_ms {
            Some(_) if self.ms_to_reserve(now) == Some(0) => Pace::Reserve,
            Some(budget) if now.ms_since(self.started) >= budget / 4 * 3 => Pace::Converge,
            _ => Pace::Free,
        }
    }

    /// Once its reserve has begun.
    pub fn overdue(&self, now: Timestamp) -> Option<Forced> {
        let cap_ms = self.assignment.contract.budget_ms.filter(|_| self.pace(now) == Pace::Reserve)?;
        Some(Forced::Deadline { used_ms: now.ms_since(self.started), cap_ms })
    }
}
