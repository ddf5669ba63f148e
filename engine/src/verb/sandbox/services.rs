//! The services that run in a sandbox.

use crate::base::aggregate::Timestamp;
use crate::base::ids::Label;
use crate::isolation::sandbox::{Probe, Service, require_no_credential};
use crate::project::check::Argv;
use crate::project::recipe;
use crate::verb::fields::{Fault, FromText, first_word, not, rest, word};
use crate::verb::row::Reach::{Acts, Reads};
use crate::verb::row::{EXEC, OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, quiet, replies, time, view};

verbs! { ServiceVerb;
    /// Keep a command running in the sandbox
    Start { name: Label = word("name"), command: ServiceCommand = rest("[--port N] -- command") } -> ServiceStarted
        = code("service start", EXEC, Acts).for_agents();
    /// Start it again from its recipe
    Restart { name: Label = word("name") } -> ServiceStarted = code("service restart", EXEC, Acts).free_text().for_agents();
    /// End its process and its publication
    Stop { name: Label = word("name") } -> Services = code("service stop", EXEC, Acts).free_text().for_agents();
    /// List the services, and whether each still runs
    List -> Services = code("service list", EXEC, Acts).for_agents();
    /// Show the end of its output
    Logs { name: Label = word("name") } -> Logs = code("service logs", EXEC, Acts).free_text().for_agents();
    /// Request a page from inside the sandbox, and record the answer
    Probe { name: Label = word("name"), page: Option<Page> = word("/path") } -> Probe = code("service probe", EXEC, Acts).for_agents();
    /// List its recorded probes
    Probes { name: Label = word("name") } -> Probes = code("service probes", OPEN, Reads).for_agents();
    /// Keep a picture of a page, taken by the image's Chromium
    Screenshot { name: Label = word("name"), page: Option<Page> = word("/path") } -> Checked
        = code("service screenshot", EXEC, Acts).for_agents();
    /// Give it an address for a while; each time needs its own network approval
    Publish { name: Label = word("name") } -> Services = code("service publish", EXEC, Acts);
    /// Take that address away
    Revoke { name: Label = word("name") } -> Services = code("service revoke", EXEC, Acts);
}

replies! { ServiceReply;
    Services { services: Vec<ServiceView> },
    ServiceStarted { service: ServiceView, logs: String },
    Logs { logs: String },
    Probe { probe: Probe },
    Probes { probes: Vec<Probe> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceCommand {
    pub port: Option<u16>,
    pub argv: Argv,
}

/// A path on a service, such as `/health`.
#[derive(Clone, Debug, PartialEq)]
pub struct Page(pub String);

impl FromText for ServiceCommand {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let (mut port, mut rest) = (None, text);
        if let ("--port", after) = first_word(text) {
            let (number, after) = first_word(after);
            let bad = || Fault::Form("`--port` takes a number from 1 to 65535.".to_owned());
            (port, rest) = (Some(number.parse().ok().filter(|port| *port > 0).ok_or_else(bad)?), after);
        }
        let argv = match first_word(rest) {
            ("--", command) if !command.trim().is_empty() => Argv(recipe::words(command.trim())?),
            _ => return Err(Fault::Form("Put the command after `--`.".to_owned())),
        };
        require_no_credential(&argv)?;
        Ok(Self { port, argv })
    }
}

impl FromText for Page {
    fn from_text(page: &str) -> Result<Self, Fault> {
        let has_gap = page.contains(|c: char| c.is_whitespace() || c.is_control());
        if !page.starts_with('/') || page.len() > 2048 || has_gap {
            return Err(not(page, "a path such as /health"));
        }
        require_no_credential(&Argv::of(&[page]))?;
        Ok(Self(page.to_owned()))
    }
}

view! {
    ServiceView(name => &Label, service => &Service) {
        id: String = service.id.clone(),
        name: Label = name.clone(),
        command: String = service.argv.to_string(),
        port: Option<u16> = service.port,
        is_running: bool = service.process.is_some(),
        url: Option<String> = service.publication.as_ref().map(|publication| publication.url.clone()),
        expires_at: Option<Timestamp> = service.publication.as_ref().map(|publication| publication.expires_at),
    }
}

impl Answer for ServiceReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Probe { probe } => probe.is_healthy(),
            Self::ServiceStarted { service, .. } => service.is_running,
            Self::Services { .. } | Self::Logs { .. } | Self::Probes { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Services { services } => Document::rows(
                services.iter().map(service_row),
                "No services yet. `code service start <name> -- <command>` starts one.",
            ),
            Self::ServiceStarted { service, logs } => plain(service_row(service))
                .and(Tone::Bad, if service.is_running { "" } else { "It ended at once." })
                .and(Tone::Plain, logs),
            Self::Logs { logs } if logs.is_empty() => quiet("It has printed nothing."),
            Self::Logs { logs } => plain(logs.clone()),
            Self::Probe { probe } => {
                Document::of(if probe.is_healthy() { Tone::Good } else { Tone::Bad }, probe.headline())
                    .and(Tone::Plain, &probe.body)
            }
            Self::Probes { probes } => Document::rows(
                probes.iter().map(|probe| format!("{}  {}", time(probe.at), probe.headline())),
                "It has no recent probe.",
            ),
        }
    }
}

fn service_row(service: &ServiceView) -> String {
    let ServiceView { id, name, command, .. } = service;
    let state = if service.is_running { "running" } else { "stopped" };
    let port = service.port.map(|port| format!(", port {port}")).unwrap_or_default();
    let published =
        |(url, end)| format!("\n  Published at {url} until {}, or until this Marina ends.", time(end));
    let published = service.url.as_ref().zip(service.expires_at).map(published).unwrap_or_default();
    format!("{name}  {id}  {state}{port}  {command}{published}")
}
