//! What a request is written from.

use marina_engine::agents::transcript::{Effort, Prompt, Tool};
use serde_json::Value;

use super::history::History;
use crate::facts::{Row, Thinking};
use crate::provider::Wire;
use crate::settings::Route;

pub(crate) struct Request<'a> {
    pub(crate) route: &'a Route,
    pub(crate) wire: Wire,
    pub(crate) prompt: &'a Prompt,
    pub(crate) history: History<'a>,
    pub(crate) row: Option<&'static Row>,
    /// The user's own limit.
    pub(crate) output_tokens: Option<u64>,
    /// As the user or the server has named it.
    pub(crate) window_tokens: Option<u64>,
    pub(crate) is_window_given: bool,
    pub(crate) quirks: &'a [Quirk],
}

/// Something usual that a server has refused. Marina does without it from then on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quirk {
    /// It lacks the better format that Marina chose for it.
    OnlyChat,
    /// Its model does not reason.
    NoEffort,
    NoUserAfterTool,
    NoStreamOptions,
    /// Some accounts and models may not have summaries of the reasoning.
    NoSummaries,
    /// It knows the output limit only as `max_completion_tokens`.
    NoMaxTokens,
}

impl Quirk {
    /// `words` are a refusal's, in lower case.
    pub(crate) fn shown_by(request: &Request, status: Option<u16>, words: &str) -> Option<Self> {
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let was_guessed = request.route.table.wire.is_none()
            && request.route.name != "openai-responses"
            && !request.route.is_providers_own;
        let quirk = match request.wire {
            Wire::Responses | Wire::Ollama
                if was_guessed && matches!(status, Some(404 | 405 | 501)) && !says(&["model"]) =>
            {
                Self::OnlyChat
            }
            // A level that the model lacks is for the user to change.
            _ if request.effort().is_some()
                && says(&["effort", "does not support thinking"])
                && !says(&["value", "level", "one of"]) =>
            {
                Self::NoEffort
            }
            Wire::Chat if says(&["after role 'tool'", "roles must alternate"]) => Self::NoUserAfterTool,
            Wire::Chat if says(&["stream_options"]) => Self::NoStreamOptions,
            Wire::Chat if says(&["max_completion_tokens"]) => Self::NoMaxTokens,
            _ if says(&[
                "reasoning.summary",
                "reasoning summaries",
                "include_thoughts",
                "thinking is not",
                "thinking.display",
                "adaptive.display",
            ]) =>
            {
                Self::NoSummaries
            }
            _ => return None,
        };
        Some(quirk).filter(|quirk| !request.has(*quirk))
    }
}

impl Request<'_> {
    pub(super) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
            || matches!(
                (self.route.provider.name, quirk),
                ("mistral", Quirk::NoUserAfterTool | Quirk::NoStreamOptions)
                    | ("groq", Quirk::NoStreamOptions | Quirk::NoMaxTokens)
            )
    }

    pub(super) fn is_to(&self, provider: &str) -> bool {
        self.route.provider.name == provider
    }

    /// `None` for a model that is not built in.
    pub(super) fn thinking(&self) -> Option<Thinking> {
        self.row.map(|row| row.thinking)
    }

    pub(super) fn effort(&self) -> Option<Effort> {
        self.prompt.effort.filter(|_| self.thinking() != Some(Thinking::No) && !self.has(Quirk::NoEffort))
    }

    /// For the formats whose default is too low, or that have none.
    pub(super) fn output_limit(&self) -> Option<u64> {
        self.output_tokens.or(self.row.map(Row::output_limit))
    }

    pub(super) fn system(&self) -> Option<&str> {
        Some(self.prompt.system.as_str()).filter(|text| !text.is_empty())
    }

    /// `None` without tools, since an empty list is refused.
    pub(super) fn tools(&self, define: impl Fn(&Tool) -> Value) -> Option<Vec<Value>> {
        Some(self.prompt.tools.iter().map(define).collect()).filter(|_| !self.prompt.tools.is_empty())
    }
}
