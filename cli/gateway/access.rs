//! Who may reach a listener, and as whom.

use std::net::IpAddr;

use url::{Host, Url};

use super::DashboardAddress;

pub(crate) enum Access {
    /// A socket that only its user can open: whoever connects is the owner, or an agent of theirs.
    Private(DashboardAddress),
    Network {
        hosts: Hosts,
        /// An unguessable path, such as `/3f…`, under which the owner's name logs in without a token.
        owner_path: Option<String>,
        /// The listener takes no new names, even on loopback.
        is_by_invitation: bool,
    },
}

/// The names that a server answers to.
pub(crate) struct Hosts {
    pub(crate) is_loopback: bool,
    /// The names of a proxy in front of it, or its own in DNS.
    pub(crate) public: Vec<Host>,
}

impl Access {
    /// Whether a stranger can become a resident by naming themselves.
    pub(super) fn takes_new_names(&self) -> bool {
        matches!(self, Self::Network { hosts, is_by_invitation: false, .. } if hosts.is_loopback && hosts.public.is_empty())
    }
}

impl Hosts {
    /// Why: any web page can open a WebSocket to this machine, and its `Origin` gives it away. One whose
    /// name was rebound to this address has an `Origin` that matches, and then its `Host` gives it away.
    pub(super) fn admit(&self, host: &str, origin: Option<&str>) -> Result<(), &'static str> {
        let url = Url::parse(&format!("http://{host}")).ok();
        let Some(url) = url.filter(|url| self.is_ours(url)) else { return Err("Host") };
        let is_friendly = |origin: Url| origin.origin() == url.origin() || self.is_public(&origin);
        if origin.is_none_or(|origin| Url::parse(origin).is_ok_and(is_friendly)) {
            Ok(())
        } else {
            Err("Origin")
        }
    }

    /// Behind a proxy on this machine, the address that the proxy added last. Earlier ones are the client's word.
    pub(super) fn client_address(&self, peer: IpAddr, forwarded_for: Option<&str>) -> IpAddr {
        let forwarded = forwarded_for.filter(|_| peer.is_loopback() && !self.public.is_empty());
        forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer)
    }

    fn is_ours(&self, url: &Url) -> bool {
        match url.host() {
            _ if self.is_public(url) => true,
            Some(Host::Ipv4(address)) => address.is_loopback() || !self.is_loopback,
            Some(Host::Ipv6(address)) => address.is_loopback() || !self.is_loopback,
            host => host == Some(Host::Domain("localhost")),
        }
    }

    fn is_public(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| self.public.iter().any(|public| *public == host))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn off_loopback_an_address_is_a_host_but_new_names_are_not_taken() {
        let hosts = |is_loopback| Hosts { is_loopback, public: Vec::new() };
        let verdicts = |hosts: Hosts| {
            let admitted =
                ["[::1]:1", "192.0.2.7:1", "rebound.example:1"].map(|host| hosts.admit(host, None));
            (admitted, Access::Network { hosts, owner_path: None, is_by_invitation: false }.takes_new_names())
        };
        assert_eq!(verdicts(hosts(true)), ([Ok(()), Err("Host"), Err("Host")], true));
        assert_eq!(verdicts(hosts(false)), ([Ok(()), Ok(()), Err("Host")], false));
    }
}
