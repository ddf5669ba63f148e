//! File monitors on the simulated project, and the files of automations that it holds.

use std::sync::Arc;

use marina_actors::runtime::seams::{Monitors, Pending, Watch};
use marina_engine::automation::FileGlob;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::source::{ContentHash, FileDigest};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::folder::Files;
use crate::simulation::machine::Machine;

/// What the automation named `watch` writes to the file that it watches, and nobody else does.
pub(crate) const OWN_EDIT: &str = "good, by the watch";

const FILES: [(&str, &str); 3] = [
    (
        "nightly.toml",
        r#"[[automation]]
        name = "nightly"
        key = "fixing"
        steps = [{ run = "code verify", retries = 1 }, { pause = "9ms" }, "code observe all is well"]
        recover = [
            "code do verification:checks owner:unattended -- fix it",
            { ask = "Keep it?" },
            "code checkpoint kept",
        ]"#,
    ),
    (
        "watch.toml",
        r#"[[automation]]
        name = "watch"
        key = "fixing"
        on = { files = "lib.py" }
        steps = ["code write lib.py\ngood, by the watch", "code test"]"#,
    ),
    (
        "asking.toml",
        r#"[[automation]]
        name = "asking"
        steps = [{ ask = "Begin?" }, "code test", { pause = "30ms" }, { ask = "Go on?" }, "code run deploy it"]"#,
    ),
];

struct Watching {
    machine: Machine,
    glob: FileGlob,
    taken: Mutex<Files>,
    stirred: Arc<Notify>,
}

pub(crate) fn read(path: &str) -> Option<(String, FileDigest)> {
    let text = FILES.iter().find(|(name, _)| *name == path)?.1.to_owned();
    let digest =
        FileDigest { path: path.to_owned(), bytes: text.len() as u64, sha256: ContentHash(text.clone()) };
    Some((text, digest))
}

impl Monitors for Machine {
    fn watch(&self, _: &str, glob: FileGlob) -> Result<Arc<dyn Watch>, Refusal> {
        let (disk, stirred) = (&mut self.lock().disk, Arc::new(Notify::new()));
        disk.watchers.push(stirred.clone());
        Ok(Arc::new(Watching { machine: self.clone(), glob, taken: disk.files.clone().into(), stirred }))
    }

    fn look<'a>(&'a self, url: &'a str) -> Pending<'a, Result<(u16, String), Refusal>> {
        panic!("{url}, though this machine has no network")
    }
}

impl Watch for Watching {
    fn changed(&self) -> Pending<'_, ()> {
        Box::pin(self.stirred.notified())
    }

    fn take(&self) -> Vec<String> {
        let now = self.machine.lock().disk.files.clone();
        let before = std::mem::replace(&mut *self.taken.lock(), now.clone());
        let is_changed = |path: &&String| self.glob.matches(path) && before.get(*path) != now.get(*path);
        now.keys().filter(is_changed).cloned().collect()
    }

    /// Here no change is ever late.
    fn catch_up(&self) {}

    fn trouble(&self) -> Option<String> {
        None
    }
}
