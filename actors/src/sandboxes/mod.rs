//! Sandboxes: the steps between a verb, the record of them and their provider.
//!
//! A session works in its creator's sandbox, one verb at a time. Each call to the guest has an intent in that
//! session, and what it established is recorded with the sandbox afterwards.

mod lifecycle;
mod projects;
mod publishing;
mod services;

use std::sync::Arc;

use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::isolation::sandbox::{Address, Change, Holding, Operation, SandboxCommand, Sandboxes};
use marina_engine::session::{Body, EffectOutcome, Export, Intent};
use marina_engine::verb::Reply;
use marina_sandbox::Guest;
use tokio::sync::{Mutex, OwnedMutexGuard};

pub(crate) use self::lifecycle::{handle as lifecycle, run};
pub(crate) use self::projects::handle as projects;
pub(crate) use self::publishing::recover;
pub(crate) use self::services::handle as services;
use crate::context::{Permit, Scope, Shared};
use crate::runtime::registry::Handle;
use crate::runtime::seams;

/// One owner's record, to read and to add to.
#[derive(Clone)]
struct SandboxAccess {
    shared: Arc<Shared>,
    actor: Handle<Sandboxes>,
    owner: Name,
    by: Name,
}

/// A session's turn in the sandbox.
struct SandboxTurn<'a> {
    scope: &'a Scope,
    sandbox: SandboxAccess,
    _turn: OwnedMutexGuard<()>,
}

impl SandboxAccess {
    async fn of(shared: &Arc<Shared>, owner: Name, by: Name) -> Result<Self, Refusal> {
        Ok(Self { shared: shared.clone(), actor: shared.actors.get("main").await?, owner, by })
    }

    fn turn(&self) -> Arc<Mutex<()>> {
        self.shared.sandbox_turns.lock().entry(self.owner.clone()).or_default().clone()
    }

    fn holding(&self) -> Holding {
        self.actor.read(|all| all.of(&self.owner))
    }

    async fn order(&self, order: SandboxCommand) -> Result<(), Refusal> {
        self.actor.record(&self.by, (self.owner.clone(), order, self.shared.config.sandboxes)).await
    }

    async fn record(&self, change: Change) -> Result<(), Refusal> {
        self.order(SandboxCommand::Change(change)).await
    }

    fn check(&self, change: Change) -> Result<(), Refusal> {
        let command = SandboxCommand::Change(change);
        self.actor.check(&self.by, (self.owner.clone(), command, self.shared.config.sandboxes))
    }

    async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn seams::Sandboxes, &Address) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let address = self.holding().sandbox()?.address.clone();
        let provider = self.shared.effects.sandboxes(Some(address.provider))?;
        self.shared.services.blocking(move || call(&*provider, &address)).await?
    }

    async fn in_guest<T: Send + 'static>(
        &self,
        permit: &Permit,
        call: impl FnOnce(Guest<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let cancel = permit.cancel.clone();
        self.ask(move |provider, address| call(Guest { provider, address, cancel: &cancel })).await
    }
}

impl<'a> SandboxTurn<'a> {
    async fn begin(scope: &'a Scope) -> Result<Self, Refusal> {
        let owner = scope.read(|session| session.header().creator.clone());
        let sandbox = SandboxAccess::of(scope.shared(), owner, scope.caller.name.clone()).await?;
        Ok(Self { scope, _turn: sandbox.turn().lock_owned().await, sandbox })
    }

    fn holding(&self) -> Holding {
        self.sandbox.holding()
    }

    async fn act<T>(
        &self,
        operation: Operation,
        effect: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let effect = |_| async { Ok((EffectOutcome::Done, effect.await?)) };
        self.scope.perform(Intent::Sandbox(operation), effect).await
    }

    async fn in_guest<T: Send + 'static>(
        &self,
        operation: Operation,
        call: impl FnOnce(Guest<'_>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.holding().running()?;
        let effect = |permit: Arc<Permit>| async move {
            Ok((EffectOutcome::Done, self.sandbox.in_guest(&permit, call).await?))
        };
        self.scope.perform(Intent::Sandbox(operation), effect).await
    }

    /// Keeps what the guest gives as an artifact.
    async fn export(
        &self,
        kind: Export,
        title: String,
        call: impl FnOnce(Guest<'_>) -> Result<Vec<u8>, Refusal> + Send + 'static,
    ) -> Result<Reply, Refusal> {
        self.holding().running()?;
        let (shared, intent) =
            (self.scope.shared(), Intent::Sandbox(Operation::Export { title: title.clone() }));
        let effect = |permit: Arc<Permit>| async move {
            let (made, store) = (self.sandbox.in_guest(&permit, call).await?, shared.store.clone());
            if kind == Export::Patch && shared.services.codec.holds_secret(&String::from_utf8_lossy(&made)) {
                return Err(ChangeFault::PatchHoldsSecret.into());
            }
            let (bytes, blob) =
                (made.len() as u64, shared.services.blocking(move || store.put_blob(&made)).await??);
            Ok(self.scope.produce(Body::Export { kind, title, blob, bytes }))
        };
        self.scope.open_artifact(&self.scope.perform(intent, effect).await?).await.map(Reply::from)
    }
}

fn reply(reply: impl Into<Reply>) -> Result<Reply, Refusal> {
    Ok(reply.into())
}
