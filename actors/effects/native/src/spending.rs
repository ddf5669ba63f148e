//! What a turn has cost so far.

use marina_engine::agents::ledger::Money;
use marina_engine::agents::native::{Signal, TurnEnd};
use marina_engine::agents::transcript::Usage;

#[derive(Clone, Copy, Default)]
pub(crate) struct Spending {
    usage: Usage,
    cost: Option<Money>,
}

impl Spending {
    pub(crate) fn add(&mut self, usage: Usage, cost: Option<Money>) {
        self.usage.input_tokens += usage.input_tokens;
        self.usage.cached_input_tokens += usage.cached_input_tokens;
        self.usage.cache_write_tokens += usage.cache_write_tokens;
        self.usage.output_tokens += usage.output_tokens;
        // Agents report zero for a model whose price they do not know.
        if let Some(Money(cost @ 1..)) = cost {
            self.cost = Some(Money(self.cost.unwrap_or_default().0.saturating_add(cost)));
        }
    }

    pub(crate) fn ended(self, end: TurnEnd) -> Signal {
        Signal::TurnEnded { end, usage: self.usage, cost: self.cost }
    }
}

/// The usage that an agent reports with its fresh input apart from what it read from and wrote to the cache.
pub(crate) fn usage_from_parts([fresh, read, written, output]: [u64; 4]) -> Usage {
    let input_tokens = fresh + read + written;
    Usage { input_tokens, cached_input_tokens: read, cache_write_tokens: written, output_tokens: output }
}
