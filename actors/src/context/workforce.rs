//! What agents are doing at this moment. None of it outlasts the process, since no work does.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use marina_engine::base::ids::{Name, SessionId};
use marina_engine::session::Session;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Workforce {
    engaged: Mutex<BTreeMap<Name, Option<SessionId>>>,
    /// For each agent that is awake, its shifts: the one under way and perhaps the next.
    awake: watch::Sender<BTreeMap<Name, u8>>,
    setbacks: Mutex<BTreeMap<SessionId, String>>,
    /// For each session whose commands wait for their workspace, what ends those waits.
    waits: Mutex<BTreeMap<SessionId, Weak<CancellationToken>>>,
}

/// A wait for a provider that has failed.
pub(crate) struct Setback<'a>(&'a Workforce, SessionId);

/// The sole claim on an agent, while it is appointed and for as long as its attempt lasts.
pub(crate) struct Engagement(Arc<Workforce>, Name);

/// An agent's time awake, from the message that woke it.
pub(crate) struct Shift(Arc<Workforce>, Name);

impl Workforce {
    pub(crate) fn engage(self: &Arc<Self>, name: &Name, session: Option<&SessionId>) -> Option<Engagement> {
        let mut engaged = self.engaged.lock();
        if engaged.contains_key(name) {
            return None;
        }
        engaged.insert(name.clone(), session.cloned());
        Some(Engagement(self.clone(), name.clone()))
    }

    pub(crate) fn session_of(&self, name: &Name) -> Option<SessionId> {
        self.engaged.lock().get(name).cloned().flatten()
    }

    /// The sessions that an agent is engaged in.
    pub(crate) fn sessions(&self) -> Vec<SessionId> {
        self.engaged.lock().values().flatten().cloned().collect()
    }

    /// `None` if a shift is waiting already, which will find the new message too.
    pub(crate) fn begin_shift(self: &Arc<Self>, name: &Name) -> Option<Shift> {
        let is_begun = self.awake.send_if_modified(|awake| {
            let shifts = awake.entry(name.clone()).or_default();
            let has_room = *shifts < 2;
            *shifts += u8::from(has_room);
            has_room
        });
        is_begun.then(|| Shift(self.clone(), name.clone()))
    }

    pub(crate) fn begin_setback(&self, session: &SessionId, why: String) -> Setback<'_> {
        self.setbacks.lock().insert(session.clone(), why);
        Setback(self, session.clone())
    }

    pub(crate) fn setback(&self, session: &SessionId) -> Option<String> {
        self.setbacks.lock().get(session).cloned()
    }

    /// `None` if [`Self::end_waits`] came first.
    pub(crate) async fn wait<T>(&self, session: &SessionId, until: impl Future<Output = T>) -> Option<T> {
        let ended = {
            let mut waits = self.waits.lock();
            waits.retain(|_, ended| ended.strong_count() > 0);
            let ended = waits.get(session).and_then(Weak::upgrade).unwrap_or_default();
            waits.insert(session.clone(), Arc::downgrade(&ended));
            ended
        };
        ended.run_until_cancelled(until).await.filter(|_| !ended.is_cancelled())
    }

    /// Ends the session's waits for its workspace, and says whether there were any.
    pub(crate) fn end_waits(&self, session: &SessionId) -> bool {
        let ended = self.waits.lock().remove(session).and_then(|ended| ended.upgrade());
        ended.inspect(|ended| ended.cancel()).is_some()
    }

    pub(crate) fn is_awake(&self, name: &Name) -> bool {
        self.awake.borrow().contains_key(name)
    }

    /// Whether an agent or a command is at work in the session.
    pub(crate) fn is_busy(&self, session: &Session) -> bool {
        session.active().is_some()
            || session.awaited().next().is_some()
            || self.waits.lock().get(&session.header().id).is_some_and(|ended| ended.strong_count() > 0)
            || session.members().any(|name| self.is_awake(name))
    }

    pub(crate) fn is_working(&self, name: &Name) -> bool {
        self.is_awake(name) || self.session_of(name).is_some()
    }

    pub(crate) async fn until_asleep(&self, names: &[Name]) {
        let mut awake = self.awake.subscribe();
        drop(awake.wait_for(|awake| !names.iter().any(|name| awake.contains_key(name))).await);
    }
}

impl Drop for Engagement {
    fn drop(&mut self) {
        self.0.engaged.lock().remove(&self.1);
    }
}

impl Drop for Shift {
    fn drop(&mut self) {
        self.0.awake.send_modify(|awake| {
            if awake.remove(&self.1) == Some(2) {
                awake.insert(self.1.clone(), 1);
            }
        });
    }
}

impl Drop for Setback<'_> {
    fn drop(&mut self) {
        self.0.setbacks.lock().remove(&self.1);
    }
}
