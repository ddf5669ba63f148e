//! Kits on a real Podman, with images made from BusyBox. Servers that a job reaches are on loopback.

mod agents;
mod children;
mod foreign;
mod jobs;
mod network;
mod records;
mod registry;
mod rootless;
mod split;
mod upstream;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::podman::{IMAGE, Podman};
use crate::support::project::*;

const HEAD: &str = "schemaVersion: \"3\"\nkind: workload\n";

/// A project with the Kit `box`: an image that has no descriptor and no entrypoint.
struct Bench {
    /// First, so that its containers go before the project's folder does.
    podman: Podman,
    project: Project,
}

impl Bench {
    fn new() -> Option<Self> {
        Self::on_storage("overlay")
    }

    fn on_storage(driver: &str) -> Option<Self> {
        let mut project = Project::committed(&[("notes.txt", "one\n"), (".gitignore", "/ignored\n")]);
        let bench = Self { podman: Podman::on_storage(driver, &mut project, &[])?, project };
        bench.ok(&["kit", "install", "box", "--from", &bench.pinned(IMAGE)]);
        Some(bench)
    }

    fn podman(&self, arguments: &[&str]) -> String {
        let output = self.project.program("podman").args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn pinned(&self, tag: &str) -> String {
        let digest = self.podman(&["image", "inspect", "--format={{.Digest}}", tag]);
        format!("{}@{digest}", tag.split(':').next().unwrap())
    }

    /// A source directory whose descriptor has these further lines.
    fn source(&self, name: &str, descriptor: &str) -> String {
        let dir = self.project.scratch.path().canonicalize().unwrap().join("sources").join(name);
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("kit.yaml"), format!("{HEAD}{descriptor}")).unwrap();
        fs::write(dir.join("kit.dockerfile"), format!("FROM {IMAGE}\n")).unwrap();
        dir.to_str().unwrap().to_owned()
    }

    fn install(&self, name: &str, descriptor: &str) -> String {
        self.ok(&["kit", "install", name, "--from", &self.source(name, descriptor)])
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let exited = self.project.marina(arguments);
        assert_eq!(exited.code, 0, "{exited:?}");
        exited.stdout
    }

    fn sh(&self, kit: &str, script: &str) -> Exited {
        self.project.marina(&["kit", "run", kit, "--", "sh", "-c", script])
    }

    /// A job of `box` that has printed its first line.
    fn started(&self, script: &str) -> Child {
        let mut job = self.project.start(&["kit", "run", "box", "--", "sh", "-c", script]);
        let mut line = String::new();
        BufReader::with_capacity(1, job.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(line.ends_with('\n'), "{:?}", Exited::of(job));
        job
    }

    fn records(&self, kind: &str) -> Vec<Value> {
        let log = self.ok(&["journal", "log", "--json", "--type", kind]);
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn endings(&self) -> Value {
        self.records("JobEnded").iter().map(|record| record["data"]["ending"].clone()).collect()
    }

    fn containers(&self) -> usize {
        self.podman.containers(&self.project)
    }
}

impl Exited {
    fn parts(&self) -> (i32, &str, &str) {
        (self.code, &self.stdout, &self.stderr)
    }
}

fn marina_home(project: &Project) -> PathBuf {
    project.home().join(".marina")
}

fn signal(process: &Child, signal: Signal) {
    kill_process(Pid::from_child(process), signal).unwrap();
}

#[track_caller]
fn assert_refused(exited: Exited, code: i32, cause: &str) {
    assert_has(&exited.stderr, cause);
    assert_eq!((exited.code, exited.stdout.as_str()), (code, ""), "{exited:?}");
}
