//! What the verbs of sandboxes, projects and services answer.

use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::ids::{Label, Name};
use crate::isolation::sandbox::{Holding, Probe, Provider, Sandbox, Service, State};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum SandboxReply {
    Status {
        sandbox: Option<SandboxView>,
        is_in_use: bool,
    },
    /// `mode` is `None` where only the provider knows.
    Network {
        mode: Option<String>,
    },
    Credentials {
        bindings: Vec<String>,
    },
    Inventory {
        sandboxes: Vec<SandboxView>,
    },
    Reclaimed {
        reclaimed: Vec<SandboxView>,
        is_confirmed: bool,
    },
    Projects {
        projects: Vec<ProjectView>,
    },
    /// `changes` are lines of `git status --short`.
    Project {
        project: ProjectView,
        changes: String,
        is_exported: bool,
    },
    Diff {
        diff: String,
    },
    Forgotten {
        forgotten: Vec<Label>,
    },
    Services {
        services: Vec<ServiceView>,
    },
    /// Just after it was started.
    Started {
        service: ServiceView,
        logs: String,
    },
    Logs {
        logs: String,
    },
    Probe {
        probe: Probe,
    },
    Probes {
        probes: Vec<Probe>,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxView {
    pub id: String,
    pub owner: Name,
    pub provider: Provider,
    pub image: String,
    pub state: State,
    pub directory: String,
    pub used_at: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectView {
    pub name: Label,
    pub origin: String,
    pub is_active: bool,
    /// Its sandbox was replaced.
    pub is_stale: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServiceView {
    pub id: String,
    pub name: Label,
    pub command: String,
    pub port: Option<u16>,
    pub is_running: bool,
    pub url: Option<String>,
    pub expires_at: Option<Timestamp>,
}

impl SandboxReply {
    pub(super) fn is_ok(&self) -> bool {
        match self {
            Self::Probe { probe } => probe.is_healthy(),
            Self::Started { service, .. } => service.is_running,
            _ => true,
        }
    }
}

impl SandboxView {
    pub fn of(owner: &Name, holding: &Holding) -> Option<Self> {
        let Sandbox { id, image, address, state, used, .. } = holding.sandbox.clone()?;
        let (owner, directory) = (owner.clone(), holding.directory());
        Some(Self { id, owner, provider: address.provider, image, state, directory, used_at: used })
    }
}

impl ProjectView {
    pub fn all(holding: &Holding) -> impl Iterator<Item = Self> {
        holding.projects.iter().map(|(name, project)| Self {
            name: name.clone(),
            origin: project.origin.clone(),
            is_active: holding.active.as_ref() == Some(name),
            is_stale: !holding.holds(project),
        })
    }
}

impl ServiceView {
    pub fn of(name: &Label, Service { id, argv, port, process, publication, .. }: &Service) -> Self {
        Self {
            id: id.clone(),
            name: name.clone(),
            command: argv.to_string(),
            port: *port,
            is_running: process.is_some(),
            url: publication.as_ref().map(|publication| publication.url.clone()),
            expires_at: publication.as_ref().map(|publication| publication.expires_at),
        }
    }
}
