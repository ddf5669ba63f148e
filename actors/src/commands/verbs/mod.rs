//! One handler for each request.

mod agents;
mod automations;
mod baseline;
mod changes;
mod checks;
mod comments;
mod consent;
mod crews;
mod dashboards;
mod desks;
mod inspect;
mod journal;
mod mcp;
mod memories;
mod models;
mod records;
mod residents;
mod review;
mod runner;
mod sessions;
mod setup;
mod streams;
mod talk;
mod tasks;
mod teamwork;
mod watching;
mod workers;

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::project::source::Change;
use marina_engine::reply::Reply;
use marina_engine::session::{Cause, Command};
use marina_engine::verb::Request;

pub(crate) use self::sessions::{by_id as session_by_id, find as find_session};
use crate::agents::attempts;
use crate::context::Caller;
use crate::evidence::shots;
use crate::sandboxes;

pub(crate) async fn handle(caller: &Arc<Caller>, request: Request) -> Result<Reply, Refusal> {
    let scope = || caller.scope();
    match request {
        Request::Enter => sessions::enter(caller).await,
        Request::Exit => Ok(sessions::exit(caller)),
        Request::Start { title } => caller.start_session(title).await.map(Reply::Started),
        Request::Resume { session } => sessions::resume(caller, &session).await,
        Request::List => sessions::list(caller).await,
        Request::Done { summary } => sessions::done(caller, summary).await,
        Request::Help { verb } => Ok(Reply::Help { verb }),

        Request::Status => inspect::status(&scope().await?).await,
        Request::Doctor => inspect::readiness(&scope().await?).await.map(Reply::Doctor),
        Request::Onboard => inspect::readiness(&scope().await?).await.map(Reply::Onboard),
        Request::Files { path } => {
            scope().await?.in_folder(move |folder| folder.list(path.as_deref())).await.map(Reply::Files)
        }
        Request::Read { path, range } => inspect::read(&scope().await?, path, range).await,
        Request::Search { query, path } => inspect::search(&scope().await?, query, path).await,
        Request::Diff { path } => inspect::diff(&scope().await?, path).await,

        Request::Edit { path, old, new, all } => {
            changes::change(&scope().await?, Cause::Edit, Change::Edit { path, old, new, all }).await
        }
        Request::Write { path, content } => changes::write(&scope().await?, path, content).await,
        Request::Propose { title, diff } => changes::propose(&scope().await?, title, diff).await,
        Request::Apply(patch) => changes::apply(&scope().await?, &patch).await,
        Request::Reject(patch) => changes::reject(&scope().await?, &patch).await,
        Request::Checkpoint { title } => changes::checkpoint(&scope().await?, title).await,
        Request::Revert(checkpoint) => changes::revert(&scope().await?, &checkpoint).await,

        Request::Undo { spare } => changes::undo(&scope().await?, spare).await,

        Request::Model(choice) => models::choose(&scope().await?, choice).await,
        Request::Cost => models::cost(caller).await,
        Request::Compact => Box::pin(models::compact(&scope().await?)).await,
        Request::See { path, question } => Box::pin(models::see(&scope().await?, path, question)).await,
        Request::Assume(text) => records::assume(&scope().await?, text).await,

        Request::Declare(reason) => {
            scope().await?.execute(Command::DeclareTestChanges(reason)).await.map(|_| Reply::Declared)
        }

        Request::Run(step) => checks::run(&scope().await?, step).await,
        Request::RunUnlisted(argv, _) => checks::run_unlisted(&scope().await?, argv).await,
        Request::Runner(chosen) => Box::pin(runner::choose(&scope().await?, chosen)).await,
        Request::McpServers => Ok(Reply::McpServers(caller.shared.seams.effects.mcp_servers())),
        Request::Mcp(exchange) => Box::pin(mcp::exchange(&scope().await?, exchange)).await,
        Request::Verify { target, recipe, choices, background } => {
            checks::verify(&scope().await?, target, recipe.as_deref(), choices, background).await
        }
        Request::Baseline => baseline::show(&scope().await?).await,
        Request::AcceptFailures => baseline::accept(&scope().await?).await,
        Request::ClearBaseline => baseline::clear(&scope().await?).await,
        Request::Recipes => Ok(checks::recipes(&scope().await?)),
        Request::SaveRecipe { name, recipe } => checks::save_recipe(&scope().await?, name, recipe).await,
        Request::DeleteRecipe { name } => checks::delete_recipe(&scope().await?, name).await,

        Request::History => Ok(records::history(&scope().await?)),
        Request::Artifacts { kind } => Ok(records::artifacts(&scope().await?, kind)),
        Request::Show(reference, range) => records::show(&scope().await?, &reference, range).await,
        Request::Thread => Ok(records::thread(&scope().await?)),
        Request::Note { kind, text } => records::note(&scope().await?, kind, text).await,
        Request::Task { title } => records::task(&scope().await?, title).await,

        Request::Do { text, contract, driver, agent, checks } => {
            Box::pin(attempts::dispatch(&scope().await?, text, (contract, checks), driver, agent.as_deref()))
                .await
        }
        Request::Steer { text } => attempts::steer(&scope().await?, text).await,
        Request::Stop => {
            match (crate::agents::workers::stop_race(caller).await?, attempts::stop(&scope().await?).await) {
                (true, Err(Refusal::NothingToStop)) => Ok(Reply::Stopped { attempt: None }),
                (_, stopped) => stopped,
            }
        }
        Request::Summary { text, for_crew } => {
            Box::pin(review::summary(&scope().await?, text, for_crew)).await
        }
        Request::Blocked { kind, reason } => records::blocked(&scope().await?, kind, reason).await,

        Request::Review { attempt } => review::review(&scope().await?, attempt.as_deref()).await,
        Request::ReviewDiff { attempt, page } => {
            review::diff(&scope().await?, attempt.as_deref(), page).await
        }
        Request::Approve { attempt } => review::approve(&scope().await?, attempt.as_deref()).await,
        Request::RejectAttempt { attempt } => review::reject(&scope().await?, attempt.as_deref()).await,
        Request::AcceptUnverified { attempt, reason } => {
            review::accept_unverified(&scope().await?, &attempt, reason).await
        }

        Request::Teamwork(request) => Box::pin(teamwork::handle(caller, request)).await.map(Reply::World),
        Request::Consent(request) => Box::pin(consent::handle(caller, request)).await.map(Reply::World),
        Request::Setup(request) => setup::handle(caller, request).await.map(Reply::World),
        Request::Talk(request) => talk::handle(caller, request).await.map(Reply::World),
        Request::Tasks(request) => Box::pin(tasks::handle(caller, request)).await.map(Reply::World),
        Request::Crews(request) => Box::pin(crews::handle(caller, request)).await.map(Reply::World),
        Request::Agents(request) => Box::pin(agents::handle(caller, request)).await.map(Reply::World),
        Request::Workers(request) => Box::pin(workers::handle(caller, request)).await,
        Request::Automate(request) => Box::pin(automations::handle(caller, request)).await.map(Reply::from),
        Request::Sandboxes(request) => Box::pin(sandboxes::lifecycle(&scope().await?, request)).await,
        Request::Projects(request) => Box::pin(sandboxes::projects(&scope().await?, request)).await,
        Request::Services(request) => Box::pin(sandboxes::services(&scope().await?, request)).await,
        Request::Memories(request) => memories::handle(caller, request).await.map(Reply::World),
        Request::Comments(request) => Box::pin(comments::handle(caller, request)).await,
        Request::Shot(batch) => {
            Box::pin(shots::shoot(&scope().await?, batch)).await.map(|(shots, _)| Reply::Shots(shots))
        }
        Request::Dashboards(request) => dashboards::handle(caller, request).await.map(Reply::from),
        Request::Desks(request) => Box::pin(desks::handle(caller, request)).await.map(Reply::from),
        Request::Streams(request) => Box::pin(streams::handle(caller, request)).await,
        Request::Journal(request) => journal::handle(caller, request).await.map(Reply::from),
        Request::Residents(request) => residents::handle(caller, request).await.map(Reply::World),
    }
}
