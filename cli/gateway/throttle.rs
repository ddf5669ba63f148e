//! A rate limit for each key, which allows bursts. Unlike the usual libraries' it can be asked without
//! spending, since only a login that fails may count.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(super) struct Throttle<K> {
    interval: Duration,
    /// How far a key may be in debt and still act.
    credit: Duration,
    /// When each key will have its whole burst again.
    rested_at: Mutex<HashMap<K, Instant>>,
}

impl<K: Clone + Eq + Hash> Throttle<K> {
    /// `burst` at once, and one more for each `interval`.
    pub(super) fn new(burst: u32, interval: Duration) -> Self {
        Self { interval, credit: interval * burst.saturating_sub(1), rested_at: Mutex::default() }
    }

    pub(super) fn allows(&self, key: &K, now: Instant) -> bool {
        self.rested_at.lock().get(key).is_none_or(|&rested| rested <= now + self.credit)
    }

    pub(super) fn spend(&self, key: &K, now: Instant) {
        let mut rested_at = self.rested_at.lock();
        if rested_at.len() == rested_at.capacity() {
            rested_at.retain(|_, rested| *rested > now);
        }
        let rested = rested_at.entry(key.clone()).or_insert(now);
        *rested = now.max(*rested) + self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_one_for_each_interval() {
        let (throttle, start) = (Throttle::new(3, Duration::from_secs(1)), Instant::now());
        let passing = |key: char, second: u64| {
            let now = start + Duration::from_secs(second);
            (0..10).take_while(|_| throttle.allows(&key, now)).inspect(|_| throttle.spend(&key, now)).count()
        };
        let counts = [passing('a', 0), passing('b', 0), passing('a', 0), passing('a', 2), passing('a', 60)];
        assert_eq!(counts, [3, 3, 0, 2, 3]);
    }
}
