//! `marina mcp` and `marina acp`, as the protocols' official TypeScript clients see them.

mod acp;
mod mcp;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::node;
use crate::support::project::Project;

/// It only keeps a broken build from hanging.
const PATIENCE: Duration = Duration::from_secs(90);

/// A process that reads and writes one JSON value a line.
struct Peer {
    child: Child,
    lines: Receiver<String>,
    _script: Option<TempDir>,
}

impl Peer {
    /// Runs a client script on `marina`.
    fn client(project: &Project, script: &str, package: &str, arguments: &[&str]) -> Option<Self> {
        let (mut node, folder) = node::script(project, &[("client.mjs", script)], package)?;
        node.arg(env!("CARGO_BIN_EXE_marina")).args(arguments);
        let child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Some(Self::of(child, Some(folder)))
    }

    /// `marina` itself, for what no client would send.
    fn bare(project: &Project, arguments: &[&str]) -> Self {
        Self::of(project.start(arguments), None)
    }

    fn of(mut child: Child, script: Option<TempDir>) -> Self {
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, _script: script }
    }

    fn send(&self, value: Value) {
        self.send_line(value.to_string().as_bytes());
    }

    fn send_line(&self, line: &[u8]) {
        self.child.stdin.as_ref().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    fn next(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    /// Ends its input, and gives its exit code.
    fn finish(&mut self) -> Option<i32> {
        drop(self.child.stdin.take());
        self.child.wait().ok()?.code()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.finish();
    }
}
