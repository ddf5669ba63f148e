//! A gateway that is opened on demand, for a folder's dashboard.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use marina_actors::{Marina, Preferences};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::{Access, DashboardAddress, Gateway, Hosts, Limits, Listener, Settings};

pub(crate) struct Local {
    marina: Marina,
    preferences: Preferences,
    listening: Mutex<Option<(SocketAddr, Gateway)>>,
}

impl Local {
    /// Views get the model and the profile in `preferences`.
    pub(crate) fn new(marina: Marina, preferences: Preferences) -> Arc<Self> {
        Arc::new(Self { marina, preferences, listening: Mutex::default() })
    }

    pub(crate) fn dashboard(self: &Arc<Self>) -> DashboardAddress {
        let local = self.clone();
        DashboardAddress::Local(Arc::new(move || local.listen()))
    }

    pub(crate) async fn close(&self) {
        let listening = self.listening.lock().take();
        if let Some((_, gateway)) = listening {
            gateway.close().await;
        }
    }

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
