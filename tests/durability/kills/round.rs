//! One scripted task, killed at a seeded moment, and all that must hold afterwards.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use marina_scripted_model::ScriptedModel;
use rustix::process::{Pid, test_kill_process};
use serde_json::Value;

use super::disk::Disk;
use crate::support::project::*;

/// Each file that the script changes, with a text that shows the change.
const EDITS: [(&str, &str); 3] = [("notes/a.txt", "first"), ("src/lib.rs", CURE), ("notes/b.txt", "second")];
/// Follows the edits. It is slow enough to be cut short, and its file shows how often it has started.
const COMMAND: &str = "echo ran >>notes/runs.txt; sleep 0.05";
const PATIENCE: Duration = Duration::from_secs(300);

/// Stands before the real `cargo`. It logs each start, and leaves a child that only SIGKILL ends.
const CARGO: &str = r#"#!/bin/sh
(trap '' TERM; exec sleep 600) </dev/null >/dev/null 2>&1 &
echo $$ $! >>"${0%/*}/started"
[ -e "${0%/*}/stuck" ] && [ "$1" = test ] && echo >"${0%/*}/waiting" && wait
PATH=${PATH#*"${0%/*}":} exec cargo "$@"
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Kill,
    /// A kill, after which the disk has only what was synced.
    PowerCut,
}

pub(crate) fn can_cut_power() -> bool {
    marina_prerequisites::need(
        "leave to mount an ext4 image",
        Disk::over(&Project::loose(&[]).root).is_some(),
    )
}

/// How long each stage of the task lasts when it is left alone. A model request ends each but the last.
pub(crate) struct Pace(Vec<Duration>, Fault);

impl Pace {
    pub(crate) fn measure(fault: Fault) -> Self {
        let mut task = Task::start(fault);
        let mut moments = vec![task.started];
        assert!(task.marina.wait().unwrap().success(), "{:?}", Exited::of(task.marina));
        moments.extend(task.requests.try_iter().chain([Instant::now()]));
        assert_eq!(answered(&task.model), EDITS.len() + 2);
        assert_ne!(started(&task.project), "", "no start of a check is logged");
        Self(moments.windows(2).map(|pair| pair[1] - pair[0]).collect(), fault)
    }

    pub(crate) fn stages(&self) -> usize {
        self.0.len()
    }
}

/// Returns the attempt's status after recovery, and how long Marina's children outlived it.
/// Stages take turns, or nearly every kill would land in the slowest.
pub(crate) fn play(pace: &Pace, seed: u64) -> (&'static str, Duration) {
    let stage = seed as usize % pace.stages();
    let delay = pace.0[stage].mul_f64(fastrand::Rng::with_seed(seed).f64());
    let round = format!("{:?} with seed {seed}, {delay:?} into stage {stage}", pace.1);
    let Task { mut project, disk, model, requests, mut marina, .. } = Task::start(pace.1);
    for _ in 0..stage {
        requests.recv_timeout(PATIENCE).expect(&round);
    }
    std::thread::sleep(delay);
    marina.kill().unwrap();
    let killed = Instant::now();
    marina.wait().unwrap();
    assert!(comes_true(|| !has_children(&project)), "{round}: a child lives on");
    let outlived = killed.elapsed();
    if let Some(disk) = &disk {
        disk.cut_power();
        disk.restart();
    }

    // A request that was on its way may still reach the old server, so recovery gets its own.
    let (witness, checks) = (project.script(vec![summary()]), started(&project));
    let opened = project.marina(&["-c", "code start after the kill"]);
    assert_eq!(opened.code, 0, "{round}: {opened:?}");
    let verified = project.marina(&["journal", "verify"]);
    assert_eq!(verified.code, 0, "{round}: {verified:?}");
    assert_eq!((witness.requests().len(), started(&project)), (0, checks), "{round}: something ran again");
    assert!(!has_children(&project), "{round}: recovery left a child");

    let log = project.marina(&["journal", "log", "--json"]).stdout;
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events = |kind: &'static str| log.iter().filter(move |event| event["type"] == kind);
    for (begun, ended) in [("AttemptStarted", "AttemptEnded"), ("EffectIntended", "EffectEnded")] {
        assert_eq!(events(begun).count(), events(ended).count(), "{round}: an {begun} is still open");
    }
    let asked = events("EffectIntended").filter(|event| event["data"]["intent"] == "AskModel").count();
    assert!(model.requests().len() <= asked, "{round}: a request had no intent");
    for (path, text) in EDITS.iter().take(answered(&model)) {
        let changes = |event: &Value| {
            event["data"]["outcome"]["Produced"]["body"]["Change"]["files"][0]["path"] == *path
        };
        assert_eq!(events("EffectEnded").filter(|event| changes(event)).count(), 1, "{round}: {path}");
        assert!(project.read(path).contains(text), "{round}: {path} lost its edit");
    }
    let runs = fs::read_to_string(project.root.join("notes/runs.txt")).unwrap_or_default().lines().count();
    let of_shell = |event: &&Value| event["data"]["intent"].get("Shell").is_some();
    assert!(
        runs <= events("EffectIntended").filter(of_shell).count().min(1),
        "{round}: the command ran {runs} times"
    );
    if answered(&model) > EDITS.len() && marina_process::Fence::is_whole() {
        assert_eq!((events("CommandEnded").count(), runs), (1, 1), "{round}: the command is lost");
    }
    // An undo needs the checkpoint and each stored version, so it shows that they were durable too.
    if answered(&model) > 0 {
        assert_undone(&project, log.iter().find(|event| event["type"] == "AttemptStarted").unwrap(), &round);
    }
    let ending = events("AttemptEnded").next().map(|event| &event["data"]["ending"]);
    let status = match ending {
        None => "not started",
        Some(ending) if ending == "Interrupted" => "interrupted",
        Some(ending) if ending["Submitted"]["evidence"]["standing"] == "Passed" => "submitted",
        Some(ending) => panic!("{round}: the attempt ended as {ending}"),
    };
    (status, outlived)
}

fn assert_undone(project: &Project, started: &Value, round: &str) {
    let session = started["stream"].as_str().unwrap().trim_start_matches("session/");
    let undone = project.marina(&["-c", &format!("code resume {session}"), "-c", "code undo"]);
    assert_eq!(undone.code, 0, "{round}: {undone:?}");
    assert_eq!((project.read("src/lib.rs").as_str(), project.has(EDITS[0].0)), (BROKEN, false), "{round}");
}

struct Task {
    disk: Option<Disk>,
    project: Project,
    model: ScriptedModel,
    /// When each model request arrived.
    requests: Receiver<Instant>,
    marina: Child,
    started: Instant,
}

impl Task {
    fn start(fault: Fault) -> Self {
        let mut project = watched_project();
        let disk = (fault == Fault::PowerCut).then(|| Disk::over(project.scratch.path()).unwrap());
        let (arrived, requests) = mpsc::channel();
        let [first, _, second] = EDITS.map(|(path, text)| write(path, text));
        let steps = [first, fix(), second, sh(COMMAND), verify(), summary()].map(|step| {
            let arrived = arrived.clone();
            step.before(move || arrived.send(Instant::now()).unwrap_or_default())
        });
        let model = project.script(steps.into());
        Self { started: Instant::now(), marina: project.start(&["-p", TASK]), disk, project, model, requests }
    }
}

/// How many calls the model has had an answer to. The script has no edit that can fail.
fn answered(model: &ScriptedModel) -> usize {
    let requests = model.requests();
    let messages = requests.iter().rev().find_map(|request| request["messages"].as_array());
    messages.into_iter().flatten().filter(|message| message["role"] == "tool").count()
}

/// The discount project, with [`CARGO`] first on its path.
pub(crate) fn watched_project() -> Project {
    let mut project = Project::discount();
    let cargo = watch_dir(&project).join("cargo");
    fs::create_dir(watch_dir(&project)).unwrap();
    fs::write(&cargo, CARGO).unwrap();
    fs::set_permissions(cargo, Permissions::from_mode(0o755)).unwrap();
    project.set("PATH", &format!("{}:{}", watch_dir(&project).display(), project.env["PATH"]));
    project.set("MARINA_CODE_WRITABLE_PATHS", &watch_dir(&project).display().to_string());
    project
}

/// A file named `stuck` here makes tests hang, and `waiting` appears once one does.
pub(crate) fn watch_dir(project: &Project) -> PathBuf {
    project.root.with_file_name("bin")
}

fn started(project: &Project) -> String {
    fs::read_to_string(watch_dir(project).join("started")).unwrap_or_default()
}

/// Where there is a `/proc`, anything that works in the project's folders counts, Git and rustc too.
/// An orphan may stay a zombie where nothing reaps it, and then it has no folder.
pub(crate) fn has_children(project: &Project) -> bool {
    let Ok(processes) = fs::read_dir("/proc") else {
        let is_alive = |pid: &str| test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok();
        return started(project).split_whitespace().any(is_alive);
    };
    let mut folders =
        processes.flatten().filter_map(|process| fs::read_link(process.path().join("cwd")).ok());
    folders.any(|folder| folder.starts_with(project.root.parent().unwrap()))
}
