//! Finds the one actor of a stream, loading it when it is needed and letting it go when it is not.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use actix::Addr;
use marina_engine::aggregate::Aggregate;
use marina_engine::ids::Name;
use marina_engine::refusal::Refusal;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, OwnedMutexGuard, watch};

use crate::host::{Execute, Ground, Host};

/// Actors of one kind that stay loaded after their last user has gone.
const WARM_ACTORS: usize = 64;

pub(crate) struct Registry<A: Aggregate> {
    ground: Arc<Ground>,
    slots: Mutex<Slots<A>>,
}

struct Slots<A: Aggregate> {
    by_key: HashMap<String, Weak<Slot<A>>>,
    warm: VecDeque<Arc<Slot<A>>>,
}

/// An actor passivates when its slot is dropped, and with it the last address.
struct Slot<A: Aggregate> {
    actor: OnceCell<(Addr<Host<A>>, watch::Receiver<A>)>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// Keeps an actor loaded.
pub(crate) struct Handle<A: Aggregate> {
    slot: Arc<Slot<A>>,
    address: Addr<Host<A>>,
    state: watch::Receiver<A>,
}

impl<A: Aggregate> Registry<A> {
    pub(crate) fn new(ground: &Arc<Ground>) -> Self {
        Self {
            ground: ground.clone(),
            slots: Mutex::new(Slots { by_key: HashMap::new(), warm: VecDeque::new() }),
        }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Handle<A>, Refusal> {
        let slot = self.slot(key);
        let load = || Host::load(self.ground.clone(), format!("{}/{key}", A::KIND));
        let (address, state) = slot.actor.get_or_try_init(load).await?.clone();
        Ok(Handle { slot, address, state })
    }

    /// An actor that panicked is replaced by one rebuilt from the journal.
    fn slot(&self, key: &str) -> Arc<Slot<A>> {
        let mut slots = self.slots.lock();
        let known = slots.by_key.get(key).and_then(Weak::upgrade);
        let turn = match known {
            Some(slot) if slot.actor.get().is_none_or(|(address, _)| address.connected()) => return slot,
            Some(dead) => dead.turn.clone(),
            None => Arc::default(),
        };
        let slot = Arc::new(Slot { actor: OnceCell::new(), turn });
        if slots.by_key.len() == slots.by_key.capacity() {
            slots.by_key.retain(|_, slot| slot.strong_count() > 0);
        }
        slots.by_key.insert(key.to_owned(), Arc::downgrade(&slot));
        slots.warm.push_front(slot.clone());
        slots.warm.truncate(WARM_ACTORS);
        slot
    }
}

impl<A: Aggregate> Handle<A> {
    /// Resolves once the command's events are durable and applied. Await it to the end: a dropped send
    /// may or may not have been delivered.
    pub(crate) async fn execute(&self, by: &Name, command: A::Command) -> Result<Vec<A::Event>, Refusal> {
        let reply = self.address.send(Execute { command, by: by.clone() }).await;
        reply.map_err(|_| Refusal::Internal("an actor stopped"))?
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&A) -> T) -> T {
        look(&self.state.borrow())
    }

    /// Waits until `holds` is true of the state, or the actor has died.
    pub(crate) async fn until(&self, holds: impl FnMut(&A) -> bool) {
        drop(self.state.clone().wait_for(holds).await);
    }

    /// Waits in line, first in, first out, for work that must not overlap: a resident's commands, or the
    /// writes and processes of a workspace.
    pub(crate) async fn turn(&self) -> OwnedMutexGuard<()> {
        self.slot.turn.clone().lock_owned().await
    }

    /// About how many hold a turn or wait for one.
    pub(crate) fn queue_length(&self) -> usize {
        Arc::strong_count(&self.slot.turn) - 1
    }
}

impl<A: Aggregate> Clone for Handle<A> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone(), address: self.address.clone(), state: self.state.clone() }
    }
}
