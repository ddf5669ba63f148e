use marina_engine::base::refusal::model::FailureKind;
use marina_scripted_model::Step;
use serde_json::json;

use crate::{Chat, models, rejection};

/// What each provider says of reasoning that it will not take back.
const REJECTIONS: [(&str, &str); 5] = [
    ("anthropic", "Invalid `signature` in `thinking` block. The block is bound to a different conversation."),
    (
        "anthropic",
        "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
    ),
    ("openai-responses", "The encrypted content gAAA could not be verified."),
    ("gemini", "Corrupted thought signature."),
    ("openrouter", "Invalid signature in thinking block"),
];

fn call() -> Step {
    Step::call(json!({"action": "read"}))
}

/// For each request, the steps whose signatures it carried.
fn signatures_sent(chat: &Chat) -> Vec<Vec<usize>> {
    let carried = |body: &str| (1..10).filter(|step| body.contains(&format!("signature-{step}"))).collect();
    chat.server.heard().lines().map(carried).collect()
}

#[tokio::test]
async fn rejected_reasoning_is_left_out_from_then_on_and_newer_reasoning_is_kept() {
    for (provider, message) in REJECTIONS {
        let no = rejection(message);
        let mut chat = Chat::start(provider, vec![call(), no.clone(), call(), call(), no, call()]);
        for _ in 0..5 {
            chat.advance().await;
            // As after a restart: only the conversation remembers.
            chat.models = models(&chat.server.env(provider));
        }
        let expected: [&[usize]; 7] = [&[], &[1], &[], &[3], &[3, 4], &[], &[6]];
        assert_eq!(signatures_sent(&chat), expected, "{provider}");
    }
}

#[tokio::test]
async fn it_is_tried_once_more_only_if_reasoning_was_sent_and_blamed() {
    for (turns, message, requests) in
        [(1, REJECTIONS[0].1, 3), (0, REJECTIONS[0].1, 1), (1, "No such tool", 2)]
    {
        let mut chat = Chat::start("anthropic", [vec![call(); turns], vec![rejection(message)]].concat());
        for _ in 0..turns {
            chat.advance().await;
        }
        assert_eq!(chat.ask().await.unwrap_err().kind, FailureKind::Rejected);
        assert_eq!(chat.server.requests().len(), requests, "{message}");
    }
}

#[tokio::test]
async fn gemini_gets_its_placeholder_on_a_call_whose_signature_is_left_out() {
    let mut chat = Chat::start("gemini", vec![call(), rejection("Invalid thought signature."), call()]);
    chat.advance().await;
    chat.advance().await;
    let call = &chat.last_request()["contents"][1]["parts"][0];
    assert_eq!(call["thoughtSignature"], "skip_thought_signature_validator");
}
