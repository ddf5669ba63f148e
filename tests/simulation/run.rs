//! Plays a case, one life of Marina after another.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use marina_actors::{Client, Config, Entry, Marina, Mentions, OWNER, Preferences, Target};
use marina_engine::base::ids::{AttemptId, Name, SessionId};
use marina_engine::base::refusal::{Refusal, ResidentFault};
use marina_engine::verb::{Notice, Reply, ResidentReply, Surface};
use marina_engine::with_aggregate;
use marina_engine::world::approval::ExecMode;
use marina_engine::world::resident::Autonomy;

use super::actions::{Action, Case, RESIDENTS};
use super::machine::Machine;
use super::mentions;
use super::timeline::{Seen, replay};

/// Far more than any case needs, so that work which never ends is a failure.
const STEPS_TO_SETTLE: usize = 100_000;

/// Fails if a live state ever differs from its replay. The other invariants read the timeline.
pub(super) fn run(case: &Case) -> Result<Vec<Seen>, String> {
    let machine = Machine::new(case);
    let ending = [Action::Settle, Action::Crash, Action::Settle];
    let mut actions = case.actions.iter().chain(&ending).peekable();
    while actions.peek().is_some() {
        let runtime = || {
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
        };
        // Dropping the system drops every task and actor where it stands.
        actix::System::with_tokio_rt(runtime)
            .block_on(async { Life::begin(&machine, case.autonomy).play(&mut actions).await })?;
        machine.lose_power();
    }
    Ok(std::mem::take(&mut machine.lock().timeline))
}

type Clients = BTreeMap<&'static str, Rc<Client>>;

struct Life {
    machine: Machine,
    /// `None` until it has recovered.
    world: Rc<RefCell<Option<(Marina, Clients)>>>,
    /// The version at which each stream's live state was last compared.
    compared: BTreeMap<String, u64>,
}

impl Life {
    fn begin(machine: &Machine, autonomy: Autonomy) -> Self {
        let life = Self { machine: machine.clone(), world: Rc::default(), compared: BTreeMap::new() };
        let (machine, world) = (machine.clone(), life.world.clone());
        machine.see(Seen::Started(autonomy));
        actix::spawn(async move {
            let config = Config {
                is_shared: true,
                autonomy,
                exec_mode: Some(ExecMode::Ask),
                worktrees: Some("/worktrees".to_owned()),
                mentions: Mentions { concurrency: mentions::CONCURRENCY, ..Mentions::default() },
                ..Config::folder("/project".to_owned())
            };
            let marina = Marina::start(machine.seams(), config).await.unwrap();
            let mut clients = BTreeMap::new();
            for name in RESIDENTS {
                let client = Rc::new(enter(&machine, &marina, name).await);
                actix::spawn(listen(machine.clone(), client.clone()));
                clients.insert(name, client);
            }
            if !machine.lock().timeline.iter().any(|seen| matches!(seen, Seen::Ready)) {
                for gate in ["code.exec", "agent.spawn"] {
                    clients[OWNER].send(&format!("resident grant peer {gate}")).await.unwrap();
                }
            }
            machine.see(Seen::Ready);
            *world.borrow_mut() = Some((marina.clone(), clients));
            marina.wake_agents().await;
            marina.resume_mentions().await;
            marina.arm_automations(None).await;
        });
        life
    }

    /// Until a crash or a shutdown.
    async fn play(mut self, actions: impl Iterator<Item = &Action>) -> Result<(), String> {
        idle().await;
        for action in actions {
            match action {
                Action::Send(by, line) => self.send(by, line, false).await?,
                Action::SendAlone(by, line) => {
                    self.settle().await?;
                    self.send(by, line, true).await?;
                    self.settle().await?;
                }
                Action::CutShort(by, line, steps) => {
                    self.settle().await?;
                    self.send(by, line, false).await?;
                    self.steps(&vec![0; *steps]).await;
                    return Ok(());
                }
                Action::Race(lines) => {
                    self.settle().await?;
                    for ((by, line), choices) in lines {
                        self.send(by, line, false).await?;
                        self.steps(choices).await;
                    }
                }
                Action::Steps(choices) => self.steps(choices).await,
                Action::Settle => self.settle().await?,
                Action::EditOutside((path, template)) => {
                    self.edit_outside(path, template);
                    // A monitor must have woken before anything counts as settled.
                    idle().await;
                }
                Action::Fault => self.machine.lock().disk.is_faulty = true,
                Action::Crash => return Ok(()),
                Action::Move => {
                    // Elsewhere an automation does nothing more, which would leave its cases little to reach.
                    if !self.machine.lock().streams.contains_key("automations/main") {
                        self.machine.see(Seen::Moved);
                    }
                    return Ok(());
                }
                Action::Quit(choices) => {
                    let Some((marina, _clients)) = self.world.take() else { return Ok(()) };
                    let closing = actix::spawn(marina.shutdown(std::future::pending()));
                    idle().await;
                    self.steps(choices).await;
                    return self.step_until(|| closing.is_finished()).await;
                }
                Action::LoseSnapshots => self.machine.lock().snapshots.clear(),
                Action::TearSnapshots => {
                    self.machine
                        .lock()
                        .snapshots
                        .values_mut()
                        .for_each(|bytes| *bytes.last_mut().unwrap() ^= 1);
                }
            }
            self.compare_live_states()?;
        }
        Ok(())
    }

    async fn send(&self, by: &str, template: &str, is_alone: bool) -> Result<(), String> {
        self.step_until(|| self.world.borrow().is_some()).await?;
        let (machine, line) = (self.machine.clone(), self.machine.lock().fill(template));
        let id = machine.lock().next();
        let client = self.world.borrow().as_ref().unwrap().1[by].clone();
        let reply = match line.strip_prefix('@').and_then(|line| line.split_once(' ')) {
            Some((target, line)) => client.send_to(line, target_of(target)),
            None => client.send(&line),
        };
        machine.see(Seen::Sent { id, by: Name(by.to_owned()), line, is_alone });
        actix::spawn(async move { machine.see(Seen::Replied { id, result: reply.await }) });
        idle().await;
        Ok(())
    }

    fn edit_outside(&self, path: &str, template: &str) {
        let mut state = self.machine.lock();
        let mut files = state.disk.files.clone();
        let text = state.fill(template);
        files.insert(path.to_owned(), text.clone());
        state.timeline.push(Seen::Saved(text));
        state.save(files);
    }

    async fn steps(&self, choices: &[usize]) {
        for &choice in choices {
            self.machine.step(Some(choice));
            idle().await;
        }
    }

    async fn step_until(&self, is_done: impl Fn() -> bool) -> Result<(), String> {
        for _ in 0..STEPS_TO_SETTLE {
            if is_done() || !self.machine.step(None) {
                return Ok(());
            }
            idle().await;
        }
        Err("the work never ends".to_owned())
    }

    async fn settle(&self) -> Result<(), String> {
        self.step_until(|| false).await.map(|()| self.machine.see(Seen::Settled))
    }

    /// A live state may lag by an append that is not yet acknowledged, so it is compared once it has caught up.
    fn compare_live_states(&mut self) -> Result<(), String> {
        let (world, state) = (self.world.borrow(), self.machine.lock());
        let Some((marina, _)) = world.as_ref() else { return Ok(()) };
        for (stream, entries) in &state.streams {
            let stored = entries.len() as u64;
            if self.compared.get(stream) == Some(&stored) {
                continue;
            }
            with_aggregate!(stream, A => {
                let Some((live, _)) = marina.live_state::<A>(stream).filter(|(_, version)| *version == stored) else { continue };
                let (replayed, _) = replay::<A>(&state.timeline, stream);
                if live != replayed {
                    return Err(format!("replayed state equals live state: {stream} is {live:?}, not {replayed:?}"));
                }
            });
            self.compared.insert(stream.clone(), stored);
        }
        Ok(())
    }
}

/// Paused time moves on only when no task can.
async fn idle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// From `session` or `session/attempt`.
fn target_of(text: &str) -> Target {
    let mut ids = text.split('/').map(str::to_owned);
    Target { session: SessionId(ids.next().unwrap()), attempt: ids.next().map(AttemptId) }
}

async fn listen(machine: Machine, client: Rc<Client>) {
    loop {
        let heard = client.notice().await;
        let letter = if let Notice::Letter(letter) = &heard.notice { Some(letter.number) } else { None };
        if letter.is_some() {
            machine.transit().await;
        }
        machine.see(Seen::Heard { to: client.name().clone(), heard });
        letter.into_iter().for_each(|number| client.confirm_letters(number));
    }
}

async fn enter(machine: &Machine, marina: &Marina, name: &str) -> Client {
    let preferences = || Preferences {
        surface: Surface::Program,
        model: None,
        effort: None,
        profile: None,
        listens: name != "guest",
    };
    if name == OWNER {
        return marina.connect_owner(preferences()).await.unwrap();
    }
    let held = machine.lock().tokens.get(name).cloned();
    let arrival = Entry::New { name: name.to_owned(), is_person: name != "visitor" };
    let (client, token) = match marina.enter(held.clone().map_or(arrival, Entry::Token), preferences()).await
    {
        Ok(entered) => entered,
        // Its first token never reached it, or the one that it holds is refused.
        Err(Refusal::Resident(ResidentFault::NeedsToken(_)) | Refusal::Resident(ResidentFault::BadToken)) => {
            held.iter().for_each(|_| machine.see(Seen::LockedOut(Name(name.to_owned()))));
            let owner = marina.connect_owner(Preferences { listens: false, ..preferences() }).await.unwrap();
            let reset = owner.send(&format!("resident reset {name}")).await.unwrap();
            let Reply::Resident(ResidentReply::Token { token, .. }) = reset else { panic!("{reset:?}") };
            machine.lock().tokens.insert(name.to_owned(), token.clone());
            marina.enter(Entry::Token(token), preferences()).await.unwrap()
        }
        Err(why) => panic!("{why}"),
    };
    machine.transit().await;
    machine.see(Seen::GotToken(token.clone()));
    machine.lock().tokens.insert(name.to_owned(), token);
    // The guest's tokens are confirmed only by being used.
    if name != "guest" {
        client.confirm_token().await.unwrap();
    }
    client.admit_as_operators_own().await.unwrap();
    client
}
