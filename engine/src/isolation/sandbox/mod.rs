//! Each resident's one durable sandbox, with its projects and its services.
//!
//! One aggregate holds them all, since the limits span residents. What is here is Marina's record: the provider
//! has the last word on whether a sandbox or a process still runs.

mod credentials;
mod operation;
mod parts;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::credentials::{redact, require_no_credential};
pub use self::operation::Operation;
pub use self::parts::{
    Address, Policy, Probe, Process, Project, Provider, Publication, Sandbox, Service, State,
};
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{ApprovalId, Label, Name};
use crate::base::limits;
use crate::base::refusal::{Refusal, SandboxFault};

pub const PROJECTS: &str = "/workspace/projects";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandboxes {
    owners: BTreeMap<Name, Holding>,
}

/// What one resident has. The records of projects outlast their sandbox, until they are reconciled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holding {
    pub sandbox: Option<Sandbox>,
    pub projects: BTreeMap<Label, Project>,
    pub active: Option<Label>,
    pub services: BTreeMap<Label, Service>,
    /// The approvals that a publication has used.
    pub spent: BTreeSet<ApprovalId>,
    /// The ports that the provider may have published, with no lease on record.
    pub publishing: BTreeSet<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    /// This event comes before the provider is asked, so that a crash leaves nothing that nobody knows of.
    SandboxReserved {
        owner: Name,
        id: String,
        image: String,
        address: Address,
    },
    SandboxChanged {
        owner: Name,
        change: Change,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// The provider's name for it.
    Created(String),
    Resumed,
    /// The sandbox's services have stopped with it.
    Hibernated,
    Removed,
    Used,
    ProjectAdded(Label, Project),
    ProjectChosen(Label),
    /// All that this Git tree holds is also somewhere else.
    ProjectSaved(Label, String),
    ProjectForgotten(Label),
    ServiceDefined(Label, Service),
    ServiceRunning(Label, Option<Process>),
    Probed(Label, Probe),
    ApprovalSpent(ApprovalId),
    Published(Label, Publication),
    Unpublished(Label),
    /// This comes before the provider is asked to publish the port.
    Publishing(u16),
    /// The port has a lease on record, or is known not to be published.
    PublishingEnded(u16),
}

#[derive(Debug)]
pub enum SandboxCommand {
    Reserve { id: String, image: String, address: Address },
    Change(Change),
}

impl Sandboxes {
    pub fn of(&self, owner: &Name) -> Holding {
        self.owners.get(owner).cloned().unwrap_or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, &Holding)> {
        self.owners.iter()
    }

    fn require_room(
        &self,
        limit: u64,
        what: &'static str,
        counts: fn(&Sandbox) -> bool,
    ) -> Result<(), Refusal> {
        let present =
            self.owners.values().filter_map(|holding| holding.sandbox.as_ref()).filter(|it| counts(it));
        Refusal::unless_room(present.count(), usize::try_from(limit).unwrap_or(usize::MAX), what)
    }

    fn require_running_room(&self, policy: &Policy) -> Result<(), Refusal> {
        self.require_room(policy.running, "sandboxes running", |sandbox| sandbox.state != State::Hibernated)
    }

    fn admit(&self, holding: &Holding, change: &Change, policy: &Policy) -> Result<(), Refusal> {
        match change {
            Change::Resumed if holding.sandbox()?.state == State::Hibernated => {
                self.require_running_room(policy)
            }
            Change::Hibernated | Change::Removed if holding.publications().next().is_some() => {
                Err(Refusal::Internal("a sandbox would end while it is published"))
            }
            Change::ProjectAdded(name, _) if holding.project(name).is_ok() => {
                Err(SandboxFault::ProjectExists(name.clone()).into())
            }
            Change::ProjectAdded(..) => {
                Refusal::unless_room(holding.projects.len(), limits::SANDBOX_PROJECTS, "projects")
            }
            Change::ServiceDefined(name, _) => match holding.services.get(name) {
                Some(old) if old.process.is_some() || old.publication.is_some() => {
                    Err(SandboxFault::ServiceRuns(name.clone()).into())
                }
                Some(_) => Ok(()),
                None => Refusal::unless_room(holding.services.len(), limits::SANDBOX_SERVICES, "services"),
            },
            Change::ApprovalSpent(id) if holding.spent.contains(id) => {
                Err(Refusal::Internal("an approval was used twice"))
            }
            Change::Published(name, _) if holding.service(name)?.publication.is_some() => {
                Err(Refusal::Internal("a service was published twice"))
            }
            _ => Ok(()),
        }
    }
}

impl Holding {
    pub fn sandbox(&self) -> Result<&Sandbox, SandboxFault> {
        self.sandbox.as_ref().ok_or(SandboxFault::None)
    }

    pub fn running(&self) -> Result<&Sandbox, SandboxFault> {
        match self.sandbox()? {
            sandbox @ Sandbox { state: State::Running, .. } => Ok(sandbox),
            Sandbox { state: State::Hibernated, .. } => Err(SandboxFault::Hibernated),
            Sandbox { state: State::Starting, .. } => Err(SandboxFault::Unfinished),
        }
    }

    /// Whether its files are in the present sandbox.
    pub fn holds(&self, project: &Project) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.id == project.sandbox)
    }

    pub fn project(&self, name: &Label) -> Result<&Project, SandboxFault> {
        let held = self.projects.get(name).filter(|project| self.holds(project));
        held.ok_or_else(|| SandboxFault::UnknownProject(name.clone()))
    }

    pub fn service(&self, name: &Label) -> Result<&Service, SandboxFault> {
        self.services.get(name).ok_or_else(|| SandboxFault::UnknownService(name.clone()))
    }

    /// Where commands start.
    pub fn directory(&self) -> String {
        self.active.as_ref().map_or("/workspace".to_owned(), |name| format!("{PROJECTS}/{name}"))
    }

    pub fn publications(&self) -> impl Iterator<Item = (&Label, &Publication)> {
        self.services.iter().filter_map(|(name, service)| Some((name, service.publication.as_ref()?)))
    }

    fn apply(&mut self, change: Change, stamp: &Stamp) {
        let mut set_state = |state| {
            self.sandbox.iter_mut().for_each(|sandbox| (sandbox.state, sandbox.used) = (state, stamp.at))
        };
        match &change {
            Change::Created(_) | Change::Resumed => set_state(State::Running),
            Change::Hibernated => set_state(State::Hibernated),
            Change::Unpublished(_) | Change::PublishingEnded(_) => {}
            _ => self.sandbox.iter_mut().for_each(|sandbox| sandbox.used = stamp.at),
        }
        let mut service = |name: &Label, change: &dyn Fn(&mut Service)| {
            self.services.get_mut(name).into_iter().for_each(change)
        };
        match change {
            Change::Created(machine) => {
                self.sandbox.iter_mut().for_each(|sandbox| sandbox.address.machine.clone_from(&machine))
            }
            Change::Resumed | Change::Used => {}
            Change::Hibernated => self.services.values_mut().for_each(|service| service.process = None),
            Change::Removed => {
                *self = Self { projects: std::mem::take(&mut self.projects), ..Self::default() }
            }
            Change::ProjectAdded(name, project) => drop(self.projects.insert(name, project)),
            Change::ProjectChosen(name) => self.active = Some(name),
            Change::ProjectSaved(name, tree) => {
                self.projects.get_mut(&name).into_iter().for_each(|project| project.saved.clone_from(&tree))
            }
            Change::ProjectForgotten(name) => {
                self.projects.remove(&name);
                self.active.take_if(|active| *active == name);
            }
            Change::ServiceDefined(name, service) => drop(self.services.insert(name, service)),
            Change::ServiceRunning(name, process) => service(&name, &|service| service.process = process),
            Change::Probed(name, probe) => service(&name, &|service| {
                service.probes.push(probe.clone());
                service.probes.drain(..service.probes.len().saturating_sub(limits::KEPT_PROBES));
            }),
            Change::ApprovalSpent(id) => drop(self.spent.insert(id)),
            Change::Published(name, publication) => {
                service(&name, &|service| service.publication = Some(publication.clone()))
            }
            Change::Unpublished(name) => service(&name, &|service| service.publication = None),
            Change::Publishing(port) => drop(self.publishing.insert(port)),
            Change::PublishingEnded(port) => drop(self.publishing.remove(&port)),
        }
    }
}

impl Aggregate for Sandboxes {
    const KIND: &'static str = "sandboxes";
    type Command = (Name, SandboxCommand, Policy);
    type Event = Event;

    fn decide(&self, (owner, order, policy): Self::Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        let holding = self.of(&owner);
        match order {
            SandboxCommand::Reserve { .. } if holding.sandbox.is_some() => Err(SandboxFault::Exists.into()),
            SandboxCommand::Reserve { id, image, address } => {
                self.require_room(policy.sandboxes, "sandboxes", |_| true)?;
                self.require_running_room(&policy)?;
                Ok(vec![Event::SandboxReserved { owner, id, image, address }])
            }
            SandboxCommand::Change(Change::Unpublished(name))
                if holding.publications().all(|(other, _)| *other != name) =>
            {
                Ok(vec![])
            }
            SandboxCommand::Change(Change::Publishing(port)) if holding.publishing.contains(&port) => {
                Ok(vec![])
            }
            SandboxCommand::Change(Change::PublishingEnded(port)) if !holding.publishing.contains(&port) => {
                Ok(vec![])
            }
            SandboxCommand::Change(change) => {
                self.admit(&holding, &change, &policy)?;
                let gone = holding.publishing.iter().filter(|_| change == Change::Removed);
                let changes = gone.map(|port| Change::PublishingEnded(*port)).chain([change.clone()]);
                Ok(changes.map(|change| Event::SandboxChanged { owner: owner.clone(), change }).collect())
            }
        }
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event.clone() {
            Event::SandboxReserved { owner, id, image, address } => {
                let sandbox =
                    Sandbox { id, image, address, state: State::Starting, created: stamp.at, used: stamp.at };
                self.owners.entry(owner).or_default().sandbox = Some(sandbox);
            }
            Event::SandboxChanged { owner, change } => {
                self.owners.entry(owner).or_default().apply(change, stamp)
            }
        }
    }

    /// Why a publication counts: nothing would end its lease while Marina is down, so recovery ends it.
    fn open_work(&self) -> usize {
        self.owners.values().map(|holding| holding.publications().count() + holding.publishing.len()).sum()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::SandboxChanged { change: Change::Published(..) | Change::Publishing(_), .. } => 1,
            Self::SandboxChanged { change: Change::Unpublished(_) | Change::PublishingEnded(_), .. } => -1,
            _ => 0,
        }
    }
}
