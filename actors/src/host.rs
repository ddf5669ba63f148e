//! The one actor type. It hosts any aggregate: load, decide, append, apply.

use std::sync::Arc;

use actix::{
    Actor, ActorFutureExt, Addr, ArbiterHandle, AtomicResponse, Context, Handler, Message, WrapFuture, fut,
};
use marina_engine::aggregate::{Aggregate, Fact, Stamp};
use marina_engine::ids::Name;
use marina_engine::refusal::Refusal;
use tokio::sync::watch;

use crate::codec::{self, Codec};
use crate::seams::{Append, Clock, Store, blocking};

/// What every host shares. It holds no effects, so replay cannot run one.
pub(crate) struct Ground {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) codec: Codec,
    pub(crate) arbiter: ArbiterHandle,
}

pub(crate) struct Host<A: Aggregate> {
    ground: Arc<Ground>,
    stream: String,
    version: u64,
    /// Only durable events reach it, so readers need not queue behind a write.
    state: watch::Sender<A>,
}

pub(crate) struct Execute<A: Aggregate> {
    pub(crate) command: A::Command,
    pub(crate) by: Name,
}

impl<A: Aggregate> Message for Execute<A> {
    type Result = Result<Vec<A::Event>, Refusal>;
}

impl<A: Aggregate> Actor for Host<A> {
    type Context = Context<Self>;
}

impl<A: Aggregate> Host<A> {
    /// Rebuilds the aggregate from its stream and starts its actor.
    pub(crate) async fn load(
        ground: Arc<Ground>,
        stream: String,
    ) -> Result<(Addr<Self>, watch::Receiver<A>), Refusal> {
        let (store, name) = (ground.store.clone(), stream.clone());
        let (state, version) = blocking(move || replay::<A>(&*store, &name)).await??;
        let (state, reader) = watch::channel(state);
        let arbiter = ground.arbiter.clone();
        Ok((Self::start_in_arbiter(&arbiter, move |_| Self { ground, stream, version, state }), reader))
    }

    fn decide(&self, command: A::Command, stamp: &Stamp) -> Result<(Vec<A::Event>, Append), Refusal> {
        let state = self.state.borrow();
        let mut events = state.decide(command, stamp)?;
        let encoded =
            events.iter_mut().map(|event| self.ground.codec.encode(event)).collect::<Result<_, _>>()?;
        let open_work = state.open_work().saturating_add_signed(events.iter().map(Fact::opens).sum());
        let append = Append {
            stream: self.stream.clone(),
            expected_version: self.version,
            actor: stamp.by.0.clone(),
            at_ms: stamp.at.0,
            events: encoded,
            unsettled: open_work > 0,
        };
        Ok((events, append))
    }
}

impl<A: Aggregate> Handler<Execute<A>> for Host<A> {
    /// Atomic, so that no command is decided on state that is about to change.
    type Result = AtomicResponse<Self, Result<Vec<A::Event>, Refusal>>;

    fn handle(&mut self, Execute { command, by }: Execute<A>, _: &mut Context<Self>) -> Self::Result {
        let stamp = Stamp { by, at: self.ground.clock.now() };
        let (events, append) = match self.decide(command, &stamp) {
            Ok((events, append)) if !events.is_empty() => (events, append),
            settled => return AtomicResponse::new(Box::pin(fut::ready(settled.map(|(events, _)| events)))),
        };
        let durable = self.ground.store.append(append).into_actor(self);
        AtomicResponse::new(Box::pin(durable.map(move |version, host, _| {
            host.version = version?;
            host.state.send_modify(|state| events.iter().for_each(|event| state.evolve(event, &stamp)));
            Ok(events)
        })))
    }
}

fn replay<A: Aggregate>(store: &dyn Store, stream: &str) -> Result<(A, u64), Refusal> {
    let (mut state, mut version) = (A::default(), 0);
    for entry in store.read(stream, 0) {
        let entry = entry?;
        state.evolve(&codec::decode(&entry.payload)?, &entry.stamp);
        version = entry.version;
    }
    Ok((state, version))
}
