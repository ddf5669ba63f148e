//! A scratch project with an empty home, and ways to run `marina` in it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) use marina_prerequisites::available;
use marina_scripted_model::{ScriptedModel, Step};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const BROKEN: &str = include_str!("../../fixtures/demo/src/lib.rs");
pub(crate) const TESTS: &str = include_str!("../../fixtures/demo/tests/discount.rs");
pub(crate) const BUG: &str = "cents.saturating_sub(u64::from(percent))";
pub(crate) const CURE: &str = "cents - cents * u64::from(percent) / 100";
pub(crate) const TASK: &str = "Fix the discount.";

pub(crate) struct Project {
    pub(crate) scratch: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) env: BTreeMap<String, String>,
}

#[derive(Debug)]
pub(crate) struct Exited {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    /// A folder with these files and no Git.
    pub(crate) fn loose(files: &[(&str, &str)]) -> Self {
        let scratch = TempDir::new().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("my projéct"), base.join("home"));
        for folder in [&root, &home, &base.join("tmp")] {
            std::fs::create_dir(folder).unwrap();
        }
        let text = |path: PathBuf| path.to_str().unwrap().to_owned();
        let mut env =
            BTreeMap::from([("HOME".to_owned(), text(home)), ("TMPDIR".to_owned(), text(base.join("tmp")))]);
        env.insert("LANG".to_owned(), "C.UTF-8".to_owned());
        env.extend(
            std::env::vars().filter(|(name, _)| ["PATH", "RUSTUP_TOOLCHAIN"].contains(&name.as_str())),
        );
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")]
        {
            let usual = || text(std::env::home_dir().unwrap().join(folder));
            env.insert(name.to_owned(), std::env::var(name).unwrap_or_else(|_| usual()));
        }
        let project = Self { scratch, root, env };
        files.iter().for_each(|(name, content)| project.write(name, content));
        project
    }

    pub(crate) fn committed(files: &[(&str, &str)]) -> Self {
        let project = Self::loose(files);
        project.git(&["init", "-q", "-b", "main"]);
        project.commit();
        project
    }

    /// A Rust library with one bug and one test that shows it.
    pub(crate) fn discount() -> Self {
        Self::committed(&[
            ("Cargo.toml", include_str!("../../fixtures/demo/manifest.toml")),
            (".gitignore", "/target\n/Cargo.lock\n"),
            ("src/lib.rs", BROKEN),
            ("tests/discount.rs", TESTS),
        ])
    }

    pub(crate) fn home(&self) -> &Path {
        Path::new(&self.env["HOME"])
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.env);
        command
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let output = self
            .program("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@localhost"])
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub(crate) fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "fixture"]);
    }

    pub(crate) fn script_as(&mut self, provider: &str, steps: Vec<Step>) -> ScriptedModel {
        let model = ScriptedModel::start(steps);
        self.env.extend(model.env(provider));
        model
    }

    pub(crate) fn script(&mut self, steps: Vec<Step>) -> ScriptedModel {
        self.script_as("openai", steps)
    }

    pub(crate) fn cast(&mut self, parts: Vec<(&'static str, Vec<Step>)>) -> ScriptedModel {
        let model = ScriptedModel::cast(parts);
        self.env.extend(model.env("openai"));
        model
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Child {
        let mut command = self.program(env!("CARGO_BIN_EXE_marina"));
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub(crate) fn marina(&self, arguments: &[&str]) -> Exited {
        self.piped(arguments, "")
    }

    pub(crate) fn piped(&self, arguments: &[&str], input: &str) -> Exited {
        let mut child = self.start(arguments);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Exited::of(child)
    }

    /// Runs one command in its own process and returns its JSON.
    pub(crate) fn reply(&self, line: &str) -> Value {
        let exited = self.marina(&["-c", line, "--json"]);
        let reply = exited.json();
        assert_eq!(exited.code, i32::from(reply["ok"] != true), "{exited:?}");
        reply
    }

    /// The text of a command that must be ok.
    pub(crate) fn ok(&self, line: &str) -> String {
        self.text(line, true)
    }

    pub(crate) fn not_ok(&self, line: &str) -> String {
        self.text(line, false)
    }

    fn text(&self, line: &str, ok: bool) -> String {
        let reply = self.reply(line);
        assert_eq!(reply["ok"], ok, "{line}: {reply}");
        reply["text"].as_str().unwrap().to_owned()
    }

    /// Runs a one-shot task and returns its JSON, after checking that it matches the exit code.
    pub(crate) fn task(&self, flags: &[&str]) -> Value {
        let exited = self.marina(&[&["-p", TASK, "--json"], flags].concat());
        let result = exited.json();
        assert_eq!(result["exitCode"], exited.code, "{exited:?}");
        result
    }
}

impl Exited {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Standard output, which must be one JSON value and nothing else.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub(crate) fn read(path: &str) -> Step {
    Step::call(json!({"action": "read", "path": path}))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::call(json!({"action": "edit", "path": path, "oldText": old, "newText": new}))
}

pub(crate) fn write(path: &str, content: &str) -> Step {
    Step::call(json!({"action": "write", "path": path, "content": content}))
}

/// An agent sends a line.
pub(crate) fn line(command: &str) -> Step {
    Step::call(json!({"action": "world", "command": command}))
}

pub(crate) fn sh(line: &str) -> Step {
    Step::tool("shell", json!({"command": line}))
}

/// What the model was told of each of its calls, up to its last request.
pub(crate) fn results(model: &ScriptedModel) -> Vec<String> {
    let last = model.requests().pop().unwrap();
    let told = last["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    told.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

/// CI's kernel allows namespaces, so there their absence is a failure.
pub(crate) fn has_whole_fence() -> bool {
    marina_prerequisites::need("a whole fence", marina_process::Fence::is_whole())
}

pub(crate) fn fix() -> Step {
    edit("src/lib.rs", BUG, CURE)
}

pub(crate) fn verify() -> Step {
    Step::call(json!({"action": "verify"}))
}

pub(crate) fn summary() -> Step {
    Step::call(json!({"action": "summary", "text": "Done. All tests pass."}))
}

/// The named fields of a JSON object, to compare as a whole.
pub(crate) fn fields(value: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| value[name].clone()).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub(crate) fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "gave up waiting until {what}");
}

/// The deadline only keeps a broken build from hanging.
pub(crate) fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
