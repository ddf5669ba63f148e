//! Every HTTP client is set up here, so that all treat TLS, proxies, redirects and retries alike.

pub mod page;
pub mod tunnel;

use std::error::Error;
use std::sync::OnceLock;

use marina_engine::base::address::is_local;
use reqwest::{Client, ClientBuilder};
use url::Url;

/// A client for requests to `url` that carry no credential. It follows redirects.
pub fn anonymous(url: &Url) -> ClientBuilder {
    // Fails only if the process has a provider already, which then serves.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(concat!("marina/", env!("CARGO_PKG_VERSION")));
    if is_local(url) { builder.no_proxy() } else { builder }
}

/// A client for the API at `url`. It never sends a request twice, and follows no redirect, which would take a
/// credential to another host.
pub fn for_api(url: &Url) -> ClientBuilder {
    let builder = anonymous(url).retry(reqwest::retry::never()).redirect(reqwest::redirect::Policy::none());
    // Without TLS, the system's certificates need not be loaded.
    if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) }
}

/// Clients that are kept for their connections, by whether the server uses TLS and whether it is on this machine.
#[derive(Default)]
pub struct Clients([[OnceLock<Client>; 2]; 2]);

impl Clients {
    /// The client for `url`. `set_up` is called only for the first URL of its kind.
    pub fn get(&self, url: &Url, set_up: fn(&Url) -> ClientBuilder) -> reqwest::Result<&Client> {
        let slot = &self.0[usize::from(url.scheme() == "https")][usize::from(is_local(url))];
        match slot.get() {
            Some(client) => Ok(client),
            None => set_up(url).build().map(|client| slot.get_or_init(|| client)),
        }
    }
}

/// The innermost cause, which says what happened. The layers above it name only Rust types and the URL.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
