//! Which format a request is in, and what its provider would refuse in it.

use serde_json::{Value, json};

use crate::http::Request;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    Chat(Dialect),
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    OpenAi,
    Groq,
    OpenRouter,
    Mistral,
    LlamaCpp,
}

/// A request's conversation, reduced to what pairing needs.
enum Item<'a> {
    Call(&'a Value),
    Result(&'a Value),
    /// A message that may come only when no call is open.
    Speech,
}

impl Wire {
    pub(crate) fn at(path: &str) -> Option<Wire> {
        Some(match path {
            "/v1/chat/completions" => Wire::Chat(Dialect::OpenAi),
            "/openai/v1/chat/completions" => Wire::Chat(Dialect::Groq),
            "/api/v1/chat/completions" => Wire::Chat(Dialect::OpenRouter),
            "/mistral/v1/chat/completions" => Wire::Chat(Dialect::Mistral),
            "/llamacpp/v1/chat/completions" => Wire::Chat(Dialect::LlamaCpp),
            "/ollama/api/chat" | "/api/chat" => Wire::Ollama,
            "/v1/responses" | "/openai/v1/responses" => Wire::Responses,
            "/v1/messages" | "/v1/messages?beta=true" | "/anthropic/v1/messages" => Wire::Anthropic,
            _ if path.contains("/publishers/anthropic/models/") && path.ends_with(":streamRawPredict") => {
                Wire::Anthropic
            }
            _ if (path.starts_with("/v1beta/models/") || path.contains("/publishers/google/models/"))
                && path.ends_with(":streamGenerateContent?alt=sse") =>
            {
                Wire::Gemini
            }
            _ => return None,
        })
    }

    pub(crate) fn objection(self, request: &Request) -> Option<String> {
        let key_header = match self {
            Wire::Chat(Dialect::LlamaCpp) | Wire::Ollama => None,
            Wire::Chat(_) | Wire::Responses => Some("authorization"),
            Wire::Anthropic => Some("x-api-key"),
            Wire::Gemini => Some("x-goog-api-key"),
        };
        if let Some(name) = key_header
            .filter(|name| request.header(name).is_empty() && request.header("authorization").is_empty())
        {
            return Some(format!("the {name} header is missing"));
        }
        match serde_json::from_str(&request.body) {
            Ok(body) if self == Wire::Chat(Dialect::Mistral) && has_user_after_tool(&body) => {
                Some("Unexpected role 'user' after role 'tool'".to_owned())
            }
            Ok(body) => unpaired(&self.items(&body)),
            Err(error) => Some(format!("the body is not JSON: {error}")),
        }
    }

    fn items(self, body: &Value) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        match self {
            Wire::Chat(_) | Wire::Ollama => {
                for message in list(&body["messages"]) {
                    items.push(message.get("tool_call_id").map_or(Item::Speech, Item::Result));
                    items.extend(list(&message["tool_calls"]).map(|call| Item::Call(&call["id"])));
                }
            }
            Wire::Responses => items.extend(list(&body["input"]).map(|item| match item["type"].as_str() {
                Some("function_call" | "custom_tool_call") => Item::Call(&item["call_id"]),
                Some("function_call_output" | "custom_tool_call_output") => Item::Result(&item["call_id"]),
                _ => Item::Speech,
            })),
            Wire::Anthropic => {
                for message in list(&body["messages"]) {
                    let blocks = || list(&message["content"]);
                    items.extend(blocks().filter_map(|block| block.get("tool_use_id")).map(Item::Result));
                    items.push(Item::Speech);
                    items.extend(blocks().filter(|b| b["type"] == "tool_use").map(|b| Item::Call(&b["id"])));
                }
            }
            // Gemini pairs by the function's name.
            Wire::Gemini => {
                for content in list(&body["contents"]) {
                    let names = |path| list(&content["parts"]).filter_map(move |part| part.pointer(path));
                    items.extend(names("/functionResponse/name").map(Item::Result));
                    items.push(Item::Speech);
                    items.extend(names("/functionCall/name").map(Item::Call));
                }
            }
        }
        items
    }
}

fn has_user_after_tool(body: &Value) -> bool {
    let roles: Vec<_> = list(&body["messages"]).map(|message| &message["role"]).collect();
    roles.windows(2).any(|pair| pair[0] == "tool" && pair[1] == "user")
}

/// What a local server says of itself. Its one model, `scripted`, was trained on 40,960 tokens.
pub(crate) fn description(path: &str) -> Option<Value> {
    Some(match path {
        "/ollama/v1/models" | "/llamacpp/v1/models" => {
            json!({"object": "list", "data": [{"id": "scripted"}]})
        }
        "/ollama/api/show" => json!({"model_info": {"qwen3.context_length": 40_960}}),
        "/ollama/api/ps" => json!({"models": [{"name": "scripted:latest", "context_length": 4096}]}),
        "/llamacpp/props?model=scripted" => json!({"default_generation_settings": {"n_ctx": 16_384}}),
        _ => return None,
    })
}

fn unpaired(items: &[Item]) -> Option<String> {
    let mut open = Vec::new();
    for item in items {
        match item {
            Item::Call(id) => open.push(id),
            Item::Result(id) => match open.iter().position(|call| *call == id) {
                Some(index) => drop(open.remove(index)),
                None => return Some(format!("tool result {id} has no call")),
            },
            Item::Speech if open.is_empty() => {}
            Item::Speech => break,
        }
    }
    open.first().map(|id| format!("tool call {id} has no result"))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
