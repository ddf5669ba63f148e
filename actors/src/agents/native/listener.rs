//! A native agent's process: one task listens to it, records what it does and answers what it asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use marina_engine::agents::native::{AgentInput, Launch, Signal};
use marina_engine::agents::worker::{Command, Entry, Worker};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{head_and_tail, headline};
use marina_engine::verb;
use marina_engine::verb::Notice;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::permission;
use crate::context::processes::{Life, Process, Turn};
use crate::context::{Caller, Scope, Shared};
use crate::evidence::shots;
use crate::runtime::registry::Handle;

struct Listener {
    process: Arc<Process>,
    /// As the agent, in its session.
    scope: Scope,
    saying: String,
    said: String,
    /// For each open request, what withdraws it.
    asking: BTreeMap<u64, CancellationToken>,
}

pub(crate) async fn start(
    shared: &Arc<Shared>,
    worker: &Handle<Worker>,
    is_racer: bool,
) -> Result<Arc<Process>, Refusal> {
    let (post, resume) =
        worker.read(|worker| (worker.post().clone(), worker.conversation().map(str::to_owned)));
    let (name, session) = (post.occupant.name, shared.session(&post.session).await?);
    let scope = Caller::new(shared, &name).await?.scope_in(session).await?;
    worker.execute(&post.owner, Command::Start).await?;
    let (runtime, model) = (post.occupant.runtime, post.occupant.model);
    let launch = Launch { runtime, directory: post.directory, model, resume, name: name.0.clone() };
    let effects = shared.effects.clone();
    let (orders, signals) = match shared.services.blocking(move || effects.start_native(&launch)).await? {
        Ok(line) => line,
        Err(why) => return worker.execute(&name, Command::End(Some(why.to_string()))).await.and(Err(why)),
    };
    let allows_edits = is_racer || shared.config.allows_edits;
    let process = shared.processes.add(worker, is_racer, allows_edits, orders);
    let (saying, said, asking) = Default::default();
    let listener = Listener { process: process.clone(), scope, saying, said, asking };
    shared.tasks.spawn(listener.listen(signals));
    Ok(process)
}

impl Listener {
    async fn listen(mut self, mut signals: mpsc::Receiver<Signal>) {
        let (shared, process) = (self.scope.shared().clone(), self.process.clone());
        let mut fault = None;
        let last_words = loop {
            let is_wanted = process.is_wanted();
            let signal = tokio::select! {
                signal = signals.recv() => signal,
                () = shared.closing.cancelled(), if is_wanted => {
                    process.release();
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
                        process.release();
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
        shared.processes.remove(&process, why.clone());
        // An attempt reports the end as its own.
        if let Some(why) = &why
            && self.scope.active_attempt().is_none()
        {
            self.scope.announce(Notice::Trouble(why.clone()));
        }
        process.reach(Life::Ended(why.unwrap_or(format!("{} was ended.", process.name))));
    }

    async fn take(&mut self, signal: Signal) -> Result<(), Refusal> {
        match signal {
            Signal::Ready => self.process.reach(Life::Ready),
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
                    let decision = permission::decide(&process, &scope, permission, withdrawn).await;
                    AgentInput::Answer { id, decision }
                });
            }
            Signal::Model(model) => self.process.report_model(headline(&model, limits::TITLE_CHARS)),
            Signal::Shoots { id, batch } => {
                let scope = self.scope.clone();
                self.aside(async move {
                    let taken = shots::shoot(&scope, batch).await.map(|(_, taken)| taken);
                    AgentInput::Pictures { id, taken: taken.map_err(|why| why.to_string()) }
                });
            }
            Signal::Withdraws { id } => self.asking.remove(&id).iter().for_each(CancellationToken::cancel),
            Signal::Calls { id, command } => self.aside(reply(self.scope.caller.clone(), id, command)),
            Signal::TurnEnded { end, usage, cost } => {
                self.end_text().await?;
                self.withdraw_all();
                let text = head_and_tail(&std::mem::take(&mut self.said), limits::TEXT_BYTES).into_owned();
                self.process.end_turn(Turn { end, text, usage, cost });
            }
        }
        Ok(())
    }

    fn aside(&self, answer: impl Future<Output = AgentInput> + Send + 'static) {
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
        self.process.worker.record(&self.process.name, command).await
    }
}

async fn reply(caller: Arc<Caller>, id: u64, command: String) -> AgentInput {
    let result = async { caller.execute(verb::agents_line(&command)?).await }.await;
    let is_error = !result.as_ref().is_ok_and(|reply| reply.is_ok());
    let text = result.map_or_else(|why| why.to_string(), |reply| reply.text().to_string());
    AgentInput::Reply { id, text, is_error }
}
