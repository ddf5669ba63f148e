//! What is said to a model and what it answers, in no provider's format.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::revision::{before_2, since_2};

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
    /// The turn as its provider gave it, which only `model` may be sent again. Opaque outside the model crate.
    pub provider_blocks: Option<String>,
    pub usage: Usage,
    /// It ended at the model's output limit. It then has no calls.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub is_cut: bool,
}

/// A part of an answer, as it arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// Of its reasoning, or of a summary of that.
    Thought(&'a str),
    /// The answer has failed, after its provider had counted this.
    Wasted(Usage),
}

/// How hard a model reasons. Most have only the three in the middle.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    /// For the models that take a number of tokens in place of a level.
    pub fn thinking_tokens(self) -> u64 {
        [0, 1024, 2048, 8192, 16_384, 24_576, 32_768][self as usize]
    }
}

impl Turn {
    /// Whether it has no call, but text that was meant as one. A server that cannot parse its model's calls gives this.
    pub fn writes_call_as_text(&self) -> bool {
        static CALL: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(?xm) (^ | [.:]\x20) \s* ( </?(\w+:)?tool_call> | <function[=_] | <invoke\x20name= | \[TOOL_CALLS\] | <\|(tool|python_tag) | <｜(tool|DSML) )
                | to=functions\.
                | (\A | ^```\w*) \s* \[? \s* \{ \s* ( "action" \s* : \s* "(read|edit|write|patch|search|files|run|shell|verify|summary)"
                    | ("type" \s* : \s* "function" \s* , \s* ("function" \s* : \s* \{ \s*)?)? "name" \s* : \s* "\w+" \s* , \s* "(arguments|parameters)" )"#;
            Regex::new(pattern).expect("the pattern is a constant")
        });
        // Most last words have none of the marks that every such call has, and then the pattern need not be compiled.
        self.calls.is_empty() && self.text.contains(['<', '[', '{', '=']) && CALL.is_match(&self.text)
    }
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
    /// It runs on somebody else's machine, so it may cost money.
    #[serde(skip)]
    pub is_hosted: bool,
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

impl Image {
    /// `None` unless the bytes are of a kind that models take.
    pub fn of(bytes: Vec<u8>) -> Option<Self> {
        let media_type = infer::get(&bytes)?.mime_type();
        ["image/png", "image/jpeg", "image/gif", "image/webp"]
            .contains(&media_type)
            .then_some(Self { media_type, bytes })
    }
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
    /// Each by the text of the user's message that it goes with.
    pub images: BTreeMap<String, Image>,
    /// `None` leaves it to the model.
    pub effort: Option<Effort>,
}

impl Prompt {
    /// A single message, with no conversation before it and no tools.
    pub fn question(model: &str, system: &str, text: String) -> Self {
        let (model, system) = (model.to_owned(), system.to_owned());
        Self {
            model,
            system,
            messages: vec![Message::User(text)],
            tools: Vec::new(),
            images: Default::default(),
            effort: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema for the arguments.
    pub schema: Arc<serde_json::Value>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_text_is_told_from_words_about_one() {
        for (text, is_call) in [
            ("I will read it.\n<tool_call>\n{\"name\": \"read\"}", true),
            ("<function=read>\n<parameter=path>a</parameter>", true),
            ("[TOOL_CALLS]read{\"path\": \"a\"}", true),
            ("Next:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```", true),
            ("{\"action\": \"read\", \"path\": \"a\"}", true),
            ("The parser now takes `<tool_call>` tags.", false),
            ("It prints:\n```json\n{\"name\": \"shop\", \"version\": \"1\"}\n```", false),
        ] {
            assert_eq!(
                Turn { text: text.to_owned(), ..Turn::default() }.writes_call_as_text(),
                is_call,
                "{text}"
            );
        }
    }
}
