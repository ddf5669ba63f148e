//! The content of `Turn::provider_blocks`. It is journaled, so its shape is ours and not genai's.

use marina_engine::agents::transcript::Message;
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
    /// A block in the provider's own JSON.
    Verbatim(Value),
    /// The provider rejected the blocks of earlier turns, and this turn was made without them.
    /// Kept in the conversation, it holds for every later request, after a restart too.
    FreshStart,
}

pub(crate) fn encode(blocks: &[Block]) -> Option<String> {
    (!blocks.is_empty()).then(|| serde_json::json!(blocks).to_string())
}

/// Blocks that cannot be read are left out: the conversation is still worth continuing.
pub(crate) fn decode(text: Option<&str>) -> Vec<Block> {
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// The position of the first message whose blocks `model` may be sent, if it has any to be sent.
pub(crate) fn first_to_send(messages: &[Message], model: &str) -> Option<usize> {
    let mut first = None;
    for (position, message) in messages.iter().enumerate().rev() {
        let Message::Assistant(turn) = message else { continue };
        for block in decode(turn.provider_blocks.as_deref().filter(|_| turn.model == model)).iter().rev() {
            match block {
                Block::FreshStart => return first,
                _ => first = Some(position),
            }
        }
    }
    first
}

/// A turn's blocks, behind the mark that none from before it are to be sent.
pub(crate) fn after_fresh_start(text: Option<&str>) -> Option<String> {
    encode(&std::iter::once(Block::FreshStart).chain(decode(text)).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_blocks_of_every_kind_are_read_and_written_as_they_were() {
        let stored = r#"[{"reasoning":"a"},{"signature":"b"},{"call_signature":{"call":1,"signature":"c"}},{"verbatim":{"d":2}},"fresh_start"]"#;
        assert_eq!(encode(&decode(Some(stored))).as_deref(), Some(stored));
    }
}
