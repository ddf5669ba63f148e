//! A server at a URL.

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use crate::MESSAGE_BYTES;

const MAX_REDIRECTS: usize = 5;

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
    // The headers may hold a credential, which must reach no other origin.
    let origin = url.origin();
    let within_origin = Policy::custom(move |next| {
        if next.url().origin() == origin && next.previous().len() <= MAX_REDIRECTS {
            next.follow()
        } else {
            next.stop()
        }
    });
    let client = marina_http::for_api(url).redirect(within_origin).build().map_err(|why| why.to_string())?;
    let headers = headers.iter().map(|(name, value)| header(name, value)).collect::<Result<_, _>>()?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .max_sse_event_size(MESSAGE_BYTES)
        .max_json_response_size(MESSAGE_BYTES)
        // A server that has forgotten the session turns the request away unread, so it can be sent again.
        .reinit_on_expired_session(true);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
