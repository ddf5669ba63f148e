//! Detects and runs a project's checks.
//!
//! `languages` has a folder for each toolchain, which says how to detect it, which commands check it, how to
//! start those and how to read them. `declared` reads the checks that a repository names itself. `running` runs
//! one check: `invocation` finds what its command reaches, `launch` starts it so that it exercises the source as
//! it is now, in the live folder or in a copy, whatever a cache remembers, and `output` reads what it reported
//! for test counts and ids. `coverage` learns which lines it ran, `install` gives a copy its locked dependencies, `container` moves a command off the
//! host, and `surface` tells tests from source. Judging the result is the engine's job. Every call blocks.

/// Compiles a fixed pattern on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is a constant"));
        &*PATTERN
    }};
}

mod container;
mod coverage;
mod git;
mod install;
mod languages;
mod launch;
mod narrowing;
mod output;
mod project;
mod replica;
mod running;
mod scratch;
mod selectors;
mod surface;
mod terms;
mod tooling;
mod unstarted;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use marina_container::Containers;
use marina_engine::base::refusal::SandboxFault;
use marina_engine::isolation::container::Placement;
use marina_engine::project::check::{
    Check, Confined, Installation, NotReady, Origin, Plan, Project, Ran, Step,
};
use marina_engine::project::coverage::Watched;
use marina_engine::project::options::{Dependencies, Options};
use marina_process::{Cancel, Guarded};
use sha2::{Digest, Sha256};

use self::project::files;
pub use crate::launch::FenceSettings;
pub use crate::replica::Purpose;
use crate::replica::Replica;
use crate::scratch::Scratch;
pub use crate::surface::{Parted, TestSurface, Version};
use crate::terms::ShellTerms;
pub use crate::tooling::Tooling;
use crate::unstarted::{Unstarted, unwritable};

/// From now on Marina takes none of its own programs from where this project's fenced commands may write.
pub fn distrust(project: &Path, also_writable: &[PathBuf]) {
    launch::distrust(project, also_writable.iter().cloned().chain(languages::caches()));
}

/// The checks of one project folder.
#[derive(Clone, Debug)]
pub struct Runner {
    workspace: PathBuf,
    /// Where commands run, relative to `workspace`. It is empty except for a project further down.
    folder: String,
    /// `workspace` and `folder` together.
    root: PathBuf,
    /// What `root` is a copy of, or else `root` itself.
    live_root: PathBuf,
    cache_dir: PathBuf,
    time_limit: Duration,
    /// Set when `root` lies in a copy.
    replica: Option<Replica>,
    fence: Option<FenceSettings>,
    /// The hosts that the owner has allowed.
    hosts: Vec<String>,
    /// Worked out once for each command.
    guarded: OnceLock<Guarded>,
    /// Set while a command runs that checks nothing.
    shell: Option<ShellTerms>,
    /// Named like credentials, and given to checks all the same.
    passed_variables: Vec<String>,
    containers: Containers,
    placement: Placement,
    /// What an image that holds the project lacks.
    changes: Vec<String>,
    watched: Watched,
}

impl Runner {
    /// `root` must be canonical. `cache_dir` is private to this project, lies outside it and is made
    /// when needed. `time_limit` applies to each command.
    pub fn new(root: PathBuf, cache_dir: PathBuf, time_limit: Duration) -> Self {
        Self {
            workspace: root.clone(),
            folder: String::new(),
            live_root: root.clone(),
            root,
            cache_dir,
            time_limit,
            replica: None,
            fence: None,
            hosts: Vec::new(),
            guarded: OnceLock::new(),
            shell: None,
            passed_variables: Vec::new(),
            containers: Containers::default(),
            placement: Placement::Host,
            changes: Vec::new(),
            watched: Watched::default(),
        }
    }

    /// Fences every program but Marina's own Git and the installers.
    #[must_use]
    pub fn within(self, fence: Option<FenceSettings>) -> Self {
        Self { fence, ..self }
    }

    /// Gives checks on the host these variables, though they are named like credentials.
    #[must_use]
    pub fn passing(self, passed_variables: Vec<String>) -> Self {
        Self { passed_variables, ..self }
    }

    #[must_use]
    pub fn with_containers(self, containers: Containers) -> Self {
        Self { containers, ..self }
    }

    pub fn containers(&self) -> &Containers {
        &self.containers
    }

    #[must_use]
    pub fn placed(&self, placement: Placement, hosts: Vec<String>) -> Self {
        let own_limit =
            if let Placement::Container(container) = &placement { container.timeout_ms } else { None };
        Self {
            placement,
            hosts,
            time_limit: own_limit.map_or(self.time_limit, Duration::from_millis),
            ..self.clone()
        }
    }

    /// Has its checks say which of these places they run.
    #[must_use]
    pub fn watching(&self, watched: Watched) -> Self {
        Self { watched, ..self.clone() }
    }

    /// Removes the containers that a crash left.
    pub fn sweep(&self) -> Result<(), String> {
        self.containers.sweep(&self.cache_dir)
    }

    pub fn confinement(&self) -> Confined {
        self.fence.as_ref().map_or(Confined::Off, |fence| fence.describe(self, languages::caches()))
    }

    /// The same project as laid out in `project_dir`. Its checks use the live folder's tools and
    /// none of its source.
    #[must_use]
    pub fn in_copy(&self, project_dir: PathBuf, purpose: Purpose) -> Self {
        let root = files::real(&project_dir);
        let replica = Some(Replica::new(&self.live_root, &root, purpose));
        Self { workspace: root.clone(), root, replica, guarded: OnceLock::new(), ..self.clone() }
    }

    /// Reads a bounded number of files and starts no process. A malformed manifest gives a project
    /// without checks, and [`Self::plan`] says what is wrong with it.
    pub fn detect(&self, changed: &[String]) -> Option<Project> {
        let project = languages::describe(self, changed)?;
        Some(Project { missing: self.missing_programs(&project.checks), ..project })
    }

    /// Why a recipe's steps could not run, as far as files show it. It starts no process.
    pub fn obstacle(&self, steps: &[Step], changed: &[String]) -> Option<NotReady> {
        self.require_own_files().ok()?;
        let named: Vec<Step> = steps.iter().filter(|step| **step != Step::Detected).cloned().collect();
        let unprobed = Options { dependencies: Dependencies::None, ..Options::default() };
        let plan = match self.plan(&named, changed, unprobed, &Cancel::default()) {
            Ok(plan) => plan,
            Err(why) => return Some(why),
        };
        Some(NotReady(format!("Install `{}`.", self.missing_programs(&plan.checks).first()?)))
    }

    /// Installs locked dependencies into a fresh copy, before [`Self::plan`]. `None` if there is
    /// nothing to do; an install that failed is told by its exit.
    pub fn install(
        &self,
        dependencies: Dependencies,
        cancel: &Cancel,
    ) -> Result<Option<Installation>, NotReady> {
        self.require_own_files()?;
        install::run(self, dependencies, cancel)
    }

    /// Every step but [`Step::Detected`] becomes exactly one check, whatever the scope. A proof's
    /// copy gets the scope that the live folder would, less the tests that it lacks.
    pub fn plan(
        &self,
        steps: &[Step],
        changed: &[String],
        options: Options,
        cancel: &Cancel,
    ) -> Result<Plan, NotReady> {
        self.require_own_files()?;
        let mut plan = languages::plan(self, steps, changed, options, cancel)?;
        if let Placement::Container(container) = &self.placement {
            plan.notes.push(format!("commands ran {}", self.placement));
            plan.image = Some(container.image.clone());
        }
        Ok(plan)
    }

    pub fn run(&self, check: &Check, cancel: &Cancel) -> Ran {
        self.run_aloud(check, cancel, &mut |_| {})
    }

    pub fn run_aloud(&self, check: &Check, cancel: &Cancel, on_output: &mut dyn FnMut(&[u8])) -> Ran {
        running::run(self, check, cancel, on_output)
    }

    /// The runner for the project in a folder of the workspace.
    fn entering(&self, folder: &str) -> Result<Self, NotReady> {
        let outside = || NotReady(format!("The folder {folder} leads outside the workspace."));
        let inner = files::join("", folder).ok_or_else(outside)?;
        let at = |top: &Path| top.iter().chain(Path::new(&inner)).collect::<PathBuf>();
        let root = at(&self.workspace);
        if !inner.is_empty() && !root.is_dir() {
            return Err(NotReady(format!("The folder {folder} does not exist.")));
        }
        selectors::require_inside(&self.workspace, [&inner]).map_err(|_| outside())?;
        let depth = Path::new(&self.folder).iter().count();
        let live_root = at(self.live_root.ancestors().nth(depth).unwrap_or(&self.live_root));
        Ok(Self { folder: inner, root, live_root, guarded: OnceLock::new(), ..self.clone() })
    }

    /// A path from the project's folder, as one from the workspace's root.
    fn in_workspace(&self, path: &str) -> String {
        if self.folder.is_empty() { path.to_owned() } else { format!("{}/{path}", self.folder) }
    }

    /// A place in the cache for what a tool keeps about the project where it is now.
    fn cache_for(&self, tool: &str) -> PathBuf {
        let place = Sha256::digest(self.root.as_os_str().as_encoded_bytes());
        self.cache_dir.join(format!("{tool}-{:.12}", hex::encode(place)))
    }

    fn scratch(&self) -> Result<Scratch, Unstarted> {
        Scratch::new(&self.cache_dir).map_err(unwritable(&self.cache_dir))
    }

    fn require_own_files(&self) -> Result<(), NotReady> {
        if self.placement == Placement::Sandbox {
            Err(NotReady(SandboxFault::NoChecks.to_string()))
        } else {
            Ok(())
        }
    }

    fn missing_programs(&self, checks: &[Check]) -> Vec<String> {
        let mut seen = HashSet::new();
        let missing = |check: &Check| {
            let program = match &check.origin {
                Origin::Declared { .. } => {
                    let first =
                        project::shell::commands(check.argv.0.last()?).into_iter().next()?.words.remove(0);
                    Some(first).filter(|program| languages::owner(program).is_some())?
                }
                _ => check.argv.0.first()?.clone(),
            };
            languages::locate(&self.entering(&check.folder).ok()?, &program).is_none().then_some(program)
        };
        checks.iter().filter_map(missing).filter(|program| seen.insert(program.clone())).collect()
    }
}

/// Whether a folder has a manifest of some language. A Makefile alone may only build its documentation.
pub fn has_manifest(folder: &Path) -> bool {
    let mut languages = languages::facts().filter(|facts| !facts.is_task_runner);
    languages.any(|facts| files::first_present(folder, facts.manifests).is_some())
}

fn elapsed_ms(started: Instant) -> u64 {
    u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use marina_engine::project::check::{Argv, CheckKind};

    use super::*;

    #[test]
    fn a_missing_program_is_named_once_wherever_its_checks_stand() {
        let runner = Runner::new("/".into(), PathBuf::new(), Duration::ZERO);
        let checks = ["absent-manager", "sh", "absent-manager"]
            .map(|program| Check::new(CheckKind::Test, Argv::of(&[program])));
        assert_eq!(runner.missing_programs(&checks), ["absent-manager"]);
    }
}
