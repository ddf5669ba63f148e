//! The model crate through its public interface. Every request goes to a server that the test starts.
#![cfg(test)]

mod choosing;
mod conversations;
mod facts;
mod failures;
mod signatures;

use marina_engine::agents::transcript::{Message, Prompt, Tool, Turn};
use marina_engine::base::refusal::model::ModelFailure;
use marina_model::Models;
use marina_scripted_model::{ScriptedModel, Step};
use serde_json::json;

const PROVIDERS: [&str; 7] =
    ["anthropic", "openai", "openai-responses", "gemini", "groq", "openrouter", "ollama"];

fn models(env: &[(impl AsRef<str>, impl AsRef<str>)]) -> Models {
    Models::new(|name| {
        env.iter().find(|(key, _)| key.as_ref() == name).map(|(_, value)| value.as_ref().into())
    })
}

struct Chat {
    server: ScriptedModel,
    models: Models,
    prompt: Prompt,
    streamed: Vec<String>,
}

impl Chat {
    fn start(provider: &str, steps: Vec<Step>) -> Chat {
        let server = ScriptedModel::start(steps);
        let models = models(&server.env(provider));
        let schema = json!({"type": "object", "properties": {"action": {"type": "string"}}});
        let prompt = Prompt {
            image: None,
            model: models.choose(None).unwrap(),
            system: "Be brief.".into(),
            messages: vec![Message::User("Fix it.".into())],
            tools: vec![Tool { name: "marina_code".into(), description: "Works on code.".into(), schema }],
        };
        Chat { server, models, prompt, streamed: Vec::new() }
    }

    async fn ask(&mut self) -> Result<Turn, ModelFailure> {
        self.models.complete(&self.prompt, &mut |text| self.streamed.push(text.into())).await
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
