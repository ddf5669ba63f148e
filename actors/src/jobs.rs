//! The record of Kit jobs. A job lives in a process of its own, so all that a world does is keep its stream.

use std::sync::Arc;

use marina_engine::ids::Name;
use marina_engine::kit::job::{Command, Ending, Job, Outcome};
use marina_engine::refusal::Refusal;

use crate::OWNER;
use crate::marina::Shared;
use crate::registry::Registry;

pub(crate) async fn record(actors: &Registry, id: &str, command: Command) -> Result<(), Refusal> {
    let is_recovery = matches!(command, Command::End(Outcome { ending: Ending::Interrupted, .. }));
    let by = if is_recovery { Name::system() } else { Name(OWNER.to_owned()) };
    actors.get::<Job>(id).await?.execute(&by, command).await.map(drop)
}

/// An open job may have outlived the last process that held the journal.
pub(crate) async fn recover(shared: &Arc<Shared>, id: &str) -> Result<(), Refusal> {
    let (effects, asked) = (shared.seams.effects.clone(), id.to_owned());
    if shared.ground.blocking(move || effects.is_job_running(&asked)).await? {
        return Ok(());
    }
    record(&shared.actors, id, Command::End(Outcome::of(Ending::Interrupted))).await
}
