//! From the environment and a model's name to where and how to ask.

use std::collections::BTreeMap;
use std::time::Duration;

use url::Url;

use crate::provider::{ChoiceError, PROVIDERS, Provider, Wire};

const DEFAULT_MODEL_VARIABLE: &str = "MARINA_DEFAULT_MODEL";
pub(crate) const CONNECT_LIMIT: Duration = Duration::from_secs(30);
/// Ends a stream that only ever sends keep-alives.
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(60 * 60);

/// `model` as Marina writes it, with its provider in lower case.
pub fn model_name(model: &str) -> Result<String, ChoiceError> {
    split(model).map(|(provider, id)| format!("{}/{id}", provider.name))
}

/// Whether `value` would do for `variable`, if that is one which this crate reads.
pub fn validate(variable: &str, value: &str) -> Result<(), ChoiceError> {
    match PROVIDERS.iter().find(|provider| [provider.key_variable, provider.url_variable].contains(&variable))
    {
        Some(provider) if variable == provider.key_variable => require_plain_key(provider, value),
        Some(provider) => base_url(provider, value).map(drop),
        None if variable == DEFAULT_MODEL_VARIABLE => split(value).map(drop),
        None => Ok(()),
    }
}

fn split(model: &str) -> Result<(&'static Provider, &str), ChoiceError> {
    let parts = model.trim().split_once('/').filter(|(_, id)| !id.is_empty());
    let (name, id) = parts.ok_or_else(|| ChoiceError::MalformedModel { model: model.into() })?;
    Ok((Provider::named(name)?, id))
}

fn base_url(provider: &Provider, text: &str) -> Result<Url, ChoiceError> {
    let malformed =
        ChoiceError::MalformedUrl { variable: provider.url_variable, example: provider.default_url };
    provider.base_url(text).ok_or(malformed)
}

fn require_plain_key(provider: &Provider, key: &str) -> Result<(), ChoiceError> {
    let is_plain = key.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { Ok(()) } else { Err(ChoiceError::MalformedKey { variable: provider.key_variable }) }
}

#[derive(Clone)]
pub(crate) struct Settings {
    /// The variables that are set and not blank.
    values: BTreeMap<&'static str, String>,
    /// For each key that was stored, by its variable, the base URL that was stored with it.
    pub(crate) stored_with: BTreeMap<&'static str, Option<String>>,
}

/// Everything that a request to one model needs.
pub(crate) struct Route {
    pub(crate) provider: &'static Provider,
    pub(crate) id: String,
    pub(crate) wire: Wire,
    pub(crate) base_url: Url,
    pub(crate) key: Option<String>,
    /// Where the user put the key.
    pub(crate) key_place: String,
    /// False for a server of the user's choosing, which may be a small machine.
    pub(crate) hosted: bool,
}

impl Settings {
    pub(crate) fn read(env: impl Fn(&str) -> Option<String>) -> Settings {
        let names = PROVIDERS.iter().flat_map(|provider| [provider.key_variable, provider.url_variable]);
        let value = |name| Some(env(name)?.trim().to_owned()).filter(|value| !value.is_empty());
        let values = names.chain([DEFAULT_MODEL_VARIABLE]).filter_map(|name| Some((name, value(name)?)));
        Settings { values: values.collect(), stored_with: BTreeMap::new() }
    }

    pub(crate) fn default_model(&self) -> Option<String> {
        self.values.get(DEFAULT_MODEL_VARIABLE).cloned().or_else(|| {
            let mut keyed =
                PROVIDERS.iter().filter(|provider| self.values.contains_key(provider.key_variable));
            keyed.find_map(|provider| Some(format!("{}/{}", provider.name, provider.default_model?)))
        })
    }

    pub(crate) fn keys(&self) -> Vec<String> {
        let mut keys: Vec<_> =
            PROVIDERS.iter().filter_map(|p| self.values.get(p.key_variable).cloned()).collect();
        keys.dedup();
        keys
    }

    pub(crate) fn route(&self, model: &str) -> Result<Route, ChoiceError> {
        let (provider, id) = split(model)?;
        let custom_url = self.values.get(provider.url_variable).map(String::as_str);
        let base_url = base_url(provider, custom_url.unwrap_or(provider.default_url))?;
        let compatible_server = provider.name == "openai" && custom_url.is_some();
        let is_in_use = |url: &str| provider.base_url(url).as_ref() == Some(&base_url);
        let is_default = is_in_use(provider.default_url);
        let stored_with = self.stored_with.get(provider.key_variable);
        let is_strange = !is_default && stored_with.is_some_and(|url| !url.as_deref().is_some_and(is_in_use));
        let route = Route {
            provider,
            id: id.into(),
            wire: if compatible_server { Wire::Chat } else { provider.wire },
            hosted: !provider.is_ollama() && is_default,
            base_url,
            key: self.values.get(provider.key_variable).filter(|_| !is_strange).cloned(),
            key_place: provider.key_variable.into(),
        };
        let variable = provider.key_variable;
        match &route.key {
            Some(key) => require_plain_key(provider, key).map(|()| route),
            None if compatible_server || provider.is_ollama() => Ok(route),
            None if is_strange => {
                Err(ChoiceError::StrangeServer { variable, url_variable: provider.url_variable })
            }
            None => Err(ChoiceError::MissingKey { model: route.model(), variable }),
        }
    }
}

impl Route {
    /// How long the server may send nothing. A small machine may read a long prompt for many minutes.
    pub(crate) fn idle_limit(&self) -> Duration {
        Duration::from_mins(if self.hosted { 5 } else { 15 })
    }

    /// The model's name, as `provider/model-id`.
    pub(crate) fn model(&self) -> String {
        format!("{}/{}", self.provider.name, self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(model: &str, url: Option<&str>) -> (Wire, String) {
        let env = |name: &str| if name.ends_with("_URL") { url.map(Into::into) } else { Some("key".into()) };
        let route = Settings::read(env).route(model).unwrap();
        (route.wire, route.base_url.into())
    }

    #[test]
    fn openai_speaks_responses_unless_it_is_pointed_at_another_server() {
        assert_eq!(route("openai/m", None), (Wire::Responses, "https://api.openai.com/v1/".into()));
        assert_eq!(route("openai/m", Some("http://h/v1")), (Wire::Chat, "http://h/v1/".into()));
        assert_eq!(
            route("openai-responses/m", Some("http://h/v1")),
            (Wire::Responses, "http://h/v1/".into())
        );
    }

    #[test]
    fn a_base_url_may_have_or_lack_its_version_and_last_slash() {
        for (model, given, expected) in [
            ("anthropic/m", "https://h", "https://h/v1/"),
            ("anthropic/m", "https://h/gateway/", "https://h/gateway/v1/"),
            ("anthropic/m", "https://h/v1/", "https://h/v1/"),
            ("gemini/m", "https://h/", "https://h/v1beta/"),
            ("gemini/m", "https://h/v1", "https://h/v1/"),
            ("groq/m", "https://h", "https://h/openai/v1/"),
            ("groq/m", "https://h/openai/v1", "https://h/openai/v1/"),
            ("ollama/m", "box:9", "http://box:9/v1/"),
            ("openai/m", "http://h", "http://h/"),
            ("openai/m", "https://h/x?api-version=1", "https://h/x/?api-version=1"),
        ] {
            assert_eq!(route(model, Some(given)).1, expected);
        }
    }
}
