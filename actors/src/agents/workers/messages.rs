//! What a message does to a native agent.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use marina_engine::agents::worker::Worker;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Delivery, TaskTerms};
use marina_engine::world::inbox::Letter;

use crate::agents::attempts;
use crate::context::{Caller, Shared};
use crate::runtime::registry::Handle;
use crate::world::mail;

/// A message is a task for an idle agent, and steers a busy one. For a stopped one it waits for the next task.
pub(crate) fn wake(shared: &Arc<Shared>, worker: Handle<Worker>, is_from_person: bool) -> Delivery {
    let name = worker.read(|worker| worker.post().occupant.name.clone());
    let Ok(process) = shared.processes.of(&name) else { return Delivery::Stored };
    if is_from_person {
        process.hear_from_a_person();
    } else if process.turns_without_a_person.fetch_add(1, Ordering::Relaxed) >= limits::TURNS_WITHOUT_A_PERSON
    {
        return Delivery::Stored;
    }
    let world = shared.clone();
    shared.tasks.spawn(async move {
        if let Err(why) = hear(world, worker).await {
            tracing::warn!(%name, %why, "a worker was not given its messages");
        }
    });
    Delivery::Delivered
}

async fn hear(shared: Arc<Shared>, worker: Handle<Worker>) -> Result<(), Refusal> {
    let (_in_order, post) = (worker.turn().await, worker.read(|worker| worker.post().clone()));
    let scope = super::scope(&Caller::new(&shared, &post.owner).await?, &worker).await?;
    let agent = Caller::new(&shared, &post.occupant.name).await?.aimed_at(scope.session.clone());
    let give = |letters: Vec<Letter>| {
        let (scope, text) = (&scope, letters.iter().map(Letter::quoted).collect::<Vec<_>>().join("\n\n"));
        async move {
            match attempts::dispatch(scope, TaskTerms { text, ..TaskTerms::default() }, None).await {
                // Its owner stopped it, so it must not come back with the next task.
                Ok(_) | Err(Refusal::Revoked(_)) => Ok(()),
                Err(why) => Err(why),
            }
        }
    };
    mail::collect(&agent, give).await
}
