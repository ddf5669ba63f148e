//! The one actor type. It hosts any aggregate: load, decide, append, apply.

use std::sync::Arc;

use actix::{
    Actor, ActorFutureExt, Addr, ArbiterHandle, AtomicResponse, Context, Handler, Message, WrapFuture, fut,
};
use marina_engine::base::aggregate::{Aggregate, Fact, Stamp};
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::revision;
use parking_lot::RwLock;
use tokio::sync::{Notify, oneshot};

use crate::runtime::codec::{self, Codec};
use crate::runtime::seams::{Append, Clock, Store};
use crate::runtime::snapshot::{self, Snapshot};

/// A large state is saved less often, so that saving costs each event about this much at most.
const SNAPSHOT_BYTES_PER_EVENT: usize = 512;

/// What every host shares. It holds no effects, so replay cannot run one.
pub(crate) struct HostServices {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) codec: Codec,
    pub(crate) arbiter: ArbiterHandle,
}

/// A stream's state as its readers see it. Only durable events reach it, so they need not queue behind a write.
#[derive(Default)]
pub(crate) struct Published<A> {
    /// With the stream's version.
    pub(crate) state: RwLock<(A, u64)>,
    pub(crate) changed: Notify,
}

pub(crate) struct Host<A: Aggregate> {
    services: Arc<HostServices>,
    stream: String,
    published: Arc<Published<A>>,
    /// The version at which a snapshot is next due.
    snapshot_due: u64,
}

pub(crate) struct Execute<A: Aggregate> {
    /// All are decided on the same state, and their events are one append. If one is refused, all are.
    pub(crate) commands: Vec<A::Command>,
    pub(crate) by: Name,
}

impl<A: Aggregate> Message for Execute<A> {
    type Result = Result<Vec<A::Event>, Refusal>;
}

impl<A: Aggregate> Actor for Host<A> {
    type Context = Context<Self>;
}

impl HostServices {
    /// Call this inside an actix system. `keys` are the secrets to keep out of all that is stored.
    pub(crate) fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>, keys: Vec<String>) -> Arc<Self> {
        Arc::new(Self { store, clock, codec: Codec::new(keys), arbiter: actix::Arbiter::current() })
    }

    /// Runs a call that may block, away from the actors' thread.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, receiver) = oneshot::channel();
        self.clock.offload(Box::new(move || drop(sender.send(call()))));
        receiver.await.map_err(|_| Refusal::Internal("a step panicked"))
    }
}

impl<A: Aggregate> Host<A> {
    /// Rebuilds the aggregate from its stream, publishes it and starts its actor.
    pub(crate) async fn load(
        services: Arc<HostServices>,
        stream: String,
        published: Arc<Published<A>>,
    ) -> Result<Addr<Self>, Refusal> {
        let (store, name) = (services.store.clone(), stream.clone());
        let (state, version, snapshot_due) = services.blocking(move || replay::<A>(&*store, &name)).await??;
        *published.state.write() = (state, version);
        published.changed.notify_waiters();
        let arbiter = services.arbiter.clone();
        Ok(Self::start_in_arbiter(&arbiter, move |_| Self { services, stream, published, snapshot_due }))
    }

    fn decide(&self, commands: Vec<A::Command>, stamp: &Stamp) -> Result<(Vec<A::Event>, Append), Refusal> {
        let (state, version) = &*self.published.state.read();
        let mut events = Vec::new();
        for command in commands {
            events.extend(state.decide(command, stamp)?);
        }
        let encoded =
            events.iter_mut().map(|event| self.services.codec.encode(event)).collect::<Result<_, _>>()?;
        let open_work = state.open_work().saturating_add_signed(events.iter().map(Fact::opens).sum());
        let append = Append {
            stream: self.stream.clone(),
            expected_version: *version,
            actor: stamp.by.0.clone(),
            at_ms: stamp.at.0,
            events: encoded,
            unsettled: open_work > 0,
        };
        Ok((events, append))
    }

    /// `last` is the stored payload of the last event.
    fn apply(&mut self, events: &[A::Event], last: &[u8], stamp: &Stamp, version: u64) {
        let mut published = self.published.state.write();
        events.iter().for_each(|event| published.0.evolve(event, stamp));
        published.1 = version;
        if version >= self.snapshot_due
            && let Some(bytes) =
                Snapshot::write(&self.stream, version, snapshot::digest(stamp, last), &published.0)
        {
            let (store, stream) = (self.services.store.clone(), self.stream.clone());
            self.snapshot_due = next_snapshot(&*store, version, bytes.len());
            self.services.clock.offload(Box::new(move || store.save_snapshot(&stream, &bytes)));
        }
        drop(published);
        self.published.changed.notify_waiters();
    }
}

impl<A: Aggregate> Handler<Execute<A>> for Host<A> {
    /// Atomic, so that no command is decided on state that is about to change.
    type Result = AtomicResponse<Self, Result<Vec<A::Event>, Refusal>>;

    fn handle(&mut self, Execute { commands, by }: Execute<A>, _: &mut Context<Self>) -> Self::Result {
        let stamp = Stamp { by, at: self.services.clock.now() };
        let (events, append) = match self.decide(commands, &stamp) {
            Ok((events, append)) if !events.is_empty() => (events, append),
            settled => return AtomicResponse::new(Box::pin(fut::ready(settled.map(|(events, _)| events)))),
        };
        let last = append.events.last().map(|event| event.payload.clone()).unwrap_or_default();
        let durable = self.services.store.append(append).into_actor(self);
        AtomicResponse::new(Box::pin(durable.map(move |version, host, _| {
            host.apply(&events, &last, &stamp, version?);
            Ok(events)
        })))
    }
}

/// The state, its version, and the version at which a snapshot is next due.
fn replay<A: Aggregate>(store: &dyn Store, stream: &str) -> Result<(A, u64, u64), Refusal> {
    let (mut state, mut version, bytes) = restore::<A>(store, stream).unwrap_or_default();
    let (mut due, mut last) = (next_snapshot(store, version, bytes), None);
    for entry in store.read(stream, version) {
        let entry = last.insert(entry?);
        codec::evolve(&mut state, &entry.payload, &entry.stamp)?;
        version = entry.version;
    }
    if let Some(last) = last.filter(|_| version >= due)
        && let Some(bytes) =
            Snapshot::write(stream, version, snapshot::digest(&last.stamp, &last.payload), &state)
    {
        store.save_snapshot(stream, &bytes);
        due = next_snapshot(store, version, bytes.len());
    }
    Ok((state, version, due))
}

/// A snapshot that fits the stream, with its version and its size.
fn restore<A: Aggregate>(store: &dyn Store, stream: &str) -> Option<(A, u64, usize)> {
    let bytes = store.load_snapshot(stream)?;
    let (header, state) = Snapshot::read(&bytes)?;
    let last = store.read(stream, header.version.checked_sub(1)?).next()?.ok()?;
    let fits = header.stream == stream && header.follows(snapshot::digest(&last.stamp, &last.payload));
    Some((revision::from_bytes(fits.then_some(state)?).ok()?, header.version, bytes.len()))
}

fn next_snapshot(store: &dyn Store, version: u64, snapshot_bytes: usize) -> u64 {
    version + store.snapshot_interval().max((snapshot_bytes / SNAPSHOT_BYTES_PER_EVENT) as u64)
}
