//! How to reach a server, and which parts of that are secret.

use std::path::PathBuf;
use std::time::Duration;

use marina_process::{SHORTEST_SECRET_BYTES, names_credential};
use url::Url;

#[derive(Clone)]
pub struct Server {
    pub transport: Transport,
    /// The time for one exchange, once the server has started.
    pub time_limit: Duration,
}

#[derive(Clone)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)>, cwd: PathBuf },
    Http { url: Url, headers: Vec<(String, String)> },
}

impl Server {
    pub const USUAL_TIME_LIMIT: Duration = Duration::from_secs(120);

    /// The settings' secret values. Not every value is one: masking a path or a host's name would maim whatever else
    /// mentions it.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut secrets: Vec<String> = match &self.transport {
            Transport::Stdio { args, env, .. } => {
                let joined = args.iter().filter_map(|arg| arg.split_once('='));
                let apart = args.iter().zip(args.iter().skip(1)).map(|(flag, value)| (&**flag, &**value));
                let flags =
                    joined.chain(apart.filter(|(flag, _)| flag.starts_with('-') && !flag.contains('=')));
                let named = env.iter().map(|(name, value)| (&**name, &**value)).chain(flags);
                let urls =
                    env.iter().map(|(_, value)| value).chain(args).filter_map(|text| text.parse().ok());
                let in_urls = urls.flat_map(|url| secrets_in(&url));
                named.filter_map(|(name, value)| secret(name, value)).chain(in_urls).collect()
            }
            Transport::Http { url, headers } => headers
                .iter()
                .filter_map(|(name, value)| secret(name, value))
                .chain(secrets_in(url))
                .collect(),
        };
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET_BYTES);
        secrets
    }

    /// `text` without the secrets and without the URL, whose path is a key at some services.
    pub(crate) fn masked(&self, text: String) -> String {
        let text = match &self.transport {
            Transport::Http { url, .. } if url.path() != "/" => {
                text.replace(url.as_str(), &format!("{}/…", url.origin().ascii_serialization()))
            }
            _ => text,
        };
        self.secrets().iter().fold(text, |text, secret| text.replace(secret, &"*".repeat(secret.len())))
    }
}

fn secret(name: &str, value: &str) -> Option<String> {
    let name = name.to_ascii_uppercase().replace('-', "_");
    if name.ends_with("AUTHORIZATION") {
        // Without its scheme, since the token may turn up alone.
        return value.split_whitespace().last().map(str::to_owned);
    }
    let is_path = value.starts_with(['/', '~']);
    ((names_credential(name.as_ref()) || name == "COOKIE") && !is_path).then(|| value.to_owned())
}

fn secrets_in(url: &Url) -> Vec<String> {
    let in_query = url.query_pairs().filter_map(|(name, value)| secret(&name, &value));
    in_query.chain(url.password().map(str::to_owned)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
        pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
    }

    #[test]
    fn credentials_are_secret_and_paths_and_switches_are_not() {
        let secrets = |transport| Server { transport, time_limit: Duration::ZERO }.secrets();
        let env = pairs(&[
            ("ACME_TOKEN", "made-up-1"),
            ("ACME_CREDENTIALS", "/home/ada/key.json"),
            ("USE_AUTH", "true"),
            ("REGION", "north-of-here"),
            ("DATABASE", "postgres://ada:made-up-4@localhost/db"),
        ]);
        let args = ["--api-key=made-up-2", "positional", "--token", "made-up-3"].map(String::from).into();
        assert_eq!(
            secrets(Transport::Stdio { command: "x".into(), args, env, cwd: "/".into() }),
            ["made-up-1", "made-up-2", "made-up-3", "made-up-4"]
        );
        let headers = pairs(&[
            ("Authorization", "Bearer made-up-1"),
            ("X-Api-Key", "made-up-2"),
            ("X-Team", "platform"),
        ]);
        let url = "http://localhost/mcp?key=made-up-3&toolset=everything".parse().unwrap();
        assert_eq!(secrets(Transport::Http { url, headers }), ["made-up-1", "made-up-2", "made-up-3"]);
    }
}
