//! Where the dashboard is, as one connection would reach it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use marina_actors::{Marina, Preferences};
use marina_engine::refusal::Refusal;
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::{Access, Gateway, Hosts, Limits, Listener, Settings};

#[derive(Clone, Default)]
pub(crate) enum Door {
    /// The world ends with the connection's command.
    #[default]
    Shut,
    /// The address that the connection itself came by.
    At(String),
    /// An open folder listens on loopback only once someone has asked for its dashboard.
    Local(Arc<Local>),
}

pub(crate) struct Local {
    marina: Marina,
    preferences: Preferences,
    listening: Mutex<Option<(SocketAddr, Gateway)>>,
}

impl Door {
    /// Views get the model and the profile in `preferences`.
    pub(crate) fn local(marina: Marina, preferences: Preferences) -> Self {
        Self::Local(Arc::new(Local { marina, preferences, listening: Mutex::default() }))
    }

    /// A fragment is never sent to a server or a proxy, so it is in nobody's log.
    pub(super) fn link(&self, pass: &str) -> Result<String, Refusal> {
        let base = match self {
            Self::At(base) => base.clone(),
            Self::Local(local) => {
                let failed = |cause| {
                    Refusal::Infrastructure(format!("The dashboard cannot listen on loopback: {cause}"))
                };
                format!("http://{}", local.listen().map_err(failed)?)
            }
            Self::Shut => {
                let why = "No Marina stays open here to serve a dashboard, or this is a dry run. Run `marina` and type /dashboard, \
                           or run this again beside `marina serve .`.";
                return Err(Refusal::Outside(why.to_owned()));
            }
        };
        Ok(format!("{base}/#view={pass}"))
    }

    pub(crate) async fn close(self) {
        let listening = if let Self::Local(local) = self { local.listening.lock().take() } else { None };
        if let Some((_, gateway)) = listening {
            gateway.close().await;
        }
    }
}

impl Local {
    fn listen(&self) -> io::Result<SocketAddr> {
        let mut listening = self.listening.lock();
        if let Some((address, _)) = &*listening {
            return Ok(*address);
        }
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, listener) =
            (listener.local_addr()?, Listener::Network(TcpListener::from_std(listener)?));
        let hosts = Hosts { is_loopback: true, public: Vec::new() };
        let access = Access::Network { hosts, owner_path: None, is_by_invitation: true };
        let Preferences { model, profile, .. } = self.preferences.clone();
        let settings = Settings { access, limits: Limits::default(), model, profile };
        *listening = Some((address, Gateway::start(self.marina.clone(), listener, settings)));
        Ok(address)
    }
}
