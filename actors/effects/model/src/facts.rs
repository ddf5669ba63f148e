//! Windows and prices: the built-in ones, and what the user says instead.

use marina_engine::agents::transcript::{ModelFacts, Price};

use crate::settings::Route;

const UNKNOWN_WINDOW_TOKENS: u64 = 128_000;

/// What the user says of one model. Whatever is `None` stays as it is built in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Override {
    pub window_tokens: Option<u64>,
    pub price: Option<Price>,
}

/// The provider, the id, the window, and US dollars for a million tokens: input, cached input, cache
/// write, output. docs/reference/configuration.md names the sources.
///
/// Where longer prompts cost more, the window ends at that point, so that the price holds throughout.
const BUILT_IN: &[(&str, &str, u64, [f64; 4])] = &[
    ("anthropic", "claude-fable-5-2", 1_000_000, [8.0, 0.2, 10.0, 40.0]),
    ("anthropic", "claude-opus-5-5", 1_000_000, [4.0, 0.2, 5.0, 20.0]),
    ("anthropic", "claude-sonnet-5-5", 1_000_000, [2.0, 0.1, 2.5, 10.0]),
    ("anthropic", "claude-sonnet-5", 1_000_000, [2.0, 0.2, 2.5, 10.0]),
    ("anthropic", "claude-haiku-5-5", 100_000, [0.1, 0.01, 0.125, 0.5]),
    ("anthropic", "claude-haiku-4-5", 200_000, [1.0, 0.1, 1.25, 5.0]),
    ("openai", "gpt-6.2-astra", 272_000, [8.0, 0.4, 10.0, 40.0]),
    ("openai", "gpt-6.2-sol", 272_000, [2.0, 0.1, 2.5, 10.0]),
    ("openai", "gpt-6.1-sol", 272_000, [2.0, 0.1, 2.5, 10.0]),
    ("openai", "gpt-6.1-terra", 272_000, [1.0, 0.05, 1.25, 5.0]),
    ("openai", "gpt-6-luna", 272_000, [0.1, 0.01, 0.125, 0.5]),
    ("gemini", "gemini-3.1-pro-preview", 200_000, [2.0, 0.2, 2.0, 12.0]),
    ("gemini", "gemini-3.8-flash", 1_048_576, [0.75, 0.075, 0.75, 3.75]),
    ("gemini", "gemini-3.5-flash-lite", 1_048_576, [0.3, 0.03, 0.3, 2.5]),
    ("groq", "openai/gpt-oss-120b", 131_072, [0.33, 0.165, 0.33, 0.71]),
    ("groq", "openai/gpt-oss-20b", 131_072, [0.17, 0.09, 0.17, 0.36]),
    ("openrouter", "anthropic/claude-opus-5.5", 1_000_000, [4.0, 0.2, 5.0, 20.0]),
    ("openrouter", "anthropic/claude-sonnet-5.5", 1_000_000, [2.0, 0.1, 2.5, 10.0]),
    ("openrouter", "anthropic/claude-sonnet-5", 1_000_000, [2.0, 0.2, 2.5, 10.0]),
    ("openrouter", "openai/gpt-6.1-sol", 272_000, [2.0, 0.1, 2.5, 10.0]),
    ("openrouter", "openai/gpt-6-luna", 272_000, [0.1, 0.01, 0.125, 0.5]),
];

pub(crate) fn built_in_models() -> impl Iterator<Item = String> {
    BUILT_IN.iter().map(|(provider, id, ..)| format!("{provider}/{id}"))
}

/// Another server may use the same id for a model of another size, or charge nothing for it.
pub(crate) fn built_in(route: &Route) -> Option<(u64, Price)> {
    let seller = route.provider.name.trim_end_matches("-responses");
    let (.., window, dollars) = BUILT_IN.iter().find(|row| (row.0, row.1) == (seller, &route.id))?;
    let [input, cached_input, cache_write, output] = dollars.map(|dollars| (dollars * 1e6).round() as u64);
    route.hosted.then_some((*window, Price { input, cached_input, cache_write, output }))
}

pub(crate) fn combine(model: &str, built_in: Option<(u64, Price)>, given: Override) -> ModelFacts {
    let (window_tokens, price) = built_in.unzip();
    ModelFacts {
        model: model.to_owned(),
        window_tokens: given.window_tokens.or(window_tokens).unwrap_or(UNKNOWN_WINDOW_TOKENS),
        price: given.price.or(price),
    }
}
