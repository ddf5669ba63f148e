//! Sends a request and reads its stream to a whole turn, or to the reason why there is none.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::StreamExt;
use genai::chat::{self, ChatStream, ChatStreamEvent, ContentPart, StopReason, StreamEnd};
use marina_engine::agents::transcript::{Prompt, ToolCall, Turn, Usage};
use marina_http::Clients;
use parking_lot::Mutex;
use serde_json::Value;

use crate::blocks::{self, Block};
use crate::failure::Fault;
use crate::frames::Frames;
use crate::provider::Wire;
use crate::request;
use crate::settings::{CONNECT_LIMIT, REQUEST_LIMIT, Route};

/// Text, arguments and reasoning blocks together.
const MAX_ANSWER_BYTES: usize = 4 << 20;
/// The events that carry them, at some hundreds of bytes a token.
const MAX_STREAM_BYTES: usize = 64 << 20;

pub(crate) async fn ask(
    clients: &Clients,
    route: &Route,
    prompt: &Prompt,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> Result<Turn, Fault> {
    let http = clients.get(&route.base_url, |url| marina_http::for_api(url).connect_timeout(CONNECT_LIMIT));
    let http = http.map_err(|error| Fault::unsendable(&error))?;
    let client = &genai::Client::builder().with_reqwest(http.clone()).build()?;
    let blocks_from = blocks::first_to_send(&prompt.messages, &route.model());
    match ask_once(client, route, prompt, blocks_from, on_text).await {
        // A signature may be bound to all that came before it, which a compaction replaces.
        Err(fault) if blocks_from.is_some() && fault.blames_reasoning() => {
            let turn = ask_once(client, route, prompt, None, on_text).await?;
            Ok(Turn { provider_blocks: blocks::after_fresh_start(turn.provider_blocks.as_deref()), ..turn })
        }
        answer => answer,
    }
}

async fn ask_once(
    client: &genai::Client,
    route: &Route,
    prompt: &Prompt,
    blocks_from: Option<usize>,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> Result<Turn, Fault> {
    let frames = Arc::new(Mutex::new(Frames::default()));
    let observer = Arc::clone(&frames);
    let options = request::options(route, prompt)
        .with_stream_header_timeout(route.idle_limit())
        .with_stream_read_timeout(route.idle_limit())
        .with_raw_frame_fn(move |_, frame| observer.lock().observe(frame.data));
    let request = request::request(route, prompt, blocks_from);
    let response = client.exec_chat_stream(request::target(route), request, Some(&options)).await?;
    let end = tokio::time::timeout(REQUEST_LIMIT, read(response.stream, &frames, on_text)).await;

    let frames = std::mem::take(&mut *frames.lock());
    if let Some(error) = frames.error {
        return Err(Fault::in_stream(&error));
    }
    if let Some(reason) = frames.block_reason {
        return Err(Fault::Filtered(reason));
    }
    let end = end.map_err(|_| Fault::Endless)??;
    require_complete(&end, route.wire)?;
    let turn = into_turn(end, frames, route);
    let arguments: usize = turn.calls.iter().map(|call| call.arguments.len()).sum();
    require_size(turn.text.len() + arguments + turn.provider_blocks.as_ref().map_or(0, String::len))?;
    Ok(turn)
}

async fn read(
    mut stream: ChatStream,
    frames: &Mutex<Frames>,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> Result<StreamEnd, Fault> {
    let mut text_bytes = 0;
    while let Some(event) = stream.next().await {
        if frames.lock().bytes > MAX_STREAM_BYTES {
            return Err(Fault::TooLong { limit_bytes: MAX_STREAM_BYTES });
        }
        match event? {
            ChatStreamEvent::Chunk(chunk) => {
                text_bytes += chunk.content.len();
                require_size(text_bytes)?;
                on_text(&chunk.content);
            }
            // Each of these holds the call's arguments so far.
            ChatStreamEvent::ToolCallChunk(chunk) => {
                require_size(chunk.tool_call.fn_arguments.as_str().map_or(0, str::len))?;
            }
            ChatStreamEvent::End(end) => return Ok(end),
            _ => {}
        }
    }
    Err(Fault::Cut)
}

fn require_size(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_ANSWER_BYTES { Err(Fault::TooLong { limit_bytes: MAX_ANSWER_BYTES }) } else { Ok(()) }
}

fn require_complete(end: &StreamEnd, wire: Wire) -> Result<(), Fault> {
    let calls = end.captured_tool_calls().unwrap_or_default();
    match &end.captured_stop_reason {
        // For these two, genai reports an end even when the connection merely closed.
        None if matches!(wire, Wire::Responses | Wire::Gemini) => Err(Fault::Cut),
        // genai leaves as a string the arguments that do not parse.
        None if calls.iter().any(|call| call.fn_arguments.is_string()) => Err(Fault::Cut),
        Some(reason) if reason.raw() == "model_context_window_exceeded" => Err(Fault::WindowFull),
        Some(StopReason::MaxTokens(_)) if !calls.is_empty() => Err(Fault::CutInCall),
        Some(StopReason::ContentFilter(reason)) => Err(Fault::Filtered(reason.clone())),
        // Such as Gemini's `MALFORMED_FUNCTION_CALL`. Compatible servers have other words for success.
        Some(StopReason::Other(reason)) if wire == Wire::Gemini || reason == "error" => {
            Err(Fault::Abandoned(reason.clone()))
        }
        _ => Ok(()),
    }
}

fn into_turn(end: StreamEnd, frames: Frames, route: &Route) -> Turn {
    let mut blocks = frames.blocks;
    if route.wire == Wire::Chat && frames.has_reasoning_content {
        blocks.extend(end.captured_reasoning_content.map(Block::Reasoning));
    }
    let mut text = String::new();
    let mut calls: Vec<chat::ToolCall> = Vec::new();
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(more) => text += &more,
            ContentPart::ReasoningContent(reasoning) => blocks.push(Block::Reasoning(reasoning)),
            ContentPart::ThoughtSignature(signature) => blocks.push(Block::Signature(signature)),
            ContentPart::Custom(custom) => blocks.push(Block::Verbatim(custom.data)),
            ContentPart::ToolCall(call) => {
                calls.pop_if(|before| route.wire == Wire::Chat && is_filler_for(before, &call));
                calls.push(call);
            }
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
        }
    }
    if route.wire == Wire::Gemini {
        move_signatures_to_calls(&mut blocks, &calls);
    }
    Turn {
        model: route.model(),
        text,
        calls: with_unique_ids(calls, route.wire),
        provider_blocks: blocks::encode(&blocks),
        usage: end.captured_usage.map(usage).unwrap_or_default(),
    }
}

/// Where a server skips an index, genai fills the gap with the first piece of the next call.
fn is_filler_for(before: &chat::ToolCall, call: &chat::ToolCall) -> bool {
    !call.call_id.is_empty()
        && before.call_id == call.call_id
        && (before.fn_arguments.is_string() || before.fn_arguments == call.fn_arguments)
}

fn move_signatures_to_calls(blocks: &mut Vec<Block>, calls: &[chat::ToolCall]) {
    for (index, call) in calls.iter().enumerate() {
        if let Some(signature) = call.thought_signatures.iter().flatten().next() {
            blocks.retain(|block| !matches!(block, Block::Signature(loose) if loose == signature));
            blocks.push(Block::CallSignature { call: index, signature: signature.clone() });
        }
    }
}

fn with_unique_ids(calls: Vec<chat::ToolCall>, wire: Wire) -> Vec<ToolCall> {
    let mut seen = HashSet::from([String::new()]);
    let mut number = 0;
    let convert = |call: chat::ToolCall| {
        let mut id = call.call_id;
        while !seen.insert(id.clone()) {
            number += 1;
            // genai knows the first form as made up, and does not send it to Gemini.
            id = if wire == Wire::Gemini {
                format!("call#{}#{number}", call.fn_name)
            } else {
                format!("call_{number}")
            };
        }
        let arguments = match call.fn_arguments {
            Value::String(unparsed) => unparsed,
            Value::Null => "{}".into(),
            parsed => parsed.to_string(),
        };
        ToolCall { id, name: call.fn_name, arguments }
    };
    calls.into_iter().map(convert).collect()
}

fn usage(usage: chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
    // When Gemini has only thought, genai gives no completion count.
    let reasoning = usage.completion_tokens_details.and_then(|details| details.reasoning_tokens);
    let cache = usage.prompt_tokens_details.unwrap_or_default();
    Usage {
        input_tokens: count(usage.prompt_tokens),
        cached_input_tokens: count(cache.cached_tokens),
        cache_write_tokens: count(cache.cache_creation_tokens),
        output_tokens: count(usage.completion_tokens.or(reasoning)),
    }
}
