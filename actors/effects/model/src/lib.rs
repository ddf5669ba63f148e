//! Asks a model for one turn, in whichever format its provider speaks.
//!
//! The caller gets a complete [`Turn`] or a classified [`ModelFailure`], never part of an answer.
//! Retrying, budgets and the conversation itself belong to the caller. genai does the wire work,
//! and none of its types leave this crate.

mod answer;
mod blocks;
mod failure;
mod frames;
mod http;
mod provider;
mod request;
mod settings;

use std::fmt;
use std::sync::Arc;

use marina_engine::transcript::{FailureKind, ModelFacts, ModelFailure, Prompt, Turn};

use crate::http::Clients;
pub use crate::settings::ChoiceError;
use crate::settings::Settings;

/// The providers that the environment configures.
#[derive(Clone)]
pub struct Models {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
}

impl Models {
    /// Reads the variables and does nothing else.
    pub fn new(env: impl Fn(&str) -> Option<String>) -> Self {
        Models { settings: Arc::new(Settings::read(env)), clients: Arc::default() }
    }

    /// `requested`, else `MARINA_DEFAULT_MODEL`, else the default model of the first provider that
    /// has a key. The result is `provider/model-id`, and its provider's settings are usable.
    pub fn choose(&self, requested: Option<&str>) -> Result<String, ChoiceError> {
        let model = requested.map(str::to_owned).or_else(|| self.settings.default_model());
        Ok(self.settings.route(&model.ok_or(ChoiceError::NoProvider)?)?.model())
    }

    /// An unknown model is taken to have a window of 128,000 tokens.
    pub fn facts(&self, model: &str) -> ModelFacts {
        ModelFacts { model: model.to_owned(), window_tokens: 128_000, price: None }
    }

    /// The known models of each provider that has a key.
    pub fn reachable(&self) -> Vec<ModelFacts> {
        self.choose(None).iter().map(|model| self.facts(model)).collect()
    }

    /// The keys, so that callers can redact them.
    pub fn secrets(&self) -> Vec<String> {
        self.settings.keys()
    }

    /// One streamed request, with no retries. Dropping the future abandons it.
    pub async fn complete(
        &self,
        prompt: &Prompt,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Turn, ModelFailure> {
        let route = self.settings.route(&prompt.model).map_err(|error| {
            let kind = match error {
                ChoiceError::MissingKey { .. } | ChoiceError::MalformedKey { .. } => {
                    FailureKind::Unauthorized
                }
                _ => FailureKind::Rejected,
            };
            ModelFailure { kind, message: error.to_string() }
        })?;
        let turn = async { answer::ask(self.clients.get(&route.base_url)?, &route, prompt, on_text).await };
        turn.await.map_err(|fault| fault.explain(&route, &self.secrets()))
    }
}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Models").field("default", &self.settings.default_model()).finish_non_exhaustive()
    }
}
