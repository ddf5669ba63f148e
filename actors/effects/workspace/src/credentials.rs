//! Files that usually hold a secret, which are known by their names, and the secrets in them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use marina_engine::project::diff::{Diff, FilePatch};
use marina_process::{SHORTEST_SECRET_BYTES, names_credential};
use regex::Regex;

use crate::limits::{MAX_CREDENTIAL_FILE_BYTES, MAX_CREDENTIAL_SEARCH_PATHS};

/// Matches a credential file's name in lower case.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ (?:
          \.(env|envrc|flaskenv|dev\.vars|secrets?) ([._-].*)? | .*\.env
        | (.*[._-])? (secrets?|credentials) (\.[^.]+)? \.(toml|ya?ml|json|ini|cfg|conf|properties|txt)
        | .*\.(tfvars|tfstate) (\.json|\.backup)? | .*\.(pem|key|p12|pfx|ppk|jks|keystore)
        | \.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials) | _netrc | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    ) $";
    Regex::new(pattern).expect("the pattern is a constant")
});
/// A name with its value, as shells, TOML, YAML, JSON and `.netrc` write them.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) (?: (?<name> [\w.-]+ ) ["']? [\t\x20]* [=:] | \b (?<word> password ) [\t\x20] ) [\t\x20]* (?: [|>] -? \r? \n \x20+ )?
          (?: "(?<double> (?:[^"\\]|\\.)* )" | '(?<single> [^']* )' | (?<bare> [^\s"'{] [^\r\n]*? ) [\t\x20]* (?: \x20\# | \r | \n | $ ) )"#;
    Regex::new(pattern).expect("the pattern is a constant")
});
/// What is a secret by its place: a URL's password or token, the last field of a `.pgpass`, or the body of a private key.
static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xmR) :// [^\s/:@]* : ( [^\s/]+ ) @ | :// ( \w{20,} ) @
        | ^ [^:\s]+ : [\d*]+ : [^:\s]+ : [^:\s]+ : ( .+ ) $ | PRIVATE\x20KEY----- ( [\w\s+/=]+ )";
    Regex::new(pattern).expect("the pattern is a constant")
});
const PLACES: [&str; 4] =
    [".aws/credentials", ".docker/config.json", ".kube/config", ".cargo/credentials.toml"];
/// As a part of a name, these mark a file that is meant to be shared.
const EXAMPLE_MARKS: [&str; 4] = ["example", "sample", "template", "dist"];

pub fn is_shaped(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    NAME.is_match(&name) && !name.split(['.', '-', '_']).any(|part| EXAMPLE_MARKS.contains(&part))
        || PLACES.iter().any(|place| place.ends_with(&name) && path.ends_with(place))
}

/// Such files under `root`, ignored or not, as paths from it. Of too many paths, the deepest go unseen.
pub(crate) fn files_under(root: &Path, is_passed_over: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (mut pending, mut seen, mut files) = (VecDeque::from([PathBuf::from(root)]), 0, Vec::new());
    while let Some(dir) = pending.pop_front().filter(|_| seen < MAX_CREDENTIAL_SEARCH_PATHS) {
        for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
            seen += 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.extend(Some(path).filter(|dir| !is_passed_over(dir)));
            } else if is_shaped(&path) {
                files.extend(path.strip_prefix(root).map(PathBuf::from));
            }
        }
    }
    files
}

/// Empty for a file that is too large, or cannot be read.
pub(crate) fn text_of(file: &Path) -> String {
    let is_fit = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_CREDENTIAL_FILE_BYTES);
    String::from_utf8_lossy(&is_fit.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default())
        .into_owned()
}

pub(crate) fn names_a_secret(text: &str) -> bool {
    !long_enough(named_secrets(text)).is_empty()
}

pub(crate) fn secrets_in(text: &str) -> Vec<String> {
    [long_enough(named_secrets(text)), unnamed_secrets(text)].concat()
}

pub(crate) fn unnamed_secrets(text: &str) -> Vec<String> {
    // Every match has one of these. Most starts meet none, and are spared the 8 ms of building the pattern.
    if !text.contains('@') && text.matches(':').count() < 4 && !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    long_enough(UNNAMED.captures_iter(text).flat_map(|found| found.extract::<1>().1[0].lines()).collect())
}

fn long_enough(secrets: Vec<&str>) -> Vec<String> {
    secrets
        .into_iter()
        .filter(|secret| secret.chars().count() >= SHORTEST_SECRET_BYTES)
        .map(str::to_owned)
        .collect()
}

fn named_secrets(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for found in SETTING.captures_iter(text) {
        let group = |names: &[&str]| names.iter().find_map(|name| found.name(name)).map(|it| it.as_str());
        let name = group(&["name", "word"]).unwrap_or_default().replace(['.', '-'], "_").to_ascii_uppercase();
        let value = group(&["double", "single", "bare"]).unwrap_or_default();
        if names_credential(name.as_ref()) || name.ends_with("_PWD") {
            secrets.extend(value.lines());
            // A shell ends a bare value where dotenv files do not.
            secrets.extend(group(&["bare"]).and_then(|line| Some(line.split_once([' ', ';'])?.0)));
        }
        secrets.extend(named_secrets(value));
    }
    secrets
}

/// Keeps the header of each such file, and none of its lines.
pub(crate) fn withhold(mut diff: Diff) -> Diff {
    for patch in diff.patches.iter_mut().filter(|patch| is_shaped(Path::new(&patch.path))) {
        *patch = FilePatch { path: patch.path.clone(), ..FilePatch::default() };
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_a_long_value_under_a_secrets_name_or_in_a_url() {
        for (text, expected) in [
            (
                "\u{feff}export MAIL_PASSWORD=marmalade\r\nDEBUG=true\r\nHOST=shop.example\r\n",
                &["marmalade"][..],
            ),
            (
                "API_KEY=short\nSECRET_KEY='two words' # why\nTOKEN=one-token # why",
                &["two words", "one-token"],
            ),
            ("DATABASE_URL=\"postgres://shop:p@ss-word@db/shop\"", &["p@ss-word"]),
            ("[db]\npassword = \"in-a-table\"\n", &["in-a-table"]),
            ("db:\n  api-key: in-a-mapping\n", &["in-a-mapping"]),
            (r#"{"db": {"user": "shopkeeper", "clientSecret": "in-an-object"}}"#, &["in-an-object"]),
            ("machine shop.example login me password in-a-netrc\n", &["in-a-netrc"]),
            (
                "export A_TOKEN=first-word B=2\nDB_PWD=[bracketed",
                &["first-word B=2", "first-word", "[bracketed"],
            ),
            ("url = https://twenty_letters_or_more@git.example/a", &["twenty_letters_or_more"]),
            ("password: |\n  in-a-block\n", &["in-a-block"]),
            ("db:5432:shop:me:in-a-pgpass\r\n", &["in-a-pgpass"]),
            (
                "-----BEGIN PRIVATE KEY-----\nfirst+line\nsecond/line=\n-----END PRIVATE KEY-----\n",
                &["first+line", "second/line="],
            ),
        ] {
            assert_eq!(secrets_in(text), expected, "{text}");
        }
    }

    #[test]
    fn secrets_are_told_from_their_lookalikes() {
        let secret = [
            ".env",
            "api/.env.local",
            ".ENV",
            ".npmrc",
            "tls/site.key",
            "id_rsa",
            "a/.aws/credentials",
            ".envrc",
            ".env-prod",
            ".dev.vars",
            "prod.env",
            ".flaskenv",
            ".streamlit/secrets.toml",
            "prod.auto.tfvars",
            "terraform.tfstate",
        ];
        let harmless = [
            ".env.example",
            ".env.local.sample",
            ".env.template",
            "example.env",
            "secrets.py",
            "env.py",
            "id_rsa.pub",
            "monkey",
            "config",
        ];
        let shaped: Vec<_> =
            secret.into_iter().chain(harmless).filter(|path| is_shaped(path.as_ref())).collect();
        assert_eq!(shaped, secret);
    }
}
