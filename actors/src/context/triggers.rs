//! Which triggers this process watches. None of it is stored, so a tick that no process saw is not made up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use marina_engine::automation::{Automation, Trigger};
use marina_engine::base::ids::{Label, Name};
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::MonitorView;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::runtime::seams::Watch;

#[derive(Default)]
pub(crate) struct Triggers {
    /// Set once this process is armed, to the model for its runs.
    pub(crate) model: OnceLock<Option<String>>,
    pub(crate) monitors: Mutex<BTreeMap<Label, Arc<Monitor>>>,
}

impl Triggers {
    pub(crate) fn is_armed(&self) -> bool {
        self.model.get().is_some()
    }
}

pub(crate) struct Monitor {
    pub(crate) brief: Brief,
    pub(crate) watch: Option<Arc<dyn Watch>>,
    pub(crate) seen: Mutex<MonitorView>,
    pub(crate) saves: Mutex<Saves>,
    pub(crate) stopped: CancellationToken,
}

/// The watched files that changed while a step ran, other than by its edits. They start one run afterwards.
///
/// A command may have written them, and would then do so in every run. So each file has a limit on how many
/// runs in a row it starts in this way.
#[derive(Default)]
pub(crate) struct Saves {
    waiting: BTreeSet<String>,
    runs_in_a_row: BTreeMap<String, usize>,
}

impl Saves {
    /// Says whether any was past the limit.
    pub(crate) fn keep(&mut self, paths: Vec<String>, limit: usize) -> bool {
        let is_within = |path: &String| self.runs_in_a_row.get(path).is_none_or(|runs| *runs < limit);
        let (kept, dropped): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_within);
        self.waiting.extend(kept);
        !dropped.is_empty()
    }

    /// All the files that start the next run. `fresh` changed while no step ran.
    pub(crate) fn take_with(&mut self, fresh: Vec<String>) -> Vec<String> {
        let mut all = std::mem::take(&mut self.waiting);
        let counted = |path: &String| (path.clone(), self.runs_in_a_row.get(path).map_or(1, |runs| runs + 1));
        self.runs_in_a_row = all.iter().filter(|path| !fresh.contains(path)).map(counted).collect();
        all.extend(fresh);
        all.into_iter().collect()
    }
}

/// What a monitor needs of its automation. If that changes, another monitor takes its place.
#[derive(PartialEq)]
pub(crate) struct Brief {
    pub(crate) name: Label,
    pub(crate) trigger: Trigger,
    pub(crate) author: Name,
    pub(crate) root: String,
}

impl Brief {
    pub(crate) fn of(Automation { definition, author, home, .. }: &Automation) -> Self {
        let (name, trigger) = (definition.name.clone(), definition.trigger.clone());
        Self { name, trigger, author: author.clone(), root: home.root.clone() }
    }
}

impl Monitor {
    pub(crate) fn stop(&self) {
        self.stopped.cancel();
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.stopped.is_cancelled()
    }

    pub(crate) fn view(&self) -> MonitorView {
        let seen = self.seen.lock().clone();
        MonitorView { trouble: seen.trouble.or_else(|| self.watch.as_ref()?.trouble()), ..seen }
    }

    pub(crate) fn give_up(&self, why: &Refusal) {
        tracing::warn!(name = %self.brief.name, %why, "a trigger is not watched");
        self.seen.lock().trouble = Some(format!("{why} `auto resume {}` tries again.", self.brief.name));
        self.stop();
    }
}
