use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Launch, Permission, Runtime, Signal, TurnEnd};
use marina_native::Settings;
use marina_scripted_model::{Agent, ScriptedModel, Step};
use tempfile::TempDir;
use tokio::sync::mpsc;

pub(crate) const ORIGINAL: &str = "one\ntwo\nthree\n";
const WAIT: Duration = Duration::from_secs(90);

/// A project with one file, and a home with no login in it.
pub(crate) struct Rig {
    _folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) file: PathBuf,
    pub(crate) launch: Launch,
    pub(crate) settings: Settings,
}

impl Rig {
    fn new(runtime: Runtime) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["project", "home", "bin", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let file = root.join("project/a.txt");
        fs::write(&file, ORIGINAL).unwrap();
        let directory = root.join("project").display().to_string();
        let environment =
            vec![("HOME".into(), root.join("home").into()), ("TMPDIR".into(), root.join("tmp").into())];
        Self {
            launch: Launch { runtime, directory, model: None, resume: None, name: "Wren".into() },
            settings: Settings {
                environment,
                patience: Duration::from_secs(60),
                world_server: None,
                headless: Default::default(),
            },
            _folder: folder,
            root,
            file,
        }
    }

    /// `None` where the program is not installed. CI has them all, so there that is a failure.
    pub(crate) fn real(agent: Agent) -> Option<Self> {
        if !marina_prerequisites::need(agent.program(), which::which(agent.program()).is_ok()) {
            return None;
        }
        let mut rig = Self::new(agent.program().parse().unwrap());
        rig.launch.model = agent.model().map(Into::into);
        rig.settings.environment.push(("PATH".into(), std::env::var_os("PATH").unwrap()));
        Some(rig)
    }

    /// A shell script in the program's place. `say` prints each of its arguments as a line.
    pub(crate) fn fake(runtime: Runtime, script: &str) -> Self {
        let mut rig = Self::new(runtime);
        let program = rig.root.join("bin").join(rig.launch.runtime.word());
        // opencode is asked for the user's configuration before it is started.
        let configuration = r#"case "$*" in *"debug config"*) say '{}' && exit ;; esac"#;
        let script = format!(
            "#!/bin/sh\nPATH=/usr/bin:/bin\nsay() {{ printf '%s\\n' \"$@\"; }}\n{configuration}\n{script}\n"
        );
        // Written by a child: a file that this process has open for writing cannot be run from another test's fork.
        let write = marina_process::Command::new("tee").arg(&program).stdin(script).capture().unwrap();
        assert!(write.ending.success());
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        rig.settings.environment.push(("PATH".into(), rig.root.join("bin").into()));
        rig
    }

    pub(crate) fn script(&mut self, agent: Agent, steps: Vec<Step>) -> ScriptedModel {
        let model = ScriptedModel::start(steps);
        let variables = agent.set_up(&model, &self.root.join("home"));
        self.settings
            .environment
            .extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        model
    }

    pub(crate) fn start(&self) -> Running {
        let (orders, signals) = marina_native::start(&self.launch, &self.settings).unwrap();
        Running { orders: Some(orders), signals, seen: Vec::new() }
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join("project").join(name)).unwrap()
    }
}

pub(crate) struct Running {
    orders: Option<mpsc::UnboundedSender<AgentInput>>,
    signals: mpsc::Receiver<Signal>,
    pub(crate) seen: Vec<Signal>,
}

impl Running {
    pub(crate) fn order(&self, order: AgentInput) {
        self.orders.as_ref().unwrap().send(order).unwrap();
    }

    pub(crate) fn prompt(self, text: &str) -> Self {
        self.order(AgentInput::Prompt(text.into()));
        self
    }

    /// Fails on a request or an ending that `wanted` does not pick.
    pub(crate) async fn until<T>(&mut self, wanted: impl Fn(Signal) -> Option<T>) -> T {
        loop {
            let Ok(Some(signal)) = tokio::time::timeout(WAIT, self.signals.recv()).await else {
                panic!("nothing came after {:#?}", self.seen);
            };
            self.seen.push(signal.clone());
            let is_decisive =
                matches!(signal, Signal::Asks { .. } | Signal::TurnEnded { .. } | Signal::Exited(_));
            if let Some(found) = wanted(signal) {
                return found;
            }
            assert!(!is_decisive, "the last was not expected: {:#?}", self.seen);
        }
    }

    pub(crate) async fn asks(&mut self) -> (u64, Permission) {
        self.until(
            |signal| if let Signal::Asks { id, permission } = signal { Some((id, permission)) } else { None },
        )
        .await
    }

    pub(crate) async fn turn_end(&mut self) -> TurnEnd {
        self.until(|signal| if let Signal::TurnEnded { end, .. } = signal { Some(end) } else { None }).await
    }

    pub(crate) async fn exit(&mut self) -> Option<String> {
        let reason =
            self.until(|signal| if let Signal::Exited(reason) = signal { Some(reason) } else { None }).await;
        assert_eq!(self.signals.recv().await, None);
        reason
    }

    pub(crate) async fn dismiss(&mut self) {
        self.orders = None;
        assert_eq!(self.exit().await, None);
    }

    pub(crate) fn opened(&self) -> Vec<String> {
        self.seen
            .iter()
            .filter_map(|signal| if let Signal::Opened(id) = signal { Some(id.clone()) } else { None })
            .collect()
    }

    /// Its prose and its steps, one a line.
    pub(crate) fn story(&self) -> String {
        let parts = self.seen.iter().map(|signal| match signal {
            Signal::Text(piece) => piece.clone(),
            Signal::TextEnded => "\n".into(),
            Signal::Step(step) => format!("[{}]{}\n", step.title, if step.is_error { " failed" } else { "" }),
            _ => String::new(),
        });
        parts.collect()
    }
}
