//! Detects and runs a project's checks.
//!
//! `project` reads a project's files, and `language` turns the steps of a recipe into commands as a
//! person would type them. `launch` starts one so that it exercises the source as it is now, in the live
//! folder or in a copy, whatever a cache remembers. `output` reads what it reported for test counts
//! and ids, and for signs that there was nothing to run. `install` gives a copy its locked
//! dependencies, `container` moves a command off the host, and `surface` tells tests from source.
//! Judging the result is the engine's job. Every call blocks.

/// Compiles a fixed pattern on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is a constant"));
        &*PATTERN
    }};
}

mod container;
mod files;
mod git;
mod install;
mod languages;
mod launch;
mod output;
mod project;
mod replica;
mod scratch;
mod selectors;
mod surface;
mod toolchain;
mod unstarted;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use marina_container::Containers;
use marina_engine::allowlist;
use marina_engine::check::{
    Argv, Cases, Check, CheckKind, Confined, Exit, Installation, NotReady, Plan, Project, Ran, Step,
};
use marina_engine::container::Placement;
use marina_engine::options::{Dependencies, Options};
use marina_engine::sandbox;
use marina_process::Cancel;

use crate::languages::Planning;
pub use crate::launch::Fence;
use crate::launch::Launch;
use crate::output::{Reader, Reading};
pub use crate::replica::Purpose;
use crate::replica::Replica;
pub use crate::surface::{Parted, TestSurface, Version};
use crate::unstarted::Unstarted;

/// The checks of one project folder.
#[derive(Clone, Debug)]
pub struct Runner {
    root: PathBuf,
    cache_dir: PathBuf,
    time_limit: Duration,
    /// Set when `root` lies in a copy.
    replica: Option<Replica>,
    fence: Option<Fence>,
    containers: Containers,
    placement: Placement,
    /// What an image that holds the project lacks.
    changes: Vec<String>,
}

impl Runner {
    /// `root` must be canonical. `cache_dir` is private to this project, lies outside it and is made
    /// when needed. `time_limit` applies to each command.
    pub fn new(root: PathBuf, cache_dir: PathBuf, time_limit: Duration) -> Self {
        Self {
            root,
            cache_dir,
            time_limit,
            replica: None,
            fence: None,
            containers: Containers::default(),
            placement: Placement::Host,
            changes: Vec::new(),
        }
    }

    /// Confines every program but Git and the installers.
    #[must_use]
    pub fn within(self, fence: Option<Fence>) -> Self {
        Self { fence, ..self }
    }

    #[must_use]
    pub fn with_containers(self, containers: Containers) -> Self {
        Self { containers, ..self }
    }

    pub fn containers(&self) -> &Containers {
        &self.containers
    }

    #[must_use]
    pub fn placed(&self, placement: Placement) -> Self {
        let own_limit =
            if let Placement::Container(container) = &placement { container.timeout_ms } else { None };
        Self {
            placement,
            time_limit: own_limit.map_or(self.time_limit, Duration::from_millis),
            ..self.clone()
        }
    }

    /// Removes the containers that a crash left.
    pub fn sweep(&self) -> Result<(), String> {
        self.containers.sweep(&self.cache_dir)
    }

    pub fn confinement(&self) -> Confined {
        self.fence.as_ref().map_or(Confined::Off, |fence| fence.describe(self))
    }

    /// The same project as laid out in `project_dir`. Its checks use the live folder's tools and
    /// none of its source.
    #[must_use]
    pub fn in_copy(&self, project_dir: PathBuf, purpose: Purpose) -> Self {
        let root = files::real(&project_dir);
        let replica = Some(Replica::new(self.live_root(), &root, purpose));
        Self { root, replica, ..self.clone() }
    }

    /// Reads a bounded number of files and starts no process. A malformed manifest gives a project
    /// without checks, and [`Self::plan`] says what is wrong with it.
    pub fn detect(&self, changed: &[String]) -> Option<Project> {
        let (language, marker) = languages::choose(&self.root, changed)?;
        let expected = language.expected(&self.root);
        let problem = expected.clone().err();
        let checks: Vec<Check> =
            expected.into_iter().flatten().filter_map(|argv| self.admit(argv).ok()).collect();
        let missing = self.missing_programs(&checks);
        let package_manager = language.package_manager(&self.root);
        Some(Project {
            language: language.name().to_owned(),
            marker,
            package_manager,
            checks,
            missing,
            problem,
        })
    }

    /// Why a recipe's steps could not run, as far as files show it. It starts no process.
    pub fn obstacle(&self, steps: &[Step], changed: &[String]) -> Option<NotReady> {
        self.require_own_files().ok()?;
        let named: Vec<Step> = steps.iter().filter(|step| **step != Step::Detected).cloned().collect();
        let unprobed = Options { dependencies: Dependencies::None, ..Options::default() };
        match self.plan(&named, changed, unprobed, &Cancel::default()) {
            Ok(plan) => self
                .missing_programs(&plan.checks)
                .first()
                .map(|program| NotReady(format!("Install `{program}`."))),
            Err(why) => Some(why),
        }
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
        let mut planning = Planning::new(self, changed, options, cancel);
        steps.iter().try_for_each(|step| planning.resolve(step))?;
        let mut plan = planning.into_plan();
        plan.notes.extend(self.is_contained().then(|| format!("commands ran {}", self.placement)));
        plan.image = if let Placement::Container(container) = &self.placement {
            Some(container.image.clone())
        } else {
            None
        };
        Ok(plan)
    }

    pub fn run(&self, check: &Check, cancel: &Cancel) -> Ran {
        let started = Instant::now();
        let (Reading { exit, tests, cases }, output) = match self.launch(check, cancel) {
            Ok(ran) => ran,
            Err(Unstarted::Rejected { ending, output }) => {
                let mut reader = Reader::new(self, check);
                reader.push(output.as_bytes());
                (Reading { tests: None, ..reader.finish(ending, None) }, output)
            }
            Err(Unstarted::Because(exit)) => {
                let cases = matches!(exit, Exit::NoTests(_)).then(Cases::new);
                (Reading { exit, tests: None, cases }, String::new())
            }
        };
        let mut output = output::without_colour(&output).into_owned();
        if self.fence.is_some() && !self.is_contained() && exit != Exit::Code(0) {
            output += launch::denial_hint(&output).unwrap_or_default();
        }
        Ran { exit, duration_ms: elapsed_ms(started), output, tests, cases, is_exit_only: false }
    }

    fn launch(&self, check: &Check, cancel: &Cancel) -> Result<(Reading, String), Unstarted> {
        let argv = match self.purpose() {
            Some(Purpose::Proof) if check.kind == CheckKind::Test => {
                selectors::without_absent(self, &check.argv).ok_or(Unstarted::Because(Exit::NoTests(0)))?
            }
            _ => check.argv.clone(),
        };
        let launch = Launch::prepare(self, &Check { argv, ..check.clone() }, cancel)?;
        let mut reader = Reader::new(self, check);
        let finished = launch.run(self, |chunk| reader.push(chunk))?;
        Ok((reader.finish(finished.ending, launch.account()), finished.output))
    }

    fn require_own_files(&self) -> Result<(), NotReady> {
        if self.placement == Placement::Sandbox {
            Err(NotReady(sandbox::Fault::NoChecks.to_string()))
        } else {
            Ok(())
        }
    }

    fn missing_programs(&self, checks: &[Check]) -> Vec<String> {
        let mut seen = HashSet::new();
        let programs = checks.iter().filter_map(|check| check.argv.0.first());
        programs
            .filter(|&program| seen.insert(program) && launch::locate(self, program).is_none())
            .cloned()
            .collect()
    }

    fn admit(&self, argv: Argv) -> Result<Check, NotReady> {
        let kind = allowlist::classify(&argv).map_err(|refusal| NotReady(refusal.to_string()))?;
        selectors::require_inside(&self.root, selectors::of(&argv))?;
        Ok(Check::new(kind, argv))
    }
}

fn elapsed_ms(started: Instant) -> u64 {
    u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_is_named_once_wherever_its_checks_stand() {
        let runner = Runner::new("/".into(), PathBuf::new(), Duration::ZERO);
        let checks = ["absent-manager", "sh", "absent-manager"]
            .map(|program| Check::new(CheckKind::Test, Argv::of(&[program])));
        assert_eq!(runner.missing_programs(&checks), ["absent-manager"]);
    }
}
