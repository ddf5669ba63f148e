//! A task with no contract, which a crew takes as its goal.

use marina_engine::base::gate::Gate;
use marina_engine::base::refusal::Refusal;
use marina_engine::session::Session;
use marina_engine::verb::CrewReply;
use marina_engine::world::crew::Crew;

use crate::agents::coder;
use crate::context::Scope;
use crate::evidence::changes;
use crate::world::crews::{self, Home};
use crate::world::{hiring, memory};

/// A task with no contract, under the crew driver.
pub(super) async fn give_goal(scope: &Scope, goal: String) -> Result<CrewReply, Refusal> {
    match scope.read(|session| session.team().map(|team| team.crew.clone())) {
        Some(crew) => {
            let members = crews::dispatch(&scope.caller, &crew, goal).await?;
            report_when_idle(scope, crew.0.clone());
            Ok(CrewReply::SentToCrew { crew, members })
        }
        None => assemble(scope, &goal, None).await,
    }
}

pub(crate) async fn assemble(
    scope: &Scope,
    text: &str,
    named: Option<&(String, Vec<String>)>,
) -> Result<CrewReply, Refusal> {
    let caller = &scope.caller;
    scope.require_owner()?;
    scope.read(|session| session.require_open().and(session.require_idle()))?;
    let _turn = scope.session.turn().await;
    scope.read(Session::require_no_team)?;
    let (goal, appointees) = hiring::for_goal(scope, text, named).await?;
    if appointees.iter().any(hiring::Appointee::is_new) {
        caller.require(Gate::Spawn)?;
    }
    crews::require_size(appointees.len())?;
    changes::checkpoint_in_turn(scope, "Before the crew".to_owned()).await?;
    let brief = goal.clone()
        + &coder::data_briefing(&scope.shared().effects.data_roots(), &scope.placement)
        + &memory::briefing(scope, &goal, &[]).await?;
    let crew = crews::form(caller, Home::Session { scope, is_for_attempt: false }, goal, appointees).await?;
    crews::dispatch(caller, &crew.name, brief).await?;
    report_when_idle(scope, crew.name.0.clone());
    Ok(CrewReply::Crew { crew: Box::new(crew) })
}

fn report_when_idle(scope: &Scope, crew: String) {
    let own = scope.clone();
    scope.detach(async move {
        crews::until_idle(own.shared(), &own.session, &own.caller.name).await;
        let crew = own.shared().actors.get::<Crew>(&crew).await?.read(Crew::clone);
        Ok(CrewReply::Crew { crew: Box::new(crew) }.into())
    });
}
