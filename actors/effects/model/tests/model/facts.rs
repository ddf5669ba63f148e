use std::collections::BTreeMap;

use marina_engine::agents::transcript::{ModelFacts, Price};
use marina_model::{Models, Override};

use crate::models;

const SONNET: &str = "anthropic/claude-sonnet-5-5";
const LIST_PRICE: Price =
    Price { input: 2_000_000, cached_input: 100_000, cache_write: 2_500_000, output: 10_000_000 };

fn figures(models: &Models, model: &str) -> (u64, Option<Price>) {
    let ModelFacts { window_tokens, price, .. } = models.facts(model);
    (window_tokens, price)
}

#[test]
fn every_default_model_has_a_price_and_an_unknown_one_has_none() {
    for provider in marina_model::PROVIDERS.iter().filter(|provider| provider.default_model.is_some()) {
        let models = models(&[(provider.key_variable, "key")]);
        assert!(models.facts(&models.choose(None).unwrap()).price.is_some(), "{}", provider.name);
        assert_eq!(figures(&models, &format!("{}/unheard-of", provider.name)), (128_000, None));
    }
    let models = models(&[("OPENAI_API_KEY", "key")]);
    assert_eq!(figures(&models, "openai-responses/gpt-6.1-sol"), (272_000, Some(LIST_PRICE)));
}

#[test]
fn built_in_figures_hold_only_at_the_providers_own_address() {
    let at = |url| models(&[("ANTHROPIC_API_KEY", "key"), ("ANTHROPIC_BASE_URL", url)]);
    assert_eq!(figures(&at("https://api.anthropic.com/v1/"), SONNET), (1_000_000, Some(LIST_PRICE)));
    assert_eq!(figures(&at("http://server.invalid"), SONNET), (128_000, None));
    assert_eq!(at("http://server.invalid").reachable().len(), 1);
}

#[test]
fn the_user_corrects_and_extends_the_table() {
    let free = Some(Price::default());
    let given = [
        (SONNET, Override { window_tokens: Some(200_000), price: None, output_tokens: None }),
        ("groq/openai/gpt-oss-20b", Override { window_tokens: None, price: free, output_tokens: None }),
        ("ollama/qwen3:4b", Override { window_tokens: Some(8192), price: free, output_tokens: None }),
        ("gemini/no-key", Override::default()),
    ];
    let given = BTreeMap::from(given.map(|(model, facts)| (model.to_owned(), facts)));
    let both = models(&[("ANTHROPIC_API_KEY", "a"), ("GROQ_API_KEY", "q")]).with_overrides(given.clone());
    assert_eq!(figures(&both, SONNET), (200_000, Some(LIST_PRICE)));
    assert_eq!(figures(&both, "groq/openai/gpt-oss-20b"), (131_072, free));
    assert_eq!(figures(&both, "ollama/qwen3:4b"), (8192, free));

    let reachable = models(&[("GROQ_API_KEY", "q")]).with_overrides(given).reachable();
    let names: Vec<_> = reachable.iter().map(|facts| &facts.model).collect();
    assert_eq!(names, ["groq/openai/gpt-oss-120b", "groq/openai/gpt-oss-20b", "ollama/qwen3:4b"]);
}
