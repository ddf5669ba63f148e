//! Starting, steering and ending an attempt.

use std::sync::Arc;

use marina_engine::check::{CheckKind, Project};
use marina_engine::crew;
use marina_engine::ids::{AttemptId, Name};
use marina_engine::options::{self, Options};
use marina_engine::proof::Existing;
use marina_engine::recipe::{self, Recipe};
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Reply};
use marina_engine::resident::Gate;
use marina_engine::session::{
    Assignment, Attempt, Blocker, Command, Contract, Driver, Ending, Event, Kind, Mode, Review,
};
use marina_engine::source::{GitState, TreeId};

use super::{changes, records, teamwork};
use crate::caller::Caller;
use crate::coder::{self, Tenure};
use crate::crews::{self, Home};
use crate::hiring::{self, CREW_ROLES};
use crate::scope::Scope;
use crate::{mail, memory, workers};

/// While an attempt is active, a follow-up steers it. It cannot change the contract or the worker.
pub(crate) async fn dispatch(
    scope: &Scope,
    request: String,
    contract: Contract,
    driver: Option<Driver>,
    agent: Option<&str>,
) -> Result<Reply, Refusal> {
    scope.session.read(|session| session.require_owner(&scope.caller.name).and(session.require_open()))?;
    if let Some(active) =
        scope.session.read(|session| session.active().map(|active| active.assignment.clone()))
    {
        let is_other_worker = agent.is_some_and(|agent| !agent.eq_ignore_ascii_case(&active.worker.0));
        if is_other_worker || contract != Contract::default() && contract != active.contract {
            return Err(Refusal::AttemptActive(active.id));
        }
        match steer(scope, request.clone()).await {
            Err(Refusal::NoAttempt) => {}
            steered => return steered,
        }
    }
    match hiring::crew_for_task(scope, contract, driver, agent) {
        Some(false) => teamwork::give_goal(scope, request).await.map(Reply::World),
        led => start(scope, request, contract, agent, led.is_some()).await,
    }
}

async fn start(
    scope: &Scope,
    request: String,
    contract: Contract,
    agent: Option<&str>,
    wants_crew: bool,
) -> Result<Reply, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    // The last attempt may still be winding down.
    let turn = scope.session.turn().await;
    crate::automations::require_no_task_beside(scope).await?;
    let recruit = hiring::worker(scope, agent).await?;
    let needs_crew = wants_crew && scope.session.read(|session| session.team().is_none());
    let helpers = hiring::for_roles(scope, if needs_crew { &CREW_ROLES[1..] } else { &[] }).await?;
    if helpers.iter().chain([&recruit]).any(hiring::Recruit::is_new) {
        caller.require(Gate::Spawn)?;
    }
    let (mut assignment, project) = prepare(scope, request, contract, recruit.model.clone()).await?;
    let (name, engagement) = recruit.take_on(caller, Some(&scope.id)).await?;
    scope.execute(Command::BindWorker(name.clone())).await?;
    let worker =
        Arc::new(Caller::new(shared.clone(), name.clone(), None).await?.aimed_at(scope.session.clone()))
            .scope()
            .await?;
    if needs_crew {
        crews::form(
            caller,
            Home::Session { scope, is_for_attempt: true },
            assignment.request.clone(),
            helpers,
        )
        .await?;
    }
    let team = scope.session.read(|session| session.team().cloned());
    assignment.roster =
        team.iter().flat_map(|team| &team.members).filter(|member| **member != name).cloned().collect();
    assignment.worker = name;
    let attempt = match begin(scope, &worker.caller, assignment, project).await {
        Ok(attempt) => attempt,
        Err(why) => {
            if let Some(team) = team.filter(|_| needs_crew) {
                crews::release(shared, &team, crew::Action::Dissolve).await?;
            }
            return Err(why);
        }
    };
    let given = &attempt.assignment;
    if let Some(team) = team.filter(|_| wants_crew) {
        // It is refused if the attempt was stopped just now, which the attempt's own end reports.
        drop(
            crews::dispatch(
                caller,
                &team.crew,
                format!("{} leads this task: {}", given.worker, given.request),
            )
            .await,
        );
    }
    scope.detach(coder::see_through(
        worker,
        given.clone(),
        Tenure { _engagement: engagement, _session: turn },
    ));
    Ok(Reply::Dispatched { session: scope.id.clone(), attempt: Box::new(attempt) })
}

/// Takes the starting checkpoint, and fixes all of an assignment but who works on it.
async fn prepare(
    scope: &Scope,
    request: String,
    contract: Contract,
    model: String,
) -> Result<(Assignment, Option<Project>), Refusal> {
    // An attended worker would be turned back for ever.
    if contract.verification == Some(Mode::Candidate)
        && !contract.unattended
        && matches!(scope.in_folder(|folder| folder.git_state()).await?, GitState::NoRepository)
    {
        return Err(Refusal::Outside(
            "A candidate needs a Git repository. Run `git init`, or use `code do verification:checks -- <task>`.".to_owned(),
        ));
    }
    let task = records::number_task(scope).await?;
    let (checkpoint, start) = {
        let _turn = scope.workspace_turn().await;
        changes::take_checkpoint(scope, format!("Before task {task}")).await?
    };
    let project = scope.in_folder(|folder| Ok(folder.detect(&[]))).await?;
    let has_tests =
        project.iter().flat_map(|project| &project.checks).any(|check| check.kind == CheckKind::Test);
    let saved = scope.workspace.read(|workspace| workspace.recipes().get(recipe::DEFAULT).cloned());
    // Why the whole suite: tests that merely look relevant can pass while the one that the task is about still fails.
    let options = Options { scope: options::Scope::Full, ..Options::default() }
        .with(scope.shared().config.verify_defaults);
    let assignment = Assignment {
        id: AttemptId(scope.shared().new_id("run")),
        task,
        request,
        worker: Name::default(),
        model,
        contract,
        checkpoint,
        tests_from: unaccepted_weakening(scope).await?.unwrap_or(start.tree.clone()),
        base: start.tree,
        recipe: saved.or(has_tests.then(Recipe::detected)),
        options,
        roster: Default::default(),
    };
    Ok((assignment, project))
}

/// A worker that runs elsewhere gets its brief as a message.
async fn begin(
    scope: &Scope,
    worker: &Caller,
    assignment: Assignment,
    project: Option<Project>,
) -> Result<Attempt, Refusal> {
    let previous = scope.session.read(|session| session.attempts().last().cloned());
    let known = if let Some(Ending::Submitted { summary, .. }) = previous.as_ref().and_then(Attempt::ending) {
        Some(summary.as_str())
    } else {
        None
    };
    let remembers = scope.session.read(|session| !session.messages().is_empty());
    let brief = match worker.native() {
        Some(_) => workers::brief(&assignment),
        None => {
            coder::brief(&assignment, project.as_ref(), previous.as_ref(), remembers)
                + &coder::data_briefing(&scope.shared().seams.effects.data_roots(), &scope.placement)
                + &memory::briefing(scope, &assignment.request, known).await?
        }
    };
    let (id, session) = (assignment.id.clone(), &scope.id);
    scope.execute(Command::StartAttempt { assignment, brief: brief.clone() }).await?;
    let attempt = scope
        .session
        .read(|session| session.attempt(&id).cloned())
        .ok_or(Refusal::Internal("an attempt is missing"))?;
    scope.announce(Notice::Started(Box::new(attempt.clone())));
    if !worker.is_hosted() {
        let text = format!(
            "You have attempt {id}. Work in it after `code resume {session}`, and end it with `code summary` or `code blocked`.\n{brief}"
        );
        let instructions = scope.in_folder(|folder| Ok(folder.instructions("."))).await.unwrap_or_default();
        let text = instructions.iter().fold(text, |text, instruction| format!("{text}\n{instruction}"));
        mail::notify(scope.shared(), &scope.caller.name, &worker.name, text).await;
    }
    Ok(attempt)
}

/// If the source still is as the last attempt left it with weakened tests, where that attempt's tests came from.
async fn unaccepted_weakening(scope: &Scope) -> Result<Option<TreeId>, Refusal> {
    let last = scope.session.read(|session| {
        let last = session.attempts().last()?;
        let is_accepted = matches!(last.review, Some((_, Review::AcceptedUnverified { .. })));
        let proof = session.proof_of(session.receipt(Some(last))?.0)?;
        (!is_accepted && matches!(proof.existing_tests, Existing::Weakened(_))).then(|| last.id().clone())
    });
    let Some(last) = last else { return Ok(None) };
    let (attempt, evidence) = scope.assess(&last).await?;
    Ok(evidence.is_weakened().then_some(attempt.assignment.tests_from))
}

pub(super) async fn steer(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    scope
        .execute(Command::Steer { id: scope.shared().new_artifact_id(Kind::Steering), text: text.clone() })
        .await?;
    if let Some(worker) = scope.session.read(|session| session.worker().cloned())
        && !mail::is_hosted(scope.shared(), &worker).await?
    {
        mail::notify(scope.shared(), &scope.caller.name, &worker, text).await;
    }
    Ok(if scope.caller.native().is_some() { Reply::Queued } else { Reply::Steered })
}

pub(crate) async fn stop(scope: &Scope) -> Result<Reply, Refusal> {
    let (reason, team) =
        (format!("Stopped by {}.", scope.caller.name), scope.session.read(|session| session.team().cloned()));
    let mut stopped = scope.execute(Command::Stop { reason: reason.clone() }).await;
    if let Some(team) = team.filter(|_| matches!(stopped, Ok(_) | Err(Refusal::NothingToStop))) {
        crews::release(scope.shared(), &team, crew::Action::Dissolve).await?;
        // A member may have begun something before it was released.
        let late = scope.execute(Command::Stop { reason }).await.unwrap_or_default();
        stopped = Ok(stopped.into_iter().flatten().chain(late).collect());
    }
    let attempt = stopped?
        .into_iter()
        .find_map(|event| if let Event::AttemptEnded { attempt, .. } = event { Some(attempt) } else { None });
    Ok(Reply::Stopped { attempt })
}

pub(super) async fn blocked(scope: &Scope, kind: Blocker, reason: String) -> Result<Reply, Refusal> {
    let is_answered =
        scope.session.read(|session| session.active().is_some_and(|attempt| attempt.would_answer(kind)));
    let id = scope.shared().new_artifact_id(if is_answered { Kind::Assumption } else { Kind::Handoff });
    match scope.execute(Command::Block { id, kind, reason }).await?.pop() {
        Some(Event::Assumed { .. }) => Ok(Reply::Answered),
        _ => Ok(Reply::Blocked),
    }
}

pub(super) async fn assume(scope: &Scope, text: String) -> Result<Reply, Refusal> {
    let id = scope.shared().new_artifact_id(Kind::Assumption);
    scope.execute(Command::Assume { id: id.clone(), text }).await?;
    Ok(Reply::Recorded { id, kind: Kind::Assumption })
}
