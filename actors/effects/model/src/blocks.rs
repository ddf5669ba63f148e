//! The content of `Turn::provider_blocks`. It is journaled, so its shape is ours and not genai's.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    Reasoning(String),
    Signature(String),
    /// Gemini wants a signature back on the very call that carried it.
    CallSignature {
        call: usize,
        signature: String,
    },
    /// In the provider's own JSON.
    Verbatim(Value),
}

pub(crate) fn encode(blocks: &[Block]) -> Option<String> {
    (!blocks.is_empty()).then(|| serde_json::json!(blocks).to_string())
}

/// Blocks that cannot be read are left out: the conversation is still worth continuing.
pub(crate) fn decode(text: Option<&str>) -> Vec<Block> {
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
