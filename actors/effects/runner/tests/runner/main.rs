//! Runs the real toolchains on small projects.
#![cfg(test)]

mod copies;
mod coverage;
mod declared;
mod detection;
mod environment;
mod git;
mod ids;
mod install;
mod languages;
mod narrowing;
mod projects;
mod scope;
mod surface;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use marina_engine::project::check::{Argv, CaseOutcome, Check, Declared, Exit, Plan, Ran, Step, Wanted};
use marina_engine::project::options::Options;
use marina_process::Cancel;
use marina_runner::{FenceSettings, Purpose, Runner};
use tempfile::TempDir;

const TIME_LIMIT: Duration = Duration::from_secs(300);

struct Folder {
    outer: TempDir,
    root: PathBuf,
    /// The runner of the copy that was last laid out.
    copy: Option<Runner>,
    fence: Option<FenceSettings>,
}

type Files<'a> = &'a [(&'a str, &'a str)];

type Outcome = (Exit, Option<(u64, u64, u64)>);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let outer = TempDir::new().unwrap();
        let root = outer.path().canonicalize().unwrap().join("a project");
        fs::create_dir(&root).unwrap();
        let folder = Self { outer, root, copy: None, fence: None };
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    fn inside(self, subfolder: &str) -> Self {
        Self { root: self.root.join(subfolder), ..self }
    }

    fn confined(self) -> Self {
        let fence = FenceSettings {
            home: "/no/such/home".into(),
            state_dir: "/no/such/home".into(),
            also_writable: Vec::new(),
        };
        Self { fence: Some(fence), ..self }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn modified(&self, path: &str) -> SystemTime {
        self.root.join(path).metadata().unwrap().modified().unwrap()
    }

    /// An edit that no cache keyed on time and size can see.
    fn replace_unseen(&self, path: &str, from: &str, to: &str) {
        assert_eq!(from.len(), to.len());
        let modified = self.modified(path);
        self.write(path, &fs::read_to_string(self.root.join(path)).unwrap().replace(from, to));
        File::open(self.root.join(path)).unwrap().set_modified(modified).unwrap();
    }

    /// Runs a command as the folder's owner would, without Marina, and says whether it succeeded.
    fn by_hand(&self, line: &str) -> bool {
        let words = shell_words::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.root).env_remove("PYTHONDONTWRITEBYTECODE");
        command.output().unwrap().status.success()
    }

    fn runner(&self) -> Runner {
        self.copy.clone().unwrap_or_else(|| self.live_runner())
    }

    fn live_runner(&self) -> Runner {
        Runner::new(self.root.clone(), self.outer.path().join("a cache"), TIME_LIMIT)
            .within(self.fence.clone())
    }

    /// Lays out a fresh copy with just these files. Plans and runs go to it from now on.
    fn copy(&mut self, purpose: Purpose, files: &[(&str, &str)]) -> PathBuf {
        let name = format!("{purpose:?} copy");
        let path = self.outer.path().canonicalize().unwrap().join(&name);
        if path.exists() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::create_dir(&path).unwrap();
        files.iter().for_each(|(file, text)| self.write(path.join(file).to_str().unwrap(), text));
        if purpose != Purpose::Delivery {
            assert!(self.by_hand(&format!("git init '{}'", path.display())));
        }
        self.copy = Some(self.live_runner().in_copy(path.clone(), purpose));
        path
    }

    /// Another test's child may have been forked while a file was open for writing, which would
    /// make it busy, so the file that runs is written by a process of its own.
    fn write_program(&self, path: &str, script: &str) {
        self.write(&format!("{path}.text"), &format!("#!/bin/sh\n{script}"));
        assert!(self.by_hand(&format!("install -m 755 {path}.text {path}")));
    }

    fn ids(&self, step: Step) -> Vec<String> {
        ids(self.run(step))
    }

    fn plan(&self, step: Step) -> Result<Plan, String> {
        self.runner().plan(&[step], &[], Options::default(), &Cancel::default()).map_err(|reason| reason.0)
    }

    fn planned(&self, step: Step) -> String {
        let words = |argv: &Argv| argv.0.join(" ");
        let checks = self.plan(step).unwrap().checks;
        checks.iter().map(|check| words(&check.argv)).collect::<Vec<_>>().join("; ")
    }

    fn run(&self, step: Step) -> Ran {
        self.run_only(step, None)
    }

    fn run_only(&self, step: Step, only: Option<Wanted>) -> Ran {
        let [check] = &self.plan(step).unwrap().checks[..] else { panic!("expected one check") };
        let ran = self.runner().run(&Check { only, ..check.clone() }, &Cancel::default());
        println!("$ {check}\n{}", ran.output);
        ran
    }

    /// Why the check counts as not run.
    fn excuse(&self, step: Step) -> String {
        match self.run(step).exit {
            Exit::Missing { reason } => reason,
            other => panic!("it ended with {other:?}"),
        }
    }

    fn outcome(&self, step: Step) -> Outcome {
        let Ran { exit, tests, .. } = self.run(step);
        (exit, tests.map(|tests| (tests.passed, tests.failed, tests.skipped)))
    }
}

/// Each id after `+` for passed, `-` for failed, `?` for skipped or `!` for unloadable.
fn ids(ran: Ran) -> Vec<String> {
    let mark = |outcome| match outcome {
        CaseOutcome::Passed => '+',
        CaseOutcome::Failed => '-',
        CaseOutcome::Skipped => '?',
        CaseOutcome::Unloadable => '!',
    };
    let cases = ran.cases.expect("the runner names its tests");
    cases.into_iter().map(|(id, outcome)| format!("{} {id}", mark(outcome))).collect()
}

fn only(tests: &[&str], files: &[&str]) -> Option<Wanted> {
    let set = |items: &[&str]| items.iter().map(|&item| item.to_owned()).collect();
    Some(Wanted { tests: set(tests), files: set(files) })
}

fn line(line: &str) -> Step {
    Step::Declared(Declared { line: line.to_owned(), ..Declared::default() })
}

fn test(arguments: &str) -> Step {
    Step::Test { arguments: shell_words::split(arguments).unwrap() }
}

fn command(line: &str) -> Step {
    Step::Command(Argv(shell_words::split(line).unwrap()))
}

fn counted(code: i32, passed: u64, failed: u64, skipped: u64) -> Outcome {
    (Exit::Code(code), Some((passed, failed, skipped)))
}

/// Runs the calling test again in a process with these variables, unless this is that process.
fn ran_again_with(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "RUNNER_TEST_AGAIN";
    if std::env::var_os(MARK).is_some() {
        return false;
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]).env(MARK, "1");
    let report = String::from_utf8(again.envs(variables.iter().copied()).output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
    true
}

/// Where `.ci/install` puts what the tests' own projects depend on: `python` and `node_modules`.
fn project_tools() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    cache.unwrap_or(std::env::home_dir().unwrap().join(".cache")).join("marina-ci/project")
}

/// A project whose `.venv` or `node_modules` has those tools, or `None` if the calling test must be left out.
fn with_tools(installed: &str, files: Files<'_>) -> Option<Folder> {
    let tools = project_tools().join(if installed == ".venv" { "python" } else { installed });
    if lacks(&format!("test -d {}", tools.display())) {
        return None;
    }
    let folder = Folder::with(files);
    std::os::unix::fs::symlink(tools, folder.root.join(installed)).unwrap();
    Some(folder)
}

/// Whether the calling test must be left out because `probe` does not work here.
fn lacks(probe: &str) -> bool {
    !marina_prerequisites::available(&probe.split(' ').collect::<Vec<_>>())
}
