//! What a child inherits of Marina's environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Nobody is there to answer, so whatever would ask fails at once.
pub(crate) const NO_PROMPTS: [(&str, &str); 10] = [
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];

const CREDENTIAL_PARTS: [&str; 10] = [
    "API_KEY",
    "APIKEY",
    "ACCESS_KEY",
    "PRIVATE_KEY",
    "_SECRET",
    "_TOKEN_",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
];
const CREDENTIAL_ENDINGS: [&str; 7] =
    ["TOKEN", "SECRET", "_KEY", "_PAT", "_PASS", "_AUTH", "_CUSTOM_HEADERS"];

/// A shorter value is a placeholder such as `ollama`, which ordinary text contains too, so it is never
/// searched for or masked.
pub const SHORTEST_SECRET_BYTES: usize = 8;

/// The variables that Marina has and that its children do not inherit.
pub fn withheld_variables() -> Vec<String> {
    let variables: Vec<_> = std::env::vars_os().collect();
    secret_names(&variables).into_iter().map(|name| name.to_string_lossy().into_owned()).collect()
}

/// The names of the variables that are named like a credential or hold a copy of an API key.
pub(crate) fn secret_names(variables: &[(OsString, OsString)]) -> Vec<&OsStr> {
    let keys: Vec<&[u8]> = variables
        .iter()
        .filter(|(name, value)| {
            comparable(name).ends_with("_API_KEY") && value.len() >= SHORTEST_SECRET_BYTES
        })
        .map(|(_, value)| value.as_bytes())
        .collect();
    let holds_key =
        |value: &OsStr| keys.iter().any(|key| value.as_bytes().windows(key.len()).any(|part| part == *key));
    variables
        .iter()
        .filter(|(name, value)| names_credential(name) || holds_key(value))
        .map(|(name, _)| name.as_os_str())
        .collect()
}

/// Whether a variable of this name is taken to hold a secret.
pub fn names_credential(name: &OsStr) -> bool {
    let name = comparable(name);
    CREDENTIAL_PARTS.iter().any(|part| name.contains(part))
        || CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The leading underscore lets a pattern match a first word as it matches any other.
fn comparable(name: &OsStr) -> String {
    format!("_{}", name.to_string_lossy().to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_and_copies_of_keys_are_secret_and_lookalikes_are_not() {
        let cases = [
            ("ACME_API_KEY", "made-up-key", true),
            ("local_api_key", "short", true),
            ("GH_TOKEN", "x", true),
            ("npm_config__authToken", "x", true),
            ("SECRET_KEY_BASE", "x", true),
            ("PGPASSWORD", "x", true),
            ("AWS_ACCESS_KEY_ID", "x", true),
            ("HEADERS", "Bearer made-up-key;", true),
            ("STORY", "a short one", false),
            ("TOKENIZERS_PARALLELISM", "false", false),
            ("SSH_AUTH_SOCK", "x", false),
            ("PATH", "/bin", false),
        ];
        let variables: Vec<_> = cases.iter().map(|(name, value, _)| (name.into(), value.into())).collect();
        let expected: Vec<_> = cases.iter().filter(|case| case.2).map(|case| case.0).collect();
        assert_eq!(secret_names(&variables), expected);
    }
}
