//! Asks a model for one turn, in whichever format its provider speaks.
//!
//! The caller gets a complete [`Turn`] or a classified [`ModelFailure`], never part of an answer.
//! Waiting for a provider, budgets and the conversation itself belong to the caller.

mod asking;
mod discovery;
mod facts;
mod failure;
mod link;
mod provider;
mod settings;
mod wire;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use marina_engine::agents::transcript::{ModelFacts, Piece, Prompt, Turn};
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use parking_lot::Mutex;

use crate::asking::Learnt;
pub use crate::facts::Override;
use crate::failure::Fault;
use crate::link::Links;
pub use crate::link::{validate_certificates, validate_proxy};
pub use crate::provider::{ChoiceError, PROVIDERS, Provider, Wire};
pub use crate::settings::{Key, Table, Tables, model_name, validate};
use crate::settings::{Route, Settings};

/// The providers that the variables and the user's tables configure.
#[derive(Clone)]
pub struct Models {
    settings: Arc<Settings>,
    links: Arc<Links>,
    overrides: BTreeMap<String, Override>,
    /// By model, for as long as this process runs.
    learnt: Arc<Mutex<BTreeMap<String, Learnt>>>,
}

impl Models {
    /// Reads the variables and does nothing else.
    pub fn new(env: impl Fn(&str) -> Option<String>, tables: Tables) -> Self {
        let (links, overrides, learnt) = Default::default();
        Models { settings: Arc::new(Settings::read(env, tables)), links, overrides, learnt }
    }

    /// Each override is listed under its [`model_name`].
    pub fn with_overrides(self, overrides: BTreeMap<String, Override>) -> Self {
        Models { overrides, ..self }
    }

    /// `requested`, else `MARINA_DEFAULT_MODEL`, else the default model of the first provider that
    /// has a key. The result is `provider/model-id`, and its provider's settings are usable.
    pub fn choose(&self, requested: Option<&str>) -> Result<String, ChoiceError> {
        let model = requested.map(str::to_owned).or_else(|| self.settings.default_model());
        Ok(self.settings.route(&model.ok_or(ChoiceError::NoProvider)?)?.model())
    }

    /// An unknown model is taken to have a window of 128,000 tokens.
    pub fn facts(&self, model: &str) -> ModelFacts {
        let (route, asked) = (self.settings.route(model).ok(), self.learnt(model).window_tokens);
        facts::combine(model, route.as_ref(), self.given(model), asked)
    }

    /// Asks a local server for the window of `model`. With `None`, each that is configured is asked for its models.
    pub async fn discover(&self, model: Option<&str>) {
        let mut models: Vec<String> = model.map(str::to_owned).into_iter().collect();
        for route in self.settings.configured().iter().filter(|_| model.is_none()) {
            let ids = discovery::models(&self.links, route).await;
            models.extend(ids.into_iter().map(|id| format!("{}/{id}", route.name)));
        }
        let ask = async |route: Route| {
            if model.is_some() {
                self.links.learn_key(&route).await;
            }
            if let Some(window) = discovery::window(&self.links, &route).await {
                self.learnt.lock().entry(route.model()).or_default().window_tokens = Some(window);
            }
        };
        let routes: Vec<Route> = models.iter().filter_map(|model| self.route(model).ok()).collect();
        futures_util::future::join_all(routes.into_iter().map(ask)).await;
    }

    /// The models of the servers that people run themselves, if one answers at once at its address.
    pub async fn local(&self) -> Vec<String> {
        let ask = async |provider: &Provider| {
            let route = self.settings.route(&format!("{}/any", provider.name)).ok()?;
            let ids = tokio::time::timeout(
                std::time::Duration::from_millis(300),
                discovery::models(&self.links, &route),
            )
            .await
            .ok()?;
            Some(
                ids.into_iter()
                    .filter(|id| !id.contains("embed"))
                    .map(|id| format!("{}/{id}", provider.name))
                    .collect::<Vec<_>>(),
            )
        };
        let answers =
            futures_util::future::join_all(PROVIDERS.iter().filter(|own| own.is_local).map(ask)).await;
        answers.into_iter().flatten().flatten().collect()
    }

    /// The default model, then those built in, configured or discovered whose provider can be asked.
    pub fn reachable(&self) -> Vec<ModelFacts> {
        let route = |model: &String| self.settings.route(model).ok();
        let built_in =
            facts::listed_models().filter(|model| route(model).is_some_and(|to| to.is_providers_own));
        let configured = self.overrides.keys().filter(|model| route(model).is_some()).cloned();
        let (learnt, mut seen) = (self.learnt.lock().clone(), HashSet::new());
        let discovered = learnt.into_iter().filter_map(|(model, own)| own.window_tokens.map(|_| model));
        let models = self.choose(None).into_iter().chain(built_in).chain(configured).chain(discovered);
        models.filter(|model| seen.insert(model.clone())).map(|model| self.facts(&model)).collect()
    }

    /// The keys, in use or not, so that callers can redact them.
    pub fn secrets(&self) -> Vec<String> {
        [self.settings.secrets(), self.links.keys()].concat()
    }

    /// One streamed request. It is repeated only in another form, when its server has said what it does not take.
    /// Dropping the future abandons it.
    pub async fn complete(
        &self,
        prompt: &Prompt,
        show: &mut (dyn FnMut(Piece) + Send),
    ) -> Result<Turn, ModelFailure> {
        loop {
            let route = self.route(&prompt.model).map_err(|error| {
                let is_about_key =
                    matches!(error, ChoiceError::MissingKey { .. } | ChoiceError::MalformedKey { .. });
                let kind = if is_about_key { FailureKind::Unauthorized } else { FailureKind::Rejected };
                ModelFailure { kind, message: error.to_string() }
            })?;
            let model = route.model();
            if route.may_be_ollama() && self.learnt(&model).window_tokens.is_none() {
                self.discover(Some(&model)).await;
            }
            let mut learnt = self.learnt(&model);
            match asking::ask(&self.links, &route, self.given(&model), &mut learnt, prompt, show).await {
                Err(Fault::MayCut) if !route.may_be_ollama() && route.table.wire.is_none() => {
                    self.learnt.lock().entry(model).or_default().is_ollama = true
                }
                Err(fault) => return Err(fault.explain(&route, &self.secrets())),
                // A change that did not help was the wrong guess, so only these are kept.
                Ok(turn) => {
                    self.learnt.lock().entry(model).or_default().quirks = learnt.quirks;
                    return Ok(turn);
                }
            }
        }
    }

    fn route(&self, model: &str) -> Result<Route, ChoiceError> {
        let route = self.settings.route(model)?;
        Ok(if self.learnt(&route.model()).is_ollama { Route { wire: Wire::Ollama, ..route } } else { route })
    }

    fn given(&self, model: &str) -> Override {
        self.overrides.get(model).copied().unwrap_or_default()
    }

    fn learnt(&self, model: &str) -> Learnt {
        self.learnt.lock().get(model).cloned().unwrap_or_default()
    }
}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Models").field("default", &self.settings.default_model()).finish_non_exhaustive()
    }
}
