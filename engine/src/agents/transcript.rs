//! What is said to a model and what it answers, in no provider's format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    User(String),
    Assistant(Turn),
    ToolResult { call_id: String, text: String, is_error: bool },
}

/// One complete answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// As `provider/model-id`.
    pub model: String,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Reasoning and signatures that only `model` may be sent again. Opaque outside the model crate.
    pub provider_blocks: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Never empty, and unique within its turn.
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    /// The tokens of the input that were put into the cache.
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
}

/// What is known of a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelFacts {
    /// As `provider/model-id`.
    pub model: String,
    pub window_tokens: u64,
    pub price: Option<Price>,
}

/// In millionths of a US dollar for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub input: u64,
    pub cached_input: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Price {
    /// In millionths of a US dollar, rounded up.
    pub fn of(self, usage: Usage) -> u64 {
        let fresh = usage
            .input_tokens
            .saturating_sub(usage.cached_input_tokens.saturating_add(usage.cache_write_tokens));
        let parts = [
            (fresh, self.input),
            (usage.cached_input_tokens, self.cached_input),
            (usage.cache_write_tokens, self.cache_write),
            (usage.output_tokens, self.output),
        ];
        let costs = parts.map(|(tokens, price)| tokens.saturating_mul(price));
        costs.into_iter().fold(0, u64::saturating_add).div_ceil(1_000_000)
    }
}

/// A whole request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// As `provider/model-id`.
    pub model: String,
    pub system: String,
    /// Every call is followed by its result before the next user or assistant message.
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// The image goes with the last message, which is a user's.
    pub image: Option<Image>,
}

impl Prompt {
    /// A single message, with no conversation before it and no tools.
    pub fn question(model: &str, system: &str, text: String) -> Self {
        let (model, system) = (model.to_owned(), system.to_owned());
        Self { model, system, messages: vec![Message::User(text)], tools: Vec::new(), image: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub schema: serde_json::Value,
}
