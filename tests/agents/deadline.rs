//! An attempt's time budget, on a clock that the model's answers move.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use marina_actors::runtime::seams::{Clock, Effects, Folder, Pending, Seams};
use marina_actors::{Config, Marina, Preferences};
use marina_engine::agents::transcript::{Message, ModelFacts, Piece, Prompt, ToolCall, Turn};
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::base::refusal::{Refusal, RemoteFault, SandboxFault, WorkerFault};
use marina_engine::project::mcp;
use marina_engine::project::source::DataRoots;
use marina_engine::session::{EvidenceState, Forced};
use marina_engine::verb::{Finished, Reply, Surface};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::in_process::real_seams;
use crate::support::project::*;

/// Each answer, with the second at which it arrives.
struct Slow {
    real: Arc<dyn Effects>,
    now_ms: AtomicI64,
    answers: Vec<(i64, Value)>,
    asked: Mutex<Vec<Prompt>>,
}

#[test]
fn the_coder_is_told_to_converge_then_may_only_report_and_its_submission_is_labelled() {
    let project = Project::discount();
    let fix = json!({"action": "edit", "path": "src/lib.rs", "oldText": BUG, "newText": CURE});
    let answers = vec![
        (449, json!({"action": "files"})),
        (450, fix),
        (540, json!({"action": "verify"})),
        (545, json!({"action": "assume", "text": "it is right"})),
        (550, json!({"action": "summary", "text": "All tests pass."})),
    ];
    let seams = real_seams(&project);
    let slow =
        Arc::new(Slow { real: seams.effects.clone(), now_ms: 0.into(), answers, asked: Mutex::default() });
    let finished = actix::System::new().block_on(async {
        let seams = Seams { effects: slow.clone(), clock: slow.clone(), ..seams };
        let marina =
            Marina::start(seams, Config::folder(project.root.to_str().unwrap().to_owned())).await.unwrap();
        let owner = marina
            .connect_owner(Preferences {
                surface: Surface::Program,
                model: None,
                effort: None,
                profile: None,
                listens: false,
            })
            .await
            .unwrap();
        owner.send("code do verification:checks budget:10m -- Fix it").await.unwrap();
        owner.take_background().pop().unwrap().await
    });

    let Some(Finished { attempt, evidence, .. }) = finished.as_ref().ok().and_then(Reply::finished).cloned()
    else {
        panic!("{finished:?}")
    };
    let forced = Some(Forced::Deadline { used_ms: 550_000, cap_ms: 600_000 });
    assert_eq!(
        (attempt.status(), attempt.forced, evidence.state, attempt.assumptions.len()),
        ("submitted", forced, EvidenceState::Missing, 1)
    );
    let told = |prompt: &Prompt| {
        let texts = prompt
            .messages
            .iter()
            .filter_map(|message| if let Message::User(text) = message { Some(text) } else { None });
        ["600 seconds", "Three quarters", "almost up"]
            .map(|part| texts.clone().filter(|text| text.contains(part)).count())
    };
    assert_eq!(
        slow.asked.lock().iter().map(told).collect::<Vec<_>>(),
        [[1, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]]
    );
    assert!(!project.has("target"), "a check ran in the reserve");
}

impl Clock for Slow {
    fn now(&self) -> Timestamp {
        Timestamp(self.now_ms.load(Ordering::SeqCst))
    }

    fn sleep(&self, _: Duration) -> Pending<'static, ()> {
        Box::pin(std::future::pending())
    }

    fn offload(&self, job: Box<dyn FnOnce() + Send>) {
        tokio::task::spawn_blocking(job);
    }
}

impl Effects for Slow {
    fn find_native(&self, _: &marina_engine::agents::native::Runtime) -> Result<(), Refusal> {
        Err(WorkerFault::OnServer.into())
    }

    fn monitors(&self) -> Arc<dyn marina_actors::runtime::seams::Monitors> {
        self.real.monitors()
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

    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        _: &'a mut (dyn FnMut(Piece) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>> {
        let mut asked = self.asked.lock();
        let (second, arguments) = &self.answers[asked.len()];
        asked.push(prompt.clone());
        self.now_ms.store(second * 1000, Ordering::SeqCst);
        let call = ToolCall {
            id: second.to_string(),
            name: "marina_code".to_owned(),
            arguments: arguments.to_string(),
        };
        Box::pin(std::future::ready(Ok(Turn { calls: vec![call], ..Turn::default() })))
    }

    fn choose_model(&self, _: Option<&str>) -> Result<String, Refusal> {
        Ok("openai/slow".to_owned())
    }

    fn folder(&self, root: &str) -> Arc<dyn Folder> {
        self.real.folder(root)
    }

    fn locate(&self, path: &str) -> Result<String, Refusal> {
        self.real.locate(path)
    }

    fn discover(&self, root: &str) -> Vec<String> {
        self.real.discover(root)
    }

    fn data_roots(&self) -> DataRoots {
        self.real.data_roots()
    }

    fn model_facts(&self, model: &str) -> ModelFacts {
        self.real.model_facts(model)
    }

    fn reachable_models(&self) -> Vec<ModelFacts> {
        Vec::new()
    }

    fn mcp_servers(&self) -> Vec<String> {
        self.real.mcp_servers()
    }

    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a mcp::Exchange,
        stop: Pending<'a, ()>,
    ) -> Pending<'a, Result<mcp::Answer, Refusal>> {
        self.real.ask_mcp(exchange, stop)
    }

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}
