//! The record of Kit jobs. A job lives in a process of its own, so all that a world does is keep its stream.

use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::kit::job::{Command, Ending, Job, JobOutcome};

use crate::runtime::config::OWNER;
use crate::runtime::registry::Registry;

pub(crate) async fn record(actors: &Registry, id: &str, command: Command) -> Result<(), Refusal> {
    let is_recovery = matches!(command, Command::End(JobOutcome { ending: Ending::Interrupted, .. }));
    let by = if is_recovery { Name::system() } else { Name(OWNER.to_owned()) };
    actors.get::<Job>(id).await?.record(&by, command).await
}
