//! A turn as each provider streams it. Every turn costs 1,000 input tokens, 200 of them cached,
//! and 50 output tokens; where the format has signed reasoning, turn `n` is signed `signature-n`.

use serde_json::{Value, json};

use crate::step::{Call, Extent, Turn};
use crate::wire::{Dialect, Wire};

const PIECES: usize = 3;
const THOUGHT: [&str; 2] = ["Let me ", "think."];

#[derive(Default)]
struct Stream {
    events: Vec<Value>,
    /// How many events a cut stream keeps.
    cut_after: usize,
}

pub(crate) fn render(wire: Wire, turn: &Turn, number: usize, extent: Extent) -> Vec<Value> {
    let mut stream = Stream::default();
    match wire {
        Wire::Chat(dialect) => stream.chat(turn, number, dialect),
        Wire::Responses => stream.responses(turn, number),
        Wire::Anthropic => stream.anthropic(turn, number),
        Wire::Gemini => stream.gemini(turn, number),
    }
    if extent != Extent::Whole {
        stream.events.truncate(stream.cut_after);
    }
    stream.events
}

impl Stream {
    fn push(&mut self, event: Value) {
        self.events.push(event);
    }

    fn in_pieces(&mut self, text: &str, event: impl Fn(String) -> Value) {
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(characters.len().div_ceil(PIECES).max(1));
        for (index, piece) in pieces.enumerate() {
            self.push(event(piece.iter().collect()));
            if index == 0 {
                self.cut_after = self.events.len();
            }
        }
    }

    fn chat(&mut self, turn: &Turn, number: usize, dialect: Dialect) {
        let chunk = |choices| json!({"id": "chat", "object": "chat.completion.chunk", "choices": choices});
        let delta = |delta| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));
        self.push(delta(json!({"role": "assistant", "content": ""})));
        if dialect == Dialect::OpenRouter {
            let detail =
                |field: &str, value: &str| json!([{"type": "reasoning.text", "index": 0, field: value}]);
            for text in THOUGHT {
                self.push(delta(json!({"reasoning": text, "reasoning_details": detail("text", text)})));
            }
            self.push(delta(json!({"reasoning_details": detail("signature", &signature(number))})));
        } else if dialect != Dialect::OpenAi {
            self.push(delta(json!({"reasoning": THOUGHT.concat()})));
        }
        self.in_pieces(&turn.text, |text| delta(json!({"content": text})));
        for (index, Call { tool, arguments, .. }) in turn.calls.iter().enumerate() {
            self.push(delta(json!({"tool_calls": [{
                "index": index, "id": call_id(number, index), "type": "function",
                "function": {"name": tool, "arguments": ""},
            }]})));
            self.in_pieces(arguments, |piece| {
                delta(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}))
            });
        }
        let reason = if turn.calls.is_empty() { "stop" } else { "tool_calls" };
        let mut last = chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]));
        let usage = json!({
            "prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050,
            "prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": turn.cache_write_tokens},
        });
        if dialect == Dialect::Groq {
            last["x_groq"] = json!({"usage": usage});
        } else {
            self.push(std::mem::replace(&mut last, chunk(json!([]))));
            last["usage"] = usage;
        }
        self.push(last);
        self.push(json!("[DONE]"));
    }

    fn responses(&mut self, turn: &Turn, number: usize) {
        let item_event = |stage: &str, index: usize, item: &Value| {
            let kind = format!("response.output_item.{stage}");
            json!({"type": kind, "output_index": index, "item": item})
        };
        let mut response = json!({"id": "resp", "model": "scripted", "status": "in_progress", "output": []});
        self.push(json!({"type": "response.created", "response": response}));
        let mut item = json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": []});
        self.push(item_event("added", 0, &item));
        item["encrypted_content"] = signature(number).into();
        self.push(item_event("done", 0, &item));
        let mut output = vec![item];
        if !turn.text.is_empty() {
            let mut item = json!({"type": "message", "role": "assistant", "content": []});
            self.push(item_event("added", 1, &item));
            self.in_pieces(
                &turn.text,
                |text| json!({"type": "response.output_text.delta", "output_index": 1, "delta": text}),
            );
            item["content"] = json!([{"type": "output_text", "text": turn.text}]);
            self.push(item_event("done", 1, &item));
            output.push(item);
        }
        for (call, Call { tool, arguments, is_freeform }) in turn.calls.iter().enumerate() {
            let (index, id) = (output.len(), call_id(number, call));
            if *is_freeform {
                let item =
                    json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": arguments});
                self.push(item_event("done", index, &item));
                output.push(item);
                continue;
            }
            let mut item = json!({"type": "function_call", "call_id": id, "name": tool, "arguments": ""});
            self.push(item_event("added", index, &item));
            self.in_pieces(arguments, |piece| {
                json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": piece})
            });
            item["arguments"] = arguments.as_str().into();
            self.push(item_event("done", index, &item));
            output.push(item);
        }
        response["status"] = "completed".into();
        response["output"] = output.into();
        response["usage"] = json!({
            "input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050,
            "input_tokens_details": {"cached_tokens": 200, "cache_write_tokens": turn.cache_write_tokens},
        });
        self.push(json!({"type": "response.completed", "response": response}));
    }

    fn anthropic(&mut self, turn: &Turn, number: usize) {
        let start =
            |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = |index| json!({"type": "content_block_stop", "index": index});
        let usage = json!({
            "input_tokens": 800 - turn.cache_write_tokens, "cache_read_input_tokens": 200,
            "cache_creation_input_tokens": turn.cache_write_tokens, "output_tokens": 1,
        });
        self.push(json!({"type": "message_start", "message": {
            "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted",
            "content": [], "usage": usage,
        }}));
        self.push(json!({"type": "ping"}));
        self.push(start(0, json!({"type": "thinking", "thinking": ""})));
        for text in THOUGHT {
            self.push(delta(0, json!({"type": "thinking_delta", "thinking": text})));
        }
        self.push(delta(0, json!({"type": "signature_delta", "signature": signature(number)})));
        self.push(stop(0));
        let mut index = 1;
        if !turn.text.is_empty() {
            self.push(start(index, json!({"type": "text", "text": ""})));
            self.in_pieces(&turn.text, |text| delta(index, json!({"type": "text_delta", "text": text})));
            self.push(stop(index));
            index += 1;
        }
        for (call, Call { tool, arguments, .. }) in turn.calls.iter().enumerate() {
            let (index, id) = (index + call, call_id(number, call));
            self.push(start(index, json!({"type": "tool_use", "id": id, "name": tool, "input": {}})));
            self.in_pieces(arguments, |piece| {
                delta(index, json!({"type": "input_json_delta", "partial_json": piece}))
            });
            self.push(stop(index));
        }
        let reason = if turn.calls.is_empty() { "end_turn" } else { "tool_use" };
        self.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}));
        self.push(json!({"type": "message_stop"}));
    }

    /// Gemini sends each call whole and with no id, and signs the first call or else the last text.
    fn gemini(&mut self, turn: &Turn, number: usize) {
        let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
        self.in_pieces(&turn.text, |text| chunk(json!({"text": text})));
        let mut unsent_signature = Some(signature(number));
        let mut signed = |mut part: Value| {
            if let Some(signature) = unsent_signature.take() {
                part["thoughtSignature"] = signature.into();
            }
            chunk(part)
        };
        for Call { tool, arguments, .. } in &turn.calls {
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            self.push(signed(json!({"functionCall": {"name": tool, "args": arguments}})));
            self.cut_after = self.events.len();
        }
        let mut last = signed(json!({"text": ""}));
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] = json!({
            "promptTokenCount": 1000, "cachedContentTokenCount": 200,
            "candidatesTokenCount": 40, "thoughtsTokenCount": 10, "totalTokenCount": 1050,
        });
        self.push(last);
    }
}

fn call_id(turn: usize, index: usize) -> String {
    format!("call_{turn}_{index}")
}

fn signature(turn: usize) -> String {
    format!("signature-{turn}")
}
