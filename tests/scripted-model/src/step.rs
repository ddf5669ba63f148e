use std::sync::Arc;

use serde_json::Value;

/// What the server does with one request.
#[derive(Clone)]
pub struct Step {
    pub(crate) answer: Answer,
    pub(crate) retry_after_seconds: Option<u64>,
    pub(crate) extent: Extent,
    pub(crate) before: Option<Arc<dyn Fn() + Send + Sync>>,
}

#[derive(Clone)]
pub(crate) enum Answer {
    Turn(Turn),
    Events(Vec<Value>),
    Status(u16, Value),
    Silence,
}

/// How much of a turn is sent. Of two steps that share a turn, the greater holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    Whole,
    Cut,
    /// Cut, with the connection left open.
    Stalled,
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) cache_write_tokens: u64,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: String,
    /// Its input is plain text, which only the Responses format can say.
    pub(crate) is_freeform: bool,
}

impl Step {
    /// A call of the tool `marina_code`.
    pub fn call(arguments: Value) -> Self {
        Self::raw_call(&arguments.to_string())
    }

    /// A call whose arguments need not be JSON. Gemini's format can carry those only as a string.
    pub fn raw_call(arguments: &str) -> Self {
        Self::calling(Call { tool: "marina_code".into(), arguments: arguments.into(), is_freeform: false })
    }

    /// A call of any other tool.
    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::calling(Call { tool: name.into(), arguments: arguments.to_string(), is_freeform: false })
    }

    pub(crate) fn calling(call: Call) -> Self {
        Self::new(Answer::Turn(Turn { calls: vec![call], ..Turn::default() }))
    }

    pub fn text(text: &str) -> Self {
        Self::new(Answer::Turn(Turn { text: text.into(), ..Turn::default() }))
    }

    /// Exactly these values as server-sent events, whatever the path. A string is sent bare.
    pub fn events(events: &[Value]) -> Self {
        Self::new(Answer::Events(events.to_vec()))
    }

    /// An HTTP error with exactly this body.
    pub fn status(code: u16, body: Value) -> Self {
        Self::new(Answer::Status(code, body))
    }

    /// Never answers.
    pub fn silent() -> Self {
        Self::new(Answer::Silence)
    }

    /// Adds the text and calls of `other` to the same turn.
    pub fn and(mut self, other: Step) -> Self {
        let (Answer::Turn(turn), Answer::Turn(more)) = (&mut self.answer, other.answer) else {
            panic!("only text and calls can share a turn");
        };
        turn.text += &more.text;
        turn.calls.extend(more.calls);
        Step { extent: self.extent.max(other.extent), before: self.before.or(other.before), ..self }
    }

    /// Adds the `Retry-After` header to a status.
    pub fn retry_after(self, seconds: u64) -> Self {
        Step { retry_after_seconds: Some(seconds), ..self }
    }

    /// Closes the connection inside the last call, or inside the text if there is no call.
    pub fn cut(self) -> Self {
        Step { extent: Extent::Cut, ..self }
    }

    /// Falls silent where [`Self::cut`] would close the connection.
    pub fn stall(self) -> Self {
        Step { extent: Extent::Stalled, ..self }
    }

    /// Reports that so many of the turn's 800 uncached input tokens were written to the cache.
    pub fn writing_cache(mut self, tokens: u64) -> Self {
        let Answer::Turn(turn) = &mut self.answer else { panic!("only text and calls have a usage") };
        turn.cache_write_tokens = tokens;
        self
    }

    /// Runs `action` when the request arrives, before answering.
    pub fn before(self, action: impl Fn() + Send + Sync + 'static) -> Self {
        Step { before: Some(Arc::new(action)), ..self }
    }

    fn new(answer: Answer) -> Self {
        Step { answer, retry_after_seconds: None, extent: Extent::Whole, before: None }
    }
}
