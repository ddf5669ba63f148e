//! Text that looks like a credential. It catches a slip, and not someone who means to hide one.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::refusal::SandboxFault;
use crate::project::check::Argv;

/// Each alternative has one group, for what stays.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    const NAME: &str = r"(?:token|secret|passw(?:or)?d|api[-_]?key|access[-_]?key|private[-_]?key)";
    let alternatives = [
        r"(authorization[\x22']?\s*[:=]\s*[\x22']?(?:bearer |basic )?)[^\s\x22',]+".to_owned(),
        format!(r"({NAME}[\x22']?(?:=|\s*:\s*[\x22']|: )[\x22']?)[^\s\x22',&$][^\s\x22',&]*"),
        format!(r"(--[a-z-]*{NAME} )[^\s$-]\S*"),
        r"(://[^/\s:@]*:)[^/\s@]+@".to_owned(),
        r"(\b)(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|AKIA)[\w-]{16,}".to_owned(),
    ];
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is a constant")
});

pub fn require_no_credential(argv: &Argv) -> Result<(), SandboxFault> {
    if CREDENTIAL.is_match(&argv.0.join(" ")) { Err(SandboxFault::Credential) } else { Ok(()) }
}

pub fn redact(text: &str) -> String {
    CREDENTIAL.replace_all(text, "$1$2$3$4${5}[redacted]").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_redacted_and_a_mere_mention_is_not() {
        for (text, redacted) in [
            ("API_KEY=abc123 ./run", "API_KEY=[redacted] ./run"),
            ("login --password hunter2", "login --password [redacted]"),
            (r#"{"accessToken": "abc", "ok": true}"#, r#"{"accessToken": "[redacted]", "ok": true}"#),
            ("Authorization: Bearer abc.def", "Authorization: Bearer [redacted]"),
            ("https://me:pw@example.com", "https://me:[redacted]example.com"),
            ("use ghp_0123456789abcdefghij", "use [redacted]"),
        ] {
            assert_eq!(redact(text), redacted);
        }
        for text in
            ["grep -r token src", "cargo test token::expiry", "pip install scikit-learn", "TOKEN=$OWN ./run"]
        {
            assert_eq!(redact(text), text);
        }
    }
}
