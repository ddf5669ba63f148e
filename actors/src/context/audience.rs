//! Who is connected, and what waits to be shown to each connection.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::verb::{Heard, Notice};
use marina_engine::world::inbox::Inbox;
use marina_engine::world::resident::{Resident, TokenHash};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::runtime::registry::Handle;

/// A connection that falls further behind than this is told so, in place of all but the letters that it has not taken.
const BUFFERED_NOTICES: usize = 2048;

#[derive(Default)]
pub(crate) struct Audience(Mutex<BTreeMap<Name, Vec<Arc<Listener>>>>);

/// One connection.
pub(crate) struct Listener {
    resident: Handle<Resident>,
    /// For a dashboard's view, its credential.
    pass: Option<TokenHash>,
    /// The connection takes the world's talk, and not only its sessions' progress.
    listens: bool,
    /// A person sits at it, who can be asked.
    is_attended: bool,
    waiting: Mutex<VecDeque<Arc<Heard>>>,
    /// The number of the last letter that it was given.
    last_letter: Mutex<u64>,
    filled: Notify,
    is_evicted: AtomicBool,
}

impl Audience {
    pub(crate) fn join(
        &self,
        name: &Name,
        resident: Handle<Resident>,
        pass: Option<TokenHash>,
        listens: bool,
        is_attended: bool,
    ) -> Arc<Listener> {
        let listener = Arc::new(Listener {
            resident,
            pass,
            listens,
            is_attended,
            waiting: Mutex::default(),
            last_letter: Mutex::default(),
            filled: Notify::new(),
            is_evicted: false.into(),
        });
        self.0.lock().entry(name.clone()).or_default().push(listener.clone());
        listener
    }

    pub(crate) fn leave(&self, name: &Name, listener: &Arc<Listener>) {
        let mut present = self.0.lock();
        let others = present.remove(name).into_iter().flatten().filter(|other| !Arc::ptr_eq(other, listener));
        let others: Vec<_> = others.collect();
        if !others.is_empty() {
            present.insert(name.clone(), others);
        }
    }

    /// Ends the connections of `name` that are meant, each shown by its credential if it is a dashboard's view.
    pub(crate) fn evict(&self, name: &Name, is_meant: impl Fn(Option<&TokenHash>) -> bool) {
        let listeners = self.0.lock().get(name).cloned().unwrap_or_default();
        for listener in listeners.into_iter().filter(|listener| is_meant(listener.pass.as_ref())) {
            self.leave(name, &listener);
            listener.is_evicted.store(true, Ordering::SeqCst);
            listener.give(Arc::new(from_the_world(Name::system(), Notice::Evicted)));
        }
    }

    /// The residents who are connected and `wanted`.
    pub(crate) fn present(&self, wanted: impl Fn(&Resident) -> bool) -> Vec<Name> {
        let is_wanted = |listeners: &[Arc<Listener>]| {
            listeners.first().is_some_and(|listener| listener.resident.read(&wanted))
        };
        self.0
            .lock()
            .iter()
            .filter(|(_, listeners)| is_wanted(listeners))
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub(crate) fn is_attended_by(&self, name: &Name) -> bool {
        self.0.lock().get(name).is_some_and(|listeners| listeners.iter().any(|listener| listener.is_attended))
    }

    /// Whether `name` has a connection that would be shown a request for approval, and could answer it.
    pub(crate) fn is_heard_by(&self, name: &Name) -> bool {
        self.0.lock().get(name).is_some_and(|listeners| listeners.iter().any(|listener| listener.listens))
    }

    /// Whether a program is connected as `name`, and would be shown a request for approval.
    pub(crate) fn has_program(&self, name: &Name) -> bool {
        let is_program = |listener: &Arc<Listener>| listener.listens && !listener.is_attended;
        self.0.lock().get(name).is_some_and(|listeners| listeners.iter().any(is_program))
    }

    /// Shows `notice`, which belongs to no session, to the connections of `name` as their own.
    pub(crate) fn notify(&self, name: &Name, notice: Notice) {
        self.send([name], from_the_world(name.clone(), notice));
    }

    pub(crate) fn send_to_all(&self, notice: Notice) {
        let heard = Arc::new(from_the_world(Name::system(), notice));
        self.0.lock().values().flatten().for_each(|listener| listener.give(heard.clone()));
    }

    /// Gives each of `name`'s listening connections the undelivered letters that it lacks. Says whether there is one.
    pub(crate) fn send_letters(&self, name: &Name, inbox: &Inbox) -> bool {
        let listeners = self.0.lock().get(name).cloned().unwrap_or_default();
        let give = |listener: &Arc<Listener>| {
            let mut last = listener.last_letter.lock();
            for letter in inbox.undelivered().filter(|letter| letter.number > *last) {
                listener.give(Arc::new(from_the_world(letter.from.clone(), Notice::Letter(letter.clone()))));
            }
            *last = inbox.last();
        };
        listeners.iter().filter(|listener| listener.listens).map(give).count() > 0
    }

    pub(crate) fn send<'a>(&self, to: impl IntoIterator<Item = &'a Name>, heard: Heard) {
        let (present, heard) = (self.0.lock(), Arc::new(heard));
        let listeners = to.into_iter().filter_map(|name| present.get(name)).flatten();
        let takers = listeners.filter(|listener| listener.listens || heard.session.is_some());
        takers.for_each(|listener| listener.give(heard.clone()));
    }
}

/// A notice that belongs to no session.
pub(crate) fn from_the_world(by: Name, notice: Notice) -> Heard {
    Heard { session: None, by, is_member: false, notice }
}

impl Listener {
    pub(crate) fn is_evicted(&self) -> bool {
        self.is_evicted.load(Ordering::SeqCst)
    }

    /// Prose that waits is joined up, so that a fast model does not make a reader seem slow.
    pub(crate) fn give(&self, heard: Arc<Heard>) {
        let mut waiting = self.waiting.lock();
        let is_prose =
            |last: &Heard| last.session == heard.session && matches!(last.notice, Notice::Prose(_));
        let last = waiting.back_mut().filter(|last| is_prose(last));
        if let Notice::Prose(more) = &heard.notice
            && let Some(Notice::Prose(text)) = last.map(|last| &mut Arc::make_mut(last).notice)
        {
            text.push_str(more);
            return;
        }
        if waiting.len() >= BUFFERED_NOTICES {
            // Confirming a letter confirms all before it, so only those that are surely delivered may go.
            waiting.retain(|heard| matches!(heard.notice, Notice::Letter(_)));
            let surplus = waiting.len().saturating_sub(limits::UNDELIVERED_PER_INBOX);
            waiting.drain(..surplus);
            waiting.push_front(Arc::new(from_the_world(Name::system(), Notice::Missed)));
        }
        waiting.push_back(heard);
        self.filled.notify_one();
    }

    /// Waits for the next notice. It is safe to drop this future.
    pub(crate) async fn take(&self) -> Arc<Heard> {
        loop {
            if let Some(heard) = self.waiting.lock().pop_front() {
                return heard;
            }
            self.filled.notified().await;
        }
    }
}
