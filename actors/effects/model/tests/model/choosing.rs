use crate::models;

#[test]
fn the_request_wins_then_the_default_then_the_first_provider_with_a_key() {
    let mut env = vec![("ANTHROPIC_API_KEY", " \n"), ("GROQ_API_KEY", "q"), ("GEMINI_API_KEY", "g")];
    assert_eq!(models(&env).choose(None).unwrap(), "gemini/gemini-3.8-flash");
    let shared = [("ANTHROPIC_AUTH_TOKEN", "t"), ("GOOGLE_API_KEY", "g"), ("GROQ_API_KEY", "q")];
    assert_eq!(models(&shared).choose(None).unwrap(), "groq/openai/gpt-oss-120b");
    assert_eq!(models(&shared[1..2]).choose(None).unwrap(), "gemini/gemini-3.8-flash");
    env.push(("MARINA_DEFAULT_MODEL", "ollama/qwen3:4b"));
    assert_eq!(models(&env).choose(None).unwrap(), "ollama/qwen3:4b");
    assert_eq!(models(&env).choose(Some("GroQ/Meta/Llama")).unwrap(), "groq/Meta/Llama");
}

#[test]
fn a_model_that_cannot_be_asked_is_refused_with_the_way_forward() {
    let providers = "anthropic, openai, openai-responses, gemini, groq, openrouter, ollama, llamacpp, lmstudio, deepseek, xai, mistral, azure, bedrock, vertex";
    let models = models(&[("GROQ_BASE_URL", "localhost:1"), ("GEMINI_API_KEY", "a\nb")]);
    for (model, message) in [
        ("openai/m", "openai/m needs a key: run `marina init`, or set OPENAI_API_KEY".to_owned()),
        (
            "acme/m",
            format!(
                "Unknown model provider \"acme\": add a [providers.acme] table, or use one of {providers}"
            ),
        ),
        (
            "groq/",
            format!("\"groq/\" does not name a model: write provider/model-id, with one of {providers}"),
        ),
        ("azure/m", "azure/m needs the address of its server: set AZURE_OPENAI_ENDPOINT".into()),
        ("groq/m", "GROQ_BASE_URL is not a base URL: write it like https://api.groq.com".into()),
        ("gemini/m", "GEMINI_API_KEY holds characters that no key has: set it again".into()),
    ] {
        assert_eq!(models.choose(Some(model)).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_compatible_server_needs_a_model_but_no_key() {
    let models = models(&[("OPENAI_BASE_URL", "http://server.invalid/v1")]);
    assert_eq!(models.choose(None), Err(marina_model::ChoiceError::NoProvider));
    assert_eq!(models.choose(Some("openai/m")).unwrap(), "openai/m");
}

#[test]
fn keys_are_listed_for_redaction_and_never_debug_printed() {
    let models = models(&[("OPENAI_API_KEY", " sk-one\n"), ("GROQ_API_KEY", "sk-two")]);
    assert_eq!(models.secrets(), ["sk-two", "sk-one"]);
    assert!(!format!("{models:?}").contains("sk-"));
}
