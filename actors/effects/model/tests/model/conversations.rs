use marina_engine::agents::transcript::{Image, Message, Usage};
use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::{Chat, PROVIDERS, chat_chunk, two_calls};

/// The request after a turn of two calls.
async fn second_request(provider: &str) -> Value {
    let mut chat = Chat::start(provider, vec![two_calls()]);
    chat.advance().await;
    chat.advance().await;
    chat.last_request()
}

#[tokio::test]
async fn every_provider_streams_text_calls_and_usage() {
    for provider in PROVIDERS {
        let mut chat = Chat::start(provider, vec![two_calls()]);
        let turn = chat.advance().await;
        assert_eq!(chat.streamed, ["Looki", "ng, c", "afé ☕"], "{provider}");
        assert_eq!((turn.model, turn.text), (format!("{provider}/scripted"), chat.streamed.concat()));
        let calls: Vec<_> = turn.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("marina_code", r#"{"action":"read"}"#), ("marina_code", r#"{"path":"é"}"#)]);
        assert_ne!(turn.calls[0].id, turn.calls[1].id, "{provider}");
        assert_eq!(chat.thought, if provider == "openai" { "" } else { "Let me think." }, "{provider}");
        let cached_input_tokens = if provider == "ollama" { 0 } else { 200 };
        let usage =
            Usage { input_tokens: 1000, cached_input_tokens, cache_write_tokens: 0, output_tokens: 50 };
        assert_eq!(turn.usage, usage, "{provider}");
    }
}

#[tokio::test]
async fn each_request_extends_the_last_through_steering_and_empty_turns() {
    for provider in PROVIDERS {
        let mut chat =
            Chat::start(provider, vec![two_calls(), two_calls(), Step::text(""), Step::text("Done.")]);
        chat.advance().await;
        for steering in [&["Also this.", "And this."][..], &[], &["Go on."], &["Thanks."]] {
            steering.iter().for_each(|text| chat.say(text));
            chat.advance().await;
        }

        let heard = chat.server.heard();
        let bodies: Vec<_> = heard.lines().collect();
        assert_eq!(bodies.len(), 5);
        for pair in bodies.windows(2) {
            // All that follows the point where they part must be the end of the list of messages.
            let common = pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
            let rest = &pair[0].as_bytes()[common..];
            assert!(rest.starts_with(b"]") && pair[1].as_bytes().ends_with(rest), "{pair:#?}");
        }
        assert!(!heard.contains("signature-3"), "{provider} was sent the empty turn");
    }
}

#[tokio::test]
async fn anthropic_gets_its_thinking_back_and_all_results_in_one_message() {
    let messages = &second_request("anthropic").await["messages"];
    let thinking = json!({"type": "thinking", "thinking": "Let me think.", "signature": "signature-1"});
    assert_eq!(messages[1]["content"][0], thinking);
    let results = json!([
        {"type": "tool_result", "tool_use_id": "call_1_0", "content": "result 0", "is_error": false},
        {"type": "tool_result", "tool_use_id": "call_1_1", "content": "result 1", "is_error": true},
    ]);
    assert_eq!(messages[2], json!({"role": "user", "content": results}));
}

#[tokio::test]
async fn gemini_gets_its_signature_on_the_call_and_results_by_name() {
    let contents = &second_request("gemini").await["contents"];
    let parts = json!([
        {"text": "Let me think.", "thought": true},
        {"text": "Looking, café ☕"},
        {"functionCall": {"name": "marina_code", "args": {"action": "read"}}, "thoughtSignature": "signature-1AAAAA"},
        {"functionCall": {"name": "marina_code", "args": {"path": "é"}}},
    ]);
    assert_eq!(contents[1]["parts"], parts);
    let result = json!({"name": "marina_code", "response": {"error": "result 1"}});
    assert_eq!(contents[2]["parts"][1]["functionResponse"], result);
}

#[tokio::test]
async fn responses_are_stateless_and_carry_their_encrypted_reasoning() {
    let request = second_request("openai-responses").await;
    assert_eq!(
        [&request["store"], &request["include"]],
        [&json!(false), &json!(["reasoning.encrypted_content"])]
    );
    let [reasoning, message] = [1, 2].map(|at| &request["input"][at]);
    assert_eq!(
        [&reasoning["id"], &reasoning["encrypted_content"], &message["phase"]],
        ["rs_1", "signature-1", "commentary"]
    );
    assert_eq!(request["tools"][0]["strict"], false);
}

#[tokio::test]
async fn chat_servers_get_reasoning_back_only_in_the_form_they_take() {
    let whole =
        json!({"type": "reasoning.text", "index": 0, "text": "Let me think.", "signature": "signature-1"});
    assert_eq!(second_request("openrouter").await["messages"][2]["reasoning_details"], json!([whole]));
    assert_eq!(second_request("groq").await["messages"][2]["reasoning"], "Let me think.");
    assert_eq!(second_request("ollama").await["messages"][2]["thinking"], "Let me think.");

    let events = [chat_chunk(json!({"reasoning_content": "Hm.", "content": "Yes."})), json!("[DONE]")];
    let mut chat = Chat::start("openai", vec![Step::events(&events)]);
    chat.advance().await;
    chat.say("Sure?");
    chat.advance().await;
    let expected = json!({"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."});
    assert_eq!(chat.last_request()["messages"][2], expected);
}

#[tokio::test]
async fn another_model_is_sent_no_reasoning_and_no_foreign_call_ids() {
    for (first, second) in PROVIDERS.into_iter().zip(PROVIDERS.into_iter().cycle().skip(4)) {
        let mut before = Chat::start(first, vec![two_calls()]);
        let id = before.advance().await.calls[0].id.clone();
        let mut after = Chat::start(second, vec![Step::text("Done.")]);
        after.prompt.messages = before.prompt.messages;
        after.advance().await;
        let heard = after.server.heard();
        assert!(
            heard.contains("result 1") && !heard.contains("signature-") && !heard.contains(&id),
            "{heard}"
        );
    }
}

#[tokio::test]
async fn malformed_arguments_come_back_raw_and_are_replayed_as_an_object() {
    for provider in PROVIDERS {
        for raw in [r#"{"action": "#, "[1]"] {
            let mut chat = Chat::start(provider, vec![Step::raw_call(raw)]);
            assert_eq!(chat.advance().await.calls[0].arguments, raw, "{provider}");
            chat.advance().await;
            let object = json!({"invalid_arguments": raw});
            let forms = [object.to_string(), json!(object.to_string()).to_string()];
            assert!(forms.iter().any(|form| chat.server.heard().contains(form)), "{provider}");
        }
    }
}

#[tokio::test]
async fn calls_with_skipped_indexes_or_no_ids_are_each_made_once() {
    let call = |index: u32, id: &str, arguments: &str| {
        let function = json!({"name": "marina_code", "arguments": arguments});
        chat_chunk(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
    };
    let events = [call(1, "a", "{}"), call(2, "", "[2]"), call(3, "", "[3]"), json!("[DONE]")];
    let mut chat = Chat::start("openai", vec![Step::events(&events)]);
    let turn = chat.advance().await;
    let calls: Vec<_> = turn.calls.iter().map(|call| (&*call.id, &*call.arguments)).collect();
    assert_eq!(calls, [("a", "{}"), ("call00001", "[2]"), ("call00002", "[3]")]);

    chat.advance().await;
    chat.advance().await;
    let request = chat.last_request();
    let ids: Vec<_> =
        request["messages"].as_array().unwrap().iter().filter_map(|m| m.get("tool_call_id")).collect();
    assert_eq!(ids, ["a", "call00001", "call00002", "call00003", "call00004", "call00005"]);
}

#[tokio::test]
async fn a_model_id_is_sent_as_given_with_no_effort() {
    for provider in ["openai", "openai-responses"] {
        for id in ["qwen/qwen3-max", "ft:gpt-4o:acme::abc", "gpt-6-luna"] {
            let mut chat = Chat::start(provider, vec![Step::text("Hi.")]);
            chat.prompt.model = format!("{provider}/{id}");
            chat.prompt.tools.clear();
            chat.advance().await;
            let request = chat.last_request();
            assert_eq!(request["model"], id);
            for field in ["/tools", "/reasoning/effort", "/reasoning_effort", "/prompt_cache_options"] {
                assert_eq!(request.pointer(field), None, "{provider}/{id}");
            }
        }
    }
}

#[tokio::test]
async fn a_call_without_a_result_is_rejected_in_every_format() {
    for provider in PROVIDERS {
        let mut chat = Chat::start(provider, vec![two_calls()]);
        chat.advance().await;
        *chat.prompt.messages.last_mut().unwrap() = Message::User("Never mind.".into());
        let message = chat.ask().await.unwrap_err().message;
        assert!(message.contains("rejected the request (HTTP 400: tool call "), "{message}");
    }
}

#[tokio::test]
async fn claude_is_asked_to_cache_a_conversation_but_not_a_single_question() {
    let breakpoint = json!({"type": "ephemeral"});
    let request = second_request("anthropic").await;
    assert_eq!(request["cache_control"], breakpoint);
    assert_eq!(
        request["system"],
        json!([{"type": "text", "text": "Be brief.", "cache_control": breakpoint}])
    );

    for (model, has_tools, expected) in [
        ("anthropic/claude", false, false),
        ("openrouter/anthropic/claude", true, true),
        ("openrouter/anthropic/claude", false, false),
        ("openrouter/openai/gpt", true, false),
        ("openai/anthropic/claude", true, false),
    ] {
        let mut chat = Chat::start(model.split('/').next().unwrap(), vec![Step::text("Hi.")]);
        chat.prompt.model = model.into();
        chat.prompt.tools.truncate(usize::from(has_tools));
        chat.advance().await;
        assert_eq!(chat.server.heard().contains("cache_control"), expected, "{model}");
    }
}

#[tokio::test]
async fn tokens_written_to_the_cache_are_counted_within_the_input() {
    // These two report no such count.
    for provider in PROVIDERS.into_iter().filter(|provider| !["gemini", "ollama"].contains(provider)) {
        let mut chat = Chat::start(provider, vec![Step::text("Hi.").writing_cache(300)]);
        let usage = Usage {
            input_tokens: 1000,
            cached_input_tokens: 200,
            cache_write_tokens: 300,
            output_tokens: 50,
        };
        assert_eq!(chat.advance().await.usage, usage, "{provider}");
    }
}

#[tokio::test]
async fn an_image_goes_with_the_last_message_in_every_format() {
    let (data, url) = ("iVBORw==", "data:image/png;base64,iVBORw==");
    for provider in PROVIDERS {
        let mut chat = Chat::start(provider, vec![Step::text("Hi.")]);
        chat.advance().await;
        chat.say("What is this?");
        chat.prompt
            .images
            .insert("What is this?".into(), Image { media_type: "image/png", bytes: b"\x89PNG".to_vec() });
        chat.advance().await;
        if provider == "ollama" {
            assert_eq!(chat.last_request()["messages"][3]["images"], json!([data]));
            continue;
        }
        let (parts, image) = match provider {
            "anthropic" => (
                "/messages/2/content",
                json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}),
            ),
            "gemini" => ("/contents/2/parts", json!({"inlineData": {"mimeType": "image/png", "data": data}})),
            "openai-responses" => {
                ("/input/3/content", json!({"type": "input_image", "detail": "auto", "image_url": url}))
            }
            _ => ("/messages/3/content", json!({"type": "image_url", "image_url": {"url": url}})),
        };
        let request = chat.last_request();
        let parts = request.pointer(parts).unwrap_or_else(|| panic!("{request}"));
        assert_eq!((&parts[0]["text"], &parts[1]), (&json!("What is this?"), &image), "{request}");
    }
}
