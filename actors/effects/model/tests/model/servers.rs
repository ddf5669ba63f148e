//! Answers and refusals as real servers are reported to send them.

use marina_engine::agents::transcript::Effort;
use marina_engine::base::refusal::model::FailureKind;
use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::{Chat, chat_chunk, rejection, two_calls};

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

#[tokio::test]
async fn calls_are_told_apart_however_a_compatible_server_numbers_them() {
    let call = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| {
        chat_chunk(
            json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
        )
    };
    let (f, a, b) = (Some("f"), Some("a"), Some("b"));
    let ([one, two], [start, end]) = ([r#"{"n":1}"#, r#"{"n":2}"#], [r#"{"n":"#, "1}"]);
    for (case, mut events) in [
        (
            "no index",
            vec![
                call(None, a, f, json!(start)),
                call(None, None, None, json!(end)),
                call(None, b, f, json!(two)),
            ],
        ),
        (
            "one index",
            vec![
                call(Some(0), a, f, json!(one)),
                call(Some(0), b, f, json!("")),
                call(Some(0), None, None, json!(two)),
            ],
        ),
        (
            "one index and no ids",
            vec![call(Some(0), None, f, json!(one)), call(Some(0), None, f, json!(two))],
        ),
        ("objects", vec![call(Some(0), a, f, json!({"n": 1})), call(Some(1), a, f, json!({"n": 2}))]),
        (
            "interleaved",
            vec![
                call(Some(0), a, f, json!(start)),
                call(Some(1), b, f, json!(two)),
                call(Some(0), a, f, json!(end)),
            ],
        ),
        (
            "a placeholder",
            vec![
                call(Some(0), a, f, json!("{}")),
                call(Some(0), None, None, json!(one)),
                call(Some(1), b, f, json!(two)),
                call(Some(1), None, None, json!("{}")),
            ],
        ),
        (
            "repeated",
            vec![
                call(Some(0), a, f, json!(one)),
                call(Some(0), a, f, json!(one)),
                call(Some(1), b, f, json!(two)),
            ],
        ),
    ] {
        // There is no `[DONE]` either.
        events.push(finish("stop"));
        let turn = Chat::start("openai", vec![Step::events(&events)]).advance().await;
        let calls: Vec<_> = turn.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("f", one), ("f", two)], "{case}");
        assert_ne!(turn.calls[0].id, turn.calls[1].id, "{case}");
    }
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_read_too() {
    let whole = json!({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]});
    assert_eq!(Chat::start("openai", vec![Step::status(200, whole)]).advance().await.text, "Hi.");
}

#[tokio::test]
async fn anthropics_blocks_go_back_in_their_order_with_all_their_fields() {
    let blocks = [
        json!({"type": "text", "text": "First."}),
        json!({"type": "redacted_thinking", "data": "opaque"}),
        json!({"type": "tool_use", "id": "a", "name": "f", "input": {}, "caller": {"type": "direct"}}),
        json!({"type": "thinking", "thinking": "Next.", "signature": "s"}),
        json!({"type": "tool_use", "id": "b", "name": "f", "input": {"n": 1}}),
    ];
    let starts = blocks
        .iter()
        .zip(0..)
        .map(|(block, index)| json!({"type": "content_block_start", "index": index, "content_block": block}));
    let events: Vec<_> =
        starts.chain([json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})]).collect();
    let mut chat = Chat::start("anthropic", vec![Step::events(&events)]);
    chat.advance().await;
    chat.advance().await;
    assert_eq!(chat.last_request()["messages"][1]["content"], json!(blocks));
}

#[tokio::test]
async fn a_refusal_keeps_its_words() {
    let message = json!({"type": "message", "content": [{"type": "refusal", "refusal": "Not this."}]});
    let details = json!({"stop_reason": "refusal", "stop_details": {"explanation": "Not this."}});
    for (provider, events) in [
        ("openai", vec![chat_chunk(json!({"refusal": "Not this."})), finish("stop")]),
        ("openai-responses", vec![json!({"type": "response.completed", "response": {"output": [message]}})]),
        ("anthropic", vec![json!({"type": "message_delta", "delta": details})]),
        ("gemini", vec![json!({"candidates": [{"finishReason": "SAFETY", "finishMessage": "Not this."}]})]),
    ] {
        let failure = Chat::start(provider, vec![Step::events(&events)]).ask().await.unwrap_err();
        assert!(
            failure.kind == FailureKind::Rejected && failure.message.contains("Not this."),
            "{failure:?}"
        );
    }
}

#[tokio::test]
async fn an_answer_at_the_output_limit_is_marked_and_has_no_calls() {
    let call = json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}});
    let events = [chat_chunk(json!({"content": "So", "tool_calls": [call]})), finish("length")];
    let turn = Chat::start("openai", vec![Step::events(&events)]).advance().await;
    assert_eq!((turn.is_cut, &*turn.text, turn.calls.len()), (true, "So", 0));
}

#[tokio::test]
async fn what_a_server_has_refused_is_left_out_from_then_on() {
    let no_route = Step::status(404, json!({"detail": "Not Found"}));
    for (model, refusal, sign) in [
        ("openai/m", rejection("Unrecognized request argument supplied: stream_options"), "stream_options"),
        (
            "openai-responses/m",
            rejection("Your organization must be verified to generate reasoning summaries."),
            r#""summary":"auto""#,
        ),
        (
            "openai/m",
            rejection("Unrecognized request argument supplied: reasoning_effort"),
            "reasoning_effort",
        ),
        ("openai/gpt-6-luna", no_route, "encrypted_content"),
    ] {
        let mut chat = Chat::start("openai", vec![refusal, two_calls()]);
        (chat.prompt.model, chat.prompt.effort) = (model.into(), Some(Effort::Low));
        chat.advance().await;
        chat.advance().await;
        let sent: Vec<_> = chat.server.heard().lines().map(|body| body.contains(sign)).collect();
        assert_eq!(sent, [true, false, false], "{model}");
    }
}

#[tokio::test]
async fn mistral_is_never_sent_a_users_message_after_a_result() {
    let mut chat = Chat::start("mistral", vec![two_calls()]);
    chat.advance().await;
    chat.say("Also this.");
    chat.advance().await;
    assert_eq!(chat.server.requests().len(), 2);
}

#[tokio::test]
async fn effort_and_the_output_limit_go_into_each_providers_own_fields() {
    for (model, field, expected) in [
        ("openai/m", "/reasoning_effort", json!("high")),
        ("openai-responses/m", "/reasoning/effort", json!("high")),
        ("openrouter/m", "/reasoning/effort", json!("high")),
        ("anthropic/claude-sonnet-5-5", "/output_config/effort", json!("high")),
        ("anthropic/claude-sonnet-5-5", "/thinking/display", json!("summarized")),
        ("anthropic/claude-haiku-4-5", "/thinking/budget_tokens", json!(16_384)),
        ("gemini/gemini-3.8-flash", "/generationConfig/thinkingConfig/thinkingLevel", json!("HIGH")),
        ("gemini/gemini-2.5-pro", "/generationConfig/thinkingConfig/thinkingBudget", json!(16_384)),
        ("ollama/gpt-oss:20b", "/think", json!("high")),
        ("groq/openai/gpt-oss-120b", "/max_completion_tokens", json!(32_768)),
    ] {
        let mut chat = Chat::start(model.split('/').next().unwrap(), vec![Step::text("Hi.")]);
        (chat.prompt.model, chat.prompt.effort) = (model.into(), Some(Effort::High));
        chat.advance().await;
        assert_eq!(chat.last_request().pointer(field), Some(&expected), "{model}");
    }
}

#[tokio::test]
async fn local_servers_are_asked_for_their_models_and_ollama_may_cut_no_prompt() {
    for (provider, window) in [("llamacpp", 16_384), ("ollama", 32_768)] {
        let mut chat = Chat::start(provider, vec![Step::text("Hi.")]);
        chat.models.discover(None).await;
        let found: Vec<_> =
            chat.models.reachable().into_iter().map(|own| (own.model, own.window_tokens)).collect();
        assert_eq!(found, [(format!("{provider}/scripted"), window)]);
        chat.advance().await;
        let request = chat.last_request();
        let promises = json!([request["options"]["num_ctx"], request["truncate"], request["shift"]]);
        assert_eq!(promises == json!([window, false, false]), provider == "ollama");
    }
}

#[tokio::test]
async fn ollama_under_another_name_is_asked_again_in_its_own_format_or_else_refused() {
    let as_ollama = || Step::events(&[json!({"system_fingerprint": "fp_ollama", "choices": []})]);
    let mut chat = Chat::start("openai", vec![as_ollama(), Step::text("Hi.")]);
    chat.advance().await;
    assert_eq!(chat.last_request()["truncate"], false);

    let no_api = Step::status(404, json!({"detail": "Not Found"}));
    let failure = Chat::start("openai", vec![as_ollama(), no_api, as_ollama()]).ask().await.unwrap_err();
    assert!(failure.message.contains("as `window` under"), "{failure}");
}
