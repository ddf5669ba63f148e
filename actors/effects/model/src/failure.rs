//! Why a request brought no turn: what kind of failure it was, and a short message without a key.

use std::error::Error;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_http::root_cause;
use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::settings::Route;

/// Ends a stream that only ever sends keep-alives.
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_mins(60);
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
    "perday",
];
const POLICY_SIGNS: &[&str] = &[
    "moderation",
    "flagged",
    "guardrail",
    "_policy",
    "usage polic",
    "content_filter",
    "content filter",
    "invalid_prompt",
];
/// Groq, Ollama and llama.cpp fail the request when their own model writes a malformed call. The body repeats that call.
const MALFORMED_CALL_SIGNS: &[&str] =
    &["tool_use_failed", "output_parse_failed", "error parsing tool call", "failed to parse tool call"];
/// Local servers report these lasting faults with a 500.
const SETUP_SIGNS: &[&str] = &["roles must alternate", "--jinja", "more system memory"];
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
#[derive(Debug, thiserror::Error)]
#[error("the request failed")]
pub(crate) enum Fault {
    /// An error from the provider, with no status if it came inside a stream.
    Reported {
        status: Option<u16>,
        body: String,
        retry_after: Option<Duration>,
    },
    Unsendable(String),
    /// The command that should print the key did not.
    NoKey(String),
    Unreachable(String),
    Broken(String),
    Stalled,
    Endless,
    Cut,
    WindowFull,
    /// Ollama has answered in Chat Completions, where it cuts a long prompt.
    MayCut,
    Filtered(String),
    Abandoned(String),
    TooLong {
        limit_bytes: usize,
    },
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Fault {
        match root_cause(&error) {
            // No wait makes a certificate trusted.
            cause if error.is_builder() || cause.contains("certificate") => Fault::Unsendable(cause),
            cause if error.is_connect() || error.is_request() => Fault::Unreachable(cause),
            cause => Fault::Broken(cause),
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

    /// An outage that begins once the model has written something may cost money each time.
    pub(crate) fn after_output(self) -> Fault {
        match self {
            Fault::Reported { status, body, .. }
                if matches!(classify(status, &body, None), FailureKind::Transient { .. }) =>
            {
                Fault::Broken(body)
            }
            Fault::Stalled => Fault::Broken("it fell silent".into()),
            other => other,
        }
    }

    pub(crate) fn malformed() -> Fault {
        Fault::Broken("an event was malformed".into())
    }

    pub(crate) fn reported(status: u16, headers: &HeaderMap, body: String) -> Fault {
        Fault::Reported { status: Some(status), body, retry_after: retry_after(headers) }
    }

    /// The status and the words, in lower case, with which a server has refused the request's form.
    pub(crate) fn objection(&self) -> Option<(Option<u16>, String)> {
        let Fault::Reported { status, body, .. } = self else { return None };
        (classify(*status, body, None) == FailureKind::Rejected).then(|| (*status, body.to_lowercase()))
    }

    pub(crate) fn explain(self, route: &Route, secrets: &[String]) -> ModelFailure {
        let quote = |text: &str| quote(text, secrets);
        let minutes = |limit: Duration| limit.as_secs() / 60;
        let (kind, what) = match self {
            Fault::Reported { status, body, retry_after } => {
                let json = serde_json::from_str(&body).unwrap_or_else(|_| Value::String(body.clone()));
                let error = error_object(&json);
                let kind = classify(
                    status,
                    &body,
                    retry_after.or_else(|| retry_delay(error)).or_else(|| wait_in(&body)),
                );
                let words = quote(error["message"].as_str().or(error.as_str()).unwrap_or(&body));
                (kind, describe(kind, status, &words, route))
            }
            Fault::MayCut => (
                FailureKind::Rejected,
                format!(
                    "is Ollama, and is reached only by Chat Completions, where it drops the start of a long prompt. \
                     Let Marina reach its /api, or give the length that it runs with as `window` under [models.\"{}\"] in config.toml",
                    route.model()
                ),
            ),
            Fault::Unsendable(cause) => {
                let hint = format!("; `ca_file` under [providers.{}] adds an authority", route.name);
                (
                    FailureKind::Rejected,
                    format!(
                        "cannot be asked: {}{}",
                        quote(&cause),
                        if cause.contains("certificate") { &hint } else { "" }
                    ),
                )
            }
            Fault::NoKey(cause) => (
                FailureKind::Unauthorized,
                format!("got no key from its `api_key_command`: {}", quote(&cause)),
            ),
            Fault::Unreachable(cause) => {
                // Without the user name, password and query, which may be secret.
                let url =
                    format!("{}{}", route.base_url.origin().ascii_serialization(), route.base_url.path());
                let variable = &route.url_place;
                let what = format!("cannot be reached at {}: {}", quote(&url), quote(&cause));
                (
                    FailureKind::Unreachable,
                    format!(
                        "{what}; check {}",
                        if route.is_providers_own { "the network" } else { variable }
                    ),
                )
            }
            Fault::Broken(cause) => {
                (FailureKind::Garbled, format!("broke off its answer: {}", quote(&cause)))
            }
            Fault::Stalled => {
                (TRANSIENT, format!("sent nothing for {} minutes", minutes(route.idle_limit())))
            }
            Fault::Endless => {
                (FailureKind::Garbled, format!("did not finish in {} minutes", minutes(REQUEST_LIMIT)))
            }
            Fault::Cut => (FailureKind::Garbled, "ended its stream before the answer was complete".into()),
            Fault::WindowFull => (FailureKind::Overflow, "filled the model's window while answering".into()),
            Fault::Filtered(reason) => {
                (FailureKind::Rejected, format!("declined to answer ({})", quote(&reason)))
            }
            Fault::Abandoned(reason) => {
                (FailureKind::Garbled, format!("gave up on its answer ({})", quote(&reason)))
            }
            Fault::TooLong { limit_bytes } => {
                (FailureKind::Rejected, format!("sent an answer of more than {} MiB", limit_bytes >> 20))
            }
        };
        ModelFailure { kind, message: format!("{} {what}", route.title()) }
    }
}

fn classify(status: Option<u16>, body: &str, retry_after: Option<Duration>) -> FailureKind {
    let body = body.to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
    // Gemini and Groq say this of limits that pass too, but then say how long to wait.
    let out_of_quota =
        shows(QUOTA_SIGNS) || retry_after.is_none() && shows(&["exceeded your current quota", "per day"]);
    let retry_after_ms = retry_after.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
    match status {
        Some(401) => FailureKind::Unauthorized,
        // OpenRouter's budget for requests in flight.
        Some(402) if retry_after.is_some() => FailureKind::Transient { retry_after_ms },
        Some(402) => FailureKind::Quota,
        // OpenAI says this, with a 429, of a request that is larger than a whole minute's allowance.
        _ if status == Some(413) || shows(&["request too large"]) => FailureKind::Overflow,
        _ if shows(MALFORMED_CALL_SIGNS) => FailureKind::Garbled,
        _ if out_of_quota => FailureKind::Quota,
        Some(429) => FailureKind::Transient { retry_after_ms },
        _ if shows(POLICY_SIGNS) || shows(SETUP_SIGNS) => FailureKind::Rejected,
        _ if shows(OVERFLOW_SIGNS) => FailureKind::Overflow,
        _ if status == Some(403) || shows(KEY_SIGNS) => FailureKind::Unauthorized,
        None if shows(&["invalid_request"]) => FailureKind::Rejected,
        None | Some(408 | 409 | 498 | 500 | 502..) => FailureKind::Transient { retry_after_ms },
        Some(_) => FailureKind::Rejected,
    }
}

fn describe(kind: FailureKind, status: Option<u16>, words: &str, route: &Route) -> String {
    let what = match (kind, status) {
        (FailureKind::Unauthorized, _) => {
            let place = match (&route.table.key, &route.table.key_command) {
                (Some(key), _) => &key.place,
                (None, Some(_)) => "its `api_key_command`",
                (None, None) => &route.key_variable,
            };
            format!("refused the key; check {place}")
        }
        (FailureKind::Quota, _) => "has no quota left for this account".into(),
        (FailureKind::Overflow, _) => "cannot fit the conversation in the model's window".into(),
        (FailureKind::Transient { .. }, Some(429)) => "is limiting the rate of requests".into(),
        (FailureKind::Transient { .. } | FailureKind::Unreachable | FailureKind::Garbled, _) => {
            "failed to answer".into()
        }
        (FailureKind::Rejected, Some(300..400 | 404 | 405)) if !route.is_providers_own => {
            format!("rejected the request; check the model's id and {}", route.url_place)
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

/// Such as "try again in 1m2.5s" or "retry after 20 seconds".
fn wait_in(text: &str) -> Option<Duration> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?:try again|retry) (?:in|after)(?: ?[\d.]+ ?(?:ms|h|m|s)[a-z]*)+", r"([\d.]+) ?(ms|milli|h|m|s)"]
            .map(|pattern| Regex::new(pattern).expect("the pattern is a constant"))
    });
    let ([phrase, part], text) = (&*PATTERNS, text.to_lowercase());
    let parts = part.captures_iter(phrase.find(&text)?.as_str()).map(|found| found.extract().1);
    let part_ms = |[number, unit]: [&str; 2]| {
        let unit_ms =
            [("h", 3_600_000.0), ("m", 60_000.0), ("s", 1000.0)].into_iter().find(|(own, _)| *own == unit);
        Some(number.parse::<f64>().ok()? * unit_ms.map_or(1.0, |(_, ms)| ms))
    };
    parts.map(part_ms).sum::<Option<f64>>().map(|ms| Duration::from_millis(ms.ceil() as u64))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// Keys go before the text is shortened, since a cut could leave part of one.
fn quote(text: &str, secrets: &[String]) -> String {
    let text = secrets
        .iter()
        .filter(|secret| !secret.is_empty())
        .fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"));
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
