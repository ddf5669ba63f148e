//! Real children of `/bin/sh`. A script that must outlive something loops until it is ended.
#![cfg(test)]

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use marina_process::{Cancel, Captured, Command, Ending, Error, Finished};
use rustix::process::{Pid, Signal, getsid, kill_process, test_kill_process};

const FOREVER: &str = "while :; do sleep 1; done";

fn sh(script: &str) -> Command {
    Command::new("/bin/sh").args(["-c", script]).time_limit(Duration::from_secs(60))
}

fn pid(text: &str) -> Pid {
    Pid::from_raw(text.lines().next().unwrap().trim().parse().unwrap()).unwrap()
}

/// A container's first process may never reap orphans, so a zombie counts as ended.
fn has_ended(pid: Pid) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()));
    test_kill_process(pid).is_err() || stat.is_ok_and(|stat| stat.contains(") Z "))
}

fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn run_merges_both_streams_in_order_and_reports_the_code() {
    let finished = sh("echo a; echo b >&2; echo c; exit 3").run(|_| {}).unwrap();
    assert_eq!(finished, Finished { ending: Ending::Code(3), output: "a\nb\nc\n".into() });
}

#[test]
fn capture_keeps_the_streams_apart_as_bytes() {
    let captured = sh(r"printf 'a\377'; printf b >&2; kill -9 $$").capture().unwrap();
    assert_eq!(
        captured,
        Captured { ending: Ending::Signal(9), stdout: b"a\xff".into(), stderr: b"b".into() }
    );
}

#[test]
fn invalid_unicode_is_replaced() {
    assert_eq!(sh(r"printf 'a\377\303'; printf '\251'").run(|_| {}).unwrap().output, "a\u{fffd}é");
}

#[test]
fn huge_output_is_all_shown_but_only_its_ends_are_kept() {
    let mut seen = 0;
    let input = format!("head{}tail", "x".repeat(5_000_000));
    let finished = sh("cat").stdin(input).output_limit(8).run(|chunk| seen += chunk.len()).unwrap();
    assert_eq!(finished.output, "head\n[… 5000000 bytes cut …]\ntail");
    assert_eq!(seen, 5_000_008);
}

#[test]
fn capture_stops_a_child_that_prints_past_the_limit() {
    let error = sh("while :; do echo more; done").output_limit(100).capture().unwrap_err();
    assert_eq!(error.to_string(), "`/bin/sh` was stopped because it printed more than 100 bytes.");
}

#[test]
fn large_input_and_output_stream_together() {
    let input: Vec<u8> = (0..=255).cycle().take(4_000_000).collect();
    let mut output = Vec::new();
    assert_eq!(sh("cat").stream(&input[..], &mut output).unwrap().ending, Ending::Code(0));
    assert!(output == input);
}

#[test]
fn a_child_may_ignore_its_input() {
    assert_eq!(sh("exit 4").stdin(vec![0; 1_000_000]).capture().unwrap().ending, Ending::Code(4));
}

#[test]
fn start_errors_name_their_cause() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("plain"), "").unwrap();
    assert!(matches!(Command::new("marina-no-such-program").capture(), Err(Error::NotFound { .. })));
    assert!(matches!(sh(":").cwd(dir.path().join("gone")).capture(), Err(Error::NoDirectory { .. })));
    assert!(matches!(Command::new(dir.path().join("plain")).capture(), Err(Error::Start { .. })));
}

#[test]
fn a_child_that_never_ends_times_out() {
    let finished = sh(FOREVER).time_limit(Duration::from_millis(50)).run(|_| {}).unwrap();
    assert_eq!(finished.ending, Ending::TimedOut);
}

#[test]
fn cancel_kills_descendants_that_ignore_term() {
    let cancel = Cancel::default();
    let command = sh(&format!("trap '' TERM; ({FOREVER}) & echo $!; wait")).cancel(&cancel);
    let finished = command.run(|_| cancel.cancel()).unwrap();
    assert_eq!(finished.ending, Ending::Cancelled);
    wait_until(|| has_ended(pid(&finished.output)));
}

#[test]
fn a_cancelled_child_may_clean_up_first() {
    let cancel = Cancel::default();
    let command = sh("trap 'echo tidy; exit' TERM; echo ready; while :; do :; done").cancel(&cancel);
    assert_eq!(command.run(|_| cancel.cancel()).unwrap().output, "ready\ntidy\n");
}

#[test]
fn a_command_cancelled_beforehand_never_starts() {
    let cancel = Cancel::default();
    cancel.cancel();
    let finished = Command::new("marina-no-such-program").cancel(&cancel).run(|_| {}).unwrap();
    assert_eq!(finished.ending, Ending::Cancelled);
}

#[test]
fn background_children_end_with_their_leader() {
    let finished = sh(&format!("({FOREVER}) & echo $!")).run(|_| {}).unwrap();
    assert_eq!(finished.ending, Ending::Code(0));
    wait_until(|| has_ended(pid(&finished.output)));
}

#[test]
fn a_panicking_output_handler_leaves_no_child() {
    let command = sh(&format!("echo $$; {FOREVER}"));
    let panic = thread::spawn(move || command.run(|chunk| panic!("{}", String::from_utf8_lossy(chunk))));
    let message = panic.join().unwrap_err().downcast::<String>().unwrap();
    wait_until(|| has_ended(pid(&message)));
}

#[test]
fn a_child_leads_its_own_session_without_input_or_terminal() {
    let cancel = Cancel::default();
    let script = format!("read line || (: </dev/tty) 2>/dev/null || echo $$; {FOREVER}");
    let mut leads = None;
    let observe = |chunk: &[u8]| {
        let child = pid(&String::from_utf8_lossy(chunk));
        leads = Some(getsid(Some(child)).unwrap() == child);
        cancel.cancel();
    };
    sh(&format!("exec 2>/dev/null; {script}")).cancel(&cancel).run(observe).unwrap();
    assert_eq!(leads, Some(true));
}

#[test]
fn git_commit_without_a_message_fails_instead_of_waiting() {
    let dir = tempfile::tempdir().unwrap();
    let script = "git init -q && git -c user.name=a -c user.email=a@b commit --allow-empty";
    let command = sh(script).cwd(dir.path()).env("GIT_CONFIG_GLOBAL", "/dev/null").env("LC_ALL", "C");
    let finished = command.run(|_| {}).unwrap();
    assert_eq!(finished.ending, Ending::Code(1));
    assert!(finished.output.contains("editor"), "{}", finished.output);
}

/// Runs `test` again in a second process, where [`understudy_dir`] gives `dir`.
fn understudy(test: &str, dir: &Path) -> process::Command {
    let mut command = process::Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env("UNDERSTUDY_DIR", dir).stdout(Stdio::piped());
    command
}

fn understudy_dir() -> Option<std::path::PathBuf> {
    env::var_os("UNDERSTUDY_DIR").map(Into::into)
}

#[test]
fn secrets_are_not_inherited_unless_asked_for() {
    if let Some(dir) = understudy_dir() {
        let command = sh(r#"echo "$ACME_API_KEY,$COPY,$PLAIN,$DROPPED,$SET_TOKEN" >>seen"#);
        let command = command.cwd(dir).env_remove("DROPPED").env("SET_TOKEN", "set");
        command.capture().unwrap();
        command.keep_secrets().capture().unwrap();
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let variables =
        [("ACME_API_KEY", "made-up-key"), ("COPY", "x made-up-key"), ("PLAIN", "p"), ("DROPPED", "d")];
    understudy("secrets_are_not_inherited_unless_asked_for", dir.path()).envs(variables).output().unwrap();
    let seen = fs::read_to_string(dir.path().join("seen")).unwrap();
    assert_eq!(seen, ",,p,,set\nmade-up-key,x made-up-key,p,,set\n");
}

#[test]
fn groups_end_when_their_owner_is_killed() {
    if understudy_dir().is_some() {
        sh(":").capture().unwrap();
        let script = format!("trap '' TERM; ({FOREVER}) & echo pids $$ $!; wait");
        sh(&script).run(|chunk| print!("{}", String::from_utf8_lossy(chunk))).unwrap();
        return;
    }
    let mut owner = understudy("groups_end_when_their_owner_is_killed", Path::new("/")).spawn().unwrap();
    let mut stdout = BufReader::new(owner.stdout.take().unwrap());
    let line = stdout.by_ref().lines().map(Result::unwrap).find(|line| line.contains("pids ")).unwrap();
    let pids: Vec<_> = line.rsplit(' ').take(2).map(pid).collect();
    assert!(!pids.iter().copied().any(has_ended));
    owner.kill().unwrap();
    owner.wait().unwrap();
    assert_eq!(stdout.read(&mut [0]).unwrap(), 0);
    wait_until(|| pids.iter().copied().all(has_ended));
}

#[test]
fn a_brief_command_that_lingers_ends_with_its_owner_too() {
    const NAME: &str = "a_brief_command_that_lingers_ends_with_its_owner_too";
    if understudy_dir().is_some() {
        // The second line is read only after the watchdog has been told.
        let script = format!("sleep 0.1; echo; sleep 0.1; echo pid $$; {FOREVER}");
        sh(&script).brief().run(|chunk| print!("{}", String::from_utf8_lossy(chunk))).unwrap();
        return;
    }
    let mut owner = understudy(NAME, Path::new("/")).spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map(Result::unwrap);
    let child = pid(lines.find(|line| line.starts_with("pid ")).unwrap().rsplit(' ').next().unwrap());
    assert!(!has_ended(child));
    owner.kill().unwrap();
    owner.wait().unwrap();
    wait_until(|| has_ended(child));
}

#[test]
fn a_detached_process_that_holds_the_pipe_does_not_hold_the_call() {
    const NAME: &str = "a_detached_process_that_holds_the_pipe_does_not_hold_the_call";
    if let Some(dir) = understudy_dir() {
        rustix::process::setsid().unwrap();
        fs::write(dir.join("detached"), process::id().to_string()).unwrap();
        return wait_until(|| !dir.exists());
    }
    let dir = tempfile::tempdir().unwrap();
    let command = sh(r#""$0" --exact "$1" & until [ -s detached ]; do :; done"#);
    let command = command.arg(env::current_exe().unwrap()).arg(NAME).env("UNDERSTUDY_DIR", dir.path());
    assert_eq!(command.cwd(dir.path()).run(|_| {}).unwrap().ending, Ending::Code(0));
    let detached = pid(&fs::read_to_string(dir.path().join("detached")).unwrap());
    assert!(!has_ended(detached));
    kill_process(detached, Signal::KILL).unwrap();
}

#[test]
fn a_program_under_a_subreaper_keeps_an_exit_code_that_looks_like_a_stop() {
    let code = 128 + Signal::STOP.as_raw();
    let finished = sh(&format!("exit {code}")).ending_descendants().run(|_| {}).unwrap();
    assert_eq!(finished.ending, Ending::Code(code));
}
