//! A model and an agent that only repeat what they are told.

use marina_engine::agents::native::{AgentInput, Signal, TurnEnd};
use marina_engine::agents::transcript::{Message, Prompt, ToolCall, Turn, Usage};
use serde_json::json;
use tokio::sync::mpsc;

use crate::runtime::seams::NativeLine;

/// A coder submits at once. Where that is refused for good, it gives up, so that every attempt ends.
pub(super) fn echo(prompt: &Prompt) -> Turn {
    let asked_at = prompt.messages.iter().rposition(|message| matches!(message, Message::User(_)));
    let (text, refusals) = match prompt.messages.get(asked_at.unwrap_or_default()..) {
        Some([Message::User(text)]) => (text.clone(), 0),
        since => (String::new(), since.map_or(0, |since| since.len() / 2)),
    };
    let arguments = match refusals {
        0 | 1 => json!({"action": "summary", "text": "This was a dry run, so nothing was done."}),
        _ => json!({"action": "blocked", "kind": "impossible", "text": "A dry run verifies nothing."}),
    };
    let can_submit = prompt.tools.first().filter(|_| prompt.tools.iter().any(|tool| tool.name == "summary"));
    let id = format!("dry_{}", prompt.messages.len());
    let calls =
        can_submit.map(|tool| ToolCall { id, name: tool.name.clone(), arguments: arguments.to_string() });
    Turn { model: prompt.model.clone(), text, calls: calls.into_iter().collect(), ..Turn::default() }
}

pub(super) fn echoing_agent() -> NativeLine {
    let ((orders, mut ordered), (signal, signals)) = (mpsc::unbounded_channel(), mpsc::channel(1));
    tokio::spawn(async move {
        signal.send(Signal::Ready).await?;
        while let Some(order) = ordered.recv().await {
            if let AgentInput::Prompt(text) = order {
                signal.send(Signal::Text(text)).await?;
                let ended = Signal::TurnEnded { end: TurnEnd::Finished, usage: Usage::default(), cost: None };
                signal.send(ended).await?;
            }
        }
        signal.send(Signal::Exited(None)).await
    });
    (orders, signals)
}
