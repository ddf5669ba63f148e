//! Anthropic's Messages, at Anthropic, Bedrock and Vertex.

use marina_engine::agents::transcript::{Effort, Tool};
use serde_json::{Value, json};

use super::draft::{Draft, Stop, append, count, list, text};
use super::history::{Entry, NewCalls, Outcome};
use super::request::{Quirk, Request};
use crate::facts::Thinking;

/// The format demands a limit, and every current Claude takes this one.
const OUTPUT_TOKENS: u64 = 32_000;
const LEAST_THINKING_TOKENS: u64 = 1024;

pub(super) fn write(request: &Request) -> (String, Value) {
    let Request { route, prompt, .. } = request;
    let limit = request.output_limit().unwrap_or(OUTPUT_TOKENS);
    let tools = request.tools(|Tool { name, description, schema }| json!({"name": name, "description": description, "input_schema": **schema}));
    let mut body = json!({"model": route.id, "max_tokens": limit, "system": request.system(), "tools": tools, "stream": true});
    body["messages"] = request.history.entries.iter().map(message).collect();
    // A request without tools is never continued, and writing to the cache costs extra.
    if !prompt.tools.is_empty() {
        // The first breakpoint follows the conversation's end. The second outlasts compactions.
        let breakpoint = json!({"type": "ephemeral"});
        body["system"] = json!(
            request.system().map(|text| [json!({"type": "text", "text": text, "cache_control": breakpoint})])
        );
        body["cache_control"] = breakpoint;
    }
    if request.thinking() == Some(Thinking::Adaptive) && !request.has(Quirk::NoSummaries) {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    match (request.effort(), request.thinking()) {
        (None, _) | (Some(Effort::None), Some(Thinking::Yes)) => {}
        (Some(effort), Some(Thinking::Yes)) => {
            let budget = effort.thinking_tokens().min(limit / 4 * 3).max(LEAST_THINKING_TOKENS);
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
        (Some(effort), _) => body["output_config"] = json!({"effort": effort.max(Effort::Low)}),
    }
    let path = match route.provider.name {
        "vertex" => {
            body["model"] = Value::Null;
            body["anthropic_version"] = "vertex-2023-10-16".into();
            format!("publishers/anthropic/models/{}:streamRawPredict", route.id)
        }
        "bedrock" => "anthropic/v1/messages".to_owned(),
        _ => "messages".to_owned(),
    };
    (path, body)
}

fn message(entry: &Entry) -> Value {
    match entry {
        Entry::User(text, None) => json!({"role": "user", "content": text}),
        Entry::User(text, Some(picture)) => json!({"role": "user", "content": [
            {"type": "text", "text": text},
            {"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64}},
        ]}),
        Entry::Assistant { verbatim: Some(blocks), .. } => json!({"role": "assistant", "content": blocks}),
        Entry::Assistant { text, calls, .. } => {
            let said = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            let uses = calls.iter().map(
                |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input()}),
            );
            json!({"role": "assistant", "content": said.into_iter().chain(uses).collect::<Value>()})
        }
        Entry::Results(outcomes) => {
            let result = |Outcome { call, text, is_error }: &Outcome| json!({"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": is_error});
            json!({"role": "user", "content": outcomes.iter().map(result).collect::<Value>()})
        }
    }
}

pub(super) fn read(draft: &mut Draft, event: &Value) {
    let (index, delta) = (&event["index"], &event["delta"]);
    match text(&event["type"]) {
        "message_start" => add_usage(draft, &event["message"]["usage"]),
        "content_block_start" if event["content_block"].is_object() => {
            draft.say(text(&event["content_block"]["text"]));
            draft.parts.push((index.clone(), event["content_block"].clone()));
        }
        "content_block_delta" => {
            draft.say(text(&delta["text"]));
            draft.think(text(&delta["thinking"]));
            let Some((_, block)) = draft.parts.iter_mut().rfind(|(own, _)| own == index) else { return };
            for (piece, field) in [
                ("text", "text"),
                ("thinking", "thinking"),
                ("signature", "signature"),
                ("partial_json", "input"),
            ] {
                if delta[piece].as_str().is_some_and(|more| !more.is_empty()) {
                    append(&mut block[field], text(&delta[piece]));
                }
            }
            if let Some(citation) = delta.get("citation") {
                block["citations"] = list(&block["citations"]).chain([citation]).cloned().collect();
            }
        }
        "message_delta" => {
            add_usage(draft, &event["usage"]);
            draft.refusal += text(&delta["stop_details"]["explanation"]);
            match text(&delta["stop_reason"]) {
                "" => {}
                "max_tokens" => draft.stop = Some(Stop::OutputLimit),
                "model_context_window_exceeded" => draft.stop = Some(Stop::WindowFull),
                "refusal" => draft.stop = Some(Stop::Refused(format!("refusal {}", draft.text))),
                "end_turn" | "tool_use" | "stop_sequence" => draft.stop = Some(Stop::Finished),
                reason => draft.stop = Some(Stop::Abandoned(reason.to_owned())),
            }
        }
        "message_stop" => draft.has_ended = true,
        _ => {}
    }
}

/// Each report has running totals, and may leave any out.
fn add_usage(draft: &mut Draft, report: &Value) {
    let usage = &mut draft.usage;
    let fresh = (usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens)
        .max(count(&report["input_tokens"]));
    usage.cached_input_tokens = usage.cached_input_tokens.max(count(&report["cache_read_input_tokens"]));
    usage.cache_write_tokens = usage.cache_write_tokens.max(count(&report["cache_creation_input_tokens"]));
    usage.output_tokens = usage.output_tokens.max(count(&report["output_tokens"]));
    usage.input_tokens = fresh + usage.cached_input_tokens + usage.cache_write_tokens;
}

pub(super) fn finish(draft: &mut Draft, calls: &mut NewCalls) -> Value {
    let mut blocks = draft.take_parts();
    // The server sends blank text, and refuses to be sent it.
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        let call = calls.add(&block["id"], &block["name"], &block["input"]);
        block["input"] = call.input();
        block["id"] = call.id.into();
    }
    blocks.into()
}
