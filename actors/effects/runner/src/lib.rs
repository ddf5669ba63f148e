//! Detects and runs a project's checks.
//!
//! `language` reads a project's files and turns the steps of a recipe into commands as a person
//! would type them. `launch` starts one so that it exercises the source as it is now, whatever a
//! cache remembers. `output` reads what it printed for test counts, and for signs that there was
//! nothing to run. Judging the result is the engine's job. Every call blocks.

mod files;
mod language;
mod launch;
mod output;
mod selectors;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use marina_engine::allowlist;
use marina_engine::check::{Argv, Check, NotReady, Plan, Project, Ran, Step};
use marina_process::Cancel;

use crate::language::Planning;
use crate::launch::{Launch, Unstarted};
use crate::output::Reader;

/// The checks of one project folder.
#[derive(Clone, Debug)]
pub struct Runner {
    root: PathBuf,
    cache_dir: PathBuf,
    time_limit: Duration,
}

impl Runner {
    /// `root` must be canonical. `cache_dir` is private to this project, lies outside it and is made
    /// when needed. `time_limit` applies to each command.
    pub fn new(root: PathBuf, cache_dir: PathBuf, time_limit: Duration) -> Self {
        Self { root, cache_dir, time_limit }
    }

    /// Reads a bounded number of files and starts no process. A malformed manifest gives a project
    /// without checks, and [`Self::plan`] says what is wrong with it.
    pub fn detect(&self, changed: &[String]) -> Option<Project> {
        let (language, marker) = language::choose(&self.root, changed)?;
        let checks: Vec<Check> =
            language.expected(&self.root).into_iter().filter_map(|argv| self.admit(argv).ok()).collect();
        let mut missing: Vec<String> =
            checks.iter().filter_map(|check| check.argv.0.first().cloned()).collect();
        missing.dedup();
        missing.retain(|program| launch::locate(&self.root, program).is_none());
        let package_manager = language.package_manager(&self.root);
        Some(Project { language: language.name().to_owned(), marker, package_manager, checks, missing })
    }

    /// Every step but [`Step::Detected`] becomes exactly one check.
    pub fn plan(&self, steps: &[Step], changed: &[String], cancel: &Cancel) -> Result<Plan, NotReady> {
        let mut planning = Planning::new(self, changed, cancel);
        let mut checks = Vec::new();
        for step in steps {
            for argv in planning.resolve(step)? {
                checks.push(self.admit(argv)?);
            }
        }
        Ok(Plan { checks, notes: planning.into_notes() })
    }

    pub fn run(&self, check: &Check, cancel: &Cancel) -> Ran {
        let started = Instant::now();
        let mut reader = Reader::new(&self.root, check);
        let finished = Launch::prepare(self, &check.argv, cancel)
            .and_then(|launch| Ok(launch.command.run(|chunk| reader.push(chunk))?));
        let (exit, tests, output) = match finished {
            Ok(finished) => {
                let (exit, tests) = reader.finish(finished.ending);
                (exit, tests, finished.output)
            }
            Err(Unstarted::Rejected { ending, output }) => {
                reader.push(output.as_bytes());
                (reader.finish(ending).0, None, output)
            }
            Err(Unstarted::Because(exit)) => (exit, None, String::new()),
        };
        let duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        Ran { exit, duration_ms, output: output::without_colour(&output).into_owned(), tests }
    }

    fn admit(&self, argv: Argv) -> Result<Check, NotReady> {
        let kind = allowlist::classify(&argv).map_err(|refusal| NotReady(refusal.to_string()))?;
        selectors::require_inside(&self.root, selectors::of(&argv))?;
        Ok(Check { kind, argv })
    }
}
