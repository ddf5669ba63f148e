//! What is fixed about each provider.

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

pub struct Provider {
    pub name: &'static str,
    pub title: &'static str,
    pub key_variable: &'static str,
    /// The other variable that the provider's own SDK takes a key from.
    pub other_key_variable: Option<&'static str>,
    pub url_variable: &'static str,
    /// Empty where each user has an address of their own.
    pub default_url: &'static str,
    /// What the provider's own SDK puts between a base URL and an endpoint.
    version_path: &'static [&'static str],
    pub default_model: Option<&'static str>,
    pub(crate) wire: Wire,
    /// Its users run it themselves, so it needs no key, and says which models it has.
    pub is_local: bool,
}

/// A provider of Chat Completions, whose variables start with `$prefix`.
macro_rules! provider {
    ($name:literal, $title:literal, $prefix:literal, $url:literal, $version_path:expr, $model:expr) => {
        Provider {
            name: $name,
            title: $title,
            key_variable: concat!($prefix, "_API_KEY"),
            other_key_variable: None,
            url_variable: concat!($prefix, "_BASE_URL"),
            default_url: $url,
            version_path: &$version_path,
            default_model: $model,
            wire: Wire::Chat,
            is_local: false,
        }
    };
}

const OPENAI: Provider = Provider {
    wire: Wire::Responses,
    ..provider!("openai", "OpenAI", "OPENAI", "https://api.openai.com/v1", [], Some("gpt-6.1-sol"))
};
/// What a table of the user's is, unless it names a preset.
pub(crate) static COMPATIBLE: Provider = provider!("", "", "", "", [], None);

/// The providers, in the order in which a default is chosen.
#[rustfmt::skip]
pub static PROVIDERS: [Provider; 15] = [
    Provider {
        wire: Wire::Anthropic,
        other_key_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        ..provider!("anthropic", "Anthropic", "ANTHROPIC", "https://api.anthropic.com", ["v1"], Some("claude-sonnet-5-5"))
    },
    OPENAI,
    Provider { name: "openai-responses", default_model: None, ..OPENAI },
    Provider {
        wire: Wire::Gemini,
        other_key_variable: Some("GOOGLE_API_KEY"),
        ..provider!("gemini", "Gemini", "GEMINI", "https://generativelanguage.googleapis.com", ["v1beta"], Some("gemini-3.8-flash"))
    },
    provider!("groq", "Groq", "GROQ", "https://api.groq.com", ["openai", "v1"], Some("openai/gpt-oss-120b")),
    provider!("openrouter", "OpenRouter", "OPENROUTER", "https://openrouter.ai/api/v1", [], Some("anthropic/claude-sonnet-5")),
    Provider { is_local: true, ..provider!("ollama", "Ollama", "OLLAMA", "http://127.0.0.1:11434", ["v1"], None) },
    Provider { is_local: true, ..provider!("llamacpp", "llama.cpp", "LLAMACPP", "http://127.0.0.1:8080", ["v1"], None) },
    Provider { is_local: true, ..provider!("lmstudio", "LM Studio", "LMSTUDIO", "http://127.0.0.1:1234", ["v1"], None) },
    provider!("deepseek", "DeepSeek", "DEEPSEEK", "https://api.deepseek.com", [], Some("deepseek-flash")),
    provider!("xai", "xAI", "XAI", "https://api.x.ai", ["v1"], Some("grok-4.7")),
    provider!("mistral", "Mistral", "MISTRAL", "https://api.mistral.ai", ["v1"], Some("mistral-medium-latest")),
    Provider {
        url_variable: "AZURE_OPENAI_ENDPOINT",
        other_key_variable: Some("AZURE_OPENAI_AD_TOKEN"),
        ..provider!("azure", "Azure OpenAI", "AZURE_OPENAI", "", ["openai", "v1"], None)
    },
    Provider {
        other_key_variable: Some("AWS_BEARER_TOKEN_BEDROCK"),
        ..provider!("bedrock", "Bedrock", "BEDROCK", "https://bedrock-mantle.us-east-1.api.aws", [], Some("anthropic.claude-sonnet-5-5"))
    },
    provider!("vertex", "Vertex AI", "VERTEX", "https://aiplatform.googleapis.com/v1", [], Some("gemini-3.8-flash")),
];

impl Provider {
    /// The provider of this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Provider, ChoiceError> {
        let found = PROVIDERS.iter().find(|provider| provider.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| ChoiceError::UnknownProvider { name: name.into() })
    }

    /// The URL that endpoints are appended to, so it ends in a slash. `None` if `text` is malformed.
    pub(crate) fn base_url(&self, text: &str) -> Option<Url> {
        // Ollama's own tools take a bare `host:port`.
        let scheme = if self.is_local && !text.contains("://") { "http://" } else { "" };
        let mut url = Url::parse(&format!("{scheme}{text}")).ok()?;
        if !matches!(url.scheme(), "http" | "https") || url.fragment().is_some() {
            return None;
        }
        let path = url.path().trim_end_matches('/').to_owned();
        let versioned = matches!(path.rsplit('/').next(), Some("v1" | "v1beta" | "v1alpha"));
        url.set_path(&path);
        let missing = if versioned { &[] } else { self.version_path };
        url.path_segments_mut().ok()?.pop_if_empty().extend(missing).push("");
        Some(url)
    }

    /// The clouds' addresses depend on the variables that their own tools read.
    pub(crate) fn own_url<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> String {
        let plain =
            |name| variable(name).filter(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
        let location = plain("GOOGLE_CLOUD_LOCATION").unwrap_or("global");
        match (self.name, plain("AWS_REGION").or(plain("AWS_DEFAULT_REGION")), plain("GOOGLE_CLOUD_PROJECT"))
        {
            ("bedrock", Some(region), _) => format!("https://bedrock-mantle.{region}.api.aws"),
            ("vertex", _, Some(project)) => {
                let host = match location {
                    "global" => "aiplatform".to_owned(),
                    "us" | "eu" => format!("aiplatform.{location}.rep"),
                    _ => format!("{location}-aiplatform"),
                };
                format!("https://{host}.googleapis.com/v1/projects/{project}/locations/{location}")
            }
            _ => self.default_url.to_owned(),
        }
    }

    pub(crate) fn wire_for(&self, id: &str, url: &Url) -> Wire {
        // From GPT-5 on, OpenAI's models take tools with reasoning only in its newer format.
        let version = id.trim_start_matches("ft:").trim_start_matches("openai.").strip_prefix("gpt-");
        let is_openais = version.is_some_and(|rest| rest.starts_with(['5', '6', '7', '8', '9']))
            || url.host_str().is_some_and(|host| host.ends_with("api.openai.com"));
        match self.name {
            "bedrock" | "vertex" if id.contains("claude") => Wire::Anthropic,
            "vertex" => Wire::Gemini,
            "openai" | "azure" | "bedrock" | "" if is_openais => Wire::Responses,
            "openai" => Wire::Chat,
            _ => self.wire,
        }
    }
}

/// No variant holds the value of a key or URL variable, since either may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChoiceError {
    #[error(
        "No model provider is configured: run `marina init`, or set ANTHROPIC_API_KEY, OPENAI_API_KEY, \
         GEMINI_API_KEY, GROQ_API_KEY, OPENROUTER_API_KEY or MARINA_DEFAULT_MODEL=ollama/<id>"
    )]
    NoProvider,
    #[error("{model} needs a key: run `marina init`, or set {variable}")]
    MissingKey { model: String, variable: String },
    #[error("{model} needs the address of its server: set {place}")]
    MissingUrl { model: String, place: String },
    #[error(
        "The stored key is not for the server in {url_variable}: unset that, set {variable} too, or store both with \
         `marina init --base-url`"
    )]
    StrangeServer { variable: String, url_variable: String },
    #[error(
        "Unknown model provider \"{name}\": add a [providers.{name}] table, or use one of {}",
        provider_names()
    )]
    UnknownProvider { name: String },
    #[error("\"{model}\" does not name a model: write provider/model-id, with one of {}", provider_names())]
    MalformedModel { model: String },
    #[error("{variable} holds characters that no key has: set it again")]
    MalformedKey { variable: String },
    #[error("{variable} is not a base URL: write it like {}", if example.is_empty() { "https://models.example.com/v1" } else { example })]
    MalformedUrl { variable: String, example: &'static str },
}

fn provider_names() -> String {
    PROVIDERS.each_ref().map(|provider| provider.name).join(", ")
}
