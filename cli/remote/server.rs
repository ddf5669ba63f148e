//! A server's address, spelt one way, so that a credential goes only to the server that issued it.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Fault;

/// Without the final `/ws`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Server(String);

impl Server {
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let malformed = || Fault::Url(text.to_owned());
        let (scheme, rest) = text.split_once("://").unwrap_or(("ws", text));
        let scheme = match scheme {
            "ws" | "http" => "ws",
            "wss" | "https" => "wss",
            _ => return Err(malformed()),
        };
        let mut url = Url::parse(&format!("{scheme}://{rest}")).map_err(|_| malformed())?;
        if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
            return Err(malformed());
        }
        // With TLS the name stays, since the certificate is for the name.
        if scheme == "ws" && url.host_str() == Some("localhost") {
            url.set_host(Some("127.0.0.1")).map_err(|_| malformed())?;
        }
        let path = url.path().trim_end_matches('/');
        let base = path.strip_suffix("/ws").unwrap_or(path);
        Ok(Self(format!("{}{base}", url.origin().ascii_serialization())))
    }

    pub(super) fn socket_url(&self) -> String {
        format!("{self}/ws")
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_server_are_equal() {
        let parse = |text| Server::parse(text).ok().map(|server| server.to_string());
        for text in ["localhost:7", "ws://127.0.0.1:7/", "http://LOCALHOST:7/ws", "ws://127.0.0.1:7/ws/"] {
            assert_eq!(parse(text).as_deref(), Some("ws://127.0.0.1:7"), "{text}");
        }
        assert_eq!(parse("https://a.example:443/team/ws").as_deref(), Some("wss://a.example/team"));
        assert_eq!(parse("ws://ws").as_deref(), Some("ws://ws"));
        assert_eq!(["ftp://a", "ws://", "ws://me@a", "ws://a?token=1"].map(parse), [None, None, None, None]);
    }
}
