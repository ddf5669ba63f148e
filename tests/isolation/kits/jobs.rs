//! What a job is given, and its limits.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::*;
use crate::support::tmux::Terminal;

#[test]
fn streams_arguments_and_the_status_pass_through_unchanged() {
    let Some(bench) = Bench::new() else { return };
    let script = r#"cat; printf '[%s]' "$@"; echo oops >&2; exit 125"#;
    let words = ["kit", "run", "box", "--", "sh", "-c", script, "sh", "a b", "", "$(x)", "--help"];
    assert_eq!(
        bench.project.piped(&words, "in\0\x1b\r\n").parts(),
        (125, "in\0\x1b\r\n[a b][][$(x)][--help]", "oops\n")
    );
    assert_eq!(bench.endings(), json!([{"Exited": 125}]));
    assert_refused(bench.project.marina(&["kit", "run", "box", "--", "absent"]), 127, "is not in the image");
    assert_refused(bench.project.marina(&["kit", "run", "box"]), 125, "has no entrypoint");
    assert_eq!(bench.containers(), 0);
}

#[test]
fn a_pipeline_gets_every_byte_in_order_and_can_stop_reading() {
    let Some(bench) = Bench::new() else { return };
    let script = r#"seq 2000000 | "$0" kit run box -- cat | (sleep 2; cksum); seq 2000000 | cksum
        "$0" kit run box -- sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1; "$0" kit run box -- yes | head -1"#;
    let output =
        bench.project.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_marina")]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!((lines[0], &lines[2..]), (lines[1], &["1", "2", "3", "y"][..]));
    assert_eq!(bench.endings(), json!([{"Exited": 0}, {"Exited": 0}, {"Exited": 141}]));
}

#[test]
fn a_job_is_not_root_and_keeps_only_the_project_and_its_home() {
    let Some(mut bench) = Bench::new() else { return };
    bench.project.set("PRIVATE", "of the host");
    let script = r#"[ "$(id -u)" != 0 ] && grep CapEff /proc/self/status && pwd && echo "${PRIVATE-unset}" &&
        echo two >> notes.txt && touch made ~/kept /tmp/lost && ! touch /bin/planted 2>/dev/null"#;
    let expected = format!("CapEff:\t0000000000000000\n{}\nunset\n", bench.project.root.display());
    assert_eq!(bench.sh("box", script).parts(), (0, &*expected, ""));
    assert_eq!(bench.project.read("notes.txt"), "one\ntwo\n");
    assert_eq!(
        bench.project.root.join("made").metadata().unwrap().uid(),
        rustix::process::geteuid().as_raw()
    );
    assert_eq!(bench.sh("box", "ls ~; [ ! -e /tmp/lost ]").parts(), (0, "kept\n", ""));

    let job = bench.started("echo; cat");
    assert_has(&bench.project.marina(&["kit", "reset", "--home"]).stderr, "A job is running");
    assert_eq!(Exited::of(job).code, 0);
    assert_has(&bench.ok(&["kit", "reset", "--home"]), "Emptied the guest home");
    assert_eq!(bench.sh("box", "ls ~").parts(), (0, "", ""));
}

#[test]
fn a_job_cannot_leave_a_git_hook() {
    let Some(bench) = Bench::new() else { return };
    bench.project.git(&["init", "-q"]);
    assert_has(bench.sh("box", "ls .git/HEAD && touch .git/planted").parts().2, "Read-only file system");
    assert!(!bench.project.has(".git/planted"));
}

#[test]
fn a_folder_that_holds_marinas_home_is_never_mounted() {
    let Some(bench) = Bench::new() else { return };
    let words = ["kit", "run", "box", "--dir", bench.project.home().to_str().unwrap(), "--", "ls"];
    assert_refused(bench.project.marina(&words), 125, "overlaps Marina's home");
}

#[test]
fn signals_reach_the_program() {
    let Some(bench) = Bench::new() else { return };
    let job = bench.started("trap 'echo caught; exit 3' USR1; echo; while :; do sleep 1 & wait; done");
    signal(&job, Signal::USR1);
    assert_eq!(Exited::of(job).parts(), (3, "caught\n", ""));
    let job = bench.started("echo; exec sleep 600");
    signal(&job, Signal::TERM);
    assert_eq!(Exited::of(job).parts(), (143, "", ""));
    assert_eq!(bench.containers(), 0);
}

#[test]
fn on_a_terminal_the_program_has_one_of_the_same_size() {
    let Some(bench) = Bench::new().filter(|_| available(&["tmux", "-V"])) else { return };
    let script =
        r#"trap 'stty size' WINCH; stty size; read -r word; echo "got $word"; while :; do sleep 0.1; done"#;
    let terminal = Terminal::run(&bench.project, &["kit", "run", "box", "--", "sh", "-c", script]);
    terminal.see(&terminal.ask("#{pane_height} 120"));
    terminal.press(&["hello", "Enter"]);
    terminal.see("got hello");
    terminal.resize(90, 30);
    terminal.see(&terminal.ask("#{pane_height} 90"));
    terminal.press(&["C-c"]);
    terminal.see("left with 130\n icanon");
}

#[test]
fn each_limit_holds() {
    let Some(mut bench) = Bench::new() else { return };
    let mut under = |setting: &str, value: &str, script: &str| {
        bench.project.set(setting, value);
        let exited = bench.sh("box", script);
        bench.project.env.remove(setting);
        exited
    };
    assert_refused(under("MARINA_KIT_MEMORY", "64", "exec tail /dev/zero"), 137, "64 MB of memory");
    assert_has(
        &under("MARINA_KIT_PROCESSES", "20", "for n in $(seq 40); do sleep 9 & done").stderr,
        "can't fork",
    );
    assert_has(
        &under("MARINA_KIT_WRITABLE", "1", "dd if=/dev/zero of=/tmp/big bs=1M count=2").stderr,
        "No space left",
    );
    let quota = "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us";
    assert_eq!(under("MARINA_KIT_CPUS", "0.5", quota).stdout.split_whitespace().next(), Some("50000"));
    let flood =
        under("MARINA_KIT_OUTPUT_BYTES", "1000", "trap '' PIPE; while :; do echo y; done 2>/dev/null");
    assert_eq!((flood.code, flood.stdout), (125, "y\n".repeat(500)));
    assert_has(&flood.stderr, "limit of 1000 bytes of output");
    assert_refused(
        under("MARINA_KIT_TIMEOUT_MS", "3000", "trap '' TERM; sleep 600"),
        124,
        "limit of 3000 ms",
    );
    assert_refused(under("MARINA_KIT_MEMORY", "lots", "true"), 125, "MARINA_KIT_MEMORY is `lots`");
    assert_eq!(bench.endings().as_array().unwrap()[4..], ["TooMuchOutput", "TimedOut"]);
    assert_eq!(bench.containers(), 0);
}

#[test]
fn eight_jobs_run_at_once_and_a_ninth_is_refused() {
    let Some(bench) = Bench::new() else { return };
    let mut jobs: Vec<Child> = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| bench.started("echo; cat"))).map(|job| job.join().unwrap()).into()
    });
    assert_eq!(bench.containers(), 8);
    assert_refused(bench.sh("box", "echo ninth"), 125, "8 jobs are running");
    assert_eq!(Exited::of(jobs.pop().unwrap()).parts(), (0, "", ""));
    assert_eq!(bench.sh("box", "echo ninth").parts(), (0, "ninth\n", ""));
    jobs.iter_mut().for_each(|job| drop(job.stdin.take()));
    jobs.into_iter().for_each(|job| assert_eq!(Exited::of(job).parts(), (0, "", "")));
    assert_eq!((bench.endings(), bench.containers()), (json!(vec![json!({"Exited": 0}); 9]), 0));
}

#[test]
fn without_its_image_or_an_engine_nothing_runs() {
    let Some(mut bench) = Bench::new() else { return };
    assert_refused(
        bench.project.marina(&["kit", "run", "shell", "--", "-c", "touch ran"]),
        125,
        "kit load shell",
    );
    bench.podman(&["rmi", IMAGE]);
    assert_refused(bench.sh("box", "touch ran"), 125, "runs never pull");
    bench.project.set("PATH", "/absent");
    assert_refused(bench.sh("box", "touch ran"), 125, "Nothing was run on the host");
    assert!(!bench.project.has("ran"));
}
