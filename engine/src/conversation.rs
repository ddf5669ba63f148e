//! The coder's conversation, kept valid for a provider whatever interrupts it.

use serde::{Deserialize, Serialize};

use crate::transcript::{Message, Turn};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conversation {
    messages: Vec<Message>,
    /// Waits for the next request, since nothing may come between a call and its result.
    unread: Vec<String>,
    unanswered_calls: Vec<String>,
}

impl Conversation {
    pub(crate) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn unread(&self) -> usize {
        self.unread.len()
    }

    pub(crate) fn awaits(&self, call_id: &str) -> bool {
        self.unanswered_calls.iter().any(|id| id == call_id)
    }

    pub(crate) fn tell(&mut self, text: &str) {
        self.unread.push(text.to_owned());
    }

    /// Readies the messages for a request: every call has a result, and all that was told is in.
    pub(crate) fn begin_request(&mut self) {
        for call_id in std::mem::take(&mut self.unanswered_calls) {
            let text = "Interrupted; the outcome is unknown.".to_owned();
            self.messages.push(Message::ToolResult { call_id, text, is_error: true });
        }
        self.messages.extend(self.unread.drain(..).map(Message::User));
    }

    pub(crate) fn hear(&mut self, turn: &Turn) {
        self.unanswered_calls = turn.calls.iter().map(|call| call.id.clone()).collect();
        self.messages.push(Message::Assistant(turn.clone()));
    }

    pub(crate) fn answer(&mut self, call_id: &str, text: &str, is_error: bool) {
        self.unanswered_calls.retain(|id| id != call_id);
        self.messages.push(Message::ToolResult {
            call_id: call_id.to_owned(),
            text: text.to_owned(),
            is_error,
        });
    }
}
