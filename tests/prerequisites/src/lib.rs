//! Leaves out a test whose tool is missing, and counts such tests in the last line of the test program's output.
//!
//! CI has every tool, so there a missing one fails the test.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Command;
use std::sync::{Mutex, Once, PoisonError};

/// Each test that was left out, with what it needs.
static LEFT_OUT: Mutex<BTreeSet<(String, String)>> = Mutex::new(BTreeSet::new());

/// Whether `command` works here. If it does not, the calling test counts as left out.
pub fn available(command: &[&str]) -> bool {
    let output = Command::new(command[0]).args(&command[1..]).output();
    need(&format!("`{}`", command.join(" ")), output.is_ok_and(|output| output.status.success()))
}

/// Returns `is_present`. If that is false, the calling test counts as left out for want of `what`.
pub fn need(what: &str, is_present: bool) -> bool {
    if !is_present {
        assert!(std::env::var_os("CI").is_none(), "CI lacks {what}");
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        say(&format!("left out: {test} needs {what}"));
        LEFT_OUT.lock().unwrap_or_else(PoisonError::into_inner).insert((test, what.to_owned()));
        static REGISTERED: Once = Once::new();
        // SAFETY: `print_count` takes no arguments and does not unwind.
        REGISTERED.call_once(|| _ = unsafe { libc::atexit(print_count) });
    }
    is_present
}

extern "C" fn print_count() {
    let left_out = LEFT_OUT.lock().unwrap_or_else(PoisonError::into_inner);
    let (tests, needs): (BTreeSet<_>, BTreeSet<_>) = left_out.iter().cloned().unzip();
    say(&format!("tests left out: {}, for want of {}", tests.len(), Vec::from_iter(needs).join(", ")));
}

/// The harness hides what a passing test prints with `eprintln!`, but not what it writes to the stream.
fn say(line: &str) {
    drop(std::io::stderr().write_all(format!("{line}\n").as_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_without_their_tool_are_counted_at_the_end_and_fail_in_ci() {
        if std::env::var_os("AS_CHILD").is_some() {
            return assert_eq!([need("a", false), need("b", false), need("c", true)], [false, false, true]);
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        let stderr = child.env("AS_CHILD", "1").env_remove("CI").output().unwrap().stderr;
        assert_eq!(
            String::from_utf8_lossy(&stderr).lines().last(),
            Some("tests left out: 1, for want of a, b")
        );
        assert!(!child.env("CI", "true").output().unwrap().status.success());
    }
}
