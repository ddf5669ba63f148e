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
        Wire::Ollama => stream.ollama(turn, number),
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
        let chunk = |choices| json!({"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": choices});
        let delta = |delta| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));
        self.push(delta(json!({"role": "assistant", "content": ""})));
        if dialect == Dialect::OpenRouter {
            let detail =
                |field: &str, value: &str| json!([{"type": "reasoning.text", "index": 0, field: value}]);
            for text in THOUGHT {
                self.push(delta(json!({"reasoning": text, "reasoning_details": detail("text", text)})));
            }
            self.push(delta(json!({"reasoning_details": detail("signature", &signature(number))})));
        }
        match dialect {
            Dialect::Groq => self.push(delta(json!({"reasoning": THOUGHT.concat()}))),
            Dialect::LlamaCpp => self.push(delta(json!({"reasoning_content": THOUGHT.concat()}))),
            Dialect::Mistral => self.push(delta(json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT.concat()}]}]}))),
            Dialect::OpenAi | Dialect::OpenRouter => {}
        }
        self.in_pieces(&turn.text, |text| delta(json!({"content": text})));
        for (index, Call { tool, arguments, .. }) in turn.calls.iter().enumerate() {
            // Mistral sends each call whole.
            let is_whole = dialect == Dialect::Mistral;
            self.push(delta(json!({"tool_calls": [{
                "index": index, "id": call_id(number, index), "type": "function",
                "function": {"name": tool, "arguments": if is_whole { arguments } else { "" }},
            }]})));
            self.in_pieces(if is_whole { "" } else { arguments }, |piece| {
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
        let event = |kind: &str, index: usize, item: &Value, mut fields: Value| {
            (fields["type"], fields["output_index"]) = (format!("response.{kind}").into(), index.into());
            let (name, value) =
                if kind.starts_with("output_item") { ("item", item) } else { ("item_id", &item["id"]) };
            fields[name] = value.clone();
            fields
        };
        let mut response = json!({
            "id": "resp", "object": "response", "created_at": 0, "model": "scripted", "status": "in_progress", "output": [],
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        });
        self.push(json!({"type": "response.created", "response": response}));
        let mut item = json!({"type": "reasoning", "id": format!("rs_{number}"), "summary": []});
        self.push(event("output_item.added", 0, &item, json!({})));
        let summary = |text: &str| json!({"type": "summary_text", "text": text});
        self.push(event(
            "reasoning_summary_part.added",
            0,
            &item,
            json!({"summary_index": 0, "part": summary("")}),
        ));
        for text in THOUGHT {
            self.push(event(
                "reasoning_summary_text.delta",
                0,
                &item,
                json!({"summary_index": 0, "delta": text}),
            ));
        }
        (item["summary"], item["encrypted_content"]) =
            (json!([summary(&THOUGHT.concat())]), signature(number).into());
        self.push(event("output_item.done", 0, &item, json!({})));
        let mut output = vec![item];
        if !turn.text.is_empty() {
            let phase = if turn.calls.is_empty() { "final_answer" } else { "commentary" };
            let mut item = json!({
                "type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "in_progress", "phase": phase, "content": [],
            });
            let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
            self.push(event("output_item.added", 1, &item, json!({})));
            self.push(event("content_part.added", 1, &item, json!({"content_index": 0, "part": part("")})));
            self.in_pieces(&turn.text, |text| {
                event(
                    "output_text.delta",
                    1,
                    &item,
                    json!({"content_index": 0, "delta": text, "logprobs": []}),
                )
            });
            (item["content"], item["status"]) = (json!([part(&turn.text)]), "completed".into());
            self.push(event("output_item.done", 1, &item, json!({})));
            output.push(item);
        }
        for (call, Call { tool, arguments, is_freeform }) in turn.calls.iter().enumerate() {
            let (index, id) = (output.len(), call_id(number, call));
            let mut item =
                json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": arguments});
            if !is_freeform {
                item = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": tool, "arguments": ""});
                self.push(event("output_item.added", index, &item, json!({})));
                self.in_pieces(arguments, |piece| {
                    event("function_call_arguments.delta", index, &item, json!({"delta": piece}))
                });
                item["arguments"] = arguments.as_str().into();
            }
            self.push(event("output_item.done", index, &item, json!({})));
            output.push(item);
        }
        response["status"] = "completed".into();
        response["output"] = output.into();
        response["usage"] = json!({
            "input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050,
            "input_tokens_details": {"cached_tokens": 200, "cache_write_tokens": turn.cache_write_tokens},
            "output_tokens_details": {"reasoning_tokens": 10},
        });
        self.push(json!({"type": "response.completed", "response": response}));
        self.events.iter_mut().zip(0..).for_each(|(event, place)| event["sequence_number"] = place.into());
    }

    /// Ollama sends each call whole, and does not say how much it had cached.
    fn ollama(&mut self, turn: &Turn, number: usize) {
        let chunk = |field: &str, value: Value| {
            let mut chunk =
                json!({"model": "scripted", "message": {"role": "assistant", "content": ""}, "done": false});
            chunk["message"][field] = value;
            chunk
        };
        self.push(chunk("thinking", THOUGHT.concat().into()));
        self.in_pieces(&turn.text, |text| chunk("content", text.into()));
        for (index, Call { tool, arguments, .. }) in turn.calls.iter().enumerate() {
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            self.push(chunk(
                "tool_calls",
                json!([{"id": call_id(number, index), "function": {"name": tool, "arguments": arguments}}]),
            ));
        }
        self.push(json!({
            "model": "scripted", "message": {"role": "assistant", "content": ""}, "done": true, "done_reason": "stop",
            "prompt_eval_count": 1000, "eval_count": 50,
        }));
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
        self.push(start(0, json!({"type": "thinking", "thinking": "", "signature": ""})));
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
        self.push(chunk(json!({"text": THOUGHT.concat(), "thought": true})));
        self.in_pieces(&turn.text, |text| chunk(json!({"text": text})));
        // Its signatures are Base64.
        let mut unsent_signature = Some(format!("{:A<16}", signature(number)));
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
