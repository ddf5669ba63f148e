//! Asks the servers that people run themselves which models they have, and with what window.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::link::{self, Links};
use crate::provider::Wire;
use crate::settings::Route;
use crate::wire::{OLLAMA_WINDOW_TOKENS, list};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_MODELS: usize = 100;

pub(crate) async fn models(links: &Links, route: &Route) -> Vec<String> {
    if !route.provider.is_local && !route.may_be_ollama() {
        return Vec::new();
    }
    let answer = ask(links, route, "models", None).await;
    list(&answer["data"])
        .filter_map(|model| model["id"].as_str().map(str::to_owned))
        .take(MAX_MODELS)
        .collect()
}

/// `None` if the server does not say.
pub(crate) async fn window(links: &Links, route: &Route) -> Option<u64> {
    let id: String = url::form_urlencoded::byte_serialize(route.id.as_bytes()).collect();
    let tokens =
        match route.provider.name {
            _ if route.may_be_ollama() => of_ollama(links, route).await,
            "llamacpp" => {
                ask(links, route, &format!("../props?model={id}"), None).await["default_generation_settings"]
                    ["n_ctx"]
                    .as_u64()
            }
            "lmstudio" => {
                let answer = ask(links, route, "../api/v0/models", None).await;
                list(&answer["data"]).find(|model| model["id"] == *route.id)?["loaded_context_length"]
                    .as_u64()
            }
            _ => None,
        };
    tokens.filter(|tokens| *tokens > 0)
}

/// Each request names this window, so it is the real one.
async fn of_ollama(links: &Links, route: &Route) -> Option<u64> {
    let shown = ask(links, route, "../api/show", Some(&json!({"model": route.id}))).await;
    let facts = shown["model_info"].as_object().into_iter().flatten();
    let trained =
        facts.filter(|(name, _)| name.ends_with(".context_length")).find_map(|(_, tokens)| tokens.as_u64());
    let mut settings =
        shown.as_object()?.get("parameters").and_then(Value::as_str).unwrap_or_default().lines();
    let chosen = settings.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let running = ask(links, route, "../api/ps", None).await;
    let is_it =
        |model: &&Value| model["name"] == *route.id || model["name"] == format!("{}:latest", route.id);
    let loaded = list(&running["models"]).find(is_it).and_then(|model| model["context_length"].as_u64());
    Some(chosen.unwrap_or(loaded.unwrap_or(0).max(OLLAMA_WINDOW_TOKENS)).min(trained.unwrap_or(u64::MAX)))
}

/// Null if there is no answer. The request for a turn then says what is wrong.
async fn ask(links: &Links, route: &Route, path: &str, body: Option<&Value>) -> Value {
    let answer = async {
        link::events(links.send(route, Wire::Chat, path, body).await.ok()?, TIME_LIMIT).next().await?.ok()
    };
    tokio::time::timeout(TIME_LIMIT, answer).await.ok().flatten().unwrap_or_default()
}
