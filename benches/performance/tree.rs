//! A repository of many files, which are in the page cache.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use marina_scripted_model::Step;
use marina_workspace::Workspace;

use crate::agents::median_cost;
use crate::measure::{Run, median, medians, timed};
use crate::report::{Figure, Must, Report};
use crate::support::project::{Project, sh};
use crate::support::wire::Daemon;

const FILES_PER_DIR: usize = 50;
const LINES_PER_FILE: usize = 40;

pub(crate) fn capture(report: &mut Report) {
    let project = project_of(report.size(60, 20_000));
    let compare = |work: &str, reset: &dyn Fn()| {
        let [ours, gits] = medians(report.size(1, 5), || {
            reset();
            let home = project.home();
            let workspace = Workspace::new(project.root.clone(), home.join("state"), home.into());
            let (ours, capture) = timed(|| workspace.capture().unwrap());
            reset();
            let _ = fs::remove_file(project.root.join(".git/index"));
            let (gits, tree) = timed(|| {
                project.git(&["add", "-A"]);
                project.git(&["write-tree"])
            });
            assert_eq!(capture.tree.0, tree);
            [ours, gits].map(Figure::Time)
        });
        report.compare(work, ours, ("`git add -A && git write-tree`", gits), Must::AtMost(1.0));
    };
    compare("Capture of 20,000 files that Git has never stored", &|| {
        fs::remove_dir_all(project.root.join(".git")).unwrap();
        initialise(&project);
    });
    project.commit();
    compare("Capture of 20,000 committed files", &|| {});
}

pub(crate) fn search(report: &mut Report) {
    let project = project_of(report.size(60, 20_000));
    project.commit();
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    // Each has a few hits, so that neither can stop early.
    for (work, query) in [
        ("`code search` for a name there", "VALUE_57_3:"),
        ("`code search` for a pattern", r"value_5\d_39\b"),
    ] {
        let [ours, ripgreps] = medians(report.size(1, 21), || {
            let (ours, found) = timed(|| owner.ok(&format!("/code search {query}")));
            let (ripgreps, output) =
                timed(|| project.program("rg").args(["-nS", query, "."]).output().unwrap());
            let hits = |text: &str| text.matches("pub const").count();
            assert_eq!(hits(&found), hits(&String::from_utf8(output.stdout).unwrap()).max(1), "{found}");
            [ours, ripgreps].map(Figure::Time)
        });
        report.compare(work, ours, ("ripgrep", ripgreps), Must::AtMost(1.2));
    }
}

/// The coder runs `true` again and again. What passes between two of its requests is one command's cost.
pub(crate) fn shell(report: &mut Report) {
    let measure = |files: usize| {
        let mut project = project_of(files);
        project.commit();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let step = |number: usize| {
            let requests = requests.clone();
            sh(&format!("true {number}")).before(move || requests.lock().unwrap().push(Instant::now()))
        };
        let _model = project.script((0..report.size(3, 42)).map(step).chain([Step::text("Done.")]).collect());
        project.marina(&["--allow-exec=auto", "-c", "code do Run it"]);
        let times: Vec<Duration> =
            requests.lock().unwrap().windows(2).map(|pair| pair[1] - pair[0]).collect();
        let status = (0..times.len()).map(|_| timed(|| project.git(&["status"])).0);
        [median(times.clone()), median(status)].map(Figure::Time)
    };
    let [small, _] = measure(report.size(6, 100));
    report.compare(
        "A fenced `true` in a task, on 100 files",
        small,
        ("the aim", Figure::Time(Duration::from_millis(40))),
        Must::AtMost(1.0),
    );
    let [large, status] = measure(report.size(60, 20_000));
    report.compare(
        "A fenced `true` in a task, on 20,000 files",
        large,
        ("`git status`", status),
        Must::AtMost(2.0),
    );
}

pub(crate) fn growth(report: &mut Report) {
    report.growth("Files under a checkpoint, a search and a diff", report.size(6, 2_000), |files| {
        let project = project_of(files);
        project.commit();
        let mut marina = project.program(env!("CARGO_BIN_EXE_marina"));
        marina.args(["-c", "code checkpoint", "-c", "code search VALUE_5_3:", "-c", "code diff"]);
        median_cost(report.size(1, 5), || Run::of(&marina, 0).cost())
    });
}

pub(crate) fn project_of(files: usize) -> Project {
    let project = Project::loose(&[]);
    for file in 0..files {
        let line = |line| {
            format!("pub const VALUE_{file}_{line}: (usize, &str) = ({}, \"a.b [c]*\\n\");\n", file * line)
        };
        let path = format!("module{}/{file}.rs", file / FILES_PER_DIR);
        project.write(&path, (0..LINES_PER_FILE).map(line).collect::<String>());
    }
    initialise(&project);
    project
}

/// A collection in the background would compete with the next round.
fn initialise(project: &Project) {
    project.git(&["init", "-q"]);
    project.git(&["config", "gc.auto", "0"]);
    project.git(&["config", "maintenance.auto", "false"]);
}
