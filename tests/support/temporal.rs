//! A real Temporal server on loopback, a Git remote for trees, and workers.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::support::project::{Project, available, wait_until};

/// Killed when dropped, as is a [`Worker`].
pub(crate) struct Temporal {
    server: Child,
    address: String,
    pub(crate) trees: String,
    /// The workers' machine, which has none of the project.
    pub(crate) elsewhere: Project,
}

pub(crate) struct Worker {
    pub(crate) child: Child,
    log: PathBuf,
}

impl Temporal {
    pub(crate) fn start() -> Option<Self> {
        if !available(&["temporal", "--version"]) {
            return None;
        }
        let elsewhere = Project::loose(&[]);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let mut command = elsewhere.program("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port]);
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        elsewhere.git(&["init", "-q", "--bare", "trees"]);
        let trees = elsewhere.root.join("trees").to_str().unwrap().to_owned();
        let temporal = Self { server, address: format!("127.0.0.1:{port}"), trees, elsewhere };
        wait_until("Temporal answers", || temporal.ask(&["workflow", "count"]).is_some());
        Some(temporal)
    }

    pub(crate) fn ask(&self, arguments: &[&str]) -> Option<String> {
        let mut command = self.elsewhere.program("temporal");
        let output = command.args(arguments).args(["--address", &self.address]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    pub(crate) fn serve(&self, project: &mut Project) {
        project.set("MARINA_TEMPORAL_ADDRESS", &self.address);
        project.set("MARINA_TEMPORAL_TREES", &self.trees);
        project.ok("code workspace runner temporal");
    }

    pub(crate) fn worker(&self, name: &str) -> Worker {
        let log = self.elsewhere.root.join(name);
        let mut command = self.elsewhere.program(env!("CARGO_BIN_EXE_marina"));
        command.env("MARINA_TEMPORAL_ADDRESS", &self.address).env("MARINA_TEMPORAL_TREES", &self.trees);
        let child = command.args(["worker", "--name", name]).stdout(File::create(&log).unwrap()).spawn();
        let worker = Worker { child: child.unwrap(), log };
        wait_until("the worker serves", || worker.log().contains("serves the queue"));
        worker
    }
}

impl Worker {
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        drop((self.server.kill(), self.server.wait()));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}
