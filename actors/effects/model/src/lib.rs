//! Asks a model for one turn, in whichever format its provider speaks.
//!
//! The caller gets a complete [`Turn`] or a classified [`ModelFailure`], never part of an answer.
//! Retrying, budgets and the conversation itself belong to the caller. genai does the wire work,
//! and none of its types leave this crate.

mod answer;
mod blocks;
mod facts;
mod failure;
mod frames;
mod provider;
mod request;
mod settings;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use marina_engine::agents::transcript::{ModelFacts, Prompt, Turn};
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_http::Clients;

pub use crate::facts::Override;
pub use crate::provider::{ChoiceError, PROVIDERS, Provider};
use crate::settings::Settings;
pub use crate::settings::{model_name, validate};

/// The providers that the variables configure.
#[derive(Clone)]
pub struct Models {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    overrides: BTreeMap<String, Override>,
    key_places: BTreeMap<String, String>,
}

impl Models {
    /// Reads the variables and does nothing else.
    pub fn new(env: impl Fn(&str) -> Option<String>) -> Self {
        let (clients, overrides, key_places) = Default::default();
        Models { settings: Arc::new(Settings::read(env)), clients, overrides, key_places }
    }

    /// Each override is listed under its [`model_name`].
    pub fn with_overrides(self, overrides: BTreeMap<String, Override>) -> Self {
        Models { overrides, ..self }
    }

    /// Keys from outside the environment, each with the place to check if it is refused. All are
    /// secrets, in use or not.
    pub fn with_key_places(self, key_places: BTreeMap<String, String>) -> Self {
        Models { key_places, ..self }
    }

    /// Says which keys were stored, by their variables, and with which base URL if any. Each goes only to that
    /// server or the provider's own.
    pub fn with_stored_keys(mut self, stored_with: BTreeMap<&'static str, Option<String>>) -> Self {
        Arc::make_mut(&mut self.settings).stored_with = stored_with;
        self
    }

    /// `requested`, else `MARINA_DEFAULT_MODEL`, else the default model of the first provider that
    /// has a key. The result is `provider/model-id`, and its provider's settings are usable.
    pub fn choose(&self, requested: Option<&str>) -> Result<String, ChoiceError> {
        let model = requested.map(str::to_owned).or_else(|| self.settings.default_model());
        Ok(self.settings.route(&model.ok_or(ChoiceError::NoProvider)?)?.model())
    }

    /// An unknown model is taken to have a window of 128,000 tokens.
    pub fn facts(&self, model: &str) -> ModelFacts {
        let built_in = self.settings.route(model).ok().and_then(|route| facts::built_in(&route));
        facts::combine(model, built_in, self.overrides.get(model).copied().unwrap_or_default())
    }

    /// The default model, then those built in or configured whose provider can be asked.
    pub fn reachable(&self) -> Vec<ModelFacts> {
        let route = |model: &String| self.settings.route(model).ok();
        let built_in = facts::built_in_models().filter(|model| route(model).is_some_and(|to| to.hosted));
        let configured = self.overrides.keys().filter(|model| route(model).is_some()).cloned();
        let mut seen = HashSet::new();
        let models = self.choose(None).into_iter().chain(built_in).chain(configured);
        models.filter(|model| seen.insert(model.clone())).map(|model| self.facts(&model)).collect()
    }

    /// The keys, so that callers can redact them.
    pub fn secrets(&self) -> Vec<String> {
        let mut keys = self.settings.keys();
        keys.retain(|key| !self.key_places.contains_key(key));
        keys.extend(self.key_places.keys().cloned());
        keys
    }

    /// One streamed request. It is repeated only if its signed reasoning is rejected: once, without that.
    /// Dropping the future abandons it.
    pub async fn complete(
        &self,
        prompt: &Prompt,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Turn, ModelFailure> {
        let mut route = self.settings.route(&prompt.model).map_err(|error| {
            let kind = match error {
                ChoiceError::MissingKey { .. } | ChoiceError::MalformedKey { .. } => {
                    FailureKind::Unauthorized
                }
                _ => FailureKind::Rejected,
            };
            ModelFailure { kind, message: error.to_string() }
        })?;
        if let Some(place) = route.key.as_ref().and_then(|key| self.key_places.get(key)) {
            route.key_place.clone_from(place);
        }
        let turn = answer::ask(&self.clients, &route, prompt, on_text);
        turn.await.map_err(|fault| fault.explain(&route, &self.secrets()))
    }
}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Models").field("default", &self.settings.default_model()).finish_non_exhaustive()
    }
}
