//! Sends a candidate's checks to workers on other machines, through Temporal.
//!
//! Each request is one workflow, under the request's own id, with one activity that is never retried. A [`Sender`]
//! starts it and reads its history; [`serve`] is the worker's side. Only jobs and receipts pass through here.

mod sender;
mod worker;
mod workflow;

use std::time::Duration;

use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, RetryOptions, TlsOptions, Url,
};

pub use self::sender::Sender;
pub use self::worker::serve;

const CONNECT_TIME: Duration = Duration::from_secs(5);

/// How to reach Temporal.
#[derive(Clone)]
pub struct Server {
    /// An `http` or `https` URL.
    pub address: String,
    pub namespace: String,
    pub api_key: Option<String>,
}

impl Server {
    async fn connect(&self, identity: &str) -> Result<Client, String> {
        let failed = |why: &dyn std::fmt::Display| {
            format!(
                "Cannot reach Temporal at {}: {why}. MARINA_TEMPORAL_ADDRESS names the server.",
                self.address
            )
        };
        let url = Url::parse(&self.address).map_err(|why| failed(&why))?;
        let tls = (url.scheme() == "https").then(TlsOptions::default);
        let options = ConnectionOptions::new(url)
            .identity(identity.to_owned())
            .maybe_tls_options(tls)
            .maybe_api_key(self.api_key.clone())
            .connect_timeout(CONNECT_TIME)
            .dns_load_balancing(None)
            .retry_options(RetryOptions::builder().max_retries(3).build());
        let connection = Connection::connect(options.build()).await.map_err(|why| failed(&cause(&why)))?;
        Client::new(connection, ClientOptions::new(&self.namespace).build()).map_err(|why| failed(&why))
    }
}

/// The outer errors say only which layer failed.
fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
