//! A sandbox from its start to its removal, and the commands that run in it.

use std::sync::Arc;

use marina_engine::base::refusal::{Refusal, SandboxFault};
use marina_engine::isolation::sandbox::{
    Change, Operation, Sandbox, SandboxCommand, State, require_no_credential,
};
use marina_engine::project::check::{Argv, Check, CheckKind};
use marina_engine::session::{Body, Command, EffectOutcome, Intent, Session};
use marina_engine::verb::{Notice, Reply, SandboxReply, SandboxVerb, SandboxView, Upkeep};

use super::projects::at_risk;
use super::{SandboxAccess, SandboxTurn, reply};
use crate::context::{Permit, Scope};
use crate::evidence::checking::store_result;

pub(crate) async fn handle(scope: &Scope, verb: SandboxVerb) -> Result<Reply, Refusal> {
    let turn = SandboxTurn::begin(scope).await?;
    let sandbox = &turn.sandbox;
    if !matches!(verb, SandboxVerb::Ops { .. }) {
        scope.require_owner()?;
    }
    match verb {
        SandboxVerb::Network { .. } => {
            let mode = sandbox.ask(|provider, address| provider.network(address)).await?;
            return reply(SandboxReply::Network { mode });
        }
        SandboxVerb::Credentials { bind: true, .. } => return Err(SandboxFault::NoBroker.into()),
        SandboxVerb::Credentials { bind: false, .. } => {
            return reply(SandboxReply::Credentials { bindings: Vec::new() });
        }
        SandboxVerb::Ops { action: Upkeep::Inventory, .. } => {
            return reply(SandboxReply::Inventory { sandboxes: inventory(sandbox, |_| true) });
        }
        SandboxVerb::Ops { action: Upkeep::Reclaim, confirm } => return reclaim(&turn, confirm).await,
        SandboxVerb::Start => start(&turn).await?,
        SandboxVerb::Status => reconcile(sandbox).await?,
        SandboxVerb::Use | SandboxVerb::Local => {
            let is_chosen = verb == SandboxVerb::Use;
            if is_chosen {
                turn.holding().running()?;
            }
            scope.execute(Command::ChooseSandbox(is_chosen)).await?;
        }
        SandboxVerb::Hibernate => hibernate(&turn, sandbox).await?,
        SandboxVerb::Resume => resume(&turn).await?,
        SandboxVerb::Stop { confirm: false } => {
            let what =
                format!("{} and every file in it{}", turn.holding().sandbox()?.id, at_risk(&turn).await);
            return Err(SandboxFault::Unconfirmed(what, "code sandbox stop confirm".to_owned()).into());
        }
        SandboxVerb::Stop { confirm: true } => remove(&turn).await?,
    }
    let sandbox = SandboxView::of(&sandbox.owner, &turn.holding());
    reply(SandboxReply::Sandbox { sandbox, is_in_use: scope.read(Session::is_sandboxed) })
}

async fn start(turn: &SandboxTurn<'_>) -> Result<(), Refusal> {
    let (sandbox, shared) = (&turn.sandbox, turn.scope.shared());
    match turn.holding().running() {
        Err(SandboxFault::None) => {}
        Err(SandboxFault::Unfinished) => remove(turn).await?,
        _ => return Err(SandboxFault::Exists.into()),
    }
    let provider = shared.effects.sandboxes(None)?;
    let (id, image) = (shared.new_id("sandbox"), provider.image()?);
    let effect = |permit: Arc<Permit>| async move {
        let reserved = id.clone();
        let address = shared.services.blocking(move || provider.reserve(&reserved)).await??;
        sandbox.order(SandboxCommand::Reserve { id, image, address }).await?;
        let created = sandbox.ask(move |provider, address| {
            let mut progress = |line: &str| permit.scope.announce(Notice::Progress(line.to_owned()));
            provider.create(address, &mut progress, &permit.cancel)
        });
        match created.await {
            Ok(machine) => sandbox.record(Change::Created(machine)).await.map(|()| (EffectOutcome::Done, ())),
            Err(why) => {
                // What cannot be removed now stays on record, for the next start to remove.
                if sandbox.ask(|provider, address| provider.remove(address)).await.is_ok() {
                    sandbox.record(Change::Removed).await?;
                }
                Err(why)
            }
        }
    };
    turn.scope.perform(Intent::Sandbox(Operation::Start), effect).await
}

/// Brings the record up to what the provider says, as after a crash or a restart of the machine.
async fn reconcile(sandbox: &SandboxAccess) -> Result<(), Refusal> {
    let recorded = sandbox.holding().sandbox.map(|sandbox| sandbox.state);
    let Some(recorded @ (State::Running | State::Hibernated)) = recorded else { return Ok(()) };
    let change = match sandbox.ask(|provider, address| provider.state(address)).await? {
        Some(state) if state == recorded => return Ok(()),
        Some(State::Hibernated) => Change::Hibernated,
        Some(State::Running | State::Starting) => Change::Resumed,
        None => Change::Removed,
    };
    sandbox.unpublish_all().await?;
    sandbox.record(change).await
}

/// Services are ended first, since a provider may freeze processes and wake them later.
async fn hibernate(turn: &SandboxTurn<'_>, sandbox: &SandboxAccess) -> Result<(), Refusal> {
    reconcile(sandbox).await?;
    let holding = sandbox.holding();
    let intent = Intent::Sandbox(Operation::Hibernate { sandbox: holding.running()?.id.clone() });
    let effect = |permit: Arc<Permit>| async move {
        sandbox.unpublish_all().await?;
        for process in holding.services.values().filter_map(|service| service.process) {
            sandbox.in_guest(&permit, move |guest| guest.stop_service(process)).await?;
        }
        sandbox.ask(|provider, address| provider.hibernate(address)).await?;
        sandbox.record(Change::Hibernated).await.map(|()| (EffectOutcome::Done, ()))
    };
    turn.scope.perform(intent, effect).await
}

async fn resume(turn: &SandboxTurn<'_>) -> Result<(), Refusal> {
    let sandbox = &turn.sandbox;
    reconcile(sandbox).await?;
    match turn.holding().running() {
        Err(SandboxFault::Hibernated) => {}
        other => return Ok(other.map(drop)?),
    }
    // It is recorded first, to take its place among those that may run.
    let effect = async {
        sandbox.record(Change::Resumed).await?;
        match sandbox.ask(|provider, address| provider.resume(address)).await {
            Ok(()) => Ok(()),
            Err(why) => sandbox.record(Change::Hibernated).await.and(Err(why)),
        }
    };
    turn.act(Operation::Wake, effect).await
}

async fn remove(turn: &SandboxTurn<'_>) -> Result<(), Refusal> {
    let effect = async {
        turn.sandbox.unpublish_all().await?;
        turn.sandbox.ask(|provider, address| provider.remove(address)).await?;
        turn.sandbox.record(Change::Removed).await
    };
    turn.act(Operation::Remove { sandbox: turn.holding().sandbox()?.id.clone() }, effect).await
}

fn inventory(sandbox: &SandboxAccess, is_wanted: impl Fn(&Sandbox) -> bool) -> Vec<SandboxView> {
    sandbox.actor.read(|all| {
        let wanted = all.all().filter(|(_, holding)| holding.sandbox.as_ref().is_some_and(&is_wanted));
        wanted.filter_map(|(owner, holding)| SandboxView::of(owner, holding)).collect()
    })
}

/// Hibernates the sandboxes that are idle or old. One that is in the middle of a verb is passed over.
async fn reclaim(turn: &SandboxTurn<'_>, is_confirmed: bool) -> Result<Reply, Refusal> {
    let shared = turn.scope.shared();
    let (now, policy) = (shared.clock.now(), shared.config.sandboxes);
    let is_due = |sandbox: &Sandbox| {
        let is_old =
            now.ms_since(sandbox.used) > policy.idle_ms || now.ms_since(sandbox.created) > policy.lifetime_ms;
        sandbox.state == State::Running && is_old
    };
    let mut reclaimed = Vec::new();
    for due in inventory(&turn.sandbox, is_due) {
        let sandbox = SandboxAccess { owner: due.owner, ..turn.sandbox.clone() };
        let lock = sandbox.turn().try_lock_owned();
        if lock.is_err() && sandbox.owner != turn.sandbox.owner {
            continue;
        }
        if is_confirmed {
            match hibernate(turn, &sandbox).await {
                Ok(()) | Err(Refusal::Sandbox(SandboxFault::None | SandboxFault::Hibernated)) => {}
                Err(why) => return Err(why),
            }
        }
        reclaimed.extend(SandboxView::of(&sandbox.owner, &sandbox.holding()));
    }
    reply(SandboxReply::Reclaimed { reclaimed, is_confirmed })
}

/// Whatever it does, it is never a check.
pub(crate) async fn run(scope: &Scope, argv: Argv) -> Result<Reply, Refusal> {
    let turn = &SandboxTurn::begin(scope).await?;
    let holding = turn.holding();
    holding.running()?;
    require_no_credential(&argv)?;
    let intent = Intent::Sandbox(Operation::Run(argv.clone()));
    let effect = |permit: Arc<Permit>| async move {
        scope.announce(Notice::CheckStarted(argv.to_string()));
        let check = Check::new(CheckKind::Other, argv.clone());
        let ran = turn.sandbox.in_guest(&permit, move |guest| guest.run(&holding.directory(), &argv)).await?;
        turn.sandbox.record(Change::Used).await?;
        let result = store_result(scope.shared(), check, ran).await?;
        Ok(scope.produce(Body::Output(Box::new(result))))
    };
    scope.open_artifact(&scope.perform(intent, effect).await?).await.map(Reply::from)
}
