//! The model crate through its public interface. Every request goes to a server that the test starts.
#![cfg(test)]

mod choosing;
mod conversations;
mod facts;
mod failures;
mod providers;
mod servers;
mod signatures;
mod vendors;

use marina_engine::agents::transcript::{Message, Piece, Prompt, Tool, Turn};
use marina_engine::base::refusal::model::ModelFailure;
use marina_model::{Models, Tables};
use marina_scripted_model::{ScriptedModel, Step};
use serde_json::{Value, json};

const PROVIDERS: [&str; 9] = [
    "anthropic",
    "openai",
    "openai-responses",
    "gemini",
    "groq",
    "openrouter",
    "ollama",
    "mistral",
    "llamacpp",
];

fn models(env: &[(impl AsRef<str>, impl AsRef<str>)]) -> Models {
    models_with(env, Tables::new())
}

fn models_with(env: &[(impl AsRef<str>, impl AsRef<str>)], tables: Tables) -> Models {
    Models::new(
        |name| env.iter().find(|(key, _)| key.as_ref() == name).map(|(_, value)| value.as_ref().into()),
        tables,
    )
}

fn chat_chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn rejection(message: &str) -> Step {
    Step::status(400, json!({"error": {"type": "invalid_request_error", "message": message}}))
}

fn two_calls() -> Step {
    Step::text("Looking, café ☕")
        .and(Step::call(json!({"action": "read"})))
        .and(Step::call(json!({"path": "é"})))
}

struct Chat {
    server: ScriptedModel,
    models: Models,
    prompt: Prompt,
    streamed: Vec<String>,
    thought: String,
}

impl Chat {
    fn start(provider: &str, steps: Vec<Step>) -> Chat {
        let server = ScriptedModel::start(steps);
        let models = models(&server.env(provider));
        let schema = json!({"type": "object", "properties": {"action": {"type": "string"}}});
        let prompt = Prompt {
            images: Default::default(),
            effort: None,
            model: models.choose(None).unwrap(),
            system: "Be brief.".into(),
            messages: vec![Message::User("Fix it.".into())],
            tools: vec![Tool {
                name: "marina_code".into(),
                description: "Works on code.".into(),
                schema: schema.into(),
            }],
        };
        Chat { server, models, prompt, streamed: Vec::new(), thought: String::new() }
    }

    async fn ask(&mut self) -> Result<Turn, ModelFailure> {
        let mut show = |piece: Piece| match piece {
            Piece::Text(text) => self.streamed.push(text.into()),
            Piece::Wasted(_) => {}
            Piece::Thought(text) => self.thought += text,
        };
        self.models.complete(&self.prompt, &mut show).await
    }

    /// Asks, then adds the turn and a result for each of its calls; every second call fails.
    async fn advance(&mut self) -> Turn {
        let turn = self.ask().await.unwrap_or_else(|failure| panic!("{}: {failure}", self.prompt.model));
        self.prompt.messages.push(Message::Assistant(turn.clone()));
        self.prompt.messages.extend(turn.calls.iter().enumerate().map(|(index, call)| Message::ToolResult {
            call_id: call.id.clone(),
            text: format!("result {index}"),
            is_error: index % 2 == 1,
        }));
        turn
    }

    fn say(&mut self, text: &str) {
        self.prompt.messages.push(Message::User(text.into()));
    }

    fn last_request(&self) -> serde_json::Value {
        self.server.requests().pop().unwrap()
    }
}
