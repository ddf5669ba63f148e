//! Showing and choosing where a session's commands run.

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::container::{Container, Placement, Runner};
use marina_engine::reply::{Notice, Reply, RunnerView};
use marina_engine::session::{Command, Intent, Outcome};

use crate::context::{Permit, Scope};

/// An image that cannot be had leaves the runner as it was, and the refusal says so.
pub(super) async fn choose(scope: &Scope, runner: Option<Runner>) -> Result<Reply, Refusal> {
    let (policy, mut placement) = (&scope.shared().config.containers, scope.placement.clone());
    if let Some(runner) = runner {
        policy.admit(&runner)?;
        scope.session.check(&scope.caller.name, Command::ChooseRunner(runner.clone()))?;
        placement = policy.place(Some(&runner));
        if let Runner::Temporal { queue } = &runner {
            scope.shared().seams.effects.queues()?.workers(queue).await?;
        }
        if let Placement::Container(Container { image, .. }) = &placement {
            fetch(scope, image.clone()).await.map_err(|why| match why {
                Refusal::Infrastructure(why) => {
                    Refusal::Outside(format!("{why}\nCommands still run {}.", scope.placement))
                }
                other => other,
            })?;
        }
        scope.execute(Command::ChooseRunner(runner)).await?;
    }
    view(scope, placement).await.map(|view| Reply::Runner(Box::new(view)))
}

pub(super) async fn view(scope: &Scope, placement: Placement) -> Result<RunnerView, Refusal> {
    let mut view = RunnerView { placement, engine: None, queue: None };
    if let Placement::Container(Container { image, .. }) = view.placement.clone() {
        view.engine = Some(scope.in_folder(move |folder| Ok(folder.container_engine(&image))).await?);
    }
    if let Some(queue) = scope.queue() {
        let workers = async { scope.shared().seams.effects.queues()?.workers(&queue).await };
        let workers = workers.await.map_err(|why| why.to_string());
        view.queue = Some((queue, workers));
    }
    Ok(view)
}

async fn fetch(scope: &Scope, image: String) -> Result<(), Refusal> {
    let intent = Intent::FetchImage(image.clone());
    let effect = |permit: Arc<Permit>| {
        scope.in_folder(move |folder| {
            let mut progress = |line: &str| permit.scope.announce(Notice::Progress(line.to_owned()));
            folder.fetch_image(&image, &mut progress, &permit.cancel).map(|()| (Outcome::Done, ()))
        })
    };
    scope.perform(intent, effect).await
}
