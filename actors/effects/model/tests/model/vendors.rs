//! The vendors' own SDKs judge Marina's requests and the stand-in's streams, so that neither is only our belief.

use std::io::Write;
use std::process::{Command, Stdio};

use marina_engine::agents::transcript::{Effort, Image, Message};
use marina_engine::verb::{self, Toolkit};
use marina_prerequisites::available;
use marina_scripted_model::{ScriptedModel, Step};
use serde_json::json;

use crate::{Chat, two_calls};

/// A Python that has the SDKs. `.ci/install` makes one.
const PYTHON: &str = "python-with-model-sdks";
const MODELS: [&str; 8] = [
    "anthropic/claude-sonnet-5-5",
    "anthropic/claude-haiku-4-5",
    "openai/scripted",
    "openai-responses/gpt-6.1-sol",
    "gemini/gemini-3.8-flash",
    "groq/openai/gpt-oss-120b",
    "mistral/mistral-medium-latest",
    "ollama/scripted",
];

#[tokio::test]
async fn each_sdk_takes_our_requests_and_reads_our_stand_in() {
    if !available(&[PYTHON, "--version"]) {
        return;
    }
    let (stand_in, mut cases) = (ScriptedModel::start(vec![two_calls()]), Vec::new());
    for model in MODELS {
        let provider = model.split('/').next().unwrap();
        let mut chat =
            Chat::start(provider, vec![two_calls(), two_calls(), Step::raw_call("{"), Step::text("Done.")]);
        (chat.prompt.model, chat.prompt.effort) = (model.into(), Some(Effort::High));
        chat.prompt.tools = verb::tools(Toolkit::CodeAndWorld, &["tracker".to_owned()]);
        chat.advance().await;
        if let Message::Assistant(first) = &mut chat.prompt.messages[1] {
            first.model = "another/model".into();
        }
        for steering in ["Also this.", "Go on.", "Thanks.", "What is this?"] {
            chat.say(steering);
            chat.prompt.images.insert(
                "What is this?".into(),
                Image { media_type: "image/png", bytes: b"\x89PNG".to_vec() },
            );
            chat.advance().await;
        }
        cases.push(json!({"provider": provider, "requests": chat.server.requests()}));
    }
    let mut python = Command::new(PYTHON);
    python
        .args(["-c", include_str!("vendors.py"), &stand_in.url()])
        .env_clear()
        .envs(std::env::var("PATH").map(|path| ("PATH", path)));
    let mut judge =
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(judge.stdin.take().unwrap().write_all(json!(cases).to_string().as_bytes()));
    let verdict = judge.wait_with_output().unwrap();
    let complaints = String::from_utf8_lossy(&verdict.stderr);
    assert_eq!(String::from_utf8_lossy(&verdict.stdout).lines().count(), MODELS.len(), "{complaints}");
}
