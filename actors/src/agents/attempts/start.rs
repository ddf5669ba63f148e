//! Starting an attempt: its assignee, its checkpoint, its contract and its brief.

use futures_util::future::OptionFuture;
use marina_engine::automation::Automation;
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{AttemptId, Name};
use marina_engine::base::refusal::{AutomationFault, Refusal};
use marina_engine::base::text::some_of;
use marina_engine::project::check::{CheckKind, Project};
use marina_engine::project::options::{self, Options};
use marina_engine::project::recipe::{self, Recipe};
use marina_engine::session::{Assignment, Attempt, Command, Contract, Inherited, Mode};
use marina_engine::verb::{AttemptReply, AttemptStart, Notice, Reply};
use marina_engine::world::crew;

use super::course::{self, AttemptLocks};
use super::message::Message;
use crate::agents::{coder, native};
use crate::context::{Caller, Scope};
use crate::evidence::{changes, uncleared};
use crate::world::crews::{self, Home};
use crate::world::hiring::{self, CREW_ROLES};
use crate::world::{mail, memory, spending};

pub(super) async fn start(
    scope: &Scope,
    message: Message,
    (contract, checks): (Contract, Option<Recipe>),
    agent: Option<&str>,
    wants_crew: bool,
) -> Result<Reply, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    // The last attempt may still be winding down.
    let turn = scope.session.turn().await;
    require_no_task_beside(scope).await?;
    if let Some(checks) = &checks {
        scope.learn_secrets().await?;
        shared.services.codec.require_no_secret(&checks.to_string())?;
    }
    let appointee = hiring::assignee(scope, agent).await?;
    spending::require_countable(shared, &appointee.model)?;
    let needs_crew = wants_crew && scope.read(|session| session.team().is_none());
    let helpers = hiring::for_roles(scope, if needs_crew { &CREW_ROLES[1..] } else { &[] }).await?;
    if helpers.iter().chain([&appointee]).any(hiring::Appointee::is_new) {
        caller.require(Gate::Spawn)?;
    }
    let (prepared, bearings) = tokio::join!(
        biased;
        prepare(scope, message.text.clone(), contract, appointee.model.clone()),
        // A native agent finds its own way around.
        OptionFuture::from(caller.native().is_none().then(|| coder::Bearings::take(scope)))
    );
    let (mut assignment, project) = prepared?;
    assignment.recipe = checks.or(assignment.recipe);
    let (name, engagement) = appointee.take_on(caller, Some(&scope.id)).await?;
    scope.execute(Command::BindAssignee(name.clone())).await?;
    let assignee = Caller::new(shared, &name).await?.scope_in(scope.session.clone()).await?;
    if needs_crew {
        let home = Home::Session { scope, is_for_attempt: true };
        crews::form(caller, home, assignment.request.clone(), helpers).await?;
    }
    let team = scope.read(|session| session.team().cloned());
    assignment.roster =
        team.iter().flat_map(|team| &team.members).filter(|member| **member != name).cloned().collect();
    assignment.assignee = name;
    let id = assignment.id.clone();
    let attempt = match begin(scope, &assignee, assignment, project, bearings).await {
        Ok(attempt) => attempt,
        Err(why) => {
            drop(uncleared::clear(scope, id, Timestamp::default()).await);
            if let Some(team) = team.filter(|_| needs_crew) {
                crews::release(shared, &team, crew::Action::Dissolve).await?;
            }
            return Err(why);
        }
    };
    if let Err(why) = message.attach(scope).await {
        scope.announce(Notice::LeftOut(format!("Not all is attached. {why}")));
    }
    let given = &attempt.assignment;
    if let Some(team) = team.filter(|_| wants_crew) {
        let text = format!("{} leads this task: {}", given.assignee, given.request);
        // The message is refused if the attempt was stopped just now, which the attempt's own end reports.
        drop(crews::dispatch(caller, &team.crew, text).await);
    }
    let locks = AttemptLocks { _engagement: engagement, _session: turn };
    scope.detach(course::see_through(assignee, given.clone(), locks));
    Ok(AttemptReply::Dispatched { attempt: AttemptStart::of(&attempt) }.into())
}

/// Takes the starting checkpoint, and fixes all of an assignment but who works on it.
pub(super) async fn prepare(
    scope: &Scope,
    request: String,
    contract: Contract,
    model: String,
) -> Result<(Assignment, Option<Project>), Refusal> {
    // Or every summary would be turned back, for a cause that no assignee can mend.
    if contract.verification == Some(Mode::Candidate)
        && let Err(why) = scope.in_folder(|folder| folder.trees().capture()).await
    {
        return Err(Refusal::Declined(format!(
            "{why} The live folder can still be checked: --verification checks, or `code do verification:checks -- <task>`."
        )));
    }
    let task = scope.shared().number_task(&scope.caller.name, Some(scope.id.clone())).await?;
    let (checkpoint, start) = changes::checkpoint_in_turn(scope, format!("Before task {task}")).await?;
    if !start.left_out.is_empty() {
        let files = some_of(&start.left_out);
        scope.announce(Notice::Trouble(format!(
            "too large for a checkpoint, so checked by hash and beyond an undo: {files}"
        )));
    }
    let project = scope.in_folder(|folder| Ok(folder.files().detect(&[]))).await?;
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
        assignee: Name::default(),
        model,
        contract,
        checkpoint,
        base: start.tree,
        recipe: saved.or(has_tests.then(Recipe::detected)),
        options,
        roster: Default::default(),
        inherited: Inherited::default(),
        records_acts: true,
        effort: scope.caller.choose_effort(),
        accepted_failures: scope.baselines().await?.read(|all| all.accepted().clone()),
    };
    Ok((assignment, project))
}

/// A assignee that runs elsewhere gets its brief as a message.
async fn begin(
    scope: &Scope,
    assignee: &Scope,
    mut assignment: Assignment,
    project: Option<Project>,
    bearings: Option<coder::Bearings>,
) -> Result<Attempt, Refusal> {
    assignment.inherited = uncleared::open(scope, &assignment).await?;
    let goes_on = !assignment.contract.starts_conversation;
    let previous = scope.read(|session| session.talk().pop().filter(|_| goes_on).cloned());
    let rewound =
        scope.read(|session| Vec::from_iter(session.attempts().iter().filter(|own| own.is_rewound).cloned()));
    let withheld: Vec<_> = previous.iter().chain(&rewound).filter_map(Attempt::summary).collect();
    let remembers = goes_on && scope.read(|session| !session.messages().is_empty());
    let brief = match bearings.filter(|_| assignee.caller.native().is_none()) {
        None => native::brief(&assignment),
        Some(bearings) => {
            coder::brief(&assignment, project.as_ref(), previous.as_ref(), remembers)
                + &coder::orientation(scope, &assignment, bearings)?
                + &coder::data_briefing(&scope.shared().effects.data_roots(), &scope.placement)
                + &memory::briefing(scope, &assignment.request, &withheld).await?
        }
    };
    let (id, session) = (assignment.id.clone(), &scope.id);
    scope.execute(Command::StartAttempt { assignment, brief: brief.clone() }).await?;
    let attempt = scope.attempt(&id)?;
    scope.announce(Notice::Started(Box::new(attempt.clone())));
    if !assignee.caller.is_hosted() {
        let text = format!(
            "You have attempt {id}. Work in it after `code resume {session}`, and end it with `code summary` or `code blocked`.\n{brief}"
        );
        let instructions = coder::instructions::find(assignee, None).await;
        coder::instructions::give(assignee, instructions.clone()).await?;
        let text = instructions.iter().fold(text, |text, instruction| format!("{text}\n{instruction}"));
        mail::notify(scope.shared(), &scope.caller.name, &assignee.caller.name, text).await;
    }
    Ok(attempt)
}

/// Nobody chose when a run's task began, so another beside it would come as a surprise to both.
async fn require_no_task_beside(scope: &Scope) -> Result<(), Refusal> {
    let (engaged, root) = (scope.shared().workforce.sessions(), scope.root());
    let is_beside = |own: &&Automation| {
        own.home.root == root
            && own.open_run().is_some_and(|run| run.session != scope.id && engaged.contains(&run.session))
    };
    let automations = scope.shared().automations().await?;
    let found = automations.read(|all| Some(all.all().find(is_beside)?.definition.name.clone()));
    found.map_or(Ok(()), |name| Err(AutomationFault::AtWork(name).into()))
}
