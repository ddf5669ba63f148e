//! The dry run: the same world on other seams, which read what is really there and only say what they would do.

mod folder;
mod store;
mod words;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use marina_engine::agents::native::{Harness, Launch, Runtime};
use marina_engine::agents::transcript::{ModelFacts, Piece, Prompt, Turn};
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::isolation::sandbox;
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::project::source::DataRoots;
use marina_engine::verb::Notice;
use parking_lot::Mutex;

use self::folder::DryFolder;
use self::store::Memory;
use crate::context::Shared;
use crate::runtime::seams::{Effects, Folder, Monitors, NativeLine, Pending, Queues, Sandboxes, Seams};
use crate::{Config, Marina, real};

/// Where no provider has a key.
const NO_MODEL: &str = "dry-run/echo";

/// A world that begins as the one in the folder `journal` is now, if there is one. `settings` name a throwaway place.
pub async fn start(settings: real::Settings, journal: &Path, config: Config) -> Result<Marina, Refusal> {
    let seams = real::around(Arc::new(Memory::copy_of(journal)?), journal, settings);
    let state = Arc::new(DryState::default());
    let effects = Arc::new(DryEffects { real: seams.effects.clone(), state: state.clone() });
    let marina = Marina::start(Seams { effects, ..seams }, config).await?;
    state.world.get_or_init(|| Arc::downgrade(&marina.0));
    Ok(marina)
}

/// Tells those who are connected what kind of world this is.
pub fn greet(marina: &Marina) {
    let notice = Notice::Trouble("dry run: nothing here is written, run or sent to a model".to_owned());
    marina.0.audience.send_to_all(notice);
}

/// What the dry effects share.
#[derive(Default)]
struct DryState {
    world: OnceLock<Weak<Shared>>,
    /// For each worktree that was not made, the project that is read in its place.
    worktrees: Mutex<HashMap<String, String>>,
}

impl DryState {
    fn would(&self, action: impl std::fmt::Display) {
        if let Some(world) = self.world.get().and_then(Weak::upgrade) {
            world.audience.send_to_all(Notice::Progress(format!("dry run: would {action}")));
        }
    }
}

struct DryEffects {
    real: Arc<dyn Effects>,
    state: Arc<DryState>,
}

impl Effects for DryEffects {
    fn is_dry(&self) -> bool {
        true
    }

    fn folder(&self, root: &str) -> Arc<dyn Folder> {
        let root = self.state.worktrees.lock().get(root).cloned().unwrap_or(root.to_owned());
        Arc::new(DryFolder { real: self.real.folder(&root), root, state: self.state.clone() })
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

    fn choose_model(&self, requested: Option<&str>) -> Result<String, Refusal> {
        Ok(self.real.choose_model(requested).unwrap_or(requested.unwrap_or(NO_MODEL).to_owned()))
    }

    fn model_facts(&self, model: &str) -> ModelFacts {
        self.real.model_facts(model)
    }

    fn reachable_models(&self) -> Vec<ModelFacts> {
        self.real.reachable_models()
    }

    fn ask<'a>(
        &'a self,
        prompt: &'a Prompt,
        show: &'a mut (dyn FnMut(Piece) + Send),
    ) -> Pending<'a, Result<Turn, ModelFailure>> {
        let turn = words::echo(prompt);
        self.state.would(format!("ask {}", prompt.model));
        show(Piece::Text(&turn.text));
        Box::pin(std::future::ready(Ok(turn)))
    }

    fn mcp_servers(&self) -> Vec<String> {
        self.real.mcp_servers()
    }

    fn ask_mcp<'a>(
        &'a self,
        exchange: &'a Exchange,
        _: Pending<'a, ()>,
    ) -> Pending<'a, Result<Answer, Refusal>> {
        self.state.would(format!("be {exchange}"));
        Box::pin(std::future::ready(Ok(Answer { text: String::new(), is_error: false })))
    }

    fn find_native(&self, runtime: &Runtime) -> Result<(), Refusal> {
        self.real.find_native(runtime)
    }

    fn detect_harness(&self) -> Option<Harness> {
        self.real.detect_harness()
    }

    fn start_native(&self, launch: &Launch) -> Result<NativeLine, Refusal> {
        self.state.would(format!("start {}", launch.runtime));
        Ok(words::echoing_agent())
    }

    fn queues(&self) -> Result<Arc<dyn Queues>, Refusal> {
        Err(Refusal::Declined("A dry run sends nothing to other machines.".to_owned()))
    }

    fn sandboxes(&self, _: Option<sandbox::Provider>) -> Result<Arc<dyn Sandboxes>, Refusal> {
        Err(Refusal::Declined("A dry run does nothing in a sandbox.".to_owned()))
    }

    fn monitors(&self) -> Arc<dyn Monitors> {
        self.real.monitors()
    }

    fn secrets(&self) -> Vec<String> {
        self.real.secrets()
    }
}
