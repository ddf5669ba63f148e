//! A conversation as it goes to one model: its own turns as it sent them, and all others plain.
//!
//! How a message is sent depends only on the messages before it. So a longer prompt extends the
//! earlier request, and the provider's prompt cache hits.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use marina_engine::agents::transcript::{Image, Message, Prompt, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::provider::Wire;

pub(crate) struct History<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    /// Those of the calls so far, as they are stored and as they are sent.
    ids: HashSet<String>,
    wire: Wire,
    starts_afresh: bool,
}

pub(super) enum Entry<'a> {
    User(&'a str, Option<Picture>),
    /// With `verbatim`, the text and the calls are in that too.
    Assistant {
        text: &'a str,
        calls: Vec<Call<'a>>,
        verbatim: Option<Value>,
    },
    /// All of one turn's.
    Results(Vec<Outcome<'a>>),
}

pub(super) struct Picture {
    pub(super) media_type: &'static str,
    pub(super) base64: String,
}

#[derive(Clone)]
pub(super) struct Call<'a> {
    pub(super) id: String,
    pub(super) name: &'a str,
    /// A JSON object.
    pub(super) arguments: String,
}

pub(super) struct Outcome<'a> {
    pub(super) call: Call<'a>,
    pub(super) text: &'a str,
    pub(super) is_error: bool,
}

/// The content of `Turn::provider_blocks`. What cannot be read as this is left out, and the turn is sent plain.
#[derive(Serialize, Deserialize)]
struct Kept {
    wire: Wire,
    verbatim: Option<Value>,
    /// The provider rejected the reasoning of earlier turns, and this turn was made without it.
    /// Kept in the conversation, it holds for every later request, after a restart too.
    starts_afresh: bool,
}

/// The calls of an answer, each with an id that the conversation does not have yet.
pub(super) struct NewCalls {
    ids: HashSet<String>,
    calls: Vec<ToolCall>,
}

impl<'a> History<'a> {
    pub(crate) fn of(prompt: &'a Prompt, model: &str, wire: Wire, starts_afresh: bool) -> Self {
        let kept = |message: &Message| match message {
            Message::Assistant(turn) if turn.model == model && !starts_afresh => {
                serde_json::from_str::<Kept>(turn.provider_blocks.as_ref()?)
                    .ok()
                    .filter(|kept| kept.wire == wire)
            }
            _ => None,
        };
        let mut kept: Vec<_> = prompt.messages.iter().map(kept).collect();
        let fresh_start = kept.iter().rposition(|own| own.as_ref().is_some_and(|own| own.starts_afresh));
        kept[..fresh_start.unwrap_or(0)].fill_with(|| None);

        let (mut entries, mut ids, mut sent) = (Vec::new(), HashSet::new(), HashMap::new());
        for (message, kept) in prompt.messages.iter().zip(kept) {
            match message {
                Message::User(text) => {
                    let picture = |image: &Image| Picture {
                        media_type: image.media_type,
                        base64: BASE64_STANDARD.encode(&image.bytes),
                    };
                    entries.push(Entry::User(not_blank(text), prompt.images.get(text).map(picture)))
                }
                // Providers refuse an empty message, and reasoning that leads to nothing.
                Message::Assistant(turn) if turn.text.trim().is_empty() && turn.calls.is_empty() => {}
                Message::Assistant(turn) => {
                    let (verbatim, mut calls) = (kept.and_then(|kept| kept.verbatim), Vec::new());
                    for ToolCall { id: stored, name, arguments } in &turn.calls {
                        // Providers differ in the ids that they accept.
                        let is_usable =
                            ids.insert(stored.clone()) && turn.model == model || verbatim.is_some();
                        let id = if is_usable { stored.clone() } else { made_up_id(&mut ids) };
                        calls.push(Call { id, name, arguments: as_object(arguments) });
                        sent.extend(calls.last().map(|call| (stored, call.clone())));
                    }
                    let text = if turn.text.trim().is_empty() { "" } else { &turn.text };
                    entries.push(Entry::Assistant { text, calls, verbatim });
                }
                Message::ToolResult { call_id, text, is_error } => {
                    let Some(call) = sent.get(call_id).cloned() else { continue };
                    let outcome = Outcome { call, text: not_blank(text), is_error: *is_error };
                    match entries.last_mut() {
                        Some(Entry::Results(outcomes)) => outcomes.push(outcome),
                        _ => entries.push(Entry::Results(vec![outcome])),
                    }
                }
            }
        }
        Self { entries, ids, wire, starts_afresh }
    }

    pub(crate) fn has_verbatim_turns(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Assistant { verbatim: Some(_), .. }))
    }

    pub(super) fn new_calls(&self) -> NewCalls {
        NewCalls { ids: self.ids.clone(), calls: Vec::new() }
    }

    /// What to store with the next turn. `verbatim` is null if that has nothing beside its text and its calls.
    pub(super) fn keep(&self, verbatim: Value) -> Option<String> {
        let kept = Kept {
            wire: self.wire,
            verbatim: Some(verbatim).filter(|own| !own.is_null()),
            starts_afresh: self.starts_afresh,
        };
        (kept.verbatim.is_some() || kept.starts_afresh).then(|| json!(kept).to_string())
    }
}

impl NewCalls {
    /// `arguments` may be JSON or its text. It gives the id and the arguments with which the call can be sent back.
    pub(super) fn add(&mut self, id: &Value, name: &Value, arguments: &Value) -> Call<'static> {
        let given = id.as_str().filter(|id| !id.is_empty() && self.ids.insert((*id).to_owned()));
        let id = given.map_or_else(|| made_up_id(&mut self.ids), str::to_owned);
        let arguments = match arguments {
            Value::String(text) if !text.trim().is_empty() => text.clone(),
            Value::String(_) | Value::Null => "{}".to_owned(),
            parsed => parsed.to_string(),
        };
        let sendable = Call { id: id.clone(), name: "", arguments: as_object(&arguments) };
        let name = name.as_str().filter(|name| !name.is_empty()).unwrap_or("unnamed").to_owned();
        self.calls.push(ToolCall { id, name, arguments });
        sendable
    }

    pub(super) fn into_list(self) -> Vec<ToolCall> {
        self.calls
    }
}

impl Call<'_> {
    pub(super) fn input(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_default()
    }
}

impl Picture {
    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// Nine letters and digits, since Mistral takes no other form.
fn made_up_id(ids: &mut HashSet<String>) -> String {
    (ids.len()..)
        .map(|number| format!("call{number:05}"))
        .find(|id| ids.insert(id.clone()))
        .unwrap_or_default()
}

/// A server that is sent its model's malformed arguments refuses every later request.
fn as_object(arguments: &str) -> String {
    match serde_json::from_str(arguments) {
        Ok(Value::Object(_)) => arguments.to_owned(),
        _ => json!({"invalid_arguments": arguments}).to_string(),
    }
}

/// Anthropic and Gemini refuse blank text.
fn not_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}
