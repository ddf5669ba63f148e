//! Durable sandboxes, in a local container or on Flywheel.
//!
//! A [`Provider`] keeps a machine and starts programs in it. A [`Guest`] does all else through `sh` there, the same
//! way on both. What comes out of a guest is foreign: it is bounded, and an archive is checked on this side. Nothing
//! ever runs on the host. Every call blocks.

mod archive;
mod flywheel;
mod guest;
mod local;
mod projects;
mod relay;
mod services;

use std::sync::Arc;
use std::time::Duration;

use marina_container::Containers;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::{self, Address, State};
use marina_process::{Cancel, Ending};

pub use self::flywheel::FlywheelSettings;
pub use self::guest::Guest;
pub use self::projects::ProjectTrees;

#[derive(Clone, Default)]
pub struct Settings {
    /// The image, the network and the memory are for a local container.
    pub image: Option<String>,
    pub has_network: bool,
    pub memory_mb: u32,
    /// The time for each command.
    pub time_limit: Duration,
    pub flywheel: Option<FlywheelSettings>,
}

impl Settings {
    /// The first is the one for new sandboxes.
    pub fn providers(&self, containers: &Containers) -> Vec<Arc<dyn Provider>> {
        let flywheel =
            self.flywheel.clone().map(|own| Arc::new(flywheel::Flywheel::new(own, self.time_limit)) as _);
        flywheel
            .into_iter()
            .chain([Arc::new(local::Local::new(self.clone(), containers.clone())) as _])
            .collect()
    }
}

pub trait Provider: Send + Sync {
    fn kind(&self) -> sandbox::Provider;
    /// What a new sandbox is made of.
    fn image(&self) -> Result<String, Refusal>;
    /// Makes nothing that would need removing. The address has no machine yet.
    fn reserve(&self, id: &str) -> Result<Address, Refusal>;
    /// Gives the machine's name. `progress` gets a line at a time.
    fn create(
        &self,
        address: &Address,
        progress: &mut dyn FnMut(&str),
        cancel: &Cancel,
    ) -> Result<String, Refusal>;
    /// `None` if it is gone.
    fn state(&self, address: &Address) -> Result<Option<State>, Refusal>;
    fn hibernate(&self, address: &Address) -> Result<(), Refusal>;
    fn resume(&self, address: &Address) -> Result<(), Refusal>;
    /// Removes a sandbox. This also succeeds for one that is gone, or was never finished.
    fn remove(&self, address: &Address) -> Result<(), Refusal>;
    /// `None` where only the provider knows.
    fn network(&self, address: &Address) -> Result<Option<String>, Refusal>;
    /// Runs `sh` with these arguments, and gives its stdout to `output` as it comes. The ending says only whether it
    /// was cut short, and then the process has been told to end.
    fn shell(
        &self,
        address: &Address,
        arguments: &[&str],
        output: &mut dyn FnMut(&[u8]),
        cancel: &Cancel,
    ) -> Result<Ending, Refusal>;
    /// Writes a new file there.
    fn upload(&self, address: &Address, path: &str, bytes: &[u8], cancel: &Cancel) -> Result<(), Refusal>;
    /// Gives the URL, and the key that ends it.
    fn publish(&self, address: &Address, port: u16) -> Result<(String, String), Refusal>;
    fn unpublish(&self, address: &Address, key: &str) -> Result<(), Refusal>;
    /// Ends a publication whose key was lost, if there is one.
    fn withdraw(&self, address: &Address, port: u16) -> Result<(), Refusal>;
}

fn broken(why: impl ToString) -> Refusal {
    Refusal::Broken(why.to_string())
}
