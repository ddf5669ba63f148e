//! The `auto` commands. An automation is its author's and the operator's to see and to manage.

use std::sync::Arc;

use marina_engine::automation::{self, Automation, Automations, Command, Event, Fault, Home, Phase};
use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Label;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::reply::{AutomationReply, AutomationView, Notice, Reply, RunView};
use marina_engine::verb::Automate;
use marina_engine::world::resident::Resident;

use crate::background::automations::{self, Runner};
use crate::context::Caller;
use crate::context::audience::from_the_world;
use crate::runtime::registry::Handle;

pub(super) async fn handle(caller: &Arc<Caller>, request: Automate) -> Result<AutomationReply, Refusal> {
    caller.require_access()?;
    let (shared, by) = (&caller.shared, &caller.name);
    let all = shared.automations().await?;
    match request {
        Automate::Add(path) => add(caller, &all, path).await,
        Automate::List => Ok(AutomationReply::List { automations: views(caller, &all, |_| true) }),
        Automate::Runs(name, number) => {
            let automation = find(caller, &all, &name)?;
            let runs = automation.runs.iter().filter(|run| number.is_none_or(|number| run.number == number));
            let runs: Vec<RunView> = runs.map(|run| RunView::of(&automation, run)).collect();
            match number {
                Some(number) if runs.is_empty() => Err(Fault::NoRun(name, number).into()),
                _ => Ok(AutomationReply::Runs { runs }),
            }
        }
        Automate::Run(name) => {
            require_startable(caller, &find(caller, &all, &name)?)?;
            let (runner, first) =
                Runner::begin(shared, &name, (by, format!("started by {by}")), caller.model()).await?;
            carry_on(caller, runner, first).await
        }
        Automate::Answer { name, ticket, is_yes, note } => {
            require_startable(caller, &find(caller, &all, &name)?)?;
            let runner = Runner::of_latest(shared, &name, caller.model()).await?;
            // What is answered is what was read here, and never a later run.
            let parked = runner.view()?.parked.ok_or_else(|| Fault::NotAsked(name.clone()))?;
            let answer = Command::Answer { name, ticket: ticket.unwrap_or(parked.ticket), is_yes, note };
            match all.execute(by, answer).await?.pop() {
                Some(last) if is_yes => carry_on(caller, runner, last).await,
                _ => Ok(AutomationReply::CalledOff { run: runner.view()? }),
            }
        }
        Automate::Cancel(name) => {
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
        Automate::SetPaused(name, is_paused) => {
            find(caller, &all, &name)?;
            all.execute(by, Command::SetPaused(name.clone(), is_paused)).await?;
            automations::rearm(shared).await?;
            Ok(AutomationReply::List { automations: views(caller, &all, |own| *own == name) })
        }
        Automate::Remove(name) => {
            find(caller, &all, &name)?;
            all.execute(by, Command::Remove(name.clone())).await?;
            automations::rearm(shared).await?;
            Ok(AutomationReply::Removed { removed: name })
        }
    }
}

/// The journal keeps what the file says now, so no later change to it takes effect by itself.
async fn add(caller: &Caller, all: &Handle<Automations>, path: String) -> Result<AutomationReply, Refusal> {
    require_person(caller)?;
    let shared = &caller.shared;
    let root = caller.selected().map_or_else(|| caller.chosen_root(), |session| session.root);
    shared.config.require_within_roots(&root)?;
    let (folder, asked) = (shared.seams.effects.folder(&root), path.clone());
    let (text, _) =
        shared.ground.blocking(move || folder.read_whole(&asked, limits::AUTOMATION_FILE_BYTES)).await??;
    if shared.ground.codec.holds_secret(&text) {
        return Err(Fault::HoldsSecret(path).into());
    }
    let definitions = automation::parse(&path, &text)?;
    definitions.iter().flat_map(|own| own.trigger.gates()).try_for_each(|&gate| caller.require(gate))?;
    let names: Vec<Label> = definitions.iter().map(|own| own.name.clone()).collect();
    let home = Home { machine: shared.seams.ids.machine(), root };
    all.execute(&caller.name, Command::Add(home, definitions)).await?;
    automations::rearm(shared).await?;
    Ok(AutomationReply::Added { automations: views(caller, all, |name| names.contains(name)) })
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
        shared.audience.send([&name], from_the_world(name.clone(), Notice::Finished(result.clone())));
        result
    });
    Ok(AutomationReply::Run { run })
}

fn is_visible(caller: &Caller, automation: &Automation) -> bool {
    automation.author == caller.name || caller.holds(Gate::Operate)
}

fn find(caller: &Caller, all: &Handle<Automations>, name: &Label) -> Result<Automation, Fault> {
    let found = all.read(|all| all.get(name).cloned())?;
    if is_visible(caller, &found) { Ok(found) } else { Err(Fault::Unknown(name.clone())) }
}

fn views(
    caller: &Caller,
    all: &Handle<Automations>,
    is_wanted: impl Fn(&Label) -> bool,
) -> Vec<AutomationView> {
    all.read(|all| {
        let wanted = all.all().filter(|own| is_visible(caller, own) && is_wanted(&own.definition.name));
        wanted.map(|own| automations::view(&caller.shared, own)).collect()
    })
}

fn require_person(caller: &Caller) -> Result<(), Fault> {
    if caller.resident.read(Resident::is_person) { Ok(()) } else { Err(Fault::NotPerson) }
}

fn require_startable(caller: &Caller, automation: &Automation) -> Result<(), Fault> {
    require_person(caller)?;
    let is_home = caller.shared.is_home(&automation.home);
    if is_home { Ok(()) } else { Err(Fault::Foreign(automation.definition.name.clone())) }
}
