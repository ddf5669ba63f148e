//! From a prompt to genai's request.
//!
//! How a message is sent depends only on the messages before it. So a longer prompt extends the
//! earlier request, and the provider's prompt cache hits.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ContentPart, CustomPart, ReasoningEffort,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use marina_engine::agents::transcript::{Image, Message, Prompt, Turn};
use serde_json::{Value, json};

use crate::blocks::{self, Block};
use crate::provider::Wire;
use crate::settings::Route;

/// genai insists on a key. A server that needs none ignores it.
const NO_KEY: &str = "none";
/// Gemini wants a signature on a turn's first call, and takes this for one that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) fn target(route: &Route) -> ServiceTarget {
    let adapter = match route.wire {
        Wire::Chat if route.provider.name == "groq" => AdapterKind::Groq,
        // Plain Chat Completions. The `OpenAI` adapter adds cache options that other servers lack.
        Wire::Chat => AdapterKind::OpenRouter,
        Wire::Responses => AdapterKind::OpenAIResp,
        Wire::Anthropic => AdapterKind::Anthropic,
        Wire::Gemini => AdapterKind::Gemini,
    };
    ServiceTarget {
        endpoint: Endpoint::from_owned(route.base_url.as_str()),
        auth: AuthData::from_single(route.key.as_deref().unwrap_or(NO_KEY)),
        // genai drops everything up to the first `::`, and the ids of fine-tuned models hold one.
        model: ModelIden::new(adapter, format!("{}::{}", route.provider.name, route.id)),
    }
}

pub(crate) fn options(route: &Route, prompt: &Prompt) -> ChatOptions {
    let options = wire_options(route);
    // At the top level, this breakpoint follows the conversation's end, and no message has to change.
    let moving_breakpoint = json!({"cache_control": {"type": "ephemeral"}});
    match route.wire {
        // A request without tools is never continued, and writing to the cache costs extra.
        _ if prompt.tools.is_empty() => options,
        // A second breakpoint, after the tools and the system prompt, outlasts compactions.
        Wire::Anthropic => {
            options.with_cache_control(CacheControl::Ephemeral).with_extra_body(moving_breakpoint)
        }
        Wire::Chat if route.provider.name == "openrouter" && route.id.contains("anthropic/") => {
            options.with_extra_body(moving_breakpoint)
        }
        _ => options,
    }
}

fn wire_options(route: &Route) -> ChatOptions {
    let options = ChatOptions::default()
        .with_capture_content(true)
        .with_capture_tool_calls(true)
        .with_capture_usage(true);
    // Given no effort, genai takes one from the id's end and asks for `qwen3` instead of `qwen3-max`.
    // OpenAI's formats have no budget, so this one is never sent.
    let id_as_given = ReasoningEffort::Budget(0);
    match route.wire {
        Wire::Chat => options.with_reasoning_effort(id_as_given).with_capture_reasoning_content(true),
        Wire::Anthropic => options.with_capture_reasoning_content(true),
        Wire::Gemini => options,
        Wire::Responses => {
            // Without a cache key genai turns off the automatic cache of newer models.
            let options = options.with_reasoning_effort(id_as_given).with_prompt_cache_key("marina");
            // Models from before reasoning refuse to include it.
            if ["gpt-3", "gpt-4"].iter().any(|family| route.id.trim_start_matches("ft:").starts_with(family))
            {
                return options;
            }
            // genai's own capture would also ask for summaries, which not every account may have.
            options.with_extra_body(json!({"include": ["reasoning.encrypted_content"]}))
        }
    }
}

/// Provider blocks go with the messages from the position `blocks_from` on.
pub(crate) fn request(route: &Route, prompt: &Prompt, blocks_from: Option<usize>) -> ChatRequest {
    let mut conversation =
        Conversation { route, messages: Vec::new(), sent_ids: HashMap::new(), used_ids: HashSet::new() };
    for (position, message) in prompt.messages.iter().enumerate() {
        match message {
            Message::User(text) => conversation.messages.push(ChatMessage::user(not_blank(text))),
            Message::Assistant(turn) => {
                conversation.add_turn(turn, blocks_from.is_some_and(|first| position >= first))
            }
            Message::ToolResult { call_id, text, is_error } => {
                conversation.add_result(call_id, text, *is_error)
            }
        }
    }
    if let Some(image) = &prompt.image {
        conversation.add_image(image);
    }
    let mut request = ChatRequest::new(conversation.messages);
    if !prompt.system.is_empty() {
        request = request.with_system(&prompt.system);
    }
    prompt.tools.iter().fold(request, |request, tool| {
        let definition = chat::Tool::new(tool.name.as_str()).with_description(&tool.description);
        request.append_tool(definition.with_schema(tool.schema.clone()))
    })
}

struct Conversation<'a> {
    route: &'a Route,
    messages: Vec<ChatMessage>,
    /// The id under which each call was last sent.
    sent_ids: HashMap<&'a str, String>,
    used_ids: HashSet<String>,
}

impl<'a> Conversation<'a> {
    fn add_turn(&mut self, turn: &'a Turn, with_blocks: bool) {
        let has_text = !turn.text.trim().is_empty();
        // Providers refuse an empty message, and reasoning that leads to nothing.
        if !has_text && turn.calls.is_empty() {
            return;
        }
        let own = turn.model == self.route.model();
        let mut calls: Vec<_> = (turn.calls.iter())
            .map(|call| chat::ToolCall {
                call_id: self.id_for(&call.id, own),
                fn_name: call.name.clone(),
                fn_arguments: as_object(&call.arguments),
                thought_signatures: None,
            })
            .collect();
        let mut parts = Vec::new();
        let blocks = blocks::decode(turn.provider_blocks.as_deref().filter(|_| own && with_blocks));
        if self.route.wire == Wire::Gemini
            && blocks.iter().all(|block| matches!(block, Block::FreshStart))
            && let Some(call) = calls.first_mut()
        {
            call.thought_signatures = Some(vec![NO_SIGNATURE.into()]);
        }
        for block in blocks {
            match block {
                Block::FreshStart => {}
                Block::Reasoning(text) => parts.push(ContentPart::ReasoningContent(text)),
                Block::Signature(signature) => parts.push(ContentPart::ThoughtSignature(signature)),
                Block::Verbatim(data) => parts.push(verbatim(data)),
                Block::CallSignature { call, signature } => {
                    if let Some(call) = calls.get_mut(call) {
                        call.thought_signatures = Some(vec![signature]);
                    }
                }
            }
        }
        parts.extend(has_text.then(|| ContentPart::from_text(&turn.text)));
        parts.extend(calls.into_iter().map(ContentPart::ToolCall));
        self.messages.push(ChatMessage::assistant(parts));
    }

    fn add_image(&mut self, image: &Image) {
        let part =
            ContentPart::from_binary_base64(image.media_type, BASE64_STANDARD.encode(&image.bytes), None);
        match self.messages.last_mut() {
            Some(last) if last.role == chat::ChatRole::User => last.content.push(part),
            _ => self.messages.push(ChatMessage::user(vec![part])),
        }
    }

    /// Providers differ in the ids they accept, and all but Gemini want them unique in a request.
    fn id_for(&mut self, id: &'a str, own: bool) -> String {
        let keep = own && (self.route.wire == Wire::Gemini || !self.used_ids.contains(id));
        let sent = if keep { id.to_owned() } else { format!("marina_{}", self.used_ids.len()) };
        self.used_ids.insert(sent.clone());
        self.sent_ids.insert(id, sent.clone());
        sent
    }

    fn add_result(&mut self, call_id: &str, text: &str, is_error: bool) {
        let id = self.sent_ids.get(call_id).map_or(call_id, String::as_str);
        let text = not_blank(text);
        // Only Anthropic has a flag for a failed call, and genai cannot set it.
        let part = if is_error && self.route.wire == Wire::Anthropic {
            verbatim(json!({"type": "tool_result", "content": text, "tool_use_id": id, "is_error": true}))
        } else {
            ContentPart::ToolResponse(chat::ToolResponse::new(id, text))
        };
        // Anthropic and Gemini want all of a turn's results in one message.
        match self.messages.last_mut() {
            Some(last) if last.role == chat::ChatRole::Tool => last.content.push(part),
            _ => self.messages.push(ChatMessage::tool(vec![part])),
        }
    }
}

/// A server that is sent its model's malformed arguments refuses every later request.
fn as_object(arguments: &str) -> Value {
    serde_json::from_str(arguments).map_or_else(|_| json!({"invalid_arguments": arguments}), Value::Object)
}

/// Anthropic and Gemini refuse blank text.
fn not_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}

fn verbatim(data: Value) -> ContentPart {
    ContentPart::Custom(CustomPart { model_iden: None, data })
}
