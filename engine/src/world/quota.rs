//! How much the residents who lack `code.exec` may have the world store. Names are free, so they also share a total.

use std::collections::BTreeMap;

use crate::base::aggregate::Timestamp;
use crate::base::ids::Name;
use crate::base::limits::{QUOTA_MIB_EACH, QUOTA_MIB_IN_ALL};
use crate::base::refusal::{CommandFault, Refusal};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// What a command's records take beside its text.
const COMMAND_OVERHEAD_BYTES: usize = 256;

/// A quota counts by the day in UTC, and from the start of the process.
#[derive(Default)]
pub struct Quota {
    day: i64,
    spent: BTreeMap<Name, usize>,
}

impl Quota {
    /// Counts `command` against `name`, if there is room for it.
    pub fn spend(&mut self, name: &Name, command: &str, now: Timestamp) -> Result<(), Refusal> {
        if self.day != now.0 / DAY_MS {
            *self = Self { day: now.0 / DAY_MS, spent: BTreeMap::new() };
        }
        let (bytes, in_all) = (command.len() + COMMAND_OVERHEAD_BYTES, self.spent.values().sum::<usize>());
        let own = self.spent.entry(name.clone()).or_default();
        if *own + bytes > QUOTA_MIB_EACH << 20 || in_all + bytes > QUOTA_MIB_IN_ALL << 20 {
            return Err(CommandFault::OverQuota(name.clone()).into());
        }
        *own += bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_has_a_share_of_a_total_that_is_renewed_daily() {
        let (mut quota, command) = (Quota::default(), "x".repeat((1 << 20) - COMMAND_OVERHEAD_BYTES));
        let mut taken = |name: usize, now_ms| {
            (0..99)
                .take_while(|_| quota.spend(&Name(name.to_string()), &command, Timestamp(now_ms)).is_ok())
                .count()
        };
        assert_eq!(
            (0..9).map(|name| taken(name, 0)).collect::<Vec<_>>(),
            [16, 16, 16, 16, 16, 16, 16, 16, 0]
        );
        assert_eq!([taken(0, DAY_MS - 1), taken(0, DAY_MS)], [0, 16]);
    }
}
