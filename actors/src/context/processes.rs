//! The processes of native agents that run now, and what can be asked of each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use marina_engine::agents::ledger::Money;
use marina_engine::agents::native::{AgentInput, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_engine::agents::worker::Worker;
use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, WorkerFault};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};

use crate::runtime::registry::Handle;

/// The native agents' processes that run, oldest first. None outlasts Marina.
#[derive(Default)]
pub(crate) struct Processes {
    running: Mutex<Vec<Arc<Process>>>,
    /// Why each has ended that did so by itself.
    last_words: Mutex<BTreeMap<Name, String>>,
}

pub(crate) struct Process {
    pub(crate) name: Name,
    pub(crate) worker: Handle<Worker>,
    pub(crate) is_racer: bool,
    pub(crate) allows_edits: bool,
    pub(crate) turns_without_a_person: AtomicU32,
    model: Mutex<Option<String>>,
    /// Taking it ends the process.
    orders: Mutex<Option<mpsc::UnboundedSender<AgentInput>>>,
    turn: Mutex<Option<oneshot::Sender<Turn>>>,
    life: watch::Sender<Life>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Life {
    Starting,
    Ready,
    Ended(String),
}

pub(crate) struct Turn {
    pub(crate) end: TurnEnd,
    /// The agent's last words in the turn.
    pub(crate) text: String,
    pub(crate) usage: Usage,
    pub(crate) cost: Option<Money>,
}

impl Processes {
    pub(crate) fn add(
        &self,
        worker: &Handle<Worker>,
        is_racer: bool,
        allows_edits: bool,
        orders: mpsc::UnboundedSender<AgentInput>,
    ) -> Arc<Process> {
        let process = Arc::new(Process {
            name: worker.read(|worker| worker.post().occupant.name.clone()),
            worker: worker.clone(),
            is_racer,
            allows_edits,
            turns_without_a_person: AtomicU32::new(0),
            orders: Mutex::new(Some(orders)),
            model: Mutex::default(),
            turn: Mutex::default(),
            life: watch::Sender::new(Life::Starting),
        });
        self.last_words.lock().remove(&process.name);
        self.running.lock().push(process.clone());
        process
    }

    pub(crate) fn remove(&self, process: &Arc<Process>, last_words: Option<String>) {
        self.last_words.lock().extend(last_words.map(|why| (process.name.clone(), why)));
        self.running.lock().retain(|other| !Arc::ptr_eq(other, process));
    }

    pub(crate) fn of(&self, name: &Name) -> Result<Arc<Process>, Refusal> {
        let found = self.running.lock().iter().find(|process| process.name == *name).cloned();
        let fault = || match self.last_words.lock().get(name) {
            Some(why) => WorkerFault::Exited { name: name.clone(), why: why.clone() },
            None => WorkerFault::Stopped(name.clone()),
        };
        found.ok_or_else(|| fault().into())
    }

    /// Returns once it has ended.
    pub(crate) async fn end(&self, worker: &Handle<Worker>) {
        if let Ok(process) = self.of(&worker.read(|worker| worker.post().occupant.name.clone())) {
            process.release();
            process.ended().await;
        }
    }

    pub(crate) fn workers(&self) -> Vec<Handle<Worker>> {
        self.running.lock().iter().map(|process| process.worker.clone()).collect()
    }

    pub(crate) fn require_room(&self) -> Result<(), Refusal> {
        Refusal::unless_room(self.running.lock().len(), limits::RUNNING_WORKERS, "workers running")
    }
}

impl Process {
    pub(crate) fn hear_from_a_person(&self) {
        self.turns_without_a_person.store(0, Ordering::Relaxed);
    }

    pub(crate) fn reported_model(&self) -> Option<String> {
        self.model.lock().clone()
    }

    pub(crate) async fn ready(&self) -> Result<(), Refusal> {
        match self.life.subscribe().wait_for(|life| *life != Life::Starting).await.as_deref() {
            Ok(Life::Ended(why)) => Err(Refusal::Declined(why.clone())),
            _ => Ok(()),
        }
    }

    /// Has the agent take a turn, which is interrupted when `called_off` resolves, and even then returns only once
    /// the agent has stopped.
    pub(crate) async fn take_turn(&self, prompt: String, called_off: impl Future) -> Result<Turn, Refusal> {
        let (done, turn) = oneshot::channel();
        *self.turn.lock() = Some(done);
        self.order(AgentInput::Prompt(prompt));
        let interrupt = async {
            called_off.await;
            self.order(AgentInput::Interrupt);
            self.ended().await
        };
        tokio::select! {
            biased;
            Ok(turn) = turn => Ok(turn),
            why = self.ended() => Err(Refusal::Declined(why)),
            why = interrupt => Err(Refusal::Declined(why)),
        }
    }

    pub(crate) fn end_turn(&self, turn: Turn) {
        drop(self.turn.lock().take().map(|done| done.send(turn)));
    }

    pub(crate) fn report_model(&self, model: String) {
        *self.model.lock() = Some(model);
    }

    pub(crate) fn reach(&self, life: Life) {
        self.life.send_replace(life);
    }

    /// Closes the agent's input, so that its process ends soon after.
    pub(crate) fn release(&self) {
        self.orders.lock().take();
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.orders.lock().is_some()
    }

    async fn ended(&self) -> String {
        match self.life.subscribe().wait_for(|life| matches!(life, Life::Ended(_))).await.as_deref() {
            Ok(Life::Ended(why)) => why.clone(),
            _ => String::new(),
        }
    }

    /// Sends the agent an input. If the process is gone, its listener says so.
    pub(crate) fn order(&self, order: AgentInput) {
        drop(self.orders.lock().as_ref().map(|orders| orders.send(order)));
    }
}
