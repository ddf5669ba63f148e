//! Work that starts without a prompt: the triggers that this process watches, and the runs that they begin.

mod arming;
mod monitor;
mod progress;
mod runner;
mod saves;
mod step;

use std::sync::Arc;

use marina_engine::automation::{Automation, Command, Event, Phase, Run};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Heard, Notice, RunView, run_letter};

pub(crate) use self::arming::{arm, rearm, view};
pub(crate) use self::runner::Runner;
use crate::context::Shared;
use crate::context::audience::from_the_world;

/// The runs of `author` that wait for an answer, for a connection that has just come.
pub(crate) async fn questions(shared: &Shared, author: &Name) -> Result<Vec<Heard>, Refusal> {
    let question = |own: &Automation| {
        let is_asked = |run: &&Run| matches!(run.phase, Phase::Parked { until: None, .. });
        let run = own.open_run().filter(|run| own.author == *author && is_asked(run))?;
        Some(from_the_world(Name::system(), Notice::Trouble(run_letter(&RunView::of(own, run)))))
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
