//! What is fixed about each provider.

use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

pub struct Provider {
    pub name: &'static str,
    pub title: &'static str,
    pub key_variable: &'static str,
    pub url_variable: &'static str,
    pub default_url: &'static str,
    /// What the provider's own SDK puts between a base URL and an endpoint.
    version_path: &'static [&'static str],
    pub default_model: Option<&'static str>,
    pub(crate) wire: Wire,
}

const OPENAI: Provider = Provider {
    name: "openai",
    title: "OpenAI",
    key_variable: "OPENAI_API_KEY",
    url_variable: "OPENAI_BASE_URL",
    default_url: "https://api.openai.com/v1",
    version_path: &[],
    default_model: Some("gpt-6.1-sol"),
    wire: Wire::Responses,
};

/// The providers, in the order in which a default is chosen.
pub static PROVIDERS: [Provider; 7] = [
    Provider {
        name: "anthropic",
        title: "Anthropic",
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: "https://api.anthropic.com",
        version_path: &["v1"],
        default_model: Some("claude-sonnet-5-5"),
        wire: Wire::Anthropic,
    },
    OPENAI,
    Provider { name: "openai-responses", default_model: None, ..OPENAI },
    Provider {
        name: "gemini",
        title: "Gemini",
        key_variable: "GEMINI_API_KEY",
        url_variable: "GEMINI_BASE_URL",
        default_url: "https://generativelanguage.googleapis.com",
        version_path: &["v1beta"],
        default_model: Some("gemini-3.8-flash"),
        wire: Wire::Gemini,
    },
    Provider {
        name: "groq",
        title: "Groq",
        key_variable: "GROQ_API_KEY",
        url_variable: "GROQ_BASE_URL",
        default_url: "https://api.groq.com",
        version_path: &["openai", "v1"],
        default_model: Some("openai/gpt-oss-120b"),
        wire: Wire::Chat,
    },
    Provider {
        name: "openrouter",
        title: "OpenRouter",
        key_variable: "OPENROUTER_API_KEY",
        url_variable: "OPENROUTER_BASE_URL",
        default_url: "https://openrouter.ai/api/v1",
        version_path: &[],
        default_model: Some("anthropic/claude-sonnet-5"),
        wire: Wire::Chat,
    },
    Provider {
        name: "ollama",
        title: "Ollama",
        key_variable: "OLLAMA_API_KEY",
        url_variable: "OLLAMA_BASE_URL",
        default_url: "http://127.0.0.1:11434",
        version_path: &["v1"],
        default_model: None,
        wire: Wire::Chat,
    },
];

impl Provider {
    /// The provider of this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Provider, ChoiceError> {
        let found = PROVIDERS.iter().find(|provider| provider.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| ChoiceError::UnknownProvider { name: name.into() })
    }

    pub fn is_ollama(&self) -> bool {
        self.name == "ollama"
    }

    /// The URL that endpoints are appended to, so it ends in a slash. `None` if `text` is malformed.
    pub(crate) fn base_url(&self, text: &str) -> Option<Url> {
        // Ollama's own tools take a bare `host:port`.
        let scheme = if self.is_ollama() && !text.contains("://") { "http://" } else { "" };
        let mut url = Url::parse(&format!("{scheme}{text}")).ok()?;
        // genai keeps a query, such as Azure's `api-version`, only in OpenAI's two formats.
        let query_is_lost = url.query().is_some() && matches!(self.wire, Wire::Anthropic | Wire::Gemini);
        if !matches!(url.scheme(), "http" | "https") || url.fragment().is_some() || query_is_lost {
            return None;
        }
        let path = url.path().trim_end_matches('/').to_owned();
        let versioned = matches!(path.rsplit('/').next(), Some("v1" | "v1beta" | "v1alpha"));
        url.set_path(&path);
        let missing = if versioned { &[] } else { self.version_path };
        url.path_segments_mut().ok()?.pop_if_empty().extend(missing).push("");
        Some(url)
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
    MissingKey { model: String, variable: &'static str },
    #[error(
        "The stored key is not for the server in {url_variable}: unset that, set {variable} too, or store both with \
         `marina init --base-url`"
    )]
    StrangeServer { variable: &'static str, url_variable: &'static str },
    #[error("Unknown model provider \"{name}\": use one of {}", provider_names())]
    UnknownProvider { name: String },
    #[error("\"{model}\" does not name a model: write provider/model-id, with one of {}", provider_names())]
    MalformedModel { model: String },
    #[error("{variable} holds characters that no key has: set it again")]
    MalformedKey { variable: &'static str },
    #[error("{variable} is not a base URL: write it like {example}")]
    MalformedUrl { variable: &'static str, example: &'static str },
}

fn provider_names() -> String {
    PROVIDERS.each_ref().map(|provider| provider.name).join(", ")
}
