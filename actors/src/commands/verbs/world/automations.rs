//! The `auto` commands. An automation is its author's and the operator's to see and to manage.

use std::sync::Arc;

use marina_engine::automation::{Automation, Automations, Command, Event, Home, Phase};
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{AttemptId, Label};
use marina_engine::base::limits;
use marina_engine::base::refusal::{AutomationFault, Refusal};
use marina_engine::session::Session;
use marina_engine::verb::{
    AutomationReply, AutomationVerb, AutomationView, DiffPage, Notice, Reply, ReviewReply, RunView, YesOrNo,
};

use super::automation_actions;
use crate::background::automations;
use crate::background::automations::Runner;
use crate::context::{Caller, Scope};
use crate::evidence::ownership;
use crate::runtime::registry::Handle;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: AutomationVerb) -> Result<Reply, Refusal> {
    caller.require_access()?;
    let (shared, by) = (&caller.shared, &caller.name);
    let all = shared.automations().await?;
    let reply = match verb {
        AutomationVerb::Add { path } => add(caller, &all, path).await,
        AutomationVerb::Diff { name, page } => {
            let none = || Refusal::Declined(format!("The latest run of {name} has given the coder no task."));
            let (session, attempt) = fix(caller, &find(caller, &all, &name)?).await?.ok_or_else(none)?;
            let diff = ownership::own_diff(&Scope::of_creator(shared, session).await?, &attempt).await?;
            return Ok(ReviewReply::DiffPage { diff: DiffPage::of(&diff, page.unwrap_or(1))? }.into());
        }
        AutomationVerb::List => list(caller, &all, |_| true).await,
        AutomationVerb::Runs { name, run: number } => {
            let automation = find(caller, &all, &name)?;
            let runs = automation.runs.iter().filter(|run| number.is_none_or(|number| run.number == number));
            let runs: Vec<RunView> = runs.map(|run| RunView::of(&automation, run)).collect();
            match number {
                Some(number) if runs.is_empty() => Err(AutomationFault::NoRun(name, number).into()),
                _ => Ok(AutomationReply::Runs { runs }),
            }
        }
        AutomationVerb::Run { name } => {
            require_startable(caller, &find(caller, &all, &name)?)?;
            let (runner, first) =
                Runner::begin(shared, &name, (by, format!("started by {by}")), caller.model()).await?;
            carry_on(caller, runner, first).await
        }
        AutomationVerb::Answer { name, answer, ticket, text } => {
            let (is_yes, note) = (answer == YesOrNo::Yes, text.unwrap_or_default());
            require_startable(caller, &find(caller, &all, &name)?)?;
            let runner = Runner::of_latest(shared, &name, caller.model()).await?;
            // What is answered is what was read here, and never a later run.
            let parked = runner.view()?.parked.ok_or_else(|| AutomationFault::NotAsked(name.clone()))?;
            let answer = Command::Answer { name, ticket: ticket.unwrap_or(parked.ticket), is_yes, note };
            match all.execute(by, answer).await?.pop() {
                Some(last) if is_yes => carry_on(caller, runner, last).await,
                _ => Ok(AutomationReply::CalledOff { run: runner.view()? }),
            }
        }
        AutomationVerb::Cancel { name } => {
            find(caller, &all, &name)?;
            let runner = Runner::of_latest(shared, &name, None).await?;
            all.execute(by, Command::Cancel(name)).await?;
            let run = runner.view()?;
            if matches!(run.phase, Phase::Running { .. }) {
                caller.detach(async move {
                    runner.until(|phase| matches!(phase, Phase::Ended(..))).await;
                    Ok(AutomationReply::CalledOff { run: runner.view()? }.into())
                });
            }
            Ok(AutomationReply::CalledOff { run })
        }
        AutomationVerb::Pause { ref name } | AutomationVerb::Resume { ref name } => {
            let (name, is_paused) = (name.clone(), matches!(verb, AutomationVerb::Pause { .. }));
            find(caller, &all, &name)?;
            all.execute(by, Command::SetPaused(name.clone(), is_paused)).await?;
            automations::rearm(shared).await?;
            list(caller, &all, |own| *own == name).await
        }
        AutomationVerb::Remove { name } => {
            find(caller, &all, &name)?;
            all.execute(by, Command::Remove(name.clone())).await?;
            automations::rearm(shared).await?;
            Ok(AutomationReply::AutomationRemoved { removed: name })
        }
    };
    reply.map(Reply::from)
}

/// The journal keeps what the file says now, so no later change to it takes effect by itself.
async fn add(caller: &Caller, all: &Handle<Automations>, path: String) -> Result<AutomationReply, Refusal> {
    require_person(caller)?;
    let shared = &caller.shared;
    let root = caller.root();
    shared.config.require_within_roots(&root)?;
    let (folder, asked) = (shared.effects.folder(&root), path.clone());
    let read = move || folder.files().read_whole(&asked, limits::AUTOMATION_FILE_BYTES);
    let (text, _) = shared.services.blocking(read).await??;
    shared.services.codec.require_no_secret(&text)?;
    let definitions = marina_engine::automation_file::parse(&path, &text)?;
    definitions.iter().flat_map(|own| own.trigger.gates()).try_for_each(|&gate| caller.require(gate))?;
    let names: Vec<Label> = definitions.iter().map(|own| own.name.clone()).collect();
    let home = Home { machine: shared.ids.machine(), root };
    all.execute(&caller.name, Command::Add(home, definitions)).await?;
    automations::rearm(shared).await?;
    Ok(AutomationReply::AutomationsAdded {
        automations: views(caller, all, |name| names.contains(name)).await?,
    })
}

/// Commands go on after the reply, and the caller is shown their progress and how far the run came.
async fn carry_on(caller: &Caller, runner: Runner, last: Event) -> Result<AutomationReply, Refusal> {
    if !matches!(last, Event::StepBegan { .. }) {
        return Ok(AutomationReply::Run { run: runner.carry_on(last).await? });
    }
    let (run, shared, name) = (runner.view()?, caller.shared.clone(), caller.name.clone());
    run.session.iter().for_each(|session| caller.follow(session.clone()));
    caller.detach(async move {
        let result = runner.carry_on(last).await.map(|run| Reply::from(AutomationReply::Run { run }));
        shared.audience.notify(&name, Notice::Finished(result.clone()));
        result
    });
    Ok(AutomationReply::Run { run })
}

fn is_visible(caller: &Caller, automation: &Automation) -> bool {
    automation.author == caller.name || caller.holds(Gate::Operate)
}

fn find(caller: &Caller, all: &Handle<Automations>, name: &Label) -> Result<Automation, AutomationFault> {
    let found = all.read(|all| all.get(name).cloned())?;
    if is_visible(caller, &found) { Ok(found) } else { Err(AutomationFault::Unknown(name.clone())) }
}

async fn list(
    caller: &Caller,
    all: &Handle<Automations>,
    is_wanted: impl Fn(&Label) -> bool,
) -> Result<AutomationReply, Refusal> {
    let actions = caller.offer([caller.is_person().then(automation_actions::add)]);
    Ok(AutomationReply::Automations { automations: views(caller, all, is_wanted).await?, actions })
}

async fn views(
    caller: &Caller,
    all: &Handle<Automations>,
    is_wanted: impl Fn(&Label) -> bool,
) -> Result<Vec<AutomationView>, Refusal> {
    let is_shown = |own: &&Automation| is_visible(caller, own) && is_wanted(&own.definition.name);
    let mut views = Vec::new();
    for automation in all.read(|all| all.all().filter(is_shown).cloned().collect::<Vec<_>>()) {
        let view = automations::view(&caller.shared, &automation);
        let actions =
            automation_actions::of(caller, all, &view, require_startable(caller, &automation).is_ok());
        views.push(AutomationView {
            fix: fix(caller, &automation).await?.map(|(_, id)| id),
            actions,
            ..view
        });
    }
    Ok(views)
}

/// The last attempt of its latest run, with that run's session.
async fn fix(
    caller: &Caller,
    automation: &Automation,
) -> Result<Option<(Handle<Session>, AttemptId)>, Refusal> {
    let Some(run) = automation.runs.front().filter(|run| run.has_commands) else { return Ok(None) };
    let session = caller.shared.session(&run.session).await?;
    Ok(session.read(|own| own.attempts().last().map(|attempt| attempt.id().clone())).map(|id| (session, id)))
}

fn require_person(caller: &Caller) -> Result<(), AutomationFault> {
    if caller.is_person() { Ok(()) } else { Err(AutomationFault::NotPerson) }
}

fn require_startable(caller: &Caller, automation: &Automation) -> Result<(), AutomationFault> {
    require_person(caller)?;
    let is_home = caller.shared.is_home(&automation.home);
    if is_home { Ok(()) } else { Err(AutomationFault::Foreign(automation.definition.name.clone())) }
}
