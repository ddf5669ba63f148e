//! Runs a script in a sandbox, and tells how it ended from how the provider did.

use std::time::Instant;

use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::isolation::sandbox::Address;
use marina_engine::project::check::{Argv, Exit, Ran};
use marina_process::{Cancel, Ending, HeadAndTail};

use crate::{Provider, broken};

/// Flywheel reports no exit code, and an engine's own codes look like a command's. So the last line has it.
const MARKED: &str = r#"exec 2>&1; mark=$0 script=$2; cd "$1" && shift 2 && sh -c "$script" sh "$@" </dev/null
printf '\n%s %d' "$mark" $?"#;
/// More than that line takes, so that output which was cut is still longer than its limit.
const LAST_LINE_BYTES: usize = 64;
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_REASON_BYTES: usize = 1024;
/// The shell's code for a program that is not there.
const NOT_FOUND: i32 = 127;

/// A running sandbox, for the length of one effect.
#[derive(Clone, Copy)]
pub struct Guest<'a> {
    pub provider: &'a dyn Provider,
    pub address: &'a Address,
    pub cancel: &'a Cancel,
}

struct Output {
    exit: Exit,
    bytes: Vec<u8>,
}

impl Guest<'_> {
    pub fn run(&self, directory: &str, argv: &Argv) -> Result<Ran, Refusal> {
        let (started, words): (_, Vec<&str>) = (Instant::now(), argv.0.iter().map(String::as_str).collect());
        let Output { exit, bytes } = self.script(directory, r#"exec "$@""#, &words, MAX_TEXT_BYTES)?;
        let duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        Ok(Ran { duration_ms, output: String::from_utf8_lossy(&bytes).into_owned(), ..Ran::silent(exit) })
    }

    /// What a script that must succeed has printed, or its head and tail.
    pub(crate) fn text(&self, directory: &str, script: &str, arguments: &[&str]) -> Result<String, Refusal> {
        let output = self.script(directory, script, arguments, MAX_TEXT_BYTES)?.succeeded()?;
        Ok(String::from_utf8_lossy(&output.bytes).trim_end().to_owned())
    }

    /// The file that `script` makes as `$out`, which is then removed. `what` names it in a refusal.
    pub(crate) fn product(
        &self,
        directory: &str,
        script: &str,
        arguments: &[&str],
        (what, limit_bytes): (&'static str, u64),
    ) -> Result<Vec<u8>, Refusal> {
        let script = format!(
            r#"made=$(mktemp -d) || exit; trap 'rm -rf "$made"' EXIT; out=$made/out.png
            ({script}) >"$made/log" 2>&1 || {{ code=$?; tail -n 5 "$made/log"; exit $code; }}
            head -c {} "$out""#,
            limit_bytes + 1
        );
        let limit = usize::try_from(limit_bytes).unwrap_or(usize::MAX);
        let Output { bytes, .. } = self.script(directory, &script, arguments, limit)?.succeeded()?;
        if bytes.len() > limit {
            return Err(Refusal::Declined(format!("{what} is over the limit of {} MiB.", limit_bytes >> 20)));
        }
        Ok(bytes)
    }

    fn script(
        &self,
        directory: &str,
        script: &str,
        arguments: &[&str],
        limit_bytes: usize,
    ) -> Result<Output, Refusal> {
        let mark = uuid::Uuid::new_v4().simple().to_string();
        let mut kept = HeadAndTail::new(limit_bytes.saturating_add(LAST_LINE_BYTES));
        let words = [&["-c", MARKED, &mark, directory, script], arguments].concat();
        let ending = self.provider.shell(self.address, &words, &mut |chunk| kept.push(chunk), self.cancel)?;
        let mut bytes = kept.into_bytes();
        let exit = match ending {
            Ending::TimedOut => Exit::TimedOut,
            Ending::Cancelled => Exit::Cancelled,
            _ => Exit::Code(take_code(&mut bytes, &mark).ok_or_else(|| {
                broken("The sandbox did not say how the command ended, so its outcome is unknown.")
            })?),
        };
        Ok(Output { exit, bytes })
    }
}

impl Output {
    fn succeeded(self) -> Result<Self, Refusal> {
        let said =
            || head_and_tail(String::from_utf8_lossy(&self.bytes).trim(), MAX_REASON_BYTES).into_owned();
        match self.exit {
            Exit::Code(0) => Ok(self),
            Exit::Code(NOT_FOUND) => {
                Err(Refusal::Declined(format!("The sandbox's image lacks a program: {}", said())))
            }
            ref exit => Err(Refusal::Declined(format!("That failed in the sandbox ({exit}). {}", said()))),
        }
    }
}

fn take_code(bytes: &mut Vec<u8>, mark: &str) -> Option<i32> {
    let start = bytes.iter().rposition(|&byte| byte == b'\n')?;
    let code = str::from_utf8(&bytes[start + 1..]).ok()?.strip_prefix(mark)?.trim().parse().ok()?;
    bytes.truncate(start);
    Some(code)
}
