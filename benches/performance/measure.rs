//! Time and memory of other processes.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::report::Cost;

/// The first argument with which this program starts and watches another.
pub(crate) const TASK: &str = "measure";

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) started: SystemTime,
    time: Duration,
    /// Of the largest process among the program and the children that it waited for.
    peak_bytes: u64,
    code: i32,
}

impl Run {
    /// Through a fresh copy of this program, since a child's peak memory starts at its parent's.
    #[track_caller]
    pub(crate) fn of(command: &Command, expected_code: i32) -> Self {
        let mut watcher = this_program();
        watcher.arg(TASK).arg(command.get_program()).args(command.get_args()).env_clear();
        watcher.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = watcher.current_dir(command.get_current_dir().unwrap()).output().unwrap();
        let complaints = String::from_utf8_lossy(&output.stderr);
        let run: Self = serde_json::from_slice(&output.stdout).expect(&complaints);
        assert_eq!(run.code, expected_code, "{:?}: {complaints}", command.get_program());
        run
    }

    pub(crate) fn cost(&self) -> Cost {
        Cost { time: self.time, peak_bytes: self.peak_bytes }
    }
}

pub(crate) fn as_child(argv: &[&str]) {
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).stdin(Stdio::null()).stdout(Stdio::null());
    let started = SystemTime::now();
    let pid = command.spawn().unwrap().id() as libc::pid_t;
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
        (status, usage)
    };
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { -1 };
    let run =
        Run { started, time: started.elapsed().unwrap(), peak_bytes: usage.ru_maxrss as u64 * 1024, code };
    println!("{}", serde_json::to_string(&run).unwrap());
}

/// Has a program read from disk again, as an installed one is. The linker leaves it in the page cache in pieces so large
/// that nearly all of it would count as resident.
pub(crate) fn forget_cached(program: &str) {
    let file = fs::File::open(program).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

pub(crate) fn this_program() -> Command {
    Command::new(env::current_exe().unwrap())
}

/// A number from a running process's status, such as `Threads`. Sizes are in KiB.
pub(crate) fn status_field(pid: u32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    value.unwrap().parse().unwrap()
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let value = work();
    (started.elapsed(), value)
}

pub(crate) fn median<T: PartialOrd + Copy>(values: impl IntoIterator<Item = T>) -> T {
    quantile(values, 0.5)
}

pub(crate) fn quantile<T: PartialOrd + Copy>(values: impl IntoIterator<Item = T>, share: f64) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values[((values.len() - 1) as f64 * share).round() as usize]
}

/// The median of each figure that `round` gives. Within a round the contestants take turns, so that a busy
/// machine slows all alike.
pub(crate) fn medians<T: PartialOrd + Copy, const N: usize>(
    rounds: usize,
    round: impl FnMut() -> [T; N],
) -> [T; N] {
    let rounds: Vec<[T; N]> = std::iter::repeat_with(round).take(rounds).collect();
    std::array::from_fn(|figure| median(rounds.iter().map(|round| round[figure])))
}
