//! Ollama's own format. Unlike its Chat Completions, this one can set the window, and forbid cutting the prompt.

use marina_engine::agents::transcript::{Effort, Usage};
use serde_json::{Value, json};

use super::chat;
use super::draft::{Draft, Stop, count, list, text};
use super::history::{Call, Entry, NewCalls, Outcome};
use super::request::Request;

/// Ollama sets memory aside for the whole window, and its own default is too small to work in.
pub(crate) const WINDOW_TOKENS: u64 = 32_768;

pub(super) fn write(request: &Request) -> (String, Value) {
    let mut messages =
        Vec::from_iter(request.system().map(|text| json!({"role": "system", "content": text})));
    for entry in &request.history.entries {
        match entry {
            Entry::User(text, None) => messages.push(json!({"role": "user", "content": text})),
            Entry::User(text, Some(picture)) => messages.push(json!({"role": "user", "content": text, "images": [picture.base64]})),
            Entry::Assistant { text, calls, verbatim } => {
                let call = |call: &Call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.input()}});
                messages.push(verbatim.clone().unwrap_or_else(|| chat::message(text, calls.iter().map(call).collect())));
            }
            Entry::Results(outcomes) => messages.extend(outcomes.iter().map(|Outcome { call, text, .. }| {
                json!({"role": "tool", "tool_call_id": call.id, "tool_name": call.name, "content": text})
            })),
        }
    }
    // Only gpt-oss has levels.
    let think = request.effort().map(|effort| match request.route.id.contains("gpt-oss") {
        true => json!(effort.clamp(Effort::Low, Effort::High)),
        false => json!(effort != Effort::None),
    });
    let mut body = json!({
        "model": request.route.id, "tools": request.tools(chat::definition), "think": think,
        "stream": true, "truncate": false, "shift": false,
    });
    body["messages"] = messages.into();
    for (option, tokens) in
        [("num_ctx", request.window_tokens.or(Some(WINDOW_TOKENS))), ("num_predict", request.output_tokens)]
    {
        if let Some(tokens) = tokens {
            body["options"][option] = tokens.into();
        }
    }
    ("../api/chat".to_owned(), body)
}

pub(super) fn read(draft: &mut Draft, event: &Value) {
    let message = &event["message"];
    draft.think(text(&message["thinking"]));
    draft.add("thinking", text(&message["thinking"]));
    draft.say(text(&message["content"]));
    let calls = list(&message["tool_calls"]).filter(|call| call["function"].is_object());
    draft.parts.extend(calls.map(|call| (Value::Null, call.clone())));
    if event["done"] == true {
        draft.stop = Some(if event["done_reason"] == "length" { Stop::OutputLimit } else { Stop::Finished });
        let [input_tokens, output_tokens] =
            ["prompt_eval_count", "eval_count"].map(|field| count(&event[field]));
        (draft.usage, draft.has_ended) = (Usage { input_tokens, output_tokens, ..Usage::default() }, true);
    }
}

pub(super) fn finish(draft: &mut Draft, calls: &mut NewCalls) -> Value {
    let mut parts = draft.take_parts();
    for part in &mut parts {
        let call = calls.add(&part["id"], &part["function"]["name"], &part["function"]["arguments"]);
        part["function"]["arguments"] = call.input();
        part["id"] = call.id.into();
    }
    let Some(thought) = draft.fields.remove("thinking") else { return Value::Null };
    let mut message = chat::message(&draft.text, parts);
    message["thinking"] = thought;
    message
}
