//! Gemini's `streamGenerateContent`, at Google's own API and at Vertex.

use marina_engine::agents::transcript::{Effort, Tool, Usage};
use serde_json::{Value, json};

use super::draft::{Draft, Stop, append, count, list, text};
use super::history::{Call, Entry, NewCalls, Outcome};
use super::request::{Quirk, Request};
use crate::facts::Thinking;

/// Gemini wants a signature on a turn's first call, and takes this for one that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
/// The most that every model of version 2 takes.
const MAX_THINKING_TOKENS: u64 = 24_576;

pub(super) fn write(request: &Request) -> (String, Value) {
    let (Request { route, .. }, mut contents) = (request, Vec::<Value>::new());
    for entry in &request.history.entries {
        let (role, parts) = match entry {
            Entry::User(text, picture) => {
                let image = picture
                    .iter()
                    .map(|own| json!({"inlineData": {"mimeType": own.media_type, "data": own.base64}}));
                ("user", [json!({"text": text})].into_iter().chain(image).collect())
            }
            Entry::Assistant { text, calls, verbatim } => {
                ("model", verbatim.clone().unwrap_or_else(|| plain(text, calls)))
            }
            Entry::Results(outcomes) => {
                let asked = contents.last().map_or(&Value::Null, |last| &last["parts"]);
                ("user", outcomes.iter().map(|outcome| result(outcome, asked)).collect())
            }
        };
        contents.push(json!({"role": role, "parts": parts}));
    }
    let tools = request.tools(|Tool { name, description, schema }| json!({"name": name, "description": description, "parametersJsonSchema": **schema}));
    let mut body = json!({
        "systemInstruction": request.system().map(|text| json!({"parts": [{"text": text}]})),
        "tools": tools.map(|tools| json!([{"functionDeclarations": tools}])),
    });
    body["contents"] = contents.into();
    let settings = &mut body["generationConfig"];
    if let Some(limit) = request.output_tokens {
        settings["maxOutputTokens"] = limit.into();
    }
    if request.thinking() != Some(Thinking::No) && !request.has(Quirk::NoSummaries) {
        settings["thinkingConfig"]["includeThoughts"] = true.into();
    }
    match request.effort() {
        Some(effort) if route.id.starts_with("gemini-2") => {
            settings["thinkingConfig"]["thinkingBudget"] =
                effort.thinking_tokens().min(MAX_THINKING_TOKENS).into()
        }
        Some(effort) => {
            settings["thinkingConfig"]["thinkingLevel"] =
                effort.clamp(Effort::Minimal, Effort::Xhigh).to_string().to_uppercase().into()
        }
        None => {}
    }
    let publisher = if request.is_to("vertex") { "publishers/google/" } else { "" };
    (
        format!("{publisher}models/{}:streamGenerateContent?alt=sse", route.id.trim_start_matches("models/")),
        body,
    )
}

fn plain(text: &str, calls: &[Call]) -> Value {
    let mut calls: Vec<_> =
        calls.iter().map(|call| json!({"functionCall": {"name": call.name, "args": call.input()}})).collect();
    if let Some(first) = calls.first_mut() {
        first["thoughtSignature"] = NO_SIGNATURE.into();
    }
    (!text.is_empty()).then(|| json!({"text": text})).into_iter().chain(calls).collect()
}

/// It has an id only if its call among the `asked` parts has one.
fn result(Outcome { call, text, is_error }: &Outcome, asked: &Value) -> Value {
    let mut response =
        json!({"name": call.name, "response": {if *is_error { "error" } else { "output" }: text}});
    if list(asked).any(|part| part["functionCall"]["id"] == *call.id) {
        response["id"] = json!(call.id);
    }
    json!({"functionResponse": response})
}

pub(super) fn read(draft: &mut Draft, event: &Value) {
    let candidate = &event["candidates"][0];
    for part in list(&candidate["content"]["parts"]) {
        let piece = text(&part["text"]);
        if part["thought"] == true {
            draft.think(piece)
        } else {
            draft.say(piece)
        }
        // A signature must go back on the very part that carried it.
        let is_loose = |own: &Value| own["text"].is_string() && own["thoughtSignature"].is_null();
        match draft.parts.last_mut() {
            Some((_, last)) if is_loose(last) && is_loose(part) && last["thought"] == part["thought"] => {
                append(&mut last["text"], piece)
            }
            _ if is_loose(part) && piece.is_empty() => {}
            _ => draft.parts.push((Value::Null, part.clone())),
        }
    }
    let reason = candidate["finishReason"]
        .as_str()
        .or(event["promptFeedback"]["blockReason"].as_str())
        .unwrap_or_default();
    let explained = format!("{reason} {}", text(&candidate["finishMessage"]));
    match reason {
        "" => {}
        "STOP" => draft.stop = Some(Stop::Finished),
        "MAX_TOKENS" => draft.stop = Some(Stop::OutputLimit),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "LANGUAGE" => {
            draft.stop = Some(Stop::Refused(explained))
        }
        _ if candidate.is_null() => draft.stop = Some(Stop::Refused(explained)),
        // Such as `MALFORMED_FUNCTION_CALL`.
        _ => draft.stop = Some(Stop::Abandoned(explained)),
    }
    if let Some(usage) = event.get("usageMetadata").filter(|usage| usage["promptTokenCount"].is_u64()) {
        draft.usage = Usage {
            input_tokens: count(&usage["promptTokenCount"]),
            cached_input_tokens: count(&usage["cachedContentTokenCount"]),
            cache_write_tokens: 0,
            output_tokens: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
        };
    }
}

pub(super) fn finish(draft: &mut Draft, calls: &mut NewCalls) -> Value {
    let mut parts = draft.take_parts();
    for given in
        parts.iter_mut().filter_map(|part| part.get_mut("functionCall")).filter(|call| call.is_object())
    {
        let call = calls.add(&given["id"], &given["name"], &given["args"]);
        given["args"] = call.input();
        if let Some(id) = given.get_mut("id") {
            *id = call.id.into();
        }
    }
    parts.into()
}
