//! Windows, output limits and prices: the built-in ones, and what the server or the user says instead.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use marina_engine::agents::ledger::Money;
use marina_engine::agents::transcript::{ModelFacts, Price};

use crate::settings::Route;

const UNKNOWN_WINDOW_TOKENS: u64 = 128_000;
/// No coder's turn needs more, and some providers hold back credit or rate for all that is allowed.
const USUAL_OUTPUT_TOKENS: u64 = 64_000;

/// What the user says of one model. Whatever is `None` stays as it is built in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Override {
    pub window_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub price: Option<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Thinking {
    No,
    Yes,
    /// A Claude that needs no budget for it.
    Adaptive,
}

pub(crate) struct Row {
    /// `code model` shows it.
    is_listed: bool,
    window_tokens: u64,
    output_tokens: u64,
    price: Price,
    pub(crate) thinking: Thinking,
}

/// `data/refresh.py` writes the file.
static ROWS: LazyLock<BTreeMap<&str, Row>> = LazyLock::new(|| TABLE.lines().filter_map(row).collect());
const TABLE: &str = include_str!("../data/models.tsv");

fn row(line: &str) -> Option<(&str, Row)> {
    let [model, listed, window, limit, prices @ .., thinking]: [&str; 9] =
        line.split('\t').collect::<Vec<_>>().try_into().ok()?;
    let [input, cached_input, cache_write, output] = prices.map(|dollars| Some(Money::parse(dollars)?.0));
    let price =
        Price { input: input?, cached_input: cached_input?, cache_write: cache_write?, output: output? };
    let (window_tokens, output_tokens) = (window.parse().ok()?, limit.parse().ok()?);
    Some((
        model,
        Row {
            is_listed: listed == "yes",
            window_tokens,
            output_tokens,
            price,
            thinking: thinking.parse().ok()?,
        },
    ))
}

impl Row {
    /// It leaves room for a conversation of three quarters of the window.
    pub(crate) fn output_limit(&self) -> u64 {
        self.output_tokens.min(self.window_tokens / 4).min(USUAL_OUTPUT_TOKENS)
    }
}

pub(crate) fn listed_models() -> impl Iterator<Item = String> {
    ROWS.iter().filter(|(_, row)| row.is_listed).map(|(model, _)| (*model).to_owned())
}

pub(crate) fn built_in(route: &Route) -> Option<&'static Row> {
    ROWS.get(format!("{}/{}", route.provider.name.trim_end_matches("-responses"), route.id).as_str())
}

/// `asked` is the window that its server has named.
pub(crate) fn combine(model: &str, route: Option<&Route>, given: Override, asked: Option<u64>) -> ModelFacts {
    // Another server may use the same id for a model of another size, or charge nothing for it.
    let row = route.filter(|route| route.is_providers_own).and_then(built_in);
    ModelFacts {
        model: model.to_owned(),
        window_tokens: given
            .window_tokens
            .or(asked)
            .or(row.map(|row| row.window_tokens))
            .unwrap_or(UNKNOWN_WINDOW_TOKENS),
        price: given.price.or(row.map(|row| row.price)),
        is_hosted: route.is_some_and(Route::is_hosted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_but_its_heading_is_read() {
        assert_eq!(ROWS.len() + 1, TABLE.lines().count());
    }
}
