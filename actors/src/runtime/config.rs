//! What the operator decides for a world, before it starts.

use std::path::Path;

use marina_engine::agents::ledger::Caps;
use marina_engine::agents::native::Runtime;
use marina_engine::agents::transcript::Effort;
use marina_engine::base::refusal::{Refusal, ResidentFault};
use marina_engine::isolation::container::{Placement, Policy};
use marina_engine::isolation::sandbox;
use marina_engine::project::options::Choices;
use marina_engine::project::rules::Rule;
use marina_engine::session::{Header, Session};
use marina_engine::world::approval::ExecMode;
use marina_engine::world::authority::GatePolicy;
use marina_engine::world::resident::Autonomy;

/// A folder's owner, and the shared world's operator.
pub const OWNER: &str = "owner";

#[derive(Clone, Debug)]
pub struct Config {
    /// The folders in and under which sessions may open, as real paths.
    pub roots: Vec<String>,
    pub default_root: String,
    /// Where `default_root` was when this world began. What is filed by a path goes by that one.
    pub first_root: String,
    /// This is the world of several projects that `marina serve` runs, and not a folder's.
    pub is_shared: bool,
    /// Work goes on with nobody watching, so a resident may leave one busy session for another.
    pub is_daemon: bool,
    pub autonomy: Autonomy,
    /// For sessions that have chosen none. By default it is `off` in the shared world, and `fenced` in a folder's.
    pub exec_mode: Option<ExecMode>,
    /// Beside each folder's own, for as long as this process runs.
    pub rules: Vec<Rule>,
    pub verify_defaults: Choices,
    pub caps: Caps,
    /// For sessions that have chosen none.
    pub effort: Option<Effort>,
    pub containers: Policy,
    pub sandboxes: sandbox::Policy,
    /// The real path under which workers get their worktrees. Without one, there are no workers.
    pub worktrees: Option<String>,
    /// Native agents edit inside their workspace without asking.
    pub allows_edits: bool,
    pub mentions: Mentions,
}

impl Config {
    /// The world of one project folder.
    pub fn folder(root: String) -> Self {
        Self {
            roots: vec![root.clone()],
            first_root: root.clone(),
            default_root: root,
            is_shared: false,
            is_daemon: false,
            autonomy: Autonomy::default(),
            exec_mode: None,
            rules: Vec::new(),
            verify_defaults: Choices::default(),
            caps: Caps::default(),
            effort: None,
            containers: Policy::default(),
            sandboxes: sandbox::Policy::default(),
            worktrees: None,
            allows_edits: false,
            mentions: Mentions::default(),
        }
    }

    pub(crate) fn gate_policy(&self) -> GatePolicy {
        GatePolicy { autonomy: self.autonomy, is_shared: self.is_shared }
    }

    /// A session's header, with the folder that it works in now. A journal that was imported from
    /// another folder must not write there.
    pub(crate) fn placed(&self, session: &Session) -> Header {
        let header = session.header().clone();
        let is_foreign = !self.is_shared && self.require_within_roots(&header.root).is_err();
        let moved = || {
            rebased(&header.root, &self.first_root, &self.default_root).unwrap_or(self.default_root.clone())
        };
        if is_foreign { Header { root: moved(), ..header } } else { header }
    }

    /// The path under which a folder's notes, recipes and threads are filed, which a move does not change.
    pub(crate) fn filed(&self, root: &str) -> String {
        rebased(root, &self.default_root, &self.first_root).unwrap_or(root.to_owned())
    }

    pub(crate) fn placement(&self, session: &Session) -> Placement {
        if session.is_sandboxed() { Placement::Sandbox } else { self.containers.place(session.runner()) }
    }

    pub(crate) fn require_within_roots(&self, path: &str) -> Result<(), Refusal> {
        let is_within =
            self.roots.iter().chain(&self.worktrees).any(|root| Path::new(path).starts_with(root));
        if is_within { Ok(()) } else { Err(ResidentFault::OutsideRoots(path.to_owned()).into()) }
    }
}

/// `None` unless `path` is in or under `from`.
fn rebased(path: &str, from: &str, to: &str) -> Option<String> {
    let rest = path.strip_prefix(from)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| format!("{to}{rest}"))
}

/// Who answers a tag, and how many jobs run at once.
#[derive(Clone, Debug)]
pub struct Mentions {
    /// `None` leaves it to what is there. The error says why they are off.
    pub agent: Result<Option<Runtime>, String>,
    pub concurrency: usize,
}

impl Default for Mentions {
    fn default() -> Self {
        Self { agent: Ok(None), concurrency: 6 }
    }
}
