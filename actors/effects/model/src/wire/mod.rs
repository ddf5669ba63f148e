//! The formats that providers speak. Each module writes a request, and reads the events of its answer.

mod anthropic;
mod chat;
mod draft;
mod gemini;
mod history;
mod ollama;
mod request;
mod responses;

use marina_engine::agents::transcript::Turn;
use serde_json::Value;

pub(crate) use self::draft::{Draft, list};
use self::draft::{Stop, require_size};
pub(crate) use self::history::History;
pub(crate) use self::ollama::WINDOW_TOKENS as OLLAMA_WINDOW_TOKENS;
pub(crate) use self::request::{Quirk, Request};
use crate::failure::Fault;
use crate::provider::Wire;

/// The path from the base URL, and the body.
pub(crate) fn write(request: &Request) -> (String, Value) {
    let (path, mut body) = match request.wire {
        Wire::Chat => chat::write(request),
        Wire::Responses => responses::write(request),
        Wire::Anthropic => anthropic::write(request),
        Wire::Gemini => gemini::write(request),
        Wire::Ollama => ollama::write(request),
    };
    if let Value::Object(fields) = &mut body {
        fields.retain(|_, value| !value.is_null());
    }
    (path, body)
}

pub(crate) fn read(wire: Wire, draft: &mut Draft, event: Value) -> Result<(), Fault> {
    let has_error = event["error"].as_object().is_some_and(|fields| !fields.is_empty())
        || !draft::text(&event["error"]).is_empty();
    if has_error || event["type"] == "error" {
        return Err(Fault::in_stream(&event));
    }
    match wire {
        Wire::Chat => chat::read(draft, &event),
        Wire::Responses => responses::read(draft, &event)?,
        Wire::Anthropic => anthropic::read(draft, &event),
        Wire::Gemini => gemini::read(draft, &event),
        Wire::Ollama => ollama::read(draft, &event),
    }
    require_size(draft.text.len())
}

pub(crate) fn finish(request: &Request, draft: &mut Draft) -> Result<Turn, Fault> {
    let mut calls = request.history.new_calls();
    let verbatim = match request.wire {
        Wire::Chat => chat::finish(draft, &mut calls),
        Wire::Responses => responses::finish(draft, &mut calls),
        Wire::Anthropic => anthropic::finish(draft, &mut calls),
        Wire::Gemini => gemini::finish(draft, &mut calls),
        Wire::Ollama => ollama::finish(draft, &mut calls),
    };
    let [text, refusal] = [&mut draft.text, &mut draft.refusal].map(std::mem::take);
    let (stop, usage, calls) = (draft.stop.take(), draft.usage, calls.into_list());
    let plain_bytes = text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>();
    require_size(verbatim.to_string().len().max(plain_bytes))?;
    let is_cut = match stop.ok_or(Fault::Cut)? {
        Stop::Refused(reason) if refusal.is_empty() => return Err(Fault::Filtered(reason)),
        _ if !refusal.is_empty() => return Err(Fault::Filtered(refusal)),
        Stop::WindowFull => return Err(Fault::WindowFull),
        Stop::Abandoned(reason) => return Err(Fault::Abandoned(reason)),
        stop => stop == Stop::OutputLimit,
    };
    // Any of a cut answer's calls may be half of what was meant.
    let (calls, verbatim) = if is_cut { Default::default() } else { (calls, verbatim) };
    Ok(Turn {
        model: request.route.model(),
        text,
        calls,
        provider_blocks: request.history.keep(verbatim),
        usage,
        is_cut,
    })
}
