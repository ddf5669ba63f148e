//! What the world's model requests have cost: today by model, and for each recent day and attempt.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agents::transcript::Usage;
use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::AttemptId;
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::count;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The day of the last charge, which `by_model` is about.
    day: i64,
    by_model: BTreeMap<String, Spend>,
    by_day: BTreeMap<i64, Spend>,
    /// The most recently charged is last.
    by_attempt: VecDeque<(AttemptId, Spend)>,
}

/// Millionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub calls: u64,
    /// Calls to a model whose price is unknown. They are not in `priced`.
    pub unpriced_calls: u64,
    pub priced: Money,
    pub usage: Usage,
}

/// What the operator allows. A call whose price is unknown counts toward neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caps {
    pub daily: Option<Money>,
    pub per_task: Option<Money>,
}

/// A cap that has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exhausted {
    pub is_daily: bool,
    pub used: Money,
    pub cap: Money,
}

/// One answered request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub model: String,
    pub usage: Usage,
    pub cost: Option<Money>,
    pub attempt: Option<AttemptId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    ModelCharged(Charge),
}

const DAY_MS: i64 = 24 * 3_600_000;

/// Days since the epoch, in UTC.
pub fn day(at: Timestamp) -> i64 {
    at.0.div_euclid(DAY_MS)
}

impl Ledger {
    pub fn today(&self, now: Timestamp) -> impl Iterator<Item = (&String, &Spend)> {
        self.by_model.iter().filter(move |_| day(now) == self.day)
    }

    pub fn total_today(&self, now: Timestamp) -> Spend {
        self.by_day.get(&day(now)).copied().unwrap_or_default()
    }

    /// Each by its start, oldest first.
    pub fn days(&self) -> impl Iterator<Item = (Timestamp, Spend)> {
        self.by_day.iter().map(|(day, spend)| (Timestamp(day * DAY_MS), *spend))
    }

    pub fn of_attempt(&self, id: &AttemptId) -> Spend {
        self.by_attempt.iter().rfind(|(own, _)| own == id).map(|(_, spend)| *spend).unwrap_or_default()
    }

    /// `today` is what the daily cap counts.
    pub fn exhausted(&self, caps: Caps, attempt: Option<&AttemptId>, today: Money) -> Option<Exhausted> {
        let reached = |is_daily, used: Money, cap: Option<Money>| {
            cap.filter(|cap| used >= *cap).map(|cap| Exhausted { is_daily, used, cap })
        };
        reached(true, today, caps.daily)
            .or_else(|| reached(false, self.of_attempt(attempt?).priced, caps.per_task))
    }
}

impl Spend {
    /// `None` unless every call had a price.
    pub fn cost(self) -> Option<Money> {
        (self.unpriced_calls == 0).then_some(self.priced)
    }

    fn and(self, other: Self) -> Self {
        let (a, b) = (self.usage, other.usage);
        Self {
            calls: self.calls + other.calls,
            unpriced_calls: self.unpriced_calls + other.unpriced_calls,
            priced: Money(self.priced.0.saturating_add(other.priced.0)),
            usage: Usage {
                input_tokens: a.input_tokens.saturating_add(b.input_tokens),
                cached_input_tokens: a.cached_input_tokens.saturating_add(b.cached_input_tokens),
                cache_write_tokens: a.cache_write_tokens.saturating_add(b.cache_write_tokens),
                output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            },
        }
    }
}

impl Money {
    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// Such as `2.50` or `$10`.
    pub fn parse(text: &str) -> Option<Self> {
        let dollars: f64 = text.trim().trim_start_matches('$').parse().ok()?;
        (0.0..1e9).contains(&dollars).then(|| Self((dollars * 1e6).round() as u64))
    }
}

/// An amount above zero never shows as zero.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match self.0 {
            1..100 => 6,
            100..100_000 => 4,
            _ => 2,
        };
        write!(f, "${:.digits$}", self.dollars())
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unpriced_calls {
            0 => write!(f, "{}", self.priced)?,
            unpriced if unpriced == self.calls => f.write_str("price unknown")?,
            unpriced => write!(f, "{} and {} of unknown price", self.priced, count(unpriced, "call"))?,
        }
        let Usage { input_tokens, cached_input_tokens, output_tokens, .. } = self.usage;
        let calls = count(self.calls, "call");
        write!(f, " · {calls} · {input_tokens} tokens in ({cached_input_tokens} cached), {output_tokens} out")
    }
}

impl fmt::Display for Exhausted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, setting) = if self.is_daily {
            ("Today's", "MARINA_DAILY_SPEND_CAP_USD")
        } else {
            ("This task's", "MARINA_TASK_SPEND_CAP_USD")
        };
        let Self { used, cap, .. } = self;
        write!(f, "{what} model spend of {used} has reached its cap of {cap}, which {setting} sets.")
    }
}

impl Aggregate for Ledger {
    const KIND: &'static str = "ledger";
    type Command = Charge;
    type Event = Event;

    fn decide(&self, charge: Charge, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![Event::ModelCharged(charge)])
    }

    fn evolve(&mut self, Event::ModelCharged(charge): &Event, stamp: &Stamp) {
        if day(stamp.at) != self.day {
            (self.day, self.by_model) = (day(stamp.at), BTreeMap::new());
        }
        let spend = Spend {
            calls: 1,
            unpriced_calls: charge.cost.is_none().into(),
            priced: charge.cost.unwrap_or_default(),
            usage: charge.usage,
        };
        let of_model = self.by_model.entry(charge.model.clone()).or_default();
        *of_model = of_model.and(spend);
        let of_day = self.by_day.entry(self.day).or_default();
        *of_day = of_day.and(spend);
        if self.by_day.len() > limits::COSTED_DAYS {
            self.by_day.pop_first();
        }
        if let Some(id) = &charge.attempt {
            let sum = self.of_attempt(id).and(spend);
            self.by_attempt.retain(|(other, _)| other != id);
            self.by_attempt.push_back((id.clone(), sum));
            if self.by_attempt.len() > limits::COSTED_ATTEMPTS {
                self.by_attempt.pop_front();
            }
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::Name;

    #[test]
    fn the_daily_cap_starts_anew_at_midnight_and_a_tasks_does_not() {
        const MIDNIGHT: i64 = 24 * 3_600_000;
        let (mut ledger, run) = (Ledger::default(), AttemptId("run_1".to_owned()));
        let caps = Caps { daily: Some(Money(10)), per_task: Some(Money(15)) };
        let mut charge = |at, cost| {
            let charge =
                Charge { model: "m".to_owned(), usage: Usage::default(), cost, attempt: Some(run.clone()) };
            ledger.evolve(&Event::ModelCharged(charge), &Stamp { by: Name::system(), at: Timestamp(at) });
            [at, MIDNIGHT].map(|now| {
                ledger
                    .exhausted(caps, Some(&run), ledger.total_today(Timestamp(now)).priced)
                    .map(|cap| (cap.is_daily, cap.used.0))
            })
        };
        assert_eq!(charge(1, None), [None, None]);
        assert_eq!(charge(MIDNIGHT - 1, Some(Money(10))), [Some((true, 10)), None]);
        assert_eq!(charge(MIDNIGHT, Some(Money(5))), [Some((false, 15)); 2]);
        // A clock that was once ahead leaves no trace in today's count.
        charge(9 * MIDNIGHT, Some(Money(1)));
        assert_eq!(charge(MIDNIGHT, Some(Money(5))), [Some((true, 10)); 2]);
        let days: Vec<_> =
            ledger.days().map(|(start, spend)| (start.0, spend.calls, spend.priced.0)).collect();
        assert_eq!(days, [(0, 2, 10), (MIDNIGHT, 2, 10), (9 * MIDNIGHT, 1, 1)]);
        assert_eq!(
            ledger.of_attempt(&run).to_string(),
            "$0.000021 and 1 call of unknown price · 5 calls · 0 tokens in (0 cached), 0 out"
        );
    }
}
