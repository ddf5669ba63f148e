//! `[models."provider/model-id"]`: a model's window, output limit and prices.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::agents::ledger::Money;
use marina_engine::agents::transcript::Price;
use marina_model::{Override, Tables};

use super::names;
use super::source::{Entry, Fault, Source};

const WINDOW: &str = "window";
const MAX_OUTPUT: &str = "max_output";
const PRICES: [&str; 4] = ["input", "cached_input", "cache_write", "output"];
/// A smaller one cannot hold the first request, and was probably meant in thousands.
const MIN_WINDOW_TOKENS: u64 = 2048;

/// Reads `text`, which has the form of the table's content.
pub(super) fn overlay(
    known: &mut BTreeMap<String, Override>,
    text: &str,
    name: &str,
    providers: &Tables,
) -> Result<(), Fault> {
    let source = Source { name, text };
    let document = source.parse()?;
    read(known, source.entries(document.as_table(), &[]), providers)
}

/// What `models` say of a window or a price replaces what is `known` of it.
pub(super) fn read(
    known: &mut BTreeMap<String, Override>,
    models: Vec<Entry>,
    providers: &Tables,
) -> Result<(), Fault> {
    let mut seen = BTreeSet::new();
    for model in models {
        let name = marina_model::model_name(model.name(), providers)
            .map_err(|why| model.fault(format!("is wrong: {why}")))?;
        if !seen.insert(name.clone()) {
            return Err(model.fault(format!("repeats {name}")));
        }
        let (given, facts) = (facts(&model)?, known.entry(name).or_default());
        facts.window_tokens = given.window_tokens.or(facts.window_tokens);
        facts.output_tokens = given.output_tokens.or(facts.output_tokens);
        facts.price = given.price.or(facts.price);
    }
    Ok(())
}

fn facts(model: &Entry) -> Result<Override, Fault> {
    let (mut window_tokens, mut output_tokens, mut prices) = (None, None, [None; PRICES.len()]);
    for field in model.children()? {
        let word = field.word();
        let (slot, figure, expected) = match PRICES.iter().position(|price| *price == word) {
            Some(index) => (
                &mut prices[index],
                Money::parse(&field.text()?).map(|money| money.0),
                "US dollars for a million tokens, such as 2.50".to_owned(),
            ),
            None if word == WINDOW => (
                &mut window_tokens,
                field.text()?.parse().ok().filter(|tokens| *tokens >= MIN_WINDOW_TOKENS),
                format!("a whole number of tokens, at least {MIN_WINDOW_TOKENS}"),
            ),
            None if word == MAX_OUTPUT => (
                &mut output_tokens,
                field.text()?.parse().ok().filter(|tokens| *tokens > 0),
                "a whole number of tokens".to_owned(),
            ),
            None => {
                let hint =
                    names::unknown(&word, PRICES.into_iter().chain([WINDOW, MAX_OUTPUT]).map(str::to_owned));
                return Err(field.fault(names::variable(&[word]).map_or(hint, |_| {
                    format!("is not a model's setting. Move `{}` above the first [table]", field.name())
                })));
            }
        };
        let text = field.text()?;
        let figure = figure.ok_or_else(|| field.fault(format!("is `{text}`, but it must be {expected}")))?;
        if slot.replace(figure).is_some() {
            return Err(field.fault(format!("repeats {word}")));
        }
    }
    let price = match prices {
        [None, None, None, None] => None,
        [Some(input), cached_input, cache_write, Some(output)] => Some(Price {
            input,
            cached_input: cached_input.unwrap_or(input),
            cache_write: cache_write.unwrap_or(input),
            output,
        }),
        _ => return Err(model.fault("needs both `input` and `output` for a price")),
    };
    Ok(Override { window_tokens, output_tokens, price })
}
