//! Remote verification from the sending side: trees go through a Git remote, and jobs through Temporal.

use std::path::PathBuf;

use marina_engine::base::ids::ArtifactId;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::remote::{Job, Receipt};
use marina_temporal::{Sender, Server};
use marina_workspace::{Parcel, Workspace};

use super::{Settings, Temporal, refused};
use crate::runtime::seams::{Cancel, Pending, Queues};

pub(super) struct TemporalQueues {
    sender: Sender,
    trees: String,
    state_dir: PathBuf,
    marina_home: PathBuf,
}

impl Temporal {
    pub(super) fn server(&self) -> Server {
        let Self { address, namespace, api_key, .. } = self;
        Server { address: address.clone(), namespace: namespace.clone(), api_key: api_key.clone() }
    }
}

impl TemporalQueues {
    pub(super) fn new(Settings { temporal, state_dir, marina_home, .. }: &Settings) -> Option<Self> {
        let sender = Sender::new(temporal.server(), temporal.silence);
        let trees = temporal.trees.clone()?;
        Some(Self { sender, trees, state_dir: state_dir.clone(), marina_home: marina_home.clone() })
    }

    fn workspace(&self, root: &str) -> Workspace {
        Workspace::new(root.into(), self.state_dir.clone(), self.marina_home.clone())
    }
}

impl Queues for TemporalQueues {
    fn checkers<'a>(&'a self, queue: &'a str) -> Pending<'a, Result<Vec<String>, Refusal>> {
        Box::pin(self.sender.workers(queue))
    }

    fn offer(&self, root: &str, job: &Job, cancel: &Cancel) -> Result<(), Refusal> {
        let parcel = Parcel { remote: &self.trees, name: &job.request.0, cancel };
        self.workspace(root).push_tree(&job.tree, parcel).map_err(refused)
    }

    fn withdraw(&self, root: &str, request: &ArtifactId) -> Result<(), Refusal> {
        let parcel = Parcel { remote: &self.trees, name: &request.0, cancel: &Cancel::default() };
        self.workspace(root).withdraw_tree(parcel).map_err(refused)
    }

    fn send<'a>(&'a self, queue: &'a str, job: Job) -> Pending<'a, Result<(), Refusal>> {
        Box::pin(self.sender.send(queue, job))
    }

    fn collect<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<Receipt, Refusal>> {
        Box::pin(self.sender.collect(request))
    }

    fn call_off<'a>(&'a self, request: &'a ArtifactId) -> Pending<'a, Result<(), Refusal>> {
        Box::pin(self.sender.call_off(request))
    }
}
