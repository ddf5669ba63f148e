//! What genai drops from a stream, taken from the raw events as they pass.

use serde_json::Value;

use crate::blocks::Block;

/// Only an event that mentions one of these is parsed a second time.
const NOTABLE: [&str; 4] = ["reasoning_details", "encrypted_content", "response.failed", "blockReason"];

#[derive(Default)]
pub(crate) struct Frames {
    pub(crate) bytes: usize,
    /// A server that streams `reasoning_content` takes it back. Others, such as Groq, refuse it.
    pub(crate) has_reasoning_content: bool,
    pub(crate) blocks: Vec<Block>,
    /// The error of a failed response, with the code that genai leaves out.
    pub(crate) error: Option<Value>,
    /// Why Gemini refused the prompt.
    pub(crate) block_reason: Option<String>,
}

impl Frames {
    pub(crate) fn observe(&mut self, data: &str) {
        self.bytes += data.len();
        self.has_reasoning_content |= data.contains(r#""reasoning_content":"#);
        if !NOTABLE.iter().any(|word| data.contains(word)) {
            return;
        }
        let Ok(event) = serde_json::from_str::<Value>(data) else { return };
        match (event["type"].as_str(), event["item"]["encrypted_content"].as_str()) {
            (Some("response.failed"), _) => self.error = Some(event["response"]["error"].clone()),
            (Some("response.output_item.done"), Some(content)) if !content.is_empty() => {
                self.blocks.push(Block::Signature(content.into()));
            }
            _ => {}
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            self.block_reason = Some(reason.into());
        }
        for detail in event["choices"][0]["delta"]["reasoning_details"].as_array().into_iter().flatten() {
            self.add_detail(detail);
        }
    }

    /// OpenRouter streams a reasoning block in pieces, and its signature holds only for the whole.
    fn add_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        match self.blocks.last_mut() {
            Some(Block::Verbatim(block))
                if piece["type"] != "reasoning.encrypted"
                    && block["type"] == piece["type"]
                    && block["index"] == piece["index"] =>
            {
                for (name, value) in fields {
                    match (name.as_str(), &mut block[name], value) {
                        ("text" | "summary", Value::String(text), Value::String(more)) => text.push_str(more),
                        (_, field, _) if !value.is_null() && value != "" => *field = value.clone(),
                        _ => {}
                    }
                }
            }
            _ => self.blocks.push(Block::Verbatim(piece.clone())),
        }
    }
}
