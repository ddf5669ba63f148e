//! What a URL says about where a request goes.

use url::{Host, Url};

/// Such a URL is asked without a proxy. Development servers announce themselves at `0.0.0.0`
/// too, which a proxy would take for its own machine.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_asked_without_a_proxy() {
        let local = ["localhost", "127.0.0.2", "0.0.0.0", "[::1]"];
        let hosts = local.into_iter().chain(["example.com", "192.0.2.1"]);
        let found: Vec<_> =
            hosts.filter(|host| is_local(&format!("http://{host}:8000").parse().unwrap())).collect();
        assert_eq!(found, local);
    }
}
