//! The four seams, simulated. Nothing that takes time happens until the case gives it a step.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use marina_actors::runtime::seams::{Append, Clock, Effects, Entry, Folder, Ids, Pending, Seams, Store};
use marina_engine::agents::transcript::{Message, ModelFacts, Piece, Prompt, ToolCall, Turn};
use marina_engine::base::aggregate::{Stamp, Timestamp};
use marina_engine::base::ids::{BlobId, Name};
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::base::refusal::{Refusal, RemoteFault, SandboxFault, WorkerFault};
use marina_engine::project::mcp;
use marina_engine::project::source::DataRoots;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::actions::Case;
use super::placeholders::fill;
use super::timeline::{Effect, Seen, Stored};
use crate::simulation::fakes::folder::{Disk, Place, committed};
use crate::simulation::fakes::script::{NO_MONEY, OVERFLOW, OVERLOADED};

#[derive(Clone)]
pub(super) struct Machine(Arc<Mutex<State>>);

#[derive(Default)]
pub(super) struct State {
    pub(super) timeline: Vec<Seen>,
    pub(super) disk: Disk,
    pub(super) streams: BTreeMap<String, Vec<Entry>>,
    pub(super) snapshots: BTreeMap<String, Vec<u8>>,
    /// The token that each client holds.
    pub(super) tokens: BTreeMap<String, String>,
    unsettled: BTreeSet<String>,
    blobs: BTreeMap<BlobId, Vec<u8>>,
    snapshot_interval: u64,
    answers: VecDeque<&'static str>,
    member_answers: VecDeque<&'static str>,
    waiting: Vec<Waiting>,
    count: u64,
}

enum Waiting {
    /// A crash now loses it.
    Append(Append, oneshot::Sender<u64>),
    /// A crash now keeps it, and nobody was told.
    Acknowledgement(String, u64, oneshot::Sender<u64>),
    Job(Box<dyn FnOnce() + Send>),
    Answer(oneshot::Sender<()>),
    Timer(oneshot::Sender<()>),
}

impl Machine {
    pub(super) fn new(case: &Case) -> Self {
        let (snapshot_interval, answers) = (case.snapshot_interval, case.answers.clone().into());
        let member_answers = case.member_answers.clone().into();
        let mut state = State { snapshot_interval, answers, member_answers, ..State::default() };
        state.save(committed());
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(super) fn see(&self, seen: Seen) {
        self.lock().timeline.push(seen);
    }

    pub(super) fn seams(&self) -> Seams {
        let this = Arc::new(self.clone());
        Seams { store: this.clone(), effects: this.clone(), clock: this.clone(), ids: this }
    }

    /// Forgets whatever was in flight.
    pub(super) fn lose_power(&self) {
        let waiting = std::mem::take(&mut self.lock().waiting);
        drop(waiting);
    }

    /// Lets one waiting thing take a step: the one that `choice` names, or else the oldest, timers last.
    /// False if there is none.
    pub(super) fn step(&self, choice: Option<usize>) -> bool {
        let mut state = self.lock();
        if state.waiting.is_empty() {
            return false;
        }
        let oldest = state.waiting.iter().position(|waiting| !matches!(waiting, Waiting::Timer(_)));
        let place = choice.or(oldest).unwrap_or(0) % state.waiting.len();
        match state.waiting.remove(place) {
            Waiting::Append(append, sender) => {
                let (stream, version) = (append.stream.clone(), state.store(append));
                state.waiting.insert(place, Waiting::Acknowledgement(stream, version, sender));
            }
            Waiting::Acknowledgement(stream, version, sender) => {
                state.timeline.push(Seen::Acknowledged(stream));
                let _ = sender.send(version);
            }
            Waiting::Answer(sender) | Waiting::Timer(sender) => drop(sender.send(())),
            Waiting::Job(job) => {
                drop(state);
                job();
            }
        }
        true
    }

    /// The time that a frame takes to reach a client. A crash meanwhile loses it.
    pub(super) fn transit(&self) -> Pending<'static, ()> {
        self.wait(Waiting::Answer)
    }

    fn wait<T: Send + 'static>(
        &self,
        waiting: impl FnOnce(oneshot::Sender<T>) -> Waiting,
    ) -> Pending<'static, T> {
        let (sender, receiver) = oneshot::channel();
        self.lock().waiting.push(waiting(sender));
        Box::pin(async { receiver.await.unwrap() })
    }
}

impl State {
    pub(super) fn next(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub(super) fn fill(&mut self, template: &str) -> String {
        let number = self.next();
        fill(template, number, &self.timeline)
    }

    fn store(&mut self, append: Append) -> u64 {
        let Append { stream, expected_version, actor, at_ms, events, unsettled } = append;
        let (entries, stamp) = (
            self.streams.entry(stream.clone()).or_default(),
            Stamp { by: Name(actor), at: Timestamp(at_ms) },
        );
        assert_eq!(entries.len() as u64, expected_version, "{stream} has two writers");
        for event in events {
            let is_kept = |hash: String| self.blobs.contains_key(&BlobId(hash));
            assert!(
                event.blobs.iter().all(|hash| is_kept(hash.to_string())),
                "an event came before its blob"
            );
            let (version, payload) = (entries.len() as u64 + 1, event.payload);
            entries.push(Entry { version, stamp: stamp.clone(), payload: payload.clone() });
            self.timeline.push(Seen::Stored(Stored {
                stream: stream.clone(),
                kind: event.kind,
                stamp: stamp.clone(),
                payload,
            }));
        }
        if unsettled {
            self.unsettled.insert(stream)
        } else {
            self.unsettled.remove(&stream)
        };
        entries.len() as u64
    }
}

impl Store for Machine {
    fn append(&self, append: Append) -> Pending<'static, Result<u64, Refusal>> {
        let durable = self.wait(|sender| Waiting::Append(append, sender));
        Box::pin(async { Ok(durable.await) })
    }

    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>> {
        let entries = self.lock().streams.get(stream).cloned().unwrap_or_default();
        Box::new(entries.into_iter().filter(move |entry| entry.version > after_version).map(Ok))
    }

    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal> {
        Ok(self.lock().unsettled.iter().cloned().collect())
    }

    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal> {
        let id = BlobId(hex::encode(Sha256::digest(bytes)));
        self.lock().blobs.insert(id.clone(), bytes.to_vec());
        Ok(id)
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal> {
        Ok(self.lock().blobs[id].clone())
    }

    fn snapshot_interval(&self) -> u64 {
        self.lock().snapshot_interval
    }

    fn load_snapshot(&self, stream: &str) -> Option<Vec<u8>> {
        self.lock().snapshots.get(stream).cloned()
    }

    fn save_snapshot(&self, stream: &str, bytes: &[u8]) {
        self.lock().snapshots.insert(stream.to_owned(), bytes.to_vec());
    }

    fn close(&self) -> Result<(), Refusal> {
        Ok(())
    }
}

impl Effects for Machine {
    fn find_native(&self, _: &marina_engine::agents::native::Runtime) -> Result<(), Refusal> {
        Err(WorkerFault::OnServer.into())
    }

    fn monitors(&self) -> Arc<dyn marina_actors::runtime::seams::Monitors> {
        Arc::new(self.clone())
    }

    fn queues(&self) -> Result<Arc<dyn marina_actors::runtime::seams::Queues>, Refusal> {
        Err(RemoteFault::NotBuilt.into())
    }

    fn sandboxes(
        &self,
        _: Option<marina_engine::isolation::sandbox::Provider>,
    ) -> Result<Arc<dyn marina_actors::runtime::seams::Sandboxes>, Refusal> {
        Err(SandboxFault::NoImage.into())
    }

    fn start_native(
        &self,
        _: &marina_engine::agents::native::Launch,
    ) -> Result<marina_actors::runtime::seams::NativeLine, Refusal> {
        Err(WorkerFault::OnServer.into())
    }

    fn folder(&self, root: &str) -> Arc<dyn Folder> {
        Arc::new(Place::live(self, root))
    }

    fn locate(&self, path: &str) -> Result<String, Refusal> {
        Ok(path.to_owned())
    }

    fn discover(&self, root: &str) -> Vec<String> {
        vec![root.to_owned()]
    }

    fn data_roots(&self) -> DataRoots {
        DataRoots::default()
    }

    fn choose_model(&self, _: Option<&str>) -> Result<String, Refusal> {
        Ok("simulated/model".to_owned())
    }

    /// So small that conversations are compacted.
    fn model_facts(&self, model: &str) -> ModelFacts {
        ModelFacts { model: model.to_owned(), window_tokens: 500, price: None, is_hosted: false }
    }

    fn reachable_models(&self) -> Vec<ModelFacts> {
        Vec::new()
    }

    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        _: &'a mut (dyn FnMut(Piece) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>> {
        assert_is_valid(prompt);
        let agent =
            prompt.system.split_once(", an agent").and_then(|(start, _)| start.strip_prefix("You are "));
        self.see(Seen::Began(
            agent.map_or(Effect::AskModel, |name| Effect::AgentAsks(Name(name.to_owned()))),
        ));
        Box::pin(async move {
            self.wait(Waiting::Answer).await;
            let mut state = self.lock();
            let failure = |kind| Err(ModelFailure { kind, message: "no answer".to_owned() });
            if prompt.tools.is_empty() {
                return Ok(Turn { text: "In short.".to_owned(), ..Turn::default() });
            }
            let answers = if agent.is_some() { &mut state.member_answers } else { &mut state.answers };
            match answers.pop_front().map(|answer| state.fill(answer)) {
                None => failure(FailureKind::Rejected),
                Some(answer) if answer == OVERLOADED => {
                    failure(FailureKind::Transient { retry_after_ms: None })
                }
                Some(answer) if answer == OVERFLOW => failure(FailureKind::Overflow),
                Some(answer) if answer == NO_MONEY => failure(FailureKind::Quota),
                Some(text) if !text.starts_with('{') => Ok(Turn { text, ..Turn::default() }),
                Some(calls) => {
                    let call = |arguments: &str| ToolCall {
                        id: state.next().to_string(),
                        name: "marina_code".to_owned(),
                        arguments: arguments.to_owned(),
                    };
                    Ok(Turn { calls: calls.lines().map(call).collect(), ..Turn::default() })
                }
            }
        })
    }

    fn mcp_servers(&self) -> Vec<String> {
        Vec::new()
    }

    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a mcp::Exchange,
        _: Pending<'a, ()>,
    ) -> Pending<'a, Result<mcp::Answer, Refusal>> {
        panic!("{exchange}, though this machine has no server")
    }

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// As a provider demands: each call has its result at once, and nothing else does.
fn assert_is_valid(prompt: &Prompt) {
    let mut unanswered = Vec::new();
    for message in &prompt.messages {
        match message {
            Message::ToolResult { call_id, .. } => {
                let place = unanswered.iter().position(|id| *id == call_id);
                unanswered.remove(place.unwrap_or_else(|| panic!("a result has no call in {prompt:?}")));
            }
            _ if !unanswered.is_empty() => break,
            Message::Assistant(turn) => unanswered = turn.calls.iter().map(|call| &call.id).collect(),
            Message::User(_) => {}
        }
    }
    assert!(unanswered.is_empty(), "a call has no result in {prompt:?}");
}

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        Timestamp(self.lock().next().try_into().unwrap())
    }

    fn sleep(&self, _: Duration) -> Pending<'static, ()> {
        self.wait(Waiting::Timer)
    }

    fn offload(&self, job: Box<dyn FnOnce() + Send>) {
        self.lock().waiting.push(Waiting::Job(job));
    }
}

impl Ids for Machine {
    fn token(&self) -> String {
        format!("{:06}", self.lock().next())
    }

    fn secret(&self) -> String {
        format!("secret{}", self.lock().next())
    }

    fn machine(&self) -> String {
        self.lock().timeline.iter().filter(|seen| matches!(seen, Seen::Moved)).count().to_string()
    }
}
