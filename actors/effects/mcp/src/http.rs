//! A server at a URL.

use marina_engine::base::address::is_local;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use crate::MESSAGE_BYTES;

/// The error never quotes the text, which may hold a secret.
pub fn validate_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err("must start with http:// or https://".to_owned()),
        Err(why) => Err(format!("is not a URL: {why}")),
    }
}

pub fn validate_header(name: &str, value: &str) -> Result<(), String> {
    header(name, value).map(drop)
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let name = name.parse().map_err(|_| "cannot be the name of an HTTP header")?;
    let mut value: HeaderValue = value.parse().map_err(|_| "holds a character that no HTTP header can")?;
    value.set_sensitive(true);
    Ok((name, value))
}

pub(crate) fn transport(
    url: &Url,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    // Fails only if the process has a provider already, which then serves.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("marina/", env!("CARGO_PKG_VERSION")))
        .retry(reqwest::retry::never())
        // A redirect to another host would take the headers along.
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() != "https" {
        // Skips loading the system's certificates.
        builder = builder.tls_certs_only([]);
    }
    if is_local(url) {
        builder = builder.no_proxy();
    }
    let headers = headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_, _>>()?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .max_sse_event_size(MESSAGE_BYTES)
        .max_json_response_size(MESSAGE_BYTES)
        // A server that has forgotten the session turns the request away unread, so it can be sent again.
        .reinit_on_expired_session(true);
    Ok(StreamableHttpClientTransport::with_client(builder.build().map_err(|why| why.to_string())?, config))
}
