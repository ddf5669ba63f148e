//! One handler for each family of verbs.

mod code;
mod team;
mod views;
mod world;

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Reply, Request};

pub(crate) use self::code::sessions::{by_id as session_by_id, find as find_session};
use self::code::{
    attempts, changes, checks, conversation, customs, files, judging, models, records, reviews, sessions,
    shell, status, tools,
};
use self::team::{approvals, rules, setup, teamwork, workers};
use self::views::{dashboards, desks, journal, streams};
use self::world::{agents, automations, comments, crews, memories, residents, talk, tasks};
use crate::context::Caller;
use crate::sandboxes;

/// Each handler is boxed, so that a command's future is not as large as all of them.
pub(crate) async fn handle(caller: &Arc<Caller>, request: Request) -> Result<Reply, Refusal> {
    let scope = || caller.scope();
    match request {
        Request::Attempt(verb) => Box::pin(attempts::handle(&scope().await?, verb)).await,
        Request::Status(verb) => Box::pin(status::handle(&scope().await?, verb)).await,
        Request::Review(verb) => Box::pin(reviews::handle(&scope().await?, verb)).await,
        Request::File(verb) => Box::pin(files::handle(&scope().await?, verb)).await,
        Request::Change(verb) => Box::pin(changes::handle(&scope().await?, verb)).await,
        Request::Check(verb) => Box::pin(checks::handle(&scope().await?, verb)).await,
        Request::Judge(verb) => Box::pin(judging::handle(&scope().await?, verb)).await,
        Request::Shell(verb) => Box::pin(shell::handle(&scope().await?, verb)).await,
        Request::Rule(verb) => Box::pin(rules::handle(&scope().await?, verb)).await,
        Request::Tool(verb) => Box::pin(tools::handle(&scope().await?, verb)).await,
        Request::Record(verb) => Box::pin(records::handle(&scope().await?, verb)).await,
        Request::Sandbox(verb) => Box::pin(sandboxes::lifecycle(&scope().await?, verb)).await,
        Request::Project(verb) => Box::pin(sandboxes::projects(&scope().await?, verb)).await,
        Request::Service(verb) => Box::pin(sandboxes::services(&scope().await?, verb)).await,
        Request::Model(verb) => Box::pin(models::handle(caller, verb)).await,
        Request::Team(verb) => Box::pin(teamwork::handle(caller, verb)).await,
        Request::Setup(verb) => Box::pin(setup::handle(caller, verb)).await,
        Request::Worker(verb) => Box::pin(workers::handle(caller, verb)).await,
        Request::Talk(verb) => Box::pin(talk::handle(caller, verb)).await,
        Request::Comment(verb) => Box::pin(comments::handle(caller, verb)).await,
        Request::Stream(verb) => Box::pin(streams::handle(caller, verb)).await,
        Request::Session(verb) => Box::pin(sessions::handle(caller, verb)).await.map(Reply::from),
        Request::Conversation(verb) => {
            Box::pin(conversation::handle(&scope().await?, verb)).await.map(Reply::from)
        }
        Request::Custom(verb) => Box::pin(customs::handle(&scope().await?, verb)).await.map(Reply::from),
        Request::Approval(verb) => Box::pin(approvals::handle(caller, verb)).await.map(Reply::from),
        Request::Task(verb) => Box::pin(tasks::handle(caller, verb)).await.map(Reply::from),
        Request::Crew(verb) => Box::pin(crews::handle(caller, verb)).await.map(Reply::from),
        Request::Agent(verb) => Box::pin(agents::handle(caller, verb)).await.map(Reply::from),
        Request::Memory(verb) => Box::pin(memories::handle(caller, verb)).await.map(Reply::from),
        Request::Resident(verb) => Box::pin(residents::handle(caller, verb)).await.map(Reply::from),
        Request::Automation(verb) => Box::pin(automations::handle(caller, verb)).await,
        Request::Dashboard(verb) => Box::pin(dashboards::handle(caller, verb)).await.map(Reply::from),
        Request::Desk(verb) => Box::pin(desks::handle(caller, verb)).await.map(Reply::from),
        Request::Journal(verb) => Box::pin(journal::handle(caller, verb)).await.map(Reply::from),
    }
}
