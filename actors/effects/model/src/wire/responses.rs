//! OpenAI's Responses. Nothing is stored at the server, so reasoning comes and goes encrypted.

use marina_engine::agents::transcript::{Tool, Usage};
use serde_json::{Value, json};

use super::draft::{Draft, Stop, count, list, text};
use super::history::{Call, Entry, NewCalls};
use super::request::{Quirk, Request};
use crate::failure::Fault;

pub(super) fn write(request: &Request) -> (String, Value) {
    let (Request { route, .. }, mut input) = (request, Vec::new());
    for entry in &request.history.entries {
        match entry {
            Entry::User(text, None) => input.push(json!({"role": "user", "content": text})),
            Entry::User(text, Some(picture)) => input.push(json!({"role": "user", "content": [
                {"type": "input_text", "text": text}, {"type": "input_image", "detail": "auto", "image_url": picture.url()},
            ]})),
            Entry::Assistant { verbatim: Some(items), .. } => input.extend(list(items).cloned()),
            Entry::Assistant { text, calls, .. } => {
                input.extend((!text.is_empty()).then(|| json!({"role": "assistant", "content": text})));
                input.extend(calls.iter().map(|Call { id, name, arguments }| {
                    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
                }));
            }
            Entry::Results(outcomes) => input.extend(
                outcomes.iter().map(|own| json!({"type": "function_call_output", "call_id": own.call.id, "output": own.text})),
            ),
        }
    }
    // Without `strict: false`, the server makes every field a required one.
    let tools = request.tools(|Tool { name, description, schema }| {
        json!({"type": "function", "name": name, "description": description, "parameters": **schema, "strict": false})
    });
    let mut body = json!({
        "model": route.id, "instructions": request.system(), "tools": tools, "stream": true, "store": false,
        "prompt_cache_key": "marina", "max_output_tokens": request.output_tokens,
    });
    body["input"] = input.into();
    // Models from before reasoning refuse to include it.
    if !["gpt-3", "gpt-4"].iter().any(|family| route.id.trim_start_matches("ft:").starts_with(family)) {
        body["include"] = json!(["reasoning.encrypted_content"]);
        if !request.has(Quirk::NoSummaries) {
            body["reasoning"]["summary"] = "auto".into();
        }
    }
    if let Some(effort) = request.effort() {
        body["reasoning"]["effort"] = json!(effort);
    }
    (if request.is_to("bedrock") { "openai/v1/responses" } else { "responses" }.to_owned(), body)
}

pub(super) fn read(draft: &mut Draft, event: &Value) -> Result<(), Fault> {
    let response = &event["response"];
    match text(&event["type"]).trim_start_matches("response.") {
        "output_text.delta" => draft.say(text(&event["delta"])),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.think(text(&event["delta"])),
        "reasoning_summary_text.done" => draft.think("\n"),
        "output_item.done" => draft.parts.push((Value::Null, event["item"].clone())),
        "failed" => return Err(Fault::in_stream(&response["error"])),
        "completed" | "incomplete" => {
            // Gateways give the items in one place or the other.
            if draft.parts.is_empty() {
                draft.parts.extend(list(&response["output"]).map(|item| (Value::Null, item.clone())));
            }
            draft.stop = Some(match text(&response["incomplete_details"]["reason"]) {
                "" => Stop::Finished,
                "max_output_tokens" => Stop::OutputLimit,
                reason @ "content_filter" => Stop::Refused(reason.to_owned()),
                reason => Stop::Abandoned(reason.to_owned()),
            });
            let (usage, cache) = (&response["usage"], &response["usage"]["input_tokens_details"]);
            draft.usage = Usage {
                input_tokens: count(&usage["input_tokens"]),
                cached_input_tokens: count(&cache["cached_tokens"]),
                cache_write_tokens: count(&cache["cache_write_tokens"]),
                output_tokens: count(&usage["output_tokens"]),
            };
            draft.has_ended = true;
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn finish(draft: &mut Draft, calls: &mut NewCalls) -> Value {
    let mut items = draft.take_parts();
    // The server would look for such an item in its store, and there is none.
    items.retain(|item| {
        item["type"] != "reasoning"
            || item["encrypted_content"].is_string()
            || list(&item["content"]).count() > 0
    });
    let mut messages = Vec::new();
    for item in &mut items {
        if item["type"] == "function_call" {
            let Call { id, arguments, .. } = calls.add(&item["call_id"], &item["name"], &item["arguments"]);
            item["call_id"] = id.into();
            item["arguments"] = arguments.into();
        } else if item["type"] == "message" {
            messages.push(list(&item["content"]).map(|part| text(&part["text"])).collect::<String>());
            draft.refusal.extend(list(&item["content"]).map(|part| text(&part["refusal"])));
        }
    }
    if !messages.is_empty() {
        draft.text = messages.join("\n\n");
    }
    if items.is_empty() { Value::Null } else { items.into() }
}
