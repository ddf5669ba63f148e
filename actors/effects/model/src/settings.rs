//! From the environment, the user's tables and a model's name to where and how to ask.

use std::collections::BTreeMap;
use std::time::Duration;

use marina_engine::base::address::is_local;
use marina_process::names_credential;
use url::Url;

use crate::provider::{COMPATIBLE, ChoiceError, PROVIDERS, Provider, Wire};

const DEFAULT_MODEL_VARIABLE: &str = "MARINA_DEFAULT_MODEL";
/// One `Name: value` a line, as Anthropic's own SDK reads it.
const HEADERS_VARIABLE: &str = "ANTHROPIC_CUSTOM_HEADERS";
const CLOUD_VARIABLES: [&str; 4] =
    ["AWS_REGION", "AWS_DEFAULT_REGION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"];
const OLLAMAS_PORT: u16 = 11434;

/// By name, in lower case.
pub type Tables = BTreeMap<String, Table>;

/// What the user has stored about a provider. Its key, command and headers go only to its own `base_url`, or to
/// its preset's server.
#[derive(Clone, Default)]
pub struct Table {
    /// For a name that is not built in.
    pub preset: Option<&'static Provider>,
    pub base_url: Option<String>,
    pub key: Option<Key>,
    /// A shell line that prints the key.
    pub key_command: Option<String>,
    pub headers: Vec<(String, String)>,
    pub wire: Option<Wire>,
    pub proxy: Option<String>,
    /// In PEM. They are trusted beside the system's.
    pub certificates: Option<Vec<u8>>,
}

#[derive(Clone)]
pub struct Key {
    pub value: String,
    /// Where the user put it.
    pub place: String,
}

/// `model` as Marina writes it, with its provider in lower case.
pub fn model_name(model: &str, tables: &Tables) -> Result<String, ChoiceError> {
    split(model, tables).map(|(name, _, id)| format!("{name}/{id}"))
}

/// Whether `value` would do for a provider's key or URL variable. Any other passes.
pub fn validate(variable: &str, value: &str) -> Result<(), ChoiceError> {
    match PROVIDERS.iter().find(|provider| provider.url_variable == variable) {
        Some(provider) => base_url(provider, variable, value).map(drop),
        None if PROVIDERS.iter().any(|own| own.key_variable == variable) => {
            require_plain_key(variable, value)
        }
        None => Ok(()),
    }
}

fn split<'a>(model: &'a str, tables: &Tables) -> Result<(String, &'static Provider, &'a str), ChoiceError> {
    let parts = model.trim().split_once('/').filter(|(_, id)| !id.is_empty());
    let (name, id) = parts.ok_or_else(|| ChoiceError::MalformedModel { model: model.into() })?;
    let own = tables.get(&name.to_lowercase()).map(|table| table.preset.unwrap_or(&COMPATIBLE));
    Ok((name.to_lowercase(), Provider::named(name).or_else(|why| own.ok_or(why))?, id))
}

fn base_url(provider: &Provider, place: &str, text: &str) -> Result<Url, ChoiceError> {
    let malformed =
        || ChoiceError::MalformedUrl { variable: place.to_owned(), example: provider.default_url };
    provider.base_url(text).ok_or_else(malformed)
}

fn require_plain_key(place: &str, key: &str) -> Result<(), ChoiceError> {
    let is_plain = key.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { Ok(()) } else { Err(ChoiceError::MalformedKey { variable: place.to_owned() }) }
}

/// A table of another name has a key variable of its own, so that it never gets its preset's key.
fn key_variable(name: &str) -> String {
    let own = |_| format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
    Provider::named(name).map_or_else(own, |provider| provider.key_variable.to_owned())
}

pub(crate) struct Settings {
    /// The variables that are set and not blank.
    values: BTreeMap<String, String>,
    tables: Tables,
}

/// Everything that a request to one model needs.
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) provider: &'static Provider,
    pub(crate) id: String,
    pub(crate) wire: Wire,
    pub(crate) base_url: Url,
    /// Where the user can change the URL.
    pub(crate) url_place: String,
    /// With only what may go to this server.
    pub(crate) table: Table,
    pub(crate) key_variable: String,
    /// False for a server of the user's choosing, which may be a small machine.
    pub(crate) is_providers_own: bool,
}

impl Settings {
    pub(crate) fn read(env: impl Fn(&str) -> Option<String>, tables: Tables) -> Settings {
        let of_provider =
            |own: &Provider| [own.key_variable, own.url_variable].into_iter().chain(own.other_key_variable);
        let fixed = PROVIDERS.iter().flat_map(of_provider).chain(CLOUD_VARIABLES);
        let names = fixed.chain([DEFAULT_MODEL_VARIABLE, HEADERS_VARIABLE]).map(str::to_owned);
        let value = |name: &str| Some(env(name)?.trim().to_owned()).filter(|value| !value.is_empty());
        let names = names.chain(tables.keys().map(|name| key_variable(name)));
        Settings {
            values: names.filter_map(|name| value(&name).map(|value| (name, value))).collect(),
            tables,
        }
    }

    fn value(&self, variable: &str) -> Option<&str> {
        self.values.get(variable).map(String::as_str)
    }

    /// Other programs use the second key variables too, so those count last.
    pub(crate) fn default_model(&self) -> Option<String> {
        let has_key = |own: &&Provider| {
            self.value(own.key_variable).is_some()
                || self
                    .tables
                    .get(own.name)
                    .is_some_and(|table| table.key.is_some() || table.key_command.is_some())
        };
        let has_other = |own: &&Provider| own.other_key_variable.and_then(|name| self.value(name)).is_some();
        let mut keyed = PROVIDERS.iter().filter(has_key).chain(PROVIDERS.iter().filter(has_other));
        let usual =
            || keyed.find_map(|provider| Some(format!("{}/{}", provider.name, provider.default_model?)));
        self.value(DEFAULT_MODEL_VARIABLE).map(str::to_owned).or_else(usual)
    }

    /// A route to each provider that the user has mentioned anywhere.
    pub(crate) fn configured(&self) -> Vec<Route> {
        let of_default = self.default_model().and_then(|model| Some(split(&model, &self.tables).ok()?.0));
        let with_url = PROVIDERS.iter().filter(|own| self.value(own.url_variable).is_some());
        let names =
            with_url.map(|own| own.name.to_owned()).chain(self.tables.keys().cloned()).chain(of_default);
        let names: std::collections::BTreeSet<String> = names.collect();
        names.iter().filter_map(|name| self.route(&format!("{name}/any")).ok()).collect()
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let is_secret =
            |name: &str| name != HEADERS_VARIABLE && names_credential(name.replace('-', "_").as_ref());
        let in_variables =
            self.values.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.clone());
        let stored = self.tables.values().filter_map(|table| Some(table.key.as_ref()?.value.clone()));
        let headers =
            self.tables.values().flat_map(|table| table.headers.clone()).chain(self.custom_headers());
        let headers =
            headers.filter(|(name, _)| is_secret(name) || name.to_lowercase().ends_with("authorization"));
        let tokens = headers.filter_map(|(_, value)| value.split_whitespace().last().map(str::to_owned));
        in_variables.chain(stored).chain(tokens).collect()
    }

    fn custom_headers(&self) -> impl Iterator<Item = (String, String)> {
        let lines = self.value(HEADERS_VARIABLE).unwrap_or_default().lines();
        lines
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.trim().into(), value.trim().into()))
    }

    pub(crate) fn route(&self, model: &str) -> Result<Route, ChoiceError> {
        let (name, provider, id) = split(model, &self.tables)?;
        let (model, variable, is_built_in) =
            (format!("{name}/{id}"), key_variable(&name), name == provider.name);
        let mut table = self.tables.get(&name).cloned().unwrap_or_default();
        let url_place =
            if is_built_in { provider.url_variable.to_owned() } else { format!("providers.{name}.base_url") };
        let own_url = provider.own_url(|name| self.value(name));
        let url = self.value(&url_place).or(table.base_url.as_deref()).unwrap_or(&own_url);
        if url.is_empty() {
            return Err(ChoiceError::MissingUrl { model, place: url_place });
        }
        let base_url = base_url(provider, &url_place, url)?;
        let is_in_use = |url: &str| provider.base_url(url).as_ref() == Some(&base_url);
        let is_default = is_in_use(&own_url)
            || provider.name == "azure"
                && base_url.host_str().is_some_and(|host| host.ends_with(".azure.com"));
        let is_strange = !is_in_use(&own_url) && !table.base_url.as_deref().is_some_and(is_in_use);
        let has_stored_key = table.key.is_some() || table.key_command.is_some();
        if is_strange {
            (table.key, table.key_command, table.headers) = Default::default();
        }
        let key_in =
            |place: &str| Some(Key { value: self.value(place)?.to_owned(), place: place.to_owned() });
        let other = provider.other_key_variable.filter(|_| is_built_in && table.key_command.is_none());
        table.key = key_in(&variable).or(table.key).or_else(|| key_in(other?));
        table.headers.extend(self.custom_headers().filter(|_| name == "anthropic"));
        let needs_key = !provider.is_local && (is_default || is_built_in && name != "openai");
        match &table.key {
            Some(Key { value, place }) => require_plain_key(place, value)?,
            None if !needs_key || table.key_command.is_some() => {}
            None if has_stored_key => {
                return Err(ChoiceError::StrangeServer { variable, url_variable: url_place });
            }
            None => return Err(ChoiceError::MissingKey { model, variable }),
        }
        let (wire, is_providers_own) =
            (table.wire.unwrap_or(provider.wire_for(id, &base_url)), is_default && !provider.is_local);
        Ok(Route {
            name,
            provider,
            id: id.into(),
            wire,
            base_url,
            url_place,
            table,
            key_variable: variable,
            is_providers_own,
        })
    }
}

impl Route {
    /// How long the server may send nothing. A small machine may read a long prompt for many minutes.
    pub(crate) fn idle_limit(&self) -> Duration {
        Duration::from_mins(if self.is_providers_own { 5 } else { 15 })
    }

    /// The model's name, as `provider/model-id`.
    pub(crate) fn model(&self) -> String {
        format!("{}/{}", self.name, self.id)
    }

    pub(crate) fn title(&self) -> &str {
        if self.name == self.provider.name { self.provider.title } else { &self.name }
    }

    /// Somebody else's machine answers, and may send a bill.
    pub(crate) fn is_hosted(&self) -> bool {
        !self.provider.is_local && !is_local(&self.base_url)
    }

    /// People also reach Ollama as a compatible server.
    pub(crate) fn may_be_ollama(&self) -> bool {
        self.provider.name == "ollama"
            || self.wire == Wire::Ollama
            || self.wire == Wire::Chat && self.base_url.port() == Some(OLLAMAS_PORT)
    }

    /// `path` may lead up with `../`. A query of the base URL, such as Azure's `api-version`, is kept.
    pub(crate) fn endpoint(&self, path: &str) -> Url {
        let mut url = self.base_url.join(path).unwrap_or(self.base_url.clone());
        if self.base_url.query().is_some() {
            url.query_pairs_mut().extend_pairs(self.base_url.query_pairs());
        }
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(model: &str, url: Option<&str>) -> (Wire, String) {
        let env = |name: &str| match name.rsplit('_').next() {
            Some("URL" | "ENDPOINT") => url.map(Into::into),
            Some("KEY") => Some("key".into()),
            Some("REGION" | "LOCATION" | "PROJECT") => Some("ours".into()),
            _ => None,
        };
        let route = Settings::read(env, Tables::new()).route(model).unwrap();
        (route.wire, route.base_url.into())
    }

    #[test]
    fn the_format_follows_from_the_model_and_the_server() {
        for (model, url, wire) in [
            ("openai/m", None, Wire::Responses),
            ("openai/m", Some("https://eu.api.openai.com/v1"), Wire::Responses),
            ("openai/m", Some("http://h/v1"), Wire::Chat),
            ("openai/gpt-oss-20b", Some("http://h/v1"), Wire::Chat),
            ("openai/gpt-6.1-sol", Some("http://h/v1"), Wire::Responses),
            ("openai-responses/m", Some("http://h/v1"), Wire::Responses),
            ("azure/gpt-6-luna", Some("https://h"), Wire::Responses),
            ("bedrock/anthropic.claude-sonnet-5-5", None, Wire::Anthropic),
            ("vertex/claude-sonnet-5-5", None, Wire::Anthropic),
            ("vertex/gemini-3.8-flash", None, Wire::Gemini),
        ] {
            assert_eq!(route(model, url).0, wire, "{model} at {url:?}");
        }
    }

    #[test]
    fn a_clouds_address_follows_from_its_own_variables() {
        assert_eq!(route("bedrock/m", None).1, "https://bedrock-mantle.ours.api.aws/");
        assert_eq!(
            route("vertex/m", None).1,
            "https://ours-aiplatform.googleapis.com/v1/projects/ours/locations/ours/"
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
            ("azure/m", "https://h/", "https://h/openai/v1/"),
            ("ollama/m", "box:9", "http://box:9/v1/"),
            ("openai/m", "http://h", "http://h/"),
            ("openai/m", "https://h/x?api-version=1", "https://h/x/?api-version=1"),
        ] {
            assert_eq!(route(model, Some(given)).1, expected);
        }
    }
}
