//! Ends the descendants that a program leaves behind in sessions of their own.
//!
//! Linux hands an orphan to its nearest ancestor that has asked for orphans. Here that is a shell which runs the
//! program, and stays after it for as long as it has children.

use std::ffi::OsStr;
use std::process::Command;

/// The TERM that ends the group only defers the shell. Each `sleep` lets it reap the dead. It gives up on TERM
/// in time to send KILL before it is killed itself. Its own stderr is closed, since it would report each signal.
/// At the end it dies of the signal that the status stands for, unless that one would only stop it.
#[cfg(target_os = "linux")]
const SCRIPT: &str = r#"
trap : HUP INT TERM
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
status=$?
PATH=$PATH:/usr/bin:/bin
round=0 asked=
while strays=; read -r strays </proc/$$/task/$$/children; [ -n "$strays" ] && [ $round -lt 25 ]; do
  for stray in $strays; do
    if [ $round -ge 15 ]; then signal=KILL; else signal=TERM; case "$asked " in *" $stray "*) continue; esac; fi
    asked="$asked $stray"
    kill -s $signal -- -$stray || kill -s $signal $stray
  done
  sleep 0.02
  round=$((round + 1))
done
[ $status -gt 128 ] && case $(kill -l $status) in STOP | TSTP | TTIN | TTOU) false; esac &&
  trap - HUP INT TERM && kill -$((status - 128)) $$
exit $status
"#;

#[cfg(target_os = "linux")]
pub(crate) fn command(program: &OsStr) -> Command {
    use std::os::unix::process::CommandExt;

    use rustix::process::{getpid, set_child_subreaper};

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "marina-subreaper"]).arg(program);
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { shell.pre_exec(|| Ok(set_child_subreaper(Some(getpid()))?)) };
    shell
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn command(program: &OsStr) -> Command {
    Command::new(program)
}
