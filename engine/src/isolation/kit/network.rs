//! Where a job may connect.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use super::{Fault, quoted};

/// Whatever is not allowed is denied, and a denial wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    pub allowed: Vec<Pattern>,
    pub denied: Vec<Pattern>,
}

/// `host`, `*.domain` (one label), `**.domain` (one or more) or `*`, each with or without a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    host: String,
    port: Option<u16>,
}

/// Which of a host's addresses may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only a wildcard allows it, and a wildcard is not meant to open this machine or its neighbours.
    Public,
    Any,
}

impl Network {
    pub fn reach(&self, host: &str, port: u16) -> Option<Reach> {
        let allowing = self.allowed.iter().filter(|pattern| pattern.matches(host, port));
        let reach = allowing.map(|pattern| if pattern.is_wild() { Reach::Public } else { Reach::Any }).max();
        reach.filter(|_| !self.denies(host, port))
    }

    /// For each address that an allowed name resolves to.
    pub fn admits(&self, reach: Reach, address: IpAddr, port: u16) -> bool {
        let address = address.to_canonical();
        (reach == Reach::Any || is_public(address)) && !self.denies(&address.to_string(), port)
    }

    /// Whether some port of the host is allowed by the host's own name.
    pub fn names(&self, host: &str) -> bool {
        self.allowed.iter().any(|pattern| pattern.host == host)
    }

    pub(super) fn covers(&self, other: &Pattern) -> bool {
        self.allowed.iter().any(|pattern| pattern.matches_host(&other.host))
    }

    fn denies(&self, host: &str, port: u16) -> bool {
        self.denied.iter().any(|pattern| pattern.matches(host, port))
    }
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        let bad = || Fault::Malformed(format!("`{}` is not a host, host:port or *.domain", quoted(text)));
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let is_address = host.starts_with('[') && plain(host).parse::<Ipv6Addr>().is_ok();
        let host = plain(host);
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let domain = host.strip_prefix("*.").or(host.strip_prefix("**.")).unwrap_or(&host);
        if is_address || ["*", "**"].contains(&host.as_str()) || domain.split('.').all(is_label) {
            Ok(Self { host, port })
        } else {
            Err(bad())
        }
    }

    pub fn matches(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|own| own == port) && self.matches_host(&plain(host))
    }

    pub(super) fn is_wild(&self) -> bool {
        self.host.starts_with('*')
    }

    fn matches_host(&self, host: &str) -> bool {
        match self.host.split_once('.').unwrap_or((&self.host, "")) {
            ("*" | "**", "") => true,
            ("*", domain) => host.split_once('.').is_some_and(|(_, rest)| rest == domain),
            ("**", domain) => host.strip_suffix(domain).is_some_and(|labels| labels.ends_with('.')),
            _ => self.host == host,
        }
    }
}

/// One spelling for each host, so that no other gets past a denial.
fn plain(host: &str) -> String {
    let host = host.trim_start_matches('[').trim_end_matches([']', '.']);
    host.parse::<IpAddr>().map_or_else(|_| host.to_lowercase(), |address| address.to_canonical().to_string())
}

fn is_public(address: IpAddr) -> bool {
    let is_local = match address {
        IpAddr::V4(address) => {
            let is_special = matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..]);
            address.is_loopback() || address.is_private() || address.is_link_local() || is_special
        }
        // Global addresses are those of 2000::/3.
        IpAddr::V6(address) => address.segments()[0] >> 13 != 1,
    };
    !is_local
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') { write!(f, "[{}]", self.host) } else { f.write_str(&self.host) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
