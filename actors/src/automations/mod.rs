//! Work that starts without a prompt: the triggers that this process watches, and the runs that they begin.

mod monitor;
mod runner;
mod step;
mod triggers;

use std::sync::Arc;

use marina_engine::automation::{Automations, Command, Event, Home};
use marina_engine::ids::Name;
use marina_engine::refusal::Refusal;

pub(crate) use self::runner::Runner;
pub(crate) use self::triggers::{Triggers, arm, rearm, view};
use crate::marina::Shared;
use crate::registry::Handle;

impl Shared {
    pub(crate) async fn automations(&self) -> Result<Handle<Automations>, Refusal> {
        self.actors.get("main").await
    }

    /// A journal that was brought here from another machine or folder must start nothing.
    pub(crate) fn is_home(&self, home: &Home) -> bool {
        home.machine == self.seams.ids.machine() && self.config.require_within_roots(&home.root).is_ok()
    }
}

/// A run that was in the middle of a command is orphaned, and its author is told.
pub(crate) async fn recover(shared: &Arc<Shared>) -> Result<(), Refusal> {
    for event in shared.automations().await?.execute(&Name::system(), Command::Recover).await? {
        if let Event::RunEnded { name, .. } = event {
            Runner::of_latest(shared, &name, None).await?.tell_author().await;
        }
    }
    Ok(())
}
