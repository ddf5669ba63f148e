//! Asking a URL what it holds now.

use marina_http::{Clients, root_cause};
use sha2::{Digest, Sha256};
use url::Url;

use crate::Error;

const BODY_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Pages(Clients);

impl Pages {
    /// The status of a GET, and the SHA-256 of its body. The body itself goes nowhere.
    pub async fn look(&self, url: &str) -> Result<(u16, String), Error> {
        let url = Url::parse(url).map_err(|why| Error::Request(why.to_string()))?;
        let failed = |error| Error::Request(root_cause(&error));
        let client = self.0.get(&url, marina_http::anonymous).map_err(failed)?;
        let mut response = client.get(url).send().await.map_err(failed)?;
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
}
