//! HTTP clients, each built when a request first needs it and then kept for its connections.

use std::sync::OnceLock;
use std::time::Duration;

use marina_engine::base::address::is_local;
use url::Url;

use crate::failure::Fault;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// Indexed by whether the server uses TLS, then by whether it is on this machine.
#[derive(Default)]
pub(crate) struct Clients([[OnceLock<genai::Client>; 2]; 2]);

impl Clients {
    pub(crate) fn get(&self, url: &Url) -> Result<&genai::Client, Fault> {
        let tls = url.scheme() == "https";
        let local = is_local(url);
        let slot = &self.0[usize::from(tls)][usize::from(local)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let client = build(tls, local)?;
        Ok(slot.get_or_init(|| client))
    }
}

fn build(tls: bool, local: bool) -> Result<genai::Client, Fault> {
    // Fails only if the process has a provider already, which then serves.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("marina/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_LIMIT)
        .retry(reqwest::retry::never())
        // A redirect to another host would take `x-api-key` along.
        .redirect(reqwest::redirect::Policy::none());
    if !tls {
        // Skips loading the system's certificates.
        builder = builder.tls_certs_only([]);
    }
    if local {
        builder = builder.no_proxy();
    }
    let http = builder.build().map_err(|error| Fault::unsendable(&error))?;
    Ok(genai::Client::builder().with_reqwest(http).build()?)
}
