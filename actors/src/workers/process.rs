//! A native agent's process: one task listens to it, records what it does and answers what it asks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use marina_engine::ids::Name;
use marina_engine::ledger::Money;
use marina_engine::native::{Launch, Order, Signal, TurnEnd};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Notice;
use marina_engine::session::Session;
use marina_engine::text::{head_and_tail, headline};
use marina_engine::transcript::Usage;
use marina_engine::worker::{Command, Entry, Fault, Worker};
use marina_engine::{limits, present, verb};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::permission;
use crate::caller::Caller;
use crate::marina::Shared;
use crate::registry::Handle;
use crate::scope::Scope;
use crate::seams::Pending;

/// Those that run, oldest first. None outlasts Marina.
#[derive(Default)]
pub(crate) struct Processes {
    running: Mutex<Vec<Arc<Process>>>,
    /// Why each has ended that did so by itself.
    last_words: Mutex<BTreeMap<Name, String>>,
}

pub(crate) struct Process {
    name: Name,
    pub(super) worker: Handle<Worker>,
    pub(super) is_racer: bool,
    pub(super) allows_edits: bool,
    pub(super) turns_without_a_person: AtomicU32,
    model: Mutex<Option<String>>,
    /// Taking it ends the process.
    orders: Mutex<Option<mpsc::UnboundedSender<Order>>>,
    turn: Mutex<Option<oneshot::Sender<Turn>>>,
    life: watch::Sender<Life>,
}

#[derive(Clone, PartialEq)]
enum Life {
    Starting,
    Ready,
    Ended(String),
}

pub(super) struct Turn {
    pub(super) end: TurnEnd,
    /// Its last words in the turn.
    pub(super) text: String,
    pub(super) usage: Usage,
    pub(super) cost: Option<Money>,
}

struct Listener {
    process: Arc<Process>,
    /// As the agent, in its session.
    scope: Scope,
    saying: String,
    said: String,
    /// For each open request, what withdraws it.
    asking: BTreeMap<u64, CancellationToken>,
}

impl Processes {
    pub(crate) fn of(&self, name: &Name) -> Result<Arc<Process>, Refusal> {
        let found = self.running.lock().iter().find(|process| process.name == *name).cloned();
        let fault = || match self.last_words.lock().get(name) {
            Some(why) => Fault::Exited { name: name.clone(), why: why.clone() },
            None => Fault::Stopped(name.clone()),
        };
        found.ok_or_else(|| fault().into())
    }

    pub(crate) fn workers(&self) -> Vec<Handle<Worker>> {
        self.running.lock().iter().map(|process| process.worker.clone()).collect()
    }

    pub(super) fn require_room(&self) -> Result<(), Refusal> {
        let limit = limits::RUNNING_WORKERS;
        if self.running.lock().len() < limit {
            Ok(())
        } else {
            Err(Refusal::Full { what: "workers running", limit })
        }
    }
}

pub(super) async fn start(
    shared: &Arc<Shared>,
    worker: &Handle<Worker>,
    is_racer: bool,
) -> Result<Arc<Process>, Refusal> {
    let (post, resume) =
        worker.read(|worker| (worker.post().clone(), worker.conversation().map(str::to_owned)));
    let (name, session) = (post.occupant.name, shared.actors.get::<Session>(&post.session.0).await?);
    let scope =
        Arc::new(Caller::new(shared.clone(), name.clone(), None).await?.aimed_at(session)).scope().await?;
    worker.execute(&post.owner, Command::Start).await?;
    let (runtime, model) = (post.occupant.runtime, post.occupant.model);
    let launch = Launch { runtime, directory: post.directory, model, resume, name: name.0.clone() };
    let (orders, signals) = match shared.seams.effects.start_native(&launch) {
        Ok(line) => line,
        Err(why) => return worker.execute(&name, Command::End(Some(why.to_string()))).await.and(Err(why)),
    };
    let process = Arc::new(Process {
        name,
        worker: worker.clone(),
        is_racer,
        allows_edits: is_racer || shared.config.allows_edits,
        turns_without_a_person: AtomicU32::new(0),
        orders: Mutex::new(Some(orders)),
        model: Mutex::default(),
        turn: Mutex::default(),
        life: watch::Sender::new(Life::Starting),
    });
    shared.processes.last_words.lock().remove(&process.name);
    shared.processes.running.lock().push(process.clone());
    let listener = Listener {
        process: process.clone(),
        scope,
        saying: String::new(),
        said: String::new(),
        asking: BTreeMap::new(),
    };
    shared.tasks.spawn(listener.listen(signals));
    Ok(process)
}

/// Returns once it has ended.
pub(crate) async fn end(shared: &Shared, worker: &Handle<Worker>) {
    if let Ok(process) = shared.processes.of(&worker.read(|worker| worker.post().occupant.name.clone())) {
        process.orders.lock().take();
        process.ended().await;
    }
}

impl Process {
    pub(super) fn hear_from_a_person(&self) {
        self.turns_without_a_person.store(0, Ordering::Relaxed);
    }

    pub(crate) fn reported_model(&self) -> Option<String> {
        self.model.lock().clone()
    }

    pub(super) async fn ready(&self) -> Result<(), Refusal> {
        match self.life.subscribe().wait_for(|life| *life != Life::Starting).await.as_deref() {
            Ok(Life::Ended(why)) => Err(Refusal::Outside(why.clone())),
            _ => Ok(()),
        }
    }

    /// It is interrupted when `called_off` resolves, and even then returns only once the agent has stopped.
    pub(super) async fn take_turn(&self, prompt: String, called_off: impl Future) -> Result<Turn, Refusal> {
        let (done, turn) = oneshot::channel();
        *self.turn.lock() = Some(done);
        self.order(Order::Prompt(prompt));
        let interrupt = async {
            called_off.await;
            self.order(Order::Interrupt);
            self.ended().await
        };
        tokio::select! {
            biased;
            Ok(turn) = turn => Ok(turn),
            why = self.ended() => Err(Refusal::Outside(why)),
            why = interrupt => Err(Refusal::Outside(why)),
        }
    }

    async fn ended(&self) -> String {
        match self.life.subscribe().wait_for(|life| matches!(life, Life::Ended(_))).await.as_deref() {
            Ok(Life::Ended(why)) => why.clone(),
            _ => String::new(),
        }
    }

    /// If it is gone, its listener says so.
    fn order(&self, order: Order) {
        drop(self.orders.lock().as_ref().map(|orders| orders.send(order)));
    }
}

impl Listener {
    async fn listen(mut self, mut signals: mpsc::Receiver<Signal>) {
        let (shared, process) = (self.scope.shared().clone(), self.process.clone());
        let mut fault = None;
        let last_words = loop {
            let is_wanted = process.orders.lock().is_some();
            let signal = tokio::select! {
                signal = signals.recv() => signal,
                () = shared.closing.cancelled(), if is_wanted => {
                    process.orders.lock().take();
                    continue;
                }
            };
            match signal {
                Some(Signal::Exited(why)) => break why,
                None => break None,
                // What cannot be recorded must not go on.
                Some(signal) => {
                    if let Err(why) = self.take(signal).await {
                        fault.get_or_insert(why.to_string());
                        process.orders.lock().take();
                    }
                }
            }
        };
        let why = fault.or(last_words);
        let flushed = self.end_text().await;
        self.withdraw_all();
        if let Err(why) = flushed.and(self.record(Command::End(why.clone())).await) {
            tracing::warn!(name = %process.name, %why, "a worker's end was not recorded");
        }
        shared.processes.last_words.lock().extend(why.clone().map(|why| (process.name.clone(), why)));
        shared.processes.running.lock().retain(|other| !Arc::ptr_eq(other, &process));
        // An attempt reports the end as its own.
        if let Some(why) =
            why.clone().filter(|_| self.scope.session.read(|session| session.active().is_none()))
        {
            self.scope.announce(Notice::Trouble(why));
        }
        process.life.send_replace(Life::Ended(why.unwrap_or(format!("{} was ended.", process.name))));
    }

    async fn take(&mut self, signal: Signal) -> Result<(), Refusal> {
        match signal {
            Signal::Ready => drop(self.process.life.send_replace(Life::Ready)),
            Signal::Opened(id) => self.record(Command::Open(id)).await?,
            Signal::Text(piece) => {
                if self.saying.len() < limits::COMMAND_BYTES {
                    self.saying += &piece;
                }
                self.scope.announce(Notice::Prose(piece));
            }
            Signal::TextEnded | Signal::Exited(_) => self.end_text().await?,
            Signal::Step(step) => {
                self.record(Command::Log(Entry::Did(step.clone()))).await?;
                self.scope.announce(Notice::Stepped(step));
            }
            Signal::Retrying(why) => {
                self.scope.announce(Notice::Trouble(format!("{why} It will ask again.")))
            }
            Signal::Asks { id, permission } => {
                let (process, scope) = (self.process.clone(), self.scope.clone());
                let withdrawn = self.asking.entry(id).or_default().clone();
                self.aside(async move {
                    Order::Answer {
                        id,
                        decision: permission::decide(&process, &scope, permission, withdrawn).await,
                    }
                });
            }
            Signal::Model(model) => *self.process.model.lock() = Some(headline(&model, limits::TITLE_CHARS)),
            Signal::Shoots { id, batch } => {
                let scope = self.scope.clone();
                self.aside(async move {
                    let taken = crate::verbs::shoot(&scope, batch).await;
                    Order::Pictures {
                        id,
                        taken: taken.map(|(_, taken)| taken).map_err(|why| why.to_string()),
                    }
                });
            }
            Signal::Withdraws { id } => self.asking.remove(&id).iter().for_each(CancellationToken::cancel),
            Signal::Calls { id, command } => self.aside(reply(self.scope.caller.clone(), id, command)),
            Signal::TurnEnded { end, usage, cost } => {
                self.end_text().await?;
                self.withdraw_all();
                let text = head_and_tail(&std::mem::take(&mut self.said), limits::TEXT_BYTES).into_owned();
                drop(self.process.turn.lock().take().map(|done| done.send(Turn { end, text, usage, cost })));
            }
        }
        Ok(())
    }

    fn aside(&self, answer: impl Future<Output = Order> + Send + 'static) {
        let process = self.process.clone();
        self.scope.shared().tasks.spawn(async move { process.order(answer.await) });
    }

    async fn end_text(&mut self) -> Result<(), Refusal> {
        let text = std::mem::take(&mut self.saying);
        if !text.is_empty() {
            self.scope.announce(Notice::ProseEnded);
        }
        if text.trim().is_empty() {
            return Ok(());
        }
        self.said.clone_from(&text);
        self.record(Command::Log(Entry::Said(self.scope.shared().store_text(text).await?))).await
    }

    fn withdraw_all(&mut self) {
        std::mem::take(&mut self.asking).values().for_each(CancellationToken::cancel);
    }

    async fn record(&self, command: Command) -> Result<(), Refusal> {
        self.process.worker.execute(&self.process.name, command).await.map(drop)
    }
}

/// Boxed, because the command that started the agent is among those that it could name.
fn reply(caller: Arc<Caller>, id: u64, command: String) -> Pending<'static, Order> {
    Box::pin(async move {
        let result = async { caller.execute(verb::agents_line(&command)?).await }.await;
        let is_error = !result.as_ref().is_ok_and(|reply| reply.is_ok());
        let text = result.map_or_else(|why| why.to_string(), |reply| present::reply(&reply).to_string());
        Order::Reply { id, text, is_error }
    })
}
