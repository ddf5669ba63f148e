//! An answer while it arrives, in whichever format.

use marina_engine::agents::transcript::{Piece, Usage};
use serde_json::{Map, Value};

use crate::failure::Fault;

/// Text, arguments and reasoning together.
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub(crate) struct Draft<'a> {
    show: &'a mut (dyn FnMut(Piece) + Send),
    pub(super) text: String,
    /// What the model or its provider has said in declining.
    pub(super) refusal: String,
    /// Its blocks, items, parts or calls, as the format has them. Each has the index under which it came.
    pub(super) parts: Vec<(Value, Value)>,
    /// The message's other fields, for the formats that have one.
    pub(super) fields: Map<String, Value>,
    pub(super) usage: Usage,
    /// `None` until the provider has said that the answer is whole.
    pub(super) stop: Option<Stop>,
    /// Nothing can follow.
    pub(crate) has_ended: bool,
}

#[derive(PartialEq)]
pub(super) enum Stop {
    Finished,
    OutputLimit,
    WindowFull,
    Refused(String),
    Abandoned(String),
}

impl<'a> Draft<'a> {
    pub(crate) fn new(show: &'a mut (dyn FnMut(Piece) + Send)) -> Self {
        let (text, refusal, parts, fields, usage) = Default::default();
        Self { show, text, refusal, parts, fields, usage, stop: None, has_ended: false }
    }

    pub(super) fn say(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.text += piece;
            (self.show)(Piece::Text(piece));
        }
    }

    pub(super) fn think(&mut self, piece: &str) {
        if !piece.is_empty() {
            (self.show)(Piece::Thought(piece));
        }
    }

    /// Adds a piece to one of [`Self::fields`].
    pub(super) fn add(&mut self, field: &str, piece: &str) {
        if !piece.is_empty() {
            append(self.fields.entry(field).or_insert(Value::Null), piece);
        }
    }

    /// Reports what a failed answer has used, and says whether any of it had arrived.
    pub(crate) fn give_up(&mut self) -> bool {
        if self.usage != Usage::default() {
            (self.show)(Piece::Wasted(self.usage));
        }
        !self.text.is_empty() || !self.parts.is_empty() || !self.fields.is_empty()
    }

    pub(super) fn take_parts(&mut self) -> Vec<Value> {
        self.parts.drain(..).map(|(_, part)| part).filter(Value::is_object).collect()
    }
}

pub(super) fn require_size(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_ANSWER_BYTES { Err(Fault::TooLong { limit_bytes: MAX_ANSWER_BYTES }) } else { Ok(()) }
}

pub(super) fn append(value: &mut Value, piece: &str) {
    match value {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

// A server may leave out any field, or give it another type, so these three take that for nothing.

pub(crate) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().map_or(0, |tokens| tokens.min(u32::MAX.into()))
}
