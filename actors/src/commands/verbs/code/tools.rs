//! Choosing where a session's commands run, asking MCP servers, and taking pictures of pages.

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::container::{Container, Placement, Runner};
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::session::{Body, Command, EffectOutcome, Intent};
use marina_engine::verb::{Notice, Reply, RunnerView, ToolReply, ToolVerb};

use crate::context::{Permit, Scope};
use crate::evidence::{ownership, shots};

pub(crate) async fn handle(scope: &Scope, verb: ToolVerb) -> Result<Reply, Refusal> {
    match verb {
        ToolVerb::Runner { choice } => choose_runner(scope, choice).await,
        ToolVerb::McpServers => {
            Ok(ToolReply::McpServers { servers: scope.shared().effects.mcp_servers() }.into())
        }
        ToolVerb::McpTools { .. } | ToolVerb::McpCall { .. } => {
            exchange(scope, verb.exchange().ok_or(Refusal::Internal("an MCP verb asks nothing"))?).await
        }
        ToolVerb::Shot { batch } => {
            Ok(ToolReply::Shots { shots: shots::shoot(scope, batch).await?.0 }.into())
        }
    }
}

/// An image that cannot be had leaves the runner as it was, and the refusal says so.
async fn choose_runner(scope: &Scope, runner: Option<Runner>) -> Result<Reply, Refusal> {
    let (policy, mut placement) = (&scope.shared().config.containers, scope.placement.clone());
    if let Some(runner) = runner {
        policy.admit(&runner)?;
        scope.session.check(&scope.caller.name, Command::ChooseRunner(runner.clone()))?;
        placement = policy.place(Some(&runner));
        if let Runner::Temporal { queue } = &runner {
            scope.shared().effects.queues()?.checkers(queue).await?;
        }
        if let Placement::Container(Container { image, .. }) = &placement {
            fetch(scope, image.clone()).await.map_err(|why| match why {
                Refusal::Broken(why) => {
                    Refusal::Declined(format!("{why}\nCommands still run {}.", scope.placement))
                }
                other => other,
            })?;
        }
        scope.execute(Command::ChooseRunner(runner)).await?;
    }
    runner_view(scope, placement).await.map(|view| ToolReply::Runner(Box::new(view)).into())
}

pub(crate) async fn runner_view(scope: &Scope, placement: Placement) -> Result<RunnerView, Refusal> {
    let mut view = RunnerView { placement, engine: None, queue: None };
    if let Placement::Container(container) = view.placement.clone() {
        view.engine =
            Some(scope.in_folder(move |folder| Ok(folder.sites().container_engine(&container))).await?);
    }
    if let Some(queue) = scope.queue() {
        let checkers = async { scope.shared().effects.queues()?.checkers(&queue).await };
        let checkers = checkers.await.map_err(|why| why.to_string());
        view.queue = Some((queue, checkers));
    }
    Ok(view)
}

async fn fetch(scope: &Scope, image: String) -> Result<(), Refusal> {
    let intent = Intent::FetchImage(image.clone());
    let effect = |permit: Arc<Permit>| {
        scope.in_folder(move |folder| {
            let mut progress = |line: &str| permit.scope.announce(Notice::Progress(line.to_owned()));
            Ok((EffectOutcome::Done, folder.sites().fetch_image(&image, &mut progress, &permit.cancel)?))
        })
    };
    scope.perform(intent, effect).await
}

/// Asks an MCP server, once the gates are passed. A server may change files, so it takes its turn as a command does.
async fn exchange(scope: &Scope, exchange: Exchange) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let shared = scope.shared();
    let kept = scope.perform(Intent::Mcp(exchange.clone()), |permit| async move {
        let stop = Box::pin(permit.called_off());
        let Answer { text, is_error } =
            ownership::as_command(scope, shared.effects.ask_mcp(&exchange, stop)).await?;
        let body = Body::Mcp { exchange, is_error, text: shared.store_text(text).await? };
        Ok(scope.produce(body))
    });
    scope.open_artifact(&kept.await?).await.map(Reply::from)
}
