//! Models, and what they have cost.

use super::{Document, Tone};
use crate::agents::ledger::Money;
use crate::agents::transcript::ModelFacts;
use crate::base::refusal::Refusal;
use crate::reply::Cost;

pub(super) fn cost(Cost { today, by_model, caps, attempt, .. }: &Cost) -> Document {
    let cap = |cap: Option<Money>| cap.map_or("no cap".to_owned(), |cap| format!("cap {cap}"));
    let is_blind = today.unpriced_calls > 0 && (caps.daily.is_some() || caps.per_task.is_some());
    Document::of(Tone::Heading, format!("Today (UTC, {}): {today}", cap(caps.daily)))
        .then(Document::rows(by_model.iter().map(|(model, spend)| format!("  {model}: {spend}")), ""))
        .and(
            Tone::Plain,
            attempt
                .as_ref()
                .map(|(id, spend)| format!("{id} ({}): {spend}", cap(caps.per_task)))
                .unwrap_or_default(),
        )
        .and(
            Tone::Warning,
            if is_blind {
                "Calls of unknown price count toward no cap. Give the model a price in your configuration."
            } else {
                ""
            },
        )
}

pub(super) fn list(chosen: &Result<String, Refusal>, reachable: &[ModelFacts]) -> Document {
    let row = |facts: &ModelFacts| {
        let price = facts.price.map_or("price unknown".to_owned(), |price| {
            format!("{} in, {} out per million tokens", Money(price.input), Money(price.output))
        });
        format!("  {}  {}k window  {price}", facts.model, facts.window_tokens / 1000)
    };
    let heading = match chosen {
        Ok(model) => Document::of(Tone::Heading, format!("Model for the next task: {model}")),
        Err(why) => Document::of(Tone::Warning, why.to_string()),
    };
    heading.then(Document::rows(reachable.iter().map(row), ""))
}
