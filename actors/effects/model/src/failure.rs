//! Why a request brought no turn: what kind of failure it was, and a short message without a key.

use std::error::Error;
use std::time::{Duration, SystemTime};

use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_http::root_cause;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::settings::{REQUEST_LIMIT, Route};

/// How much of a server's own words a message repeats.
const MAX_QUOTE_CHARS: usize = 300;
const TRANSIENT: FailureKind = FailureKind::Transient { retry_after_ms: None };

// Statuses do not tell these apart: an empty account is 400, 402 or 429, and a bad Gemini key is 400.
const KEY_SIGNS: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
const QUOTA_SIGNS: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "credit_balance",
    "billing_hard_limit",
    "billing_error",
    "spend_limit",
    "usage limit",
    "usage_limit",
    "per day",
    "perday",
];
const REASONING_SIGNS: &[&str] =
    &["signature", "thinking block", "redacted_thinking", "encrypted content", "encrypted_content"];
/// Groq refuses the request when its own model writes a malformed call. The body repeats that call.
const MALFORMED_CALL_SIGNS: &[&str] = &["tool_use_failed"];
const OVERFLOW_SIGNS: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context limit",
    "context size",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];

/// A failure before it is put into words. Its strings are foreign and may hold a key.
pub(crate) enum Fault {
    /// An error from the provider, with no status if it came inside a stream.
    Reported {
        status: Option<u16>,
        body: String,
        retry_after: Option<Duration>,
    },
    Unsendable(String),
    Unreachable(String),
    Broken(String),
    Stalled,
    Endless,
    Cut,
    CutInCall,
    WindowFull,
    Filtered(String),
    Abandoned(String),
    TooLong {
        limit_bytes: usize,
    },
}

impl From<genai::Error> for Fault {
    fn from(error: genai::Error) -> Fault {
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                Fault::Reported { status: Some(status.as_u16()), body, retry_after: retry_after(&headers) }
            }
            genai::Error::ChatResponse { body, .. } => Fault::in_stream(&body),
            // A streamed request's HTTP error arrives wrapped like this too.
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Fault::from(*inner),
                Err(error) if error.is::<genai::webc::StreamTimeout>() => Fault::Stalled,
                Err(error) => match error.downcast_ref::<reqwest::Error>() {
                    Some(error) if error.is_builder() => Fault::unsendable(error),
                    Some(error) if error.is_connect() => Fault::Unreachable(root_cause(error)),
                    _ => Fault::Broken(root_cause(&*error)),
                },
            },
            genai::Error::StreamParse { .. } | genai::Error::JsonValueExt(_) => {
                Fault::Broken("an event was malformed".into())
            }
            other => Fault::unsendable(&other),
        }
    }
}

impl Fault {
    pub(crate) fn unsendable(error: &dyn Error) -> Fault {
        Fault::Unsendable(root_cause(error))
    }

    pub(crate) fn in_stream(body: &Value) -> Fault {
        let status = error_object(body)["code"].as_u64().filter(|code| (400..600).contains(code));
        Fault::Reported { status: status.map(|code| code as u16), body: body.to_string(), retry_after: None }
    }

    pub(crate) fn blames_reasoning(&self) -> bool {
        let Fault::Reported { status, body, .. } = self else { return false };
        let words = body.to_lowercase();
        classify(*status, body, None) == FailureKind::Rejected
            && REASONING_SIGNS.iter().any(|sign| words.contains(sign))
    }

    pub(crate) fn explain(self, route: &Route, secrets: &[String]) -> ModelFailure {
        let quote = |text: &str| quote(text, secrets);
        let minutes = |limit: Duration| limit.as_secs() / 60;
        let (kind, what) = match self {
            Fault::Reported { status, body, retry_after } => {
                let json = serde_json::from_str(&body).unwrap_or_else(|_| Value::String(body.clone()));
                let error = error_object(&json);
                let kind = classify(status, &body, retry_after.or_else(|| retry_delay(error)));
                let words = quote(error["message"].as_str().or(error.as_str()).unwrap_or(&body));
                (kind, describe(kind, status, &words, route))
            }
            Fault::Unsendable(cause) => {
                (FailureKind::Rejected, format!("cannot be asked: {}", quote(&cause)))
            }
            Fault::Unreachable(cause) => {
                // Without the user name, password and query, which may be secret.
                let url =
                    format!("{}{}", route.base_url.origin().ascii_serialization(), route.base_url.path());
                let variable = route.provider.url_variable;
                let what = format!("cannot be reached at {}: {}", quote(&url), quote(&cause));
                (TRANSIENT, format!("{what}; check {}", if route.hosted { "the network" } else { variable }))
            }
            Fault::Broken(cause) => (TRANSIENT, format!("broke off its answer: {}", quote(&cause))),
            Fault::Stalled => {
                (TRANSIENT, format!("sent nothing for {} minutes", minutes(route.idle_limit())))
            }
            Fault::Endless => (TRANSIENT, format!("did not finish in {} minutes", minutes(REQUEST_LIMIT))),
            Fault::Cut => (TRANSIENT, "ended its stream before the answer was complete".into()),
            Fault::CutInCall => (TRANSIENT, "reached its output limit inside a tool call".into()),
            Fault::WindowFull => (FailureKind::Overflow, "filled the model's window while answering".into()),
            Fault::Filtered(reason) => {
                (FailureKind::Rejected, format!("declined to answer ({})", quote(&reason)))
            }
            Fault::Abandoned(reason) => (TRANSIENT, format!("gave up on its answer ({})", quote(&reason))),
            Fault::TooLong { limit_bytes } => {
                (FailureKind::Rejected, format!("sent an answer of more than {} MiB", limit_bytes >> 20))
            }
        };
        ModelFailure { kind, message: format!("{} {what}", route.provider.title) }
    }
}

fn classify(status: Option<u16>, body: &str, retry_after: Option<Duration>) -> FailureKind {
    let body = body.to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
    // Gemini says this of its limits per minute too, but then says how long to wait.
    let out_of_quota =
        shows(QUOTA_SIGNS) || (retry_after.is_none() && shows(&["exceeded your current quota"]));
    let retry_after_ms = retry_after.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
    match status {
        Some(401) => FailureKind::Unauthorized,
        // OpenRouter's budget for requests in flight.
        Some(402) if retry_after.is_some() => FailureKind::Transient { retry_after_ms },
        Some(403) if shows(&["moderation", "flagged", "guardrail"]) => FailureKind::Rejected,
        Some(402) => FailureKind::Quota,
        Some(413) => FailureKind::Overflow,
        _ if shows(MALFORMED_CALL_SIGNS) => TRANSIENT,
        _ if out_of_quota => FailureKind::Quota,
        Some(429) => FailureKind::Transient { retry_after_ms },
        _ if shows(OVERFLOW_SIGNS) => FailureKind::Overflow,
        _ if status == Some(403) || shows(KEY_SIGNS) => FailureKind::Unauthorized,
        None if shows(&["invalid_request", "invalid_prompt"]) => FailureKind::Rejected,
        None | Some(408 | 409 | 498 | 500 | 502..) => FailureKind::Transient { retry_after_ms },
        Some(_) => FailureKind::Rejected,
    }
}

fn describe(kind: FailureKind, status: Option<u16>, words: &str, route: &Route) -> String {
    let what = match (kind, status) {
        (FailureKind::Unauthorized, _) => format!("refused the key; check {}", route.key_place),
        (FailureKind::Quota, _) => "has no quota left for this account".into(),
        (FailureKind::Overflow, _) => "cannot fit the conversation in the model's window".into(),
        (FailureKind::Transient { .. }, Some(429)) => "is limiting the rate of requests".into(),
        (FailureKind::Transient { .. }, _) => "failed to answer".into(),
        (FailureKind::Rejected, Some(300..400 | 404 | 405)) if !route.hosted => {
            format!("rejected the request; check the model's id and {}", route.provider.url_variable)
        }
        (FailureKind::Rejected, _) => "rejected the request".into(),
    };
    let status = status.map(|status| format!("HTTP {status}"));
    let evidence: Vec<_> =
        status.as_deref().into_iter().chain([words]).filter(|text| !text.is_empty()).collect();
    format!("{what} ({})", evidence.join(": "))
}

/// Providers send the error bare, under `error`, or that inside a list.
fn error_object(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").unwrap_or(body)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let until = |date| {
        Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let exact = header("retry-after-ms").and_then(|ms| ms.parse().ok()).map(Duration::from_millis);
    exact.or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
}

/// Gemini puts the wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// Keys go before the text is shortened, since a cut could leave part of one.
fn quote(text: &str, secrets: &[String]) -> String {
    let text = secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut characters = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut short: String = characters.by_ref().take(MAX_QUOTE_CHARS).collect();
    short.extend(characters.next().map(|_| '…'));
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_every_form_that_providers_send() {
        for (name, value, expected_ms) in [
            ("retry-after", "1.5", Some(1500)),
            ("retry-after-ms", "20", Some(20)),
            ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers), expected_ms.map(Duration::from_millis), "{value}");
        }
    }
}
