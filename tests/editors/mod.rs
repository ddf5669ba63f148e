//! `marina mcp` and `marina acp`, as the protocols' official TypeScript clients see them.

mod acp;
mod mcp;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::project::{Project, available};

/// It only keeps a broken build from hanging.
const PATIENCE: Duration = Duration::from_secs(90);

/// A process that reads and writes one JSON value a line.
struct Peer {
    child: Child,
    lines: Receiver<String>,
    _script: Option<TempDir>,
}

impl Peer {
    /// Runs a client script on `marina`. `None` unless `package` is beside a `node_modules/.bin` on PATH.
    fn client(project: &Project, script: &str, package: &str, arguments: &[&str]) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap();
        let mut prefixes = std::env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
        let modules =
            prefixes.find(|modules| modules.join(package).is_dir()).unwrap_or("node_modules".into());
        if !available(&["node", "--version"]) || !available(&["test", "-d", modules.join(package).to_str()?])
        {
            return None;
        }
        // A module finds packages only in the folders above it.
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::symlink(modules, folder.path().join("node_modules")).unwrap();
        std::fs::write(folder.path().join("client.mjs"), script).unwrap();
        let mut node = project.program("node");
        node.arg(folder.path().join("client.mjs")).arg(env!("CARGO_BIN_EXE_marina")).args(arguments);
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
