//! What a headless run says of itself. Cursor, droid and grok print what Claude does.

use marina_engine::agents::native::Harness;
use marina_engine::agents::transcript::Usage;
use serde_json::Value;

use crate::json::Lenient;
use crate::protocols::{claude, pi};
use crate::spending::{Spending, usage_from_parts};

#[derive(Default)]
pub(super) struct Report {
    /// The agent's last message.
    pub(super) text: String,
    pub(super) model: Option<String>,
    /// Why the run failed. Some agents exit with 0 all the same.
    pub(super) failure: Option<String>,
    pub(super) is_complete: bool,
    pub(super) spent: Spending,
}

impl Report {
    pub(super) fn read(&mut self, harness: Harness, event: &Value) {
        let (message, part) = (&event["message"], &event["part"]);
        match (harness, event["type"].text()) {
            (Harness::Codex, "item.completed") if event["item"]["type"] == "agent_message" => {
                self.text = event["item"]["text"].text().into();
            }
            (Harness::Codex, "turn.completed") => {
                let count = |name: &str| event["usage"][name].count();
                let usage = Usage {
                    input_tokens: count("input_tokens"),
                    cached_input_tokens: count("cached_input_tokens"),
                    cache_write_tokens: 0,
                    output_tokens: count("output_tokens"),
                };
                self.spent.add(usage, None);
                self.is_complete = true;
            }
            (Harness::Codex, "turn.failed") => self.failure = Some(event["error"]["message"].text().into()),
            (Harness::Opencode, "text") => self.text = part["text"].text().into(),
            (Harness::Opencode, "step_finish") => {
                let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
                let parts =
                    [&tokens["input"], &cache["read"], &cache["write"], &tokens["output"]].map(Value::count);
                self.spent.add(usage_from_parts(parts), part["cost"].dollars());
                self.is_complete = true;
            }
            (Harness::Opencode, "error") => {
                let error = &event["error"];
                self.failure = Some(error["data"]["message"].as_str().unwrap_or(error["name"].text()).into());
            }
            (Harness::Pi, "message_end") if message["role"] == "assistant" => {
                self.text = message["content"].items().iter().map(|block| block["text"].text()).collect();
                self.name(&message["model"]);
                self.spent.add(pi::usage(message), message["usage"]["cost"]["total"].dollars());
                let has_failed = ["error", "aborted"].contains(&message["stopReason"].text());
                self.failure = has_failed.then(|| message["errorMessage"].text().into());
                self.is_complete = true;
            }
            (Harness::Codex | Harness::Opencode | Harness::Pi, _) => {}
            (_, "system") if event["subtype"] == "init" => self.name(&event["model"]),
            (_, "result" | "completion") => {
                self.text = event["result"].as_str().unwrap_or(event["finalText"].text()).into();
                self.spent.add(claude::usage(event), event["total_cost_usd"].dollars());
                self.failure = (event["is_error"] == true).then(|| self.text.clone());
                self.is_complete = true;
            }
            _ => {}
        }
    }

    fn name(&mut self, model: &Value) {
        let named = model.as_str().filter(|name| !["", "unknown"].contains(name));
        self.model = self.model.take().or(named.map(str::to_owned));
    }
}
