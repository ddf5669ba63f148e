//! What a descriptor's capabilities give a job. One that cannot be enforced is refused, or left out if it is optional.

use serde::Deserialize;
use serde_json::Value;

use super::fields::{decode, malformed, variable};
use super::network::{Network, Pattern};
use super::{Fault, Limits, quoted, service};

/// The default is that of an image with no descriptor: no network and no credentials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub network: Network,
    pub credentials: Vec<Credential>,
    pub environment: Vec<(String, String)>,
    /// The types of the optional capabilities that it does not get.
    pub skipped: Vec<String>,
    cpus: Option<f64>,
    memory_mb: Option<u32>,
    needs_its_resources: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    pub service: String,
    /// Holds the placeholder.
    pub variable: Option<String>,
    pub is_optional: bool,
    pub injections: Vec<Injection>,
}

/// A header that the proxy sets on requests to one host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Injection {
    pub host: Pattern,
    pub header: String,
    pub presentation: Presentation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presentation {
    /// `%s` stands for the secret.
    Format(String),
    /// The secret is this user's password.
    Basic(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Capability {
    r#type: String,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    config: Value,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(rename = "source")]
    _source: Option<Value>,
    #[serde(rename = "declarationBlocks")]
    _blocks: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkConfig {
    /// For install hooks, which never run here.
    #[serde(rename = "install")]
    _install: Option<Lists>,
    runtime: Option<Lists>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Lists {
    allow: Vec<Value>,
    deny: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    hosts: Vec<String>,
    methods: Option<Vec<String>>,
    paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CredentialConfig {
    service: String,
    phase: Value,
    api_key: Option<ApiKey>,
    #[serde(rename = "oauth")]
    _oauth: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ApiKey {
    name: String,
    /// Whatever it says, the secret stays on the host.
    #[serde(rename = "proxyManaged")]
    _is_managed: bool,
    inject: Vec<Inject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inject {
    domain: String,
    header: Option<String>,
    format: Option<String>,
    scheme: Option<String>,
    username: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Resources {
    cpu: Option<f64>,
    memory: Option<String>,
}

impl Grants {
    pub(super) fn of(
        capabilities: Vec<Capability>,
        environment: Vec<(String, String)>,
    ) -> Result<Self, Fault> {
        for singleton in ["network-policy", "resources"] {
            let prefix = format!("com.docker.sandbox/{singleton}@");
            if capabilities.iter().filter(|capability| capability.r#type.starts_with(&prefix)).count() > 1 {
                return Err(malformed(format!("it has more than one {singleton}")));
            }
        }
        let mut grants = Self { environment, ..Self::default() };
        for (at, capability) in capabilities.iter().enumerate() {
            match grants.grant(capability, &format!("capabilities[{at}].config")) {
                Err(Fault::Unenforceable { what, .. }) if capability.optional => grants.skipped.push(what),
                granted => granted?,
            }
        }
        let mut injections = grants.credentials.iter().flat_map(|credential| &credential.injections);
        match injections.find(|injection| !grants.network.covers(&injection.host)) {
            Some(Injection { host, .. }) => Err(malformed(format!(
                "a credential goes to {host}, which its network policy does not allow"
            ))),
            None => Ok(grants),
        }
    }

    /// A Kit may ask for less than the limits. More is refused, unless it can do without.
    pub fn limits(&self, most: Limits) -> Result<Limits, Fault> {
        let (cpus, memory_mb) = (self.cpus.unwrap_or(most.cpus), self.memory_mb.unwrap_or(most.memory_mb));
        let over = |needed, allowed, setting| Err(Fault::OverLimit { needed, allowed, setting });
        if self.needs_its_resources && cpus > most.cpus {
            over(format!("{cpus} CPUs"), most.cpus.to_string(), "MARINA_KIT_CPUS")
        } else if self.needs_its_resources && memory_mb > most.memory_mb {
            over(format!("{memory_mb} MB of memory"), most.memory_mb.to_string(), "MARINA_KIT_MEMORY")
        } else {
            Ok(Limits { cpus: cpus.min(most.cpus), memory_mb: memory_mb.min(most.memory_mb), ..most })
        }
    }

    fn grant(&mut self, capability: &Capability, place: &str) -> Result<(), Fault> {
        let cannot = |why| Fault::Unenforceable { what: quoted(&capability.r#type), why };
        let config = match &capability.config {
            Value::Null => Value::Object(Default::default()),
            config => config.clone(),
        };
        match capability.r#type.strip_prefix("com.docker.sandbox/") {
            Some("sbx@1") if capability.config.is_null() => {}
            Some("sbx@1") => return Err(malformed(format!("at {place}: sbx@1 takes none"))),
            Some("network-policy@1" | "network-policy@2") => {
                let Lists { allow, deny } =
                    decode::<NetworkConfig>(place, config)?.runtime.unwrap_or_default();
                let lists = patterns(allow, place)?.zip(patterns(deny, place)?);
                let (allowed, denied) = lists.ok_or(cannot(Some("it has rules for methods or paths")))?;
                self.network = Network { allowed, denied };
            }
            Some("credential@1") => {
                let CredentialConfig { service: name, phase, api_key, .. } = decode(place, config)?;
                let phases = phase.as_array().cloned().unwrap_or(vec![phase]);
                if phases.is_empty() || phases.iter().any(|phase| phase != "install" && phase != "runtime") {
                    return Err(malformed(format!("at {place}.phase: it must be `install` or `runtime`")));
                }
                if phases.iter().any(|phase| phase == "runtime") {
                    let key = api_key.filter(|key| !key.inject.is_empty());
                    let key =
                        key.ok_or(cannot(Some("only an apiKey with `inject` rules can stay on the host")))?;
                    self.credentials.push(Credential {
                        service: service(&name)?,
                        variable: Some(key.name).filter(|name| !name.is_empty()).map(variable).transpose()?,
                        is_optional: capability.optional,
                        injections: key.inject.into_iter().map(Injection::of).collect::<Result<_, _>>()?,
                    });
                }
            }
            Some("resources@1") => {
                let Resources { cpu, memory } = decode(place, config)?;
                if cpu.is_some_and(|cpu| cpu < 0.0) {
                    return Err(malformed(format!("at {place}.cpu: it is negative")));
                }
                // To an engine, zero means no limit.
                self.cpus = cpu.filter(|&cpu| cpu > 0.0);
                self.memory_mb = memory.as_deref().map(megabytes).transpose()?.filter(|&size| size > 0);
                self.needs_its_resources = !capability.optional;
            }
            _ => return Err(cannot(None)),
        }
        Ok(())
    }
}

impl Injection {
    fn of(Inject { domain, header, format, scheme, username }: Inject) -> Result<Self, Fault> {
        let (host, format) = (Pattern::parse(&domain)?, format.unwrap_or("%s".to_owned()));
        let is_header = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let is_format = format.contains("%s") && format.chars().all(|c| c == ' ' || c.is_ascii_graphic());
        let authorization = "authorization".to_owned();
        let (header, presentation) = match (scheme.map(|scheme| scheme.to_lowercase()).as_deref(), header) {
            _ if host.is_wild() => {
                return Err(malformed(format!("a credential goes to {host}: name each host")));
            }
            (Some("basic"), None) => (authorization, Presentation::Basic(username.unwrap_or_default())),
            (Some("bearer"), None) => (authorization, Presentation::Format("Bearer %s".to_owned())),
            (None, Some(header)) if is_header(&header) && is_format => {
                (header.to_lowercase(), Presentation::Format(format))
            }
            _ => {
                let needs = "needs a header whose format has `%s`, or the scheme `basic` or `bearer`";
                return Err(malformed(format!("the inject rule for {host} {needs}")));
            }
        };
        Ok(Self { host, header, presentation })
    }
}

/// `None` if an entry is bounded to some requests.
fn patterns(entries: Vec<Value>, place: &str) -> Result<Option<Vec<Pattern>>, Fault> {
    let mut hosts = Vec::new();
    for entry in entries {
        match entry {
            Value::String(host) => hosts.push(host),
            entry => match decode(place, entry)? {
                Entry { hosts: more, methods: None, paths: None } => hosts.extend(more),
                _ => return Ok(None),
            },
        }
    }
    hosts.iter().map(|host| Pattern::parse(host)).collect::<Result<_, _>>().map(Some)
}

fn megabytes(size: &str) -> Result<u32, Fault> {
    let plain = size.to_lowercase();
    let plain = plain.trim_end_matches(['b', 'i']);
    let units = [("k", 10), ("m", 20), ("g", 30), ("t", 40), ("", 0)];
    let bytes = units.into_iter().find_map(|(unit, power)| {
        Some(plain.strip_suffix(unit)?.trim().parse::<f64>().ok()? * 2_f64.powi(power))
    });
    let megabytes =
        bytes.filter(|&bytes| bytes >= 0.0).map(|bytes| (bytes / f64::from(1 << 20)).ceil() as u32);
    megabytes.ok_or_else(|| malformed(format!("`{}` is not a size such as 4096m or 8g", quoted(size))))
}
