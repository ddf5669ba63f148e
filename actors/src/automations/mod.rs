//! Work that starts without a prompt: the triggers that this process watches, and the runs that they begin.

mod monitor;
mod runner;
mod step;
mod triggers;

use std::sync::Arc;

use marina_engine::automation::{Automation, Automations, Command, Event, Fault, Home, Phase};
use marina_engine::ids::Name;
use marina_engine::present;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Heard, Notice, RunView};

pub(crate) use self::runner::Runner;
pub(crate) use self::triggers::{Triggers, arm, rearm, view};
use crate::audience::from_the_world;
use crate::marina::Shared;
use crate::registry::Handle;
use crate::scope::Scope;

impl Shared {
    pub(crate) async fn automations(&self) -> Result<Handle<Automations>, Refusal> {
        self.actors.get("main").await
    }

    /// A journal that was brought here from another machine or folder must start nothing.
    pub(crate) fn is_home(&self, home: &Home) -> bool {
        home.machine == self.seams.ids.machine() && self.config.require_within_roots(&home.root).is_ok()
    }
}

/// Nobody chose when a run's task began, so another beside it would come as a surprise to both.
pub(crate) async fn require_no_task_beside(scope: &Scope) -> Result<(), Refusal> {
    let (engaged, root) = (scope.shared().workforce.sessions(), scope.root());
    let is_beside = |own: &&Automation| {
        own.home.root == root
            && own.open_run().is_some_and(|run| run.session != scope.id && engaged.contains(&run.session))
    };
    let found = scope
        .shared()
        .automations()
        .await?
        .read(|all| Some(all.all().find(is_beside)?.definition.name.clone()));
    found.map_or(Ok(()), |name| Err(Fault::AtWork(name).into()))
}

/// The runs of `author` that wait for an answer, for a connection that has just come.
pub(crate) async fn questions(shared: &Shared, author: &Name) -> Result<Vec<Heard>, Refusal> {
    let question = |own: &Automation| {
        let run = own
            .open_run()
            .filter(|run| own.author == *author && matches!(run.phase, Phase::Parked { until: None, .. }))?;
        Some(from_the_world(Name::system(), Notice::Trouble(present::run_letter(&RunView::of(own, run)))))
    };
    Ok(shared.automations().await?.read(|all| all.all().filter_map(question).collect()))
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
