//! The hosts that a fence lets through: package registries, and those that the owner has allowed.

use std::env;

use marina_engine::project::rules::host_of;
use marina_http::tunnel;
use marina_process::{Fence, Hosts};
use url::Url;

use super::credentials::{read, registry_settings, without_accounts, without_proxies, without_tokens};
use crate::Runner;

/// Where tools go that are not set to anything else.
const USUAL: &str = "pypi.org files.pythonhosted.org registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com \
    index.crates.io static.crates.io proxy.golang.org sum.golang.org repo.maven.apache.org repo1.maven.org \
    plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org rubygems.org index.rubygems.org \
    repo.packagist.org packagist.org conda.anaconda.org";
const WEB_PORTS: [u16; 2] = [80, 443];

impl Runner {
    /// Whether the fence lets a command reach a host, as a rule names it.
    pub fn reaches(&self, host: &str) -> bool {
        self.hosts.iter().cloned().chain(registries()).any(|known| known == host)
    }
}

pub(super) fn hosts(allowed: &[String]) -> Hosts {
    let with_ports = |host: String| match host
        .rsplit_once(':')
        .and_then(|(name, port)| Some((name, port.parse().ok()?)))
    {
        Some((name, port)) => vec![(name.to_owned(), port)],
        None => WEB_PORTS.map(|port| (host.clone(), port)).to_vec(),
    };
    let allowed = allowed.iter().cloned().chain(registries()).flat_map(with_ports).collect();
    Hosts::new(allowed, tunnel::connect, tunnel::local_proxy_ports())
}

pub(super) fn no_hosts() -> Hosts {
    Hosts::new(Vec::new(), tunnel::connect, tunnel::local_proxy_ports())
}

/// Only the user's own settings count. The coder can write the project's.
fn registries() -> Vec<String> {
    let files = registry_settings()
        .filter_map(|path| read(&path))
        .map(|text| without_proxies(&without_tokens(&text)));
    let mut hosts: Vec<String> = USUAL.split_whitespace().map(str::to_owned).collect();
    for text in files.chain(registry_variables().map(|(_, value)| value)) {
        let text = pattern!(r#"(?m)^\s*[#;].*|(xmlns\S*|schemaLocation)="[^"]*"|<!--(?s:.*?)-->"#)
            .replace_all(&text, "");
        let urls = pattern!(r#"https?://[^\s"'<>,|]+"#).find_iter(&text);
        hosts.extend(urls.filter_map(|url| host_of(&Url::parse(url.as_str()).ok()?)));
    }
    hosts
}

fn registry_variables() -> impl Iterator<Item = (String, String)> {
    let name = pattern!(
        r"(?xi) ^goproxy$ | ^(pip|uv|npm_config|yarn|pnpm|bun|corepack|cargo|bundle|composer|poetry|conda)_ .* (index|registry|mirror|links|repo|channel)"
    );
    all_variables().filter(move |(own, value)| name.is_match(own) && value.contains("://"))
}

/// What to set, or with `None` to unset, for a fenced command. A whole fence itself goes through the user's proxy.
pub(crate) fn variables() -> Vec<(String, Option<String>)> {
    let registries =
        registry_variables().filter(|(name, _)| !marina_process::names_credential(name.as_ref()));
    let registries = registries.map(|(name, value)| (name, Some(without_accounts(&value))));
    let is_proxy = |name: &String| {
        Fence::is_whole() && pattern!(r"(?i)^(npm_config_(https_)?|https?_|all_)proxy$").is_match(name)
    };
    let proxies = all_variables().map(|(name, _)| name).filter(is_proxy).map(|name| (name, None));
    // No file can be linked from one of the fence's mounts to another.
    registries.chain(proxies).chain([("UV_LINK_MODE".to_owned(), Some("copy".to_owned()))]).collect()
}

fn all_variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}
