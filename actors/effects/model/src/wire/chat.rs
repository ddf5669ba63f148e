//! Chat Completions, as OpenAI defines it and as the many compatible servers bend it.

use marina_engine::agents::transcript::{Tool, Usage};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::draft::{Draft, Stop, append, count, list, text};
use super::history::{Call, Entry, NewCalls};
use super::request::{Quirk, Request};

/// Groq's own default ends a turn before a file is written.
const GROQ_OUTPUT_TOKENS: u64 = 8192;
/// It stands between a result and a user's message, for a server that wants the model to speak there.
const BRIDGE: &str = "[The results above have arrived.]";
/// Mistral puts reasoning into the content. Until the answer is whole, it is gathered under this name.
const THINKING: &str = "thinking";

pub(super) fn write(request: &Request) -> (String, Value) {
    let Request { route, prompt, .. } = request;
    let mut messages =
        Vec::from_iter(request.system().map(|text| json!({"role": "system", "content": text})));
    for entry in &request.history.entries {
        let follows_tool = messages.last().is_some_and(|last| last["role"] == "tool");
        if follows_tool && matches!(entry, Entry::User(..)) && request.has(Quirk::NoUserAfterTool) {
            messages.push(json!({"role": "assistant", "content": BRIDGE}));
        }
        match entry {
            Entry::User(text, None) => messages.push(json!({"role": "user", "content": text})),
            Entry::User(text, Some(picture)) => messages.push(json!({"role": "user", "content": [
                {"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": picture.url()}},
            ]})),
            Entry::Assistant { text, calls, verbatim } => messages
                .push(verbatim.clone().unwrap_or_else(|| message(text, calls.iter().map(call).collect()))),
            Entry::Results(outcomes) => messages.extend(
                outcomes
                    .iter()
                    .map(|own| json!({"role": "tool", "tool_call_id": own.call.id, "content": own.text})),
            ),
        }
    }
    // DeepSeek wants this field on each turn, even on one without reasoning.
    for turn in messages.iter_mut().filter(|own| own["role"] == "assistant" && request.is_to("deepseek")) {
        append(&mut turn["reasoning_content"], "");
    }
    let mut body = json!({"model": route.id, "stream": true});
    body["tools"] = request.tools(definition).into();
    body["messages"] = messages.into();
    if !request.has(Quirk::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    // Another server may give a built-in model's id to one with a lower limit.
    let limit = if route.is_providers_own || request.is_to("groq") {
        request.output_limit()
    } else {
        request.output_tokens
    };
    let field = if request.has(Quirk::NoMaxTokens) { "max_completion_tokens" } else { "max_tokens" };
    body[field] = limit.or(request.is_to("groq").then_some(GROQ_OUTPUT_TOKENS)).into();
    match request.effort() {
        Some(effort) if request.is_to("openrouter") => body["reasoning"] = json!({"effort": effort}),
        effort => body["reasoning_effort"] = json!(effort),
    }
    // A request without tools is never continued, and writing to the cache costs extra.
    if request.is_to("openrouter") && route.id.contains("anthropic/") && !prompt.tools.is_empty() {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    (if request.is_to("bedrock") { "v1/chat/completions" } else { "chat/completions" }.to_owned(), body)
}

pub(super) fn definition(Tool { name, description, schema }: &Tool) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": **schema}})
}

pub(super) fn message(text: &str, calls: Vec<Value>) -> Value {
    let mut message = json!({"role": "assistant", "content": text});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn call(Call { id, name, arguments }: &Call) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub(super) fn read(draft: &mut Draft, event: &Value) {
    if event == "[DONE]" {
        draft.has_ended = true;
        let is_whole = |(_, call): &(Value, Value)| {
            call["function"]["arguments"] == "" || is_json(text(&call["function"]["arguments"]))
        };
        draft.stop = draft.stop.take().or(draft.parts.iter().all(is_whole).then_some(Stop::Finished));
        return;
    }
    let choice = &event["choices"][0];
    // A server that does not stream sends the whole message.
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    let [reasoning, content] = ["reasoning", "reasoning_content"].map(|field| text(&delta[field]));
    draft.think(if reasoning.is_empty() { content } else { reasoning });
    draft.add("reasoning", reasoning);
    if delta["reasoning_content"].is_string() {
        append(draft.fields.entry("reasoning_content").or_insert(Value::Null), content);
    }
    list(&delta["reasoning_details"]).for_each(|piece| add_detail(draft, piece));
    draft.say(text(&delta["content"]));
    for chunk in list(&delta["content"]) {
        for thought in list(&chunk[THINKING]) {
            draft.think(text(&thought["text"]));
            draft.add(THINKING, text(&thought["text"]));
        }
        draft.say(text(&chunk["text"]));
    }
    draft.refusal += text(&delta["refusal"]);
    list(&delta["tool_calls"]).for_each(|piece| add_to_call(&mut draft.parts, piece));
    match text(&choice["finish_reason"]) {
        "" => {}
        "length" | "max_tokens" => draft.stop = Some(Stop::OutputLimit),
        "model_length" | "model_context_window_exceeded" => draft.stop = Some(Stop::WindowFull),
        reason @ ("content_filter" | "refusal") => draft.stop = Some(Stop::Refused(reason.to_owned())),
        reason @ ("error" | "insufficient_system_resource") => {
            draft.stop = Some(Stop::Abandoned(reason.to_owned()))
        }
        // Compatible servers have many words for success.
        _ => draft.stop = Some(Stop::Finished),
    }
    if let Some(usage) =
        [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
    {
        let (input_tokens, cache) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
        draft.usage = Usage {
            input_tokens,
            cached_input_tokens: count(&cache["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
            cache_write_tokens: count(&cache["cache_write_tokens"]),
            // xAI counts reasoning only in the total.
            output_tokens: count(&usage["completion_tokens"])
                .max(count(&usage["total_tokens"]).saturating_sub(input_tokens)),
        };
    }
}

/// Servers leave the index out, or use one for several calls. So a piece also starts a call if it has a new id
/// with a name, or if the call before it is whole.
fn add_to_call(calls: &mut Vec<(Value, Value)>, piece: &Value) {
    let (index, id, name) = (&piece["index"], text(&piece["id"]), text(&piece["function"]["name"]));
    let arguments = match &piece["function"]["arguments"] {
        Value::Null => String::new(),
        Value::String(more) => more.clone(),
        object => object.to_string(),
    };
    let is_beside = |(own, _): &(Value, Value)| index.is_null() || own == index;
    let by_id = calls.iter().rposition(|call| is_beside(call) && !id.is_empty() && call.1["id"] == id);
    let last = by_id.or_else(|| calls.iter().rposition(is_beside));
    // Some send `{}` before the real arguments, or after them.
    if let Some(at) = last.filter(|_| by_id.is_some() || id.is_empty() && name.is_empty()) {
        match &mut calls[at].1["function"]["arguments"] {
            so_far if arguments == "{}" && is_json(text(so_far)) => return,
            so_far if *so_far == "{}" && !arguments.is_empty() => *so_far = "".into(),
            _ => {}
        }
    }
    let is_continued = |call: &Value| {
        let (known, so_far) = (text(&call["function"]["name"]), text(&call["function"]["arguments"]));
        let is_another =
            !name.is_empty() && !known.is_empty() && (name != known || !id.is_empty() && call["id"] != id);
        !(is_another || arguments.trim_start().starts_with('{') && is_json(so_far))
    };
    let at = match last {
        Some(at) if is_continued(&calls[at].1) => at,
        // Some repeat the whole call at its end.
        Some(at)
            if by_id.is_some()
                && calls[at].1["function"] == json!({"name": name, "arguments": arguments}) =>
        {
            return;
        }
        _ => {
            let name = last.map_or("", |at| text(&calls[at].1["function"]["name"]));
            calls.push((index.clone(), call(&Call { id: id.to_owned(), name, arguments: String::new() })));
            calls.len() - 1
        }
    };
    let call = &mut calls[at].1;
    append(&mut call["function"]["arguments"], &arguments);
    if !name.is_empty() {
        call["function"]["name"] = name.into();
    }
    if call["id"] == "" {
        call["id"] = id.into();
    }
    // Gemini's compatible server signs its calls here.
    if let Some(extra) = piece.get("extra_content").filter(|extra| !extra.is_null()) {
        call["extra_content"] = extra.clone();
    }
}

fn is_json(text: &str) -> bool {
    text.trim_end().ends_with(['}', ']']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// OpenRouter streams a reasoning block in pieces, and its signature holds only for the whole.
fn add_detail(draft: &mut Draft, piece: &Value) {
    let details = draft.fields.entry("reasoning_details").or_insert(json!([])).as_array_mut();
    let Some((details, fields)) = details.zip(piece.as_object()) else { return };
    let is_continued = |block: &&mut Value| {
        piece["type"] != "reasoning.encrypted"
            && block["type"] == piece["type"]
            && block["index"] == piece["index"]
    };
    let Some(block) = details.last_mut().filter(is_continued) else { return details.push(piece.clone()) };
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
        match (name.as_str(), value) {
            ("text" | "summary", Value::String(more)) => append(&mut block[name], more),
            _ => block[name] = value.clone(),
        }
    }
}

pub(super) fn finish(draft: &mut Draft, calls: &mut NewCalls) -> Value {
    let mut parts = draft.take_parts();
    for part in &mut parts {
        let Call { id, arguments, .. } =
            calls.add(&part["id"], &part["function"]["name"], &part["function"]["arguments"]);
        part["id"] = id.into();
        part["function"]["arguments"] = arguments.into();
    }
    if draft.fields.is_empty() && parts.iter().all(|part| part.get("extra_content").is_none()) {
        return Value::Null;
    }
    let mut message = message(&draft.text, parts);
    if let Some(thought) = draft.fields.remove(THINKING) {
        let said = Some(json!({"type": "text", "text": draft.text})).filter(|_| !draft.text.is_empty());
        let thought = json!({"type": THINKING, THINKING: [{"type": "text", "text": thought}]});
        message["content"] = [thought].into_iter().chain(said).collect();
    }
    std::mem::take(&mut draft.fields).into_iter().for_each(|(name, value)| message[name] = value);
    message
}
