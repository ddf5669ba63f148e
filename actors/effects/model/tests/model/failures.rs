use std::sync::Arc;

use marina_engine::agents::transcript::Piece;
use marina_engine::base::refusal::model::FailureKind::{
    self, Garbled, Overflow, Quota, Rejected, Transient, Unauthorized,
};
use marina_engine::base::refusal::model::ModelFailure;
use marina_scripted_model::{KEY, Step};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{Chat, PROVIDERS, models};

const TRANSIENT: FailureKind = Transient { retry_after_ms: None };

async fn failure(provider: &str, step: Step) -> ModelFailure {
    let mut chat = Chat::start(provider, vec![step]);
    let failure = chat.ask().await.expect_err(provider);
    assert_eq!(chat.server.requests().len(), 1, "{provider} was asked again");
    failure
}

fn error(status: u16, error: Value) -> Step {
    Step::status(status, json!({"error": error}))
}

#[tokio::test]
async fn a_cut_stream_yields_no_turn() {
    for provider in PROVIDERS {
        for step in [Step::text("Half of this."), Step::call(json!({"action": "write"})), Step::text("")] {
            assert_eq!(failure(provider, step.cut()).await.kind, Garbled, "{provider}");
        }
    }
}

#[tokio::test]
async fn a_refused_key_names_its_variable_and_is_not_echoed() {
    let echo = || error(401, json!({"message": format!("Bad key:\n{KEY}")}));
    for provider in PROVIDERS.into_iter().filter(|provider| !["ollama", "llamacpp"].contains(provider)) {
        let ModelFailure { kind, message } = failure(provider, echo()).await;
        let variable = provider.trim_end_matches("-responses").to_uppercase();
        let end = format!(" refused the key; check {variable}_API_KEY (HTTP 401: Bad key: [key])");
        assert!(kind == Unauthorized && message.ends_with(&end), "{message}");
    }
}

#[tokio::test]
async fn a_long_error_is_shortened_without_leaving_part_of_a_key() {
    let padding = "é".repeat(290);
    let step = error(500, json!({"message": format!("{padding}{KEY} and so on")}));
    let expected = format!("Groq failed to answer (HTTP 500: {padding}[key] and …)");
    assert_eq!(failure("groq", step).await.message, expected);
}

#[tokio::test]
async fn error_responses_are_told_apart() {
    let said = |status, message: &str| error(status, json!({"message": message}));
    let gemini_limit = |quota: &str| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "2.5s"}]);
        error(429, json!({"message": "You exceeded your current quota.", "details": details}))
    };
    for (index, (provider, step, kind)) in [
        ("openai", said(429, "Slow down.").retry_after(7), Transient { retry_after_ms: Some(7000) }),
        ("openai", error(429, json!({"code": "insufficient_quota"})).retry_after(7), Quota),
        ("openai", error(400, json!({"code": "context_length_exceeded"})), Overflow),
        ("openai", said(400, "the request exceeds the available context size"), Overflow),
        ("openai", Step::status(502, json!("<html>")), TRANSIENT),
        ("ollama", Step::status(404, json!({"error": "model not found"})), Rejected),
        ("openrouter", said(402, "Insufficient credits"), Quota),
        (
            "openrouter",
            said(402, "In-flight budget").retry_after(3),
            Transient { retry_after_ms: Some(3000) },
        ),
        ("openrouter", said(403, "This model requires moderation, and your input was flagged"), Rejected),
        ("openrouter", said(403, "Forbidden"), Unauthorized),
        ("anthropic", said(529, "Overloaded"), TRANSIENT),
        ("anthropic", said(400, "Your credit balance is too low"), Quota),
        ("anthropic", said(400, "prompt is too long: 210000 tokens > 200000 maximum"), Overflow),
        ("gemini", error(400, json!({"details": [{"reason": "API_KEY_INVALID"}]})), Unauthorized),
        ("gemini", gemini_limit("RequestsPerMinute"), Transient { retry_after_ms: Some(2500) }),
        ("gemini", gemini_limit("RequestsPerDay"), Quota),
        ("anthropic", error(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})), Quota),
        ("openai", error(429, json!({"code": "credit_balance_exhausted"})), Quota),
        ("openai", error(429, json!({"code": "project_spend_limit_exceeded"})), Quota),
        ("openai", error(429, json!({"code": "organization_usage_limit_exceeded"})), Quota),
        ("openai", error(429, json!({"code": "slow_down"})), TRANSIENT),
        ("groq", error(498, json!({"code": "capacity_exceeded"})), TRANSIENT),
        ("groq", error(400, json!({"code": "tool_use_failed", "failed_generation": "per day"})), Garbled),
        (
            "groq",
            said(429, "Limit on tokens per day (TPD). Please try again in 7m12.5s. Need more?"),
            Transient { retry_after_ms: Some(432_500) },
        ),
        ("openai", said(429, "Request too large for m on tokens per min (TPM)"), Overflow),
        ("llamacpp", said(500, "tools param requires --jinja flag"), Rejected),
        ("openai", said(429, "Please try again in 250ms."), Transient { retry_after_ms: Some(250) }),
        ("openai", said(429, "Please retry after 61 seconds."), Transient { retry_after_ms: Some(61_000) }),
        (
            "ollama",
            Step::status(400, json!({"error": "the input length exceeds the context length"})),
            Overflow,
        ),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(failure(provider, step).await.kind, kind, "case {index}");
    }
}

#[tokio::test]
async fn a_stream_that_ends_badly_is_classified_too() {
    let call =
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "f", "arguments": "{\"a"}}]});
    let chat = |delta: &Value, reason: Value| {
        vec![json!({"choices": [{"delta": delta, "finish_reason": reason}]}), json!("[DONE]")]
    };
    let failed =
        json!({"id": "r", "model": "m", "status": "failed", "error": {"code": "context_length_exceeded"}});
    for (provider, events, kind) in [
        (
            "openai-responses",
            vec![json!({"type": "error", "code": "cyber_policy", "message": "No."})],
            Rejected,
        ),
        ("openai", chat(&call, Value::Null), Garbled),
        ("openai", chat(&json!({}), json!("content_filter")), Rejected),
        ("openai", vec![json!("{not json")], Garbled),
        ("openrouter", vec![json!({"error": {"code": 402, "message": "No credits"}})], Quota),
        ("anthropic", vec![json!({"type": "error", "error": {"type": "overloaded_error"}})], TRANSIENT),
        ("openai-responses", vec![json!({"type": "response.failed", "response": failed})], Overflow),
        ("gemini", vec![json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})], Garbled),
        ("gemini", vec![json!({"promptFeedback": {"blockReason": "SAFETY"}})], Rejected),
    ] {
        assert_eq!(failure(provider, Step::events(&events)).await.kind, kind, "{events:?}");
    }
}

#[tokio::test]
async fn an_oversized_answer_is_refused() {
    let piece = "x".repeat(64 << 10);
    for delta in
        [json!({"content": piece}), json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})]
    {
        let step = Step::events(&vec![json!({"choices": [{"delta": delta}]}); 65]);
        let expected =
            ModelFailure { kind: Rejected, message: "OpenAI sent an answer of more than 4 MiB".into() };
        assert_eq!(failure("openai", step).await, expected);
    }
}

#[tokio::test]
async fn a_silent_server_is_given_up_on() {
    let arrived = Arc::new(Notify::new());
    let signal = Arc::clone(&arrived);
    // Spawning also shows that the future is `Send`.
    let asking = tokio::spawn(failure("openai", Step::silent().before(move || signal.notify_one())));
    arrived.notified().await;
    tokio::time::pause();
    let expected = ModelFailure { kind: TRANSIENT, message: "OpenAI sent nothing for 15 minutes".into() };
    assert_eq!(asking.await.unwrap(), expected);
}

#[tokio::test]
async fn a_stream_that_stalls_halfway_is_given_up_on() {
    for provider in PROVIDERS {
        let chat = Chat::start(provider, vec![Step::text("Half of this.").stall()]);
        let mut skip_the_wait = |piece: Piece| {
            if let Piece::Text(_) = piece {
                tokio::time::pause();
            }
        };
        let ModelFailure { kind, message } =
            chat.models.complete(&chat.prompt, &mut skip_the_wait).await.unwrap_err();
        tokio::time::resume();
        assert!(kind == Garbled && message.ends_with(" it fell silent"), "{message}");
    }
}

#[tokio::test]
async fn a_refused_connection_names_the_url_without_its_password() {
    // Bound but not listening, so the port refuses and nobody else can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let mut chat = Chat::start("openai", vec![Step::silent()]);
    chat.models = models(&[("OPENAI_BASE_URL", format!("http://me:hunter2@{address}/v1"))]);

    let ModelFailure { kind, message } = chat.ask().await.unwrap_err();
    let start = format!("OpenAI cannot be reached at http://{address}/v1/: Connection refused");
    assert!(kind == FailureKind::Unreachable && message.starts_with(&start), "{message}");
}
