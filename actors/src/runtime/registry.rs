//! Finds the one actor of a stream, loading it when it is needed and letting it go when it is not.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use actix::Addr;
use marina_engine::base::aggregate::{Aggregate, Stamp};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::OwnedMutexGuard;

use crate::runtime::host::{Execute, Host, HostServices, Published};

/// Actors that stay loaded after their last user has gone.
const WARM_ACTORS: usize = 256;

pub(crate) struct Registry {
    services: Arc<HostServices>,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    by_stream: HashMap<String, Weak<dyn Any + Send + Sync>>,
    warm: VecDeque<Arc<dyn Any + Send + Sync>>,
}

/// An actor passivates when its slot is dropped, and with it the last address.
struct Slot<A: Aggregate> {
    services: Arc<HostServices>,
    stream: String,
    published: Arc<Published<A>>,
    address: tokio::sync::Mutex<Option<Addr<Host<A>>>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// Keeps an actor loaded.
pub(crate) struct Handle<A: Aggregate>(Arc<Slot<A>>);

impl Registry {
    pub(crate) fn new(services: Arc<HostServices>) -> Self {
        Self { services, slots: Mutex::default() }
    }

    pub(crate) async fn get<A: Aggregate>(&self, key: &str) -> Result<Handle<A>, Refusal> {
        let handle = self.slot(format!("{}/{key}", A::KIND));
        handle.address().await.map(|_| handle)
    }

    /// The actor of `stream` if it is in memory, without loading it.
    pub(crate) fn loaded<A: Aggregate>(&self, stream: &str) -> Option<Handle<A>> {
        self.slots.lock().find(stream)
    }

    fn slot<A: Aggregate>(&self, stream: String) -> Handle<A> {
        let mut slots = self.slots.lock();
        if let Some(handle) = slots.find(&stream) {
            return handle;
        }
        let (services, published, address, turn) =
            (self.services.clone(), Arc::default(), None.into(), Arc::default());
        let slot = Arc::new(Slot { services, stream: stream.clone(), published, address, turn });
        if slots.by_stream.len() == slots.by_stream.capacity() {
            slots.by_stream.retain(|_, slot| slot.strong_count() > 0);
        }
        slots.by_stream.insert(stream, Arc::downgrade(&slot) as _);
        slots.warm.push_front(slot.clone());
        slots.warm.truncate(WARM_ACTORS);
        Handle(slot)
    }
}

impl Slots {
    fn find<A: Aggregate>(&self, stream: &str) -> Option<Handle<A>> {
        self.by_stream.get(stream)?.upgrade()?.downcast().ok().map(Handle)
    }
}

impl<A: Aggregate> Handle<A> {
    /// Resolves once the command's events are durable and applied. Await it to the end: a dropped send
    /// may or may not have been delivered.
    pub(crate) async fn execute(&self, by: &Name, command: A::Command) -> Result<Vec<A::Event>, Refusal> {
        self.execute_together(by, vec![command]).await
    }

    /// [`Self::execute`] with one wait for the disk, for commands whose decisions do not depend on each other.
    pub(crate) async fn execute_together(
        &self,
        by: &Name,
        commands: Vec<A::Command>,
    ) -> Result<Vec<A::Event>, Refusal> {
        let reply = self.address().await?.send(Execute { commands, by: by.clone() }).await;
        reply.map_err(|_| Refusal::Internal("an actor stopped"))?
    }

    /// [`Self::execute`], for a caller that has no use for the events.
    pub(crate) async fn record(&self, by: &Name, command: A::Command) -> Result<(), Refusal> {
        self.execute(by, command).await.map(drop)
    }

    /// Whether the command would be refused now. It changes nothing.
    pub(crate) fn check(&self, by: &Name, command: A::Command) -> Result<(), Refusal> {
        let stamp = Stamp { by: by.clone(), at: self.0.services.clock.now() };
        self.read(|state| state.decide(command, &stamp).map(drop))
    }

    /// An actor that panicked is replaced by one rebuilt from the journal.
    async fn address(&self) -> Result<Addr<Host<A>>, Refusal> {
        let Slot { services, stream, published, address, .. } = &*self.0;
        let mut address = address.lock().await;
        if let Some(address) = address.as_ref().filter(|address| address.connected()) {
            return Ok(address.clone());
        }
        let loaded = Host::load(services.clone(), stream.clone(), published.clone()).await?;
        Ok(address.insert(loaded).clone())
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&A) -> T) -> T {
        look(&self.0.published.state.read().0)
    }

    pub(crate) fn version(&self) -> u64 {
        self.0.published.state.read().1
    }

    pub(crate) async fn changed(&self) {
        self.0.published.changed.notified().await;
    }

    pub(crate) async fn until(&self, mut holds: impl FnMut(&A) -> bool) {
        loop {
            let changed = self.0.published.changed.notified();
            if self.read(&mut holds) {
                return;
            }
            changed.await;
        }
    }

    /// Waits in line, first in, first out, for work that must not overlap: a resident's commands, or the
    /// writes and processes of a workspace.
    pub(crate) async fn turn(&self) -> OwnedMutexGuard<()> {
        self.0.turn.clone().lock_owned().await
    }

    pub(crate) fn free_turn(&self) -> Option<OwnedMutexGuard<()>> {
        self.0.turn.clone().try_lock_owned().ok()
    }

    /// About how many hold a turn or wait for one.
    pub(crate) fn queue_length(&self) -> usize {
        Arc::strong_count(&self.0.turn) - 1
    }
}

impl<A: Aggregate> Clone for Handle<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub(crate) fn workspace_key(root: &str) -> String {
    hex::encode(&Sha256::digest(root)[..8])
}

/// For what can go on without an actor whose history has lost a blob.
pub(crate) fn unless_unreadable<T>(result: Result<T, Refusal>) -> Result<Option<T>, Refusal> {
    match result {
        Err(why @ Refusal::Unreadable(_)) => {
            tracing::error!(%why, "a stream is left out");
            Ok(None)
        }
        other => other.map(Some),
    }
}
