//! Where the dashboard is, as one connection would reach it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use marina_engine::base::refusal::Refusal;

#[derive(Clone, Default)]
pub(crate) enum DashboardAddress {
    /// The world ends with the connection's command.
    #[default]
    None,
    /// The address that the connection itself came by.
    At(String),
    /// An open folder listens on loopback only once someone has asked for its dashboard.
    Local(Arc<dyn Fn() -> io::Result<SocketAddr> + Send + Sync>),
}

impl DashboardAddress {
    /// A fragment is never sent to a server or a proxy, so it is in nobody's log.
    pub(super) fn link(&self, pass: &str) -> Result<String, Refusal> {
        let base = match self {
            Self::At(base) => base.clone(),
            Self::Local(listen) => {
                let failed =
                    |cause| Refusal::Broken(format!("The dashboard cannot listen on loopback: {cause}"));
                format!("http://{}", listen().map_err(failed)?)
            }
            Self::None => {
                let why = "No Marina stays open here to serve a dashboard, or this is a dry run. Run `marina` and type /dashboard, \
                           or run this again beside `marina serve .`.";
                return Err(Refusal::Declined(why.to_owned()));
            }
        };
        Ok(format!("{base}/#view={pass}"))
    }
}
