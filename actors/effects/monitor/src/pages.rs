//! Asking a URL what it holds now.

use std::sync::OnceLock;

use marina_engine::base::address::is_local;
use reqwest::Client;
use sha2::{Digest, Sha256};
use url::Url;

use crate::Error;

const BODY_BYTES: usize = 4 << 20;

/// A client for other machines and one for this machine, which no proxy can reach. Each is built on first use.
#[derive(Default)]
pub struct Pages([OnceLock<Client>; 2]);

impl Pages {
    /// The status of a GET, and the SHA-256 of its body. The body itself goes nowhere.
    pub async fn look(&self, url: &str) -> Result<(u16, String), Error> {
        let url = Url::parse(url).map_err(|why| Error::Request(why.to_string()))?;
        let mut response = self.client(&url)?.get(url).send().await.map_err(failed)?;
        let (mut digest, mut bytes) = (Sha256::new(), 0);
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bytes += chunk.len();
            if bytes > BODY_BYTES {
                return Err(Error::TooLong(BODY_BYTES >> 20));
            }
            digest.update(chunk);
        }
        Ok((response.status().as_u16(), hex::encode(digest.finalize())))
    }

    fn client(&self, url: &Url) -> Result<&Client, Error> {
        let is_local = is_local(url);
        let slot = &self.0[usize::from(is_local)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // Fails only if the process has a provider already, which then serves.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder().user_agent(concat!("marina/", env!("CARGO_PKG_VERSION")));
        let client = if is_local { builder.no_proxy() } else { builder }.build().map_err(failed)?;
        Ok(slot.get_or_init(|| client))
    }
}

/// The innermost cause is the one that says what happened.
fn failed(error: reqwest::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Error::Request(causes.last().map(ToString::to_string).unwrap_or_default())
}
