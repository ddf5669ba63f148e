//! How an attempt is labelled if it had to end for time or money.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agents::ledger::Money;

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
