//! Where a request goes, and with which key.

use marina_model::{Key, Provider, Table, Tables};
use marina_scripted_model::Step;
use serde_json::json;

use crate::{Chat, models, models_with};

const NO_VARIABLES: &[(&str, &str)] = &[];

#[tokio::test]
async fn each_cloud_gets_its_own_path_and_kind_of_key() {
    for (model, [url, key, value], path, header) in [
        (
            "anthropic/m",
            ["ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "k"],
            "/v1/messages",
            "authorization: bearer k",
        ),
        ("gemini/m", ["GEMINI_BASE_URL", "GOOGLE_API_KEY", "k"], "/v1beta/models/m:", "x-goog-api-key: k"),
        (
            "azure/gpt-6-luna",
            ["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "k"],
            "/openai/v1/responses",
            "authorization: bearer k",
        ),
        (
            "bedrock/anthropic.claude-x",
            ["BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "k"],
            "/anthropic/v1/messages",
            "authorization: bearer k",
        ),
        (
            "bedrock/qwen.x",
            ["BEDROCK_BASE_URL", "BEDROCK_API_KEY", "k"],
            "/v1/chat/completions",
            "authorization: bearer k",
        ),
        (
            "vertex/gemini-x",
            ["VERTEX_BASE_URL", "VERTEX_API_KEY", "k"],
            "/publishers/google/models/gemini-x:",
            "x-goog-api-key: k",
        ),
        (
            "vertex/claude-x",
            ["VERTEX_BASE_URL", "VERTEX_API_KEY", "ya29.k"],
            "/publishers/anthropic/models/claude-x:",
            "authorization: bearer ya29.k",
        ),
    ] {
        let mut chat = Chat::start("openai", vec![Step::text("Hi.")]);
        (chat.models, chat.prompt.model) =
            (models(&[(url, &*chat.server.url()), (key, value)]), model.into());
        chat.advance().await;
        let head = chat.server.heads().remove(0);
        assert!(
            head.starts_with(&format!("post {path}")) && head.contains(&format!("{header}\r\n")),
            "{head}"
        );
    }
}

#[tokio::test]
async fn a_table_has_its_own_key_and_headers_and_never_its_presets_key() {
    let mut chat = Chat::start("openai", vec![Step::text("Hi.")]);
    let table = Table {
        preset: Provider::named("anthropic").ok(),
        base_url: Some(chat.server.url()),
        headers: vec![("anthropic-workspace-id".into(), "ours".into())],
        ..Table::default()
    };
    let env = [("ANTHROPIC_API_KEY", "theirs"), ("WORK_API_KEY", "own")];
    let tables = Tables::from([("work".into(), table.clone()), ("other".into(), table)]);
    (chat.models, chat.prompt.model) = (models_with(&env, tables), "work/m".into());
    chat.advance().await;
    chat.prompt.model = "other/m".into();
    assert!(chat.ask().await.unwrap_err().message.contains("x-api-key header is missing"));
    assert!(
        ["x-api-key: own", "anthropic-workspace-id: ours"]
            .iter()
            .all(|line| chat.server.heads()[0].contains(line))
    );
}

#[tokio::test]
async fn what_is_stored_goes_to_no_server_from_the_environment() {
    let mut chat = Chat::start("openai", vec![Step::text("Hi.")]);
    let (key, headers) = (
        Some(Key { value: "stored".into(), place: "file".into() }),
        vec![("x-team".into(), "stored".into())],
    );
    let tables = Tables::from([(
        "openai".into(),
        Table { key, headers, key_command: Some("echo stored".into()), ..Table::default() },
    )]);
    chat.models = models_with(&[("OPENAI_BASE_URL", chat.server.url() + "/v1")], tables);
    chat.ask().await.unwrap_err();
    assert!(!chat.server.heads()[0].contains("stored"));
}

#[tokio::test]
async fn a_key_from_a_command_is_kept_until_it_is_refused() {
    let mut chat = Chat::start(
        "openai",
        vec![Step::text("1"), Step::text("2"), Step::status(401, json!({})), Step::text("3")],
    );
    let with_command = |line: &str| {
        let table = Table {
            base_url: Some(chat.server.url() + "/v1"),
            key_command: Some(line.into()),
            ..Table::default()
        };
        models_with(NO_VARIABLES, Tables::from([("own".into(), table)]))
    };
    let failing = with_command("echo Sign in first. >&2; exit 1");
    (chat.models, chat.prompt.model) = (with_command("echo key-$$"), "own/m".into());
    for _ in 0..3 {
        chat.advance().await;
    }
    let is_latest: Vec<_> =
        chat.server.heads().iter().map(|head| head.contains(&chat.models.secrets()[0])).collect();
    assert_eq!(is_latest, [false, false, false, true]);
    chat.models = failing;
    assert_eq!(
        chat.ask().await.unwrap_err().message,
        "own got no key from its `api_key_command`: it failed: Sign in first."
    );
}

#[tokio::test]
async fn a_tables_proxy_gets_its_requests() {
    let mut chat = Chat::start("openai", vec![Step::text("Hi.")]);
    let table = Table {
        base_url: Some("http://models.invalid/v1".into()),
        proxy: Some(chat.server.url()),
        ..Table::default()
    };
    (chat.models, chat.prompt.model) =
        (models_with(NO_VARIABLES, Tables::from([("own".into(), table)])), "own/m".into());
    chat.ask().await.unwrap_err();
    assert!(chat.server.heads()[0].starts_with("post http://models.invalid/v1/chat/completions "));
}
