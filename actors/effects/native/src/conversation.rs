//! The rules that hold whatever the protocol: one turn at a time, each ended once, no request left open.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use marina_engine::agents::ledger::Money;
use marina_engine::agents::native::{AgentInput, Edit, Launch, Permission, Signal, Step, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_engine::base::text::{head_and_tail, headline};
use serde_json::Value;
use tokio::time::Instant;

use crate::json::Lenient;
use crate::spending::Spending;
use crate::{paths, world_tool};

const MAX_WAITING_PROMPTS: usize = 256;
const MAX_OPEN_REQUESTS: usize = 256;
const MAX_RUNNING_TOOLS: usize = 256;
const MAX_TITLE_CHARS: usize = 200;
const MAX_REASON_BYTES: usize = 4096;

pub(crate) trait Protocol: Send {
    fn greet(&mut self, talk: &mut Conversation);
    fn receive(&mut self, message: &Value, talk: &mut Conversation);
    fn prompt(&mut self, text: &str, talk: &mut Conversation);
    fn interrupt(&mut self, talk: &mut Conversation);
    fn answer(&mut self, request: &AgentRequest, decision: Result<(), String>, talk: &mut Conversation);
    fn reply(&mut self, request: &AgentRequest, text: &str, is_error: bool, talk: &mut Conversation);
}

/// Something that the agent waits for.
pub(crate) struct AgentRequest {
    /// The protocol's own.
    pub(crate) id: Value,
    /// Whatever else the protocol needs to respond.
    pub(crate) context: Value,
}

pub(crate) enum Phase {
    Starting,
    Idle,
    Turn(Turn),
    Failed(String),
}

#[derive(Default)]
pub(crate) struct Turn {
    pub(crate) interrupted_at: Option<Instant>,
    was_denied: bool,
    spent: Spending,
}

pub(crate) struct Conversation {
    pub(crate) program: String,
    pub(crate) launch: Launch,
    pub(crate) phase: Phase,
    /// The lines that are yet to be written to the agent.
    pub(crate) unsent: VecDeque<u8>,
    pub(crate) signals: VecDeque<Signal>,
    prompts: VecDeque<String>,
    asks: BTreeMap<u64, AgentRequest>,
    calls: BTreeMap<u64, AgentRequest>,
    last_id: u64,
    /// What is known of each running tool call, since its end or its request names only its id.
    tools: VecDeque<(String, Value)>,
    is_in_text: bool,
}

impl Conversation {
    pub(crate) fn new(program: String, launch: Launch) -> Self {
        Self {
            program,
            launch,
            phase: Phase::Starting,
            unsent: VecDeque::new(),
            signals: VecDeque::new(),
            prompts: VecDeque::new(),
            asks: BTreeMap::new(),
            calls: BTreeMap::new(),
            last_id: 0,
            tools: VecDeque::new(),
            is_in_text: false,
        }
    }

    pub(crate) fn obey(&mut self, order: AgentInput, protocol: &mut dyn Protocol) {
        match order {
            AgentInput::Prompt(_) if self.prompts.len() == MAX_WAITING_PROMPTS => {
                self.give_up(&format!("has more than {MAX_WAITING_PROMPTS} prompts waiting."));
            }
            AgentInput::Prompt(text) => self.prompts.push_back(text),
            AgentInput::Answer { id, decision } => {
                let Some(request) = self.asks.remove(&id) else { return };
                if let Phase::Turn(turn) = &mut self.phase {
                    turn.was_denied |= decision.is_err();
                }
                protocol.answer(&request, decision, self);
            }
            AgentInput::Reply { id, text, is_error } => {
                if let Some(request) = self.calls.remove(&id) {
                    protocol.reply(&request, &text, is_error, self);
                }
            }
            AgentInput::Pictures { .. } => {}
            AgentInput::Interrupt => match &mut self.phase {
                Phase::Turn(Turn { interrupted_at: at @ None, .. }) => {
                    *at = Some(Instant::now());
                    protocol.interrupt(self);
                }
                Phase::Starting if self.prompts.pop_front().is_some() => {
                    self.signal(Spending::default().ended(TurnEnd::Interrupted));
                }
                _ => {}
            },
        }
    }

    pub(crate) fn begin_next_turn(&mut self, protocol: &mut dyn Protocol) {
        if matches!(self.phase, Phase::Idle)
            && let Some(text) = self.prompts.pop_front()
        {
            self.phase = Phase::Turn(Turn::default());
            protocol.prompt(&text, self);
        }
    }

    pub(crate) fn send(&mut self, message: Value) {
        self.unsent.extend(message.to_string().into_bytes());
        self.unsent.push_back(b'\n');
    }

    pub(crate) fn signal(&mut self, signal: Signal) {
        self.end_text();
        self.signals.push_back(signal);
    }

    pub(crate) fn ready(&mut self) {
        if self.is_starting() {
            self.phase = Phase::Idle;
            self.signal(Signal::Ready);
        }
    }

    /// Whether the conversation that the agent names is the one that it was to open. If not, it is given up.
    pub(crate) fn accepts(&mut self, id: &str, directory: Option<&str>) -> bool {
        let here = Path::new(&self.launch.directory);
        let elsewhere = directory.filter(|path| Path::new(path).canonicalize().ok().as_deref() != Some(here));
        let objection = match (&self.launch.resume, elsewhere) {
            _ if id.is_empty() => "did not name its conversation.".into(),
            (Some(wanted), _) if wanted != id => {
                format!("opened the conversation {id} in place of {wanted}.")
            }
            (Some(_), Some(other)) => {
                format!("has the conversation {id} in {other}, not in {}.", here.display())
            }
            _ => return true,
        };
        self.give_up(&objection);
        false
    }

    /// `what` goes on from the program's name.
    pub(crate) fn give_up(&mut self, what: &str) {
        self.fail(&format!("`{}` {what}", self.program));
    }

    /// The agent has answered a step of its handshake with an error.
    pub(crate) fn refused(&mut self, reason: &str) {
        match &self.launch.resume {
            Some(id) => self.give_up(&format!("could not resume the conversation {id}: {reason}")),
            None => self.give_up(&format!("could not start: {reason}")),
        }
    }

    pub(crate) fn fail(&mut self, reason: &str) {
        if !matches!(self.phase, Phase::Failed(_)) {
            self.phase = Phase::Failed(head_and_tail(reason, MAX_REASON_BYTES).into());
        }
    }

    pub(crate) fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Starting)
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        matches!(self.phase, Phase::Turn(Turn { interrupted_at: Some(_), .. }))
    }

    pub(crate) fn waits_for_marina(&self) -> bool {
        !self.asks.is_empty() || !self.calls.is_empty()
    }

    pub(crate) fn text(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.is_in_text = true;
            self.signals.push_back(Signal::Text(piece.into()));
        }
    }

    pub(crate) fn end_text(&mut self) {
        if std::mem::take(&mut self.is_in_text) {
            self.signals.push_back(Signal::TextEnded);
        }
    }

    pub(crate) fn retrying(&mut self, reason: &str) {
        self.signal(Signal::Retrying(headline(reason, MAX_TITLE_CHARS)));
    }

    pub(crate) fn tool_started(&mut self, id: &str, known: Value) {
        self.take_tool(id);
        if self.tools.len() == MAX_RUNNING_TOOLS {
            self.tools.pop_front();
        }
        self.tools.push_back((id.into(), known));
    }

    pub(crate) fn take_tool(&mut self, id: &str) -> Option<Value> {
        let index = self.tools.iter().position(|(known, _)| known == id)?;
        self.tools.remove(index).map(|(_, known)| known)
    }

    pub(crate) fn step(&mut self, title: &str, is_error: bool) {
        self.signal(Signal::Step(Step { title: headline(title, MAX_TITLE_CHARS), is_error }));
    }

    /// The agents name their tools and arguments much alike.
    pub(crate) fn title(&self, tool: &str, input: &Value) -> String {
        let verb = match tool.to_lowercase().as_str() {
            "bash" | "execute" => "run".into(),
            "multiedit" => "edit".into(),
            name if name.ends_with(world_tool::NAME) => "world".into(),
            name => name.to_owned(),
        };
        let first = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str()).map(str::to_owned);
        let path =
            || first(&["file_path", "filePath", "notebook_path", "path"]).map(|path| self.shown(&path));
        let object =
            first(&["command", "pattern", "url", "query"]).or_else(path).or_else(|| first(&["description"]));
        format!("{verb} {}", object.unwrap_or_default())
    }

    pub(crate) fn shown(&self, path: &str) -> String {
        paths::shown(Path::new(&self.launch.directory), Path::new(path))
    }

    pub(crate) fn ask(&mut self, request: AgentRequest, title: &str, input: &Value, edit: Option<Edit>) {
        let id = self.next_id();
        self.asks.insert(id, request);
        let permission =
            Permission { title: headline(title, MAX_TITLE_CHARS), input: input.to_string(), edit };
        self.signal(Signal::Asks { id, permission });
    }

    pub(crate) fn call(&mut self, request: AgentRequest, arguments: &Value) {
        let id = self.next_id();
        self.calls.insert(id, request);
        self.signal(Signal::Calls { id, command: arguments["command"].text().into() });
    }

    fn next_id(&mut self) -> u64 {
        if self.asks.len() + self.calls.len() >= MAX_OPEN_REQUESTS {
            self.give_up(&format!("has more than {MAX_OPEN_REQUESTS} requests open."));
        }
        self.last_id += 1;
        self.last_id
    }

    /// Forgets the requests that match, and returns them for a protocol that must still respond.
    pub(crate) fn withdraw(&mut self, matches: impl Fn(&AgentRequest) -> bool) -> Vec<AgentRequest> {
        let asks: Vec<_> = self.asks.extract_if(.., |_, request| matches(request)).collect();
        for (id, _) in &asks {
            self.signal(Signal::Withdraws { id: *id });
        }
        let calls = self.calls.extract_if(.., |_, request| matches(request));
        asks.into_iter().chain(calls).map(|(_, request)| request).collect()
    }

    pub(crate) fn spend(&mut self, usage: Usage, cost: Option<Money>) {
        if let Phase::Turn(turn) = &mut self.phase {
            turn.spent.add(usage, cost);
        }
    }

    pub(crate) fn end_turn(&mut self, end: TurnEnd) {
        let Phase::Turn(Turn { interrupted_at, was_denied, spent }) = self.phase else { return };
        let end = match end {
            TurnEnd::Failed(_) if interrupted_at.is_some() => TurnEnd::Interrupted,
            TurnEnd::Failed(reason) => TurnEnd::Failed(head_and_tail(&reason, MAX_REASON_BYTES).into()),
            // Some agents take a denial as the order to stop.
            TurnEnd::Interrupted if was_denied && interrupted_at.is_none() => TurnEnd::Finished,
            end => end,
        };
        self.withdraw(|_| true);
        self.tools.clear();
        self.phase = Phase::Idle;
        self.signal(spent.ended(end));
    }
}
