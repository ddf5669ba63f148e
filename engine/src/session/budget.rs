//! What an attempt may still do as its time runs out, and how it is labelled if it had to end for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::aggregate::Timestamp;
use crate::ledger::Money;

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

/// The budget that ended an attempt, or forced its submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forced {
    Deadline {
        used_ms: u64,
        cap_ms: u64,
    },
    /// With no `cap`, the provider refused for money.
    Spend {
        used: Option<Money>,
        cap: Option<Money>,
    },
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

impl fmt::Display for Forced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline { used_ms, cap_ms } => {
                write!(f, "its deadline ({} of {} s used)", used_ms / 1000, cap_ms / 1000)
            }
            Self::Spend { cap: Some(cap), .. } => write!(f, "the spend cap of {cap}"),
            Self::Spend { cap: None, .. } => f.write_str("the provider's quota"),
        }
    }
}
