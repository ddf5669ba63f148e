//! What a descriptor's capabilities give a job. One that cannot be enforced is refused, or left out if it is optional.

use serde::Deserialize;
use serde_json::Value;

use super::agent::{Context, Sessions};
use super::fields::{decode, malformed, typed, variable};
use super::lifecycle::Lifecycle;
use super::network::{Network, Pattern};
use super::{Fault, Limits, quoted, service};

/// The default is that of an image with no descriptor: no network and no credentials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub network: Network,
    pub credentials: Vec<Credential>,
    pub environment: Vec<(String, String)>,
    pub lifecycle: Lifecycle,
    pub context: Context,
    pub sessions: Sessions,
    /// The optional capabilities and groups that it does not get.
    pub skipped: Vec<String>,
    cpus: Option<f64>,
    memory_mb: Option<u32>,
    needs_its_resources: bool,
    /// It asks for hosts or secrets that only its install hooks may use.
    has_install_access: bool,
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
struct Capability {
    r#type: String,
    #[serde(default, deserialize_with = "typed")]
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

/// Capabilities that a job gets all of, or none of.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    name: Option<String>,
    #[serde(default, deserialize_with = "typed")]
    optional: bool,
    capabilities: Vec<Capability>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkConfig {
    install: Option<Lists>,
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
    _is_managed: Value,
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
    #[serde(default, deserialize_with = "typed")]
    cpu: Option<f64>,
    memory: Option<String>,
}

impl Grants {
    /// Whatever stands in the way is added to `faults`.
    pub(super) fn of(
        entries: Vec<Value>,
        environment: Vec<(String, String)>,
        has_secret: &dyn Fn(&str) -> bool,
        faults: &mut Vec<Fault>,
    ) -> Self {
        let (mut grants, mut ungrouped) = (Self { environment, ..Self::default() }, Vec::new());
        for (at, mut entry) in entries.into_iter().enumerate() {
            let place = format!("capabilities[{at}]");
            if entry.as_object().is_some_and(|fields| fields.keys().eq(["group"])) {
                let place = format!("{place}.group");
                let group = decode(&place, entry["group"].take());
                faults.extend(group.and_then(|group| grants.grant_group(group, &place, has_secret)).err());
                continue;
            }
            let granted = decode(&place, entry).and_then(|capability: Capability| {
                let granted = grants.grant(&capability, &format!("{place}.config"));
                let is_optional = capability.optional;
                ungrouped.push(capability);
                match granted {
                    Err(Fault::Unenforceable { what, .. }) if is_optional => grants.skipped.push(what),
                    granted => granted?,
                }
                Ok(())
            });
            faults.extend(granted.err());
        }
        faults.extend(repeated(&ungrouped));
        let hosts =
            grants.credentials.iter().flat_map(|one| &one.injections).map(|injection| &injection.host);
        faults.extend(hosts.filter(|host| !grants.network.covers(host)).map(|host| {
            malformed(format!("a credential goes to {host}, which its network policy does not allow"))
        }));
        if grants.has_install_access && !grants.lifecycle.install.is_empty() {
            let what = "hosts or secrets for its install hooks alone".to_owned();
            faults.push(Fault::Unenforceable { what, why: None });
        }
        grants
    }

    /// An optional group is left out if any member cannot be enforced, or lacks its secret.
    fn grant_group(
        &mut self,
        group: Group,
        place: &str,
        has_secret: &dyn Fn(&str) -> bool,
    ) -> Result<(), Fault> {
        let (mut granted, mut faults) = (self.clone(), repeated(&group.capabilities));
        if group.capabilities.iter().any(|member| member.optional) {
            faults.push(malformed(format!("at {place}: a group can be optional, and its members cannot")));
        }
        for (at, member) in group.capabilities.iter().enumerate() {
            faults.extend(granted.grant(member, &format!("{place}.capabilities[{at}].config")).err());
        }
        let is_well_formed = faults.iter().all(|fault| matches!(fault, Fault::Unenforceable { .. }));
        let lacks_secret =
            granted.credentials[self.credentials.len()..].iter().any(|one| !has_secret(&one.service));
        if group.optional && is_well_formed && (lacks_secret || !faults.is_empty()) {
            self.skipped.push(format!("the group {}", quoted(group.name.as_deref().unwrap_or(place))));
            return Ok(());
        }
        granted.needs_its_resources &= !group.optional || self.needs_its_resources;
        *self = granted;
        Fault::unless_none(faults)
    }

    /// A Kit may ask for less than the limits. More is refused, unless it can do without.
    pub fn limits(&self, most: Limits) -> Result<Limits, Fault> {
        let (cpus, memory_mb) = (self.cpus.unwrap_or(most.cpus), self.memory_mb.unwrap_or(most.memory_mb));
        let over = |needed, allowed, setting| Fault::OverLimit { needed, allowed, setting };
        let faults = [
            (cpus > most.cpus)
                .then(|| over(format!("{cpus} CPUs"), most.cpus.to_string(), "MARINA_KIT_CPUS")),
            (memory_mb > most.memory_mb).then(|| {
                over(format!("{memory_mb} MB of memory"), most.memory_mb.to_string(), "MARINA_KIT_MEMORY")
            }),
        ];
        Fault::unless_none(faults.into_iter().flatten().filter(|_| self.needs_its_resources).collect())?;
        Ok(Limits { cpus: cpus.min(most.cpus), memory_mb: memory_mb.min(most.memory_mb), ..most })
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
                let NetworkConfig { install, runtime } = decode(place, config)?;
                let Lists { allow, deny } = runtime.unwrap_or_default();
                let lists = patterns(allow, place)?.zip(patterns(deny, place)?);
                let (allowed, denied) = lists.ok_or(cannot(Some("it has rules for methods or paths")))?;
                let for_install = patterns(install.unwrap_or_default().allow, place)?;
                self.has_install_access |=
                    for_install.is_none_or(|hosts| hosts.iter().any(|host| !allowed.contains(host)));
                self.network.allowed.extend(allowed);
                self.network.denied.extend(denied);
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
                } else {
                    self.has_install_access |= !capability.optional;
                }
            }
            Some("lifecycle@1") => self.lifecycle.append(decode(place, config)?)?,
            Some("agent-context@1") => self.context = decode::<Context>(place, config)?.checked()?,
            Some("agent-sessions@1") => self.sessions = decode(place, config)?,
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

/// A descriptor, and each group in it, may have any number of credentials, and one of each other kind that Marina reads.
fn repeated(capabilities: &[Capability]) -> Vec<Fault> {
    let is_repeated = |kind: &&str| {
        let prefix = format!("com.docker.sandbox/{kind}@");
        capabilities.iter().filter(|capability| capability.r#type.starts_with(&prefix)).count() > 1
    };
    let kinds = ["network-policy", "resources", "lifecycle", "agent-context", "agent-sessions"];
    kinds
        .into_iter()
        .filter(is_repeated)
        .map(|kind| malformed(format!("it has more than one {kind}")))
        .collect()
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
