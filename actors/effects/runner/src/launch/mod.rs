//! Turns a command as typed into a process that checks the source as it is now.

mod bytecode;
mod cargo;
mod git;
mod python;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use marina_engine::check::{Argv, Exit};
use marina_process::{Cancel, Captured, Command, Ending, Error};
use tempfile::TempDir;

pub(crate) use self::python::has_pytest;
use crate::Runner;

const MAX_OUTPUT_BYTES: usize = 64 * 1024;
/// For the commands that only ask a toolchain about itself.
const PROBE_TIME_LIMIT: Duration = Duration::from_secs(60);

/// No colour, progress bars, watch modes or update checks.
const PLAIN_OUTPUT: [(&str, &str); 7] = [
    ("CI", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
    ("PY_COLORS", "0"),
    ("CARGO_TERM_COLOR", "never"),
    ("CARGO_TERM_PROGRESS_WHEN", "never"),
    ("npm_config_update_notifier", "false"),
];
/// The last makes `node --test` report to a parent runner in a binary format.
const NOT_INHERITED: [&str; 3] = ["FORCE_COLOR", "CLICOLOR_FORCE", "NODE_TEST_CONTEXT"];

pub(crate) struct Launch {
    pub(crate) command: Command,
    /// Lives as long as the command needs it.
    _scratch: Option<TempDir>,
}

/// Why a check's own process was not started.
pub(crate) enum Unstarted {
    Because(Exit),
    /// The toolchain failed at a question that the check depends on, as it would have at the check.
    Rejected {
        ending: Ending,
        output: String,
    },
}

impl Launch {
    pub(crate) fn prepare(runner: &Runner, argv: &Argv, cancel: &Cancel) -> Result<Self, Unstarted> {
        let words: Vec<&str> = argv.0.iter().map(String::as_str).collect();
        let Some((&program, arguments)) = words.split_first() else {
            return Err(broken("The command is empty.".to_owned()));
        };
        let base = base(runner, program, cancel)?;
        let mut scratch = None;
        let command = match (program, arguments) {
            _ if python::PROGRAMS.contains(&program) => {
                python::prepare(runner, base, program, arguments, cancel)?
            }
            ("cargo", [verb, ..]) if *verb != "fmt" => {
                cargo::expose_changes(runner, &base)?;
                base.args(arguments)
            }
            // Without -v there are no counts, and without -count a remembered pass is replayed.
            ("go", ["test", rest @ ..]) => base.args(["test", "-v", "-count=1"]).args(rest),
            ("git", [verb, rest @ ..]) => git::prepare(runner, base, verb, &mut scratch)?.args(rest),
            _ => base.args(arguments),
        };
        Ok(Self { command: command.output_limit(MAX_OUTPUT_BYTES), _scratch: scratch })
    }
}

/// Where a program is: the project's own copy comes before the machine's.
pub(crate) fn locate(root: &Path, program: &str) -> Option<PathBuf> {
    let mut own = Vec::new();
    if matches!(program, "tsc" | "pyright") {
        own.extend(root.ancestors().map(|folder| folder.join("node_modules/.bin")));
    }
    if python::PROGRAMS.contains(&program) {
        own.extend(python::virtual_environment(root).map(|environment| environment.join("bin")));
    }
    let search_path = prepended("PATH", own);
    let find = |name| which::which_in(name, Some(&search_path), root).ok();
    find(program).or_else(|| find("python3").filter(|_| program == "python"))
}

fn base(runner: &Runner, program: &str, cancel: &Cancel) -> Result<Command, Unstarted> {
    let path =
        locate(&runner.root, program).ok_or_else(|| Error::NotFound { program: program.to_owned() })?;
    let command = Command::new(path).cwd(&runner.root).time_limit(runner.time_limit).cancel(cancel);
    let command = PLAIN_OUTPUT.iter().fold(command, |command, (name, value)| command.env(name, value));
    Ok(NOT_INHERITED.iter().fold(command, Command::env_remove))
}

/// The standard output of a question that must be answered.
fn ask(command: Command) -> Result<Vec<u8>, Unstarted> {
    match command.time_limit(PROBE_TIME_LIMIT).capture()? {
        Captured { ending: Ending::Code(0), stdout, .. } => Ok(stdout),
        Captured { ending, stderr, .. } => {
            Err(Unstarted::Rejected { ending, output: String::from_utf8_lossy(&stderr).into_owned() })
        }
    }
}

/// A search path with `folders` before the inherited ones. A name with a colon cannot be in one.
fn prepended(variable: &str, folders: Vec<PathBuf>) -> OsString {
    let inherited = env::var_os(variable).filter(|value| !value.is_empty());
    let own = folders.into_iter().filter(|folder| env::join_paths([folder]).is_ok());
    env::join_paths(own.chain(inherited.iter().flat_map(env::split_paths))).unwrap_or_default()
}

fn broken(reason: String) -> Unstarted {
    Unstarted::Because(Exit::Broken { reason })
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Unstarted {
    move |error| {
        broken(format!("Cannot write {}: {error}. Check its permissions and free space.", path.display()))
    }
}

impl From<Error> for Unstarted {
    fn from(error: Error) -> Self {
        let reason = error.to_string();
        match error {
            Error::NotFound { .. } => Self::Because(Exit::Missing { reason }),
            _ => broken(reason),
        }
    }
}
