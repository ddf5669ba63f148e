//! Times a capture beside `git add -A && git write-tree` with an empty index.
//!
//! `MARINA_BENCH_FILES=20000 cargo bench --bench capture`
//!
//! Cold, the repository holds no object yet. Warm, every file is committed already. The files are in
//! the page cache either way.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use marina_workspace::Workspace;

const DEFAULT_FILES: usize = 20_000;
const FILES_PER_DIR: usize = 50;
const LINES_PER_FILE: usize = 40;
const ROUNDS: usize = 5;

fn main() {
    let files = env::var("MARINA_BENCH_FILES")
        .map_or(DEFAULT_FILES, |count| count.parse().expect("MARINA_BENCH_FILES must be a number"));
    let scratch = tempfile::tempdir().unwrap();
    let base = scratch.path().canonicalize().unwrap();
    let project = base.join("project");
    write_project(&project, files);

    println!("{files} files, median of {ROUNDS}\n{:6}{:>12}{:>12}", "", "capture", "git");
    compare("cold", &base, || {
        let _ = fs::remove_dir_all(project.join(".git"));
        git(&project, &["init", "--quiet"]);
    });
    git(&project, &["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "All"]);
    compare("warm", &base, || {});
}

/// The two take turns, so that a busy machine slows both alike.
fn compare(label: &str, base: &Path, reset: impl Fn()) {
    let project = base.join("project");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        reset();
        let workspace = Workspace::new(project.clone(), base.join("state"), base.join("home"));
        let started = Instant::now();
        let capture = workspace.capture().unwrap();
        ours.push(started.elapsed());

        reset();
        let _ = fs::remove_file(project.join(".git/index"));
        let started = Instant::now();
        git(&project, &["add", "-A"]);
        let tree = git(&project, &["write-tree"]);
        theirs.push(started.elapsed());
        assert_eq!(capture.tree.0, tree);
    }
    println!("{label:6}{:>9} ms{:>9} ms", median(ours).as_millis(), median(theirs).as_millis());
}

fn write_project(project: &Path, files: usize) {
    for file in 0..files {
        let dir = project.join(format!("module{}", file / FILES_PER_DIR));
        let line = |line| format!("pub const VALUE_{file}_{line}: usize = {};\n", file * line);
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join(format!("{file}.rs")), (0..LINES_PER_FILE).map(line).collect::<String>()).unwrap();
    }
}

fn git(project: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    // A collection in the background would compete with the next round.
    let output = git.args(["-c", "gc.auto=0"]).args(args).current_dir(project).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
