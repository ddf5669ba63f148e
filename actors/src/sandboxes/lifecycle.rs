//! A sandbox from its start to its removal, and the commands that run in it.

use std::sync::Arc;

use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::{
    Change, Fault, Operation, Order, Sandbox, State, require_no_credential,
};
use marina_engine::project::check::{Argv, Check, CheckKind};
use marina_engine::reply::{Notice, Reply, SandboxReply, SandboxView};
use marina_engine::session::{Body, Command, Intent, Kind, Outcome, Session};
use marina_engine::verb::Sandboxes;

use super::{Berth, Visit, reply};
use crate::context::{Permit, Scope, produced};
use crate::evidence::checking::store_result;

pub(crate) async fn handle(scope: &Scope, request: Sandboxes) -> Result<Reply, Refusal> {
    let visit = Visit::begin(scope).await?;
    let berth = &visit.berth;
    if !matches!(request, Sandboxes::Run(_) | Sandboxes::Inventory | Sandboxes::Reclaim { .. }) {
        visit.require_owner()?;
    }
    match request {
        Sandboxes::Run(argv) => return run(&visit, argv).await,
        Sandboxes::Network => {
            return reply(SandboxReply::Network {
                mode: berth.ask(|provider, address| provider.network(address)).await?,
            });
        }
        Sandboxes::Credentials { binds: true } => return Err(Fault::NoBroker.into()),
        Sandboxes::Credentials { binds: false } => {
            return reply(SandboxReply::Credentials { bindings: Vec::new() });
        }
        Sandboxes::Inventory => {
            return reply(SandboxReply::Inventory { sandboxes: inventory(berth, |_| true) });
        }
        Sandboxes::Reclaim { is_confirmed } => return reclaim(&visit, is_confirmed).await,
        Sandboxes::Start => start(&visit).await?,
        Sandboxes::Status => reconcile(berth).await?,
        Sandboxes::Use(is_chosen) => {
            if is_chosen {
                visit.holding().running()?;
            }
            scope.execute(Command::ChooseSandbox(is_chosen)).await?;
        }
        Sandboxes::Hibernate => hibernate(&visit, berth).await?,
        Sandboxes::Resume => resume(&visit).await?,
        Sandboxes::Stop { is_confirmed: false } => {
            let what = format!("{} and every file in it", visit.holding().sandbox()?.id);
            return Err(Fault::Unconfirmed(what, "code sandbox stop confirm".to_owned()).into());
        }
        Sandboxes::Stop { is_confirmed: true } => remove(&visit).await?,
    }
    let sandbox = SandboxView::of(&berth.owner, &visit.holding());
    reply(SandboxReply::Status { sandbox, is_in_use: scope.session.read(Session::is_sandboxed) })
}

async fn start(visit: &Visit<'_>) -> Result<(), Refusal> {
    let (berth, shared) = (&visit.berth, visit.scope.shared());
    match visit.holding().running() {
        Err(Fault::None) => {}
        Err(Fault::Unfinished) => remove(visit).await?,
        _ => return Err(Fault::Exists.into()),
    }
    let provider = shared.seams.effects.sandboxes(None)?;
    let (id, image) = (shared.new_id("sandbox"), provider.image()?);
    let effect = |permit: Arc<Permit>| async move {
        let reserved = id.clone();
        let address = shared.ground.blocking(move || provider.reserve(&reserved)).await??;
        berth.order(Order::Reserve { id, image, address }).await?;
        let created = berth.ask(move |provider, address| {
            provider.create(
                address,
                &mut |line| permit.scope.announce(Notice::Progress(line.to_owned())),
                &permit.cancel,
            )
        });
        match created.await {
            Ok(machine) => berth.record(Change::Created(machine)).await.map(|()| (Outcome::Done, ())),
            Err(why) => {
                // What cannot be removed now stays on record, for the next start to remove.
                if berth.ask(|provider, address| provider.remove(address)).await.is_ok() {
                    berth.record(Change::Removed).await?;
                }
                Err(why)
            }
        }
    };
    visit.scope.perform(Intent::Sandbox(Operation::Start), effect).await
}

/// Brings the record up to what the provider says, as after a crash or a restart of the machine.
async fn reconcile(berth: &Berth) -> Result<(), Refusal> {
    let Some(Sandbox { state: recorded @ (State::Running | State::Hibernated), .. }) =
        berth.holding().sandbox
    else {
        return Ok(());
    };
    let change = match berth.ask(|provider, address| provider.state(address)).await? {
        Some(state) if state == recorded => return Ok(()),
        Some(State::Hibernated) => Change::Hibernated,
        Some(State::Running | State::Starting) => Change::Resumed,
        None => Change::Removed,
    };
    berth.unpublish_all().await?;
    berth.record(change).await
}

/// Services are ended first, since a provider may freeze processes and wake them later.
async fn hibernate(visit: &Visit<'_>, berth: &Berth) -> Result<(), Refusal> {
    reconcile(berth).await?;
    let holding = berth.holding();
    let intent = Intent::Sandbox(Operation::Hibernate { sandbox: holding.running()?.id.clone() });
    let effect = |permit: Arc<Permit>| async move {
        berth.unpublish_all().await?;
        for process in holding.services.values().filter_map(|service| service.process) {
            berth.in_guest(&permit, move |guest| guest.stop_service(process)).await?;
        }
        berth.ask(|provider, address| provider.hibernate(address)).await?;
        berth.record(Change::Hibernated).await.map(|()| (Outcome::Done, ()))
    };
    visit.scope.perform(intent, effect).await
}

async fn resume(visit: &Visit<'_>) -> Result<(), Refusal> {
    let berth = &visit.berth;
    reconcile(berth).await?;
    match visit.holding().running() {
        Err(Fault::Hibernated) => {}
        other => return Ok(other.map(drop)?),
    }
    // It is recorded first, to take its place among those that may run.
    let effect = async {
        berth.record(Change::Resumed).await?;
        match berth.ask(|provider, address| provider.resume(address)).await {
            Ok(()) => Ok(()),
            Err(why) => berth.record(Change::Hibernated).await.and(Err(why)),
        }
    };
    visit.act(Operation::Wake, effect).await
}

async fn remove(visit: &Visit<'_>) -> Result<(), Refusal> {
    let effect = async {
        visit.berth.unpublish_all().await?;
        visit.berth.ask(|provider, address| provider.remove(address)).await?;
        visit.berth.record(Change::Removed).await
    };
    visit.act(Operation::Remove { sandbox: visit.holding().sandbox()?.id.clone() }, effect).await
}

fn inventory(berth: &Berth, is_wanted: impl Fn(&Sandbox) -> bool) -> Vec<SandboxView> {
    berth.actor.read(|all| {
        let wanted = all.all().filter(|(_, holding)| holding.sandbox.as_ref().is_some_and(&is_wanted));
        wanted.filter_map(|(owner, holding)| SandboxView::of(owner, holding)).collect()
    })
}

/// One that is in the middle of a verb is passed over.
async fn reclaim(visit: &Visit<'_>, is_confirmed: bool) -> Result<Reply, Refusal> {
    let shared = visit.scope.shared();
    let (now, policy) = (shared.seams.clock.now(), shared.config.sandboxes);
    let is_due = |sandbox: &Sandbox| {
        let is_old =
            now.ms_since(sandbox.used) > policy.idle_ms || now.ms_since(sandbox.created) > policy.lifetime_ms;
        sandbox.state == State::Running && is_old
    };
    let mut reclaimed = Vec::new();
    for due in inventory(&visit.berth, is_due) {
        let berth = Berth { owner: due.owner, ..visit.berth.clone() };
        let turn = berth.turn().try_lock_owned();
        if turn.is_err() && berth.owner != visit.berth.owner {
            continue;
        }
        if is_confirmed {
            match hibernate(visit, &berth).await {
                Ok(()) | Err(Refusal::Sandbox(Fault::None | Fault::Hibernated)) => {}
                Err(why) => return Err(why),
            }
        }
        reclaimed.extend(SandboxView::of(&berth.owner, &berth.holding()));
    }
    reply(SandboxReply::Reclaimed { reclaimed, is_confirmed })
}

/// Whatever it does, it is never a check.
async fn run(visit: &Visit<'_>, argv: Argv) -> Result<Reply, Refusal> {
    let (scope, holding) = (visit.scope, visit.holding());
    holding.running()?;
    require_no_credential(&argv)?;
    let intent = Intent::Sandbox(Operation::Run(argv.clone()));
    let effect = |permit: Arc<Permit>| async move {
        scope.announce(Notice::CheckStarted(argv.to_string()));
        let check = Check::new(CheckKind::Other, argv.clone());
        let ran = visit.berth.in_guest(&permit, move |guest| guest.run(&holding.directory(), &argv)).await?;
        visit.berth.record(Change::Used).await?;
        let result = store_result(scope.shared(), check, ran).await?;
        Ok(produced(scope.shared().new_artifact_id(Kind::Output), Body::Output(result)))
    };
    scope.open_artifact(&scope.perform(intent, effect).await?).await.map(Reply::Checked)
}
