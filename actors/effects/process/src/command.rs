use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::time::Duration;

use crate::group::Group;
use crate::head_and_tail::HeadAndTail;
use crate::pipes::{Pipes, Sink};
use crate::watchdog::Registration;
use crate::{Cancel, Ending, Error, Fence, environment, subreaper, trusted_path, trusted_program};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);
const DEFAULT_RUN_OUTPUT_BYTES: usize = 64 * 1024;
const DEFAULT_CAPTURE_STDOUT_BYTES: usize = 64 * 1024 * 1024;
const MAX_STDERR_BYTES: usize = 16 * 1024;

/// A name with its value, or with `None` to remove it.
type Variable = (OsString, Option<OsString>);

/// A program and its arguments, run without a shell.
#[derive(Clone, Default)]
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    cwd: Option<PathBuf>,
    /// Applied in order.
    env: Vec<Variable>,
    has_own_environment: bool,
    keep_secrets: bool,
    is_trusted: bool,
    is_brief: bool,
    ends_with_input: bool,
    ends_descendants: bool,
    fence: Option<Fence>,
    stdin: Option<Vec<u8>>,
    time_limit: Duration,
    output_limit_bytes: Option<usize>,
    cancel: Cancel,
}

/// The result of [`Command::run`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finished {
    pub ending: Ending,
    /// Stdout and stderr as they were interleaved. A mark stands in for the middle if it was cut.
    pub output: String,
}

/// The result of [`Command::capture`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Captured {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    /// The head and tail of stderr, 16 KiB at most.
    pub stderr: Vec<u8>,
}

/// The result of [`Command::stream`] and [`Command::connect`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Streamed {
    pub ending: Ending,
    /// The head and tail of stderr, 16 KiB at most.
    pub stderr: Vec<u8>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), time_limit: DEFAULT_TIME_LIMIT, ..Self::default() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn cwd(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cwd = Some(dir.into());
        self
    }

    /// Sets a variable, whatever its name: only inherited ones are screened for secrets.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn envs(self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        variables.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Withholds those of Marina's own variables whose names `is_withheld` accepts.
    pub fn without_inherited(self, is_withheld: impl Fn(&OsStr) -> bool) -> Self {
        std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| is_withheld(name))
            .fold(self, Self::env_remove)
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    /// Gives the program these variables and none of Marina's own.
    pub fn environment(mut self, variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        self.has_own_environment = true;
        self.envs(variables)
    }

    /// Passes the user's credentials on, for a program that needs its own key.
    pub fn keep_secrets(mut self) -> Self {
        self.keep_secrets = true;
        self
    }

    /// Marks a program that Marina runs for itself. Neither it nor what it starts is looked for where a
    /// fenced command could have put one.
    pub fn trusted(mut self) -> Self {
        self.is_trusted = true;
        self
    }

    /// Marks a program of Marina's own choice that ends by itself, usually at once, and leaves no child behind. It starts without a
    /// fork of Marina, and the watchdog learns of it only if it is still running after a moment.
    pub fn brief(mut self) -> Self {
        self.is_brief = true;
        self
    }

    /// Marks a [brief](Self::brief) program that may stay, but ends as soon as its input does.
    pub fn ending_with_input(mut self) -> Self {
        self.ends_with_input = true;
        self
    }

    /// On Linux, also ends the program's descendants that have left its group. Give the program's whole path: one that
    /// cannot start shows only in its exit code.
    pub fn ending_descendants(mut self) -> Self {
        self.ends_descendants = true;
        self
    }

    /// Every descendant then ends with it. Give the program's whole path, as for [`Self::ending_descendants`].
    pub fn fenced(mut self, fence: Option<Fence>) -> Self {
        self.fence = fence;
        self
    }

    /// The program's input. By default, stdin is the null device.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Ten minutes unless set.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// How much `run` keeps (64 KiB unless set), or how much stdout `capture` accepts (64 MiB).
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit_bytes = Some(bytes);
        self
    }

    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// Splits a command that another program is to start elsewhere: a command for that program, with the same limits,
    /// then the words of this one and the variables that it sets.
    pub fn delegate(self, program: impl AsRef<OsStr>) -> (Self, Vec<OsString>, Vec<Variable>) {
        let Self { time_limit, output_limit_bytes, cancel, .. } = self;
        let words = [self.program].into_iter().chain(self.args).collect();
        (Self { time_limit, output_limit_bytes, cancel, ..Self::new(program).trusted() }, words, self.env)
    }

    /// Runs with stdout and stderr in one pipe. `on_output` sees every byte, kept or not.
    pub fn run(&self, mut on_output: impl FnMut(&[u8])) -> Result<Finished, Error> {
        let mut kept = HeadAndTail::new(self.output_limit_bytes.unwrap_or(DEFAULT_RUN_OUTPUT_BYTES));
        let mut sink = |chunk: &[u8]| {
            kept.push(chunk);
            on_output(chunk);
            Ok(())
        };
        let ending = self.execute(self.stdin.as_deref().as_mut().map(|bytes| bytes as _), &mut sink, None)?;
        Ok(Finished { ending, output: String::from_utf8_lossy(&kept.into_bytes()).into_owned() })
    }

    /// Runs for output that will be parsed, so stdout past the limit is an error and never a cut.
    pub fn capture(&self) -> Result<Captured, Error> {
        let limit_bytes = self.output_limit_bytes.unwrap_or(DEFAULT_CAPTURE_STDOUT_BYTES);
        let (mut input, mut stdout) = (self.stdin.as_deref(), Vec::new());
        let mut sink = |chunk: &[u8]| {
            if stdout.len() + chunk.len() > limit_bytes {
                return Err(ErrorKind::QuotaExceeded.into());
            }
            stdout.write_all(chunk)
        };
        match keeping_stderr(|stderr| {
            self.execute(input.as_mut().map(|bytes| bytes as _), &mut sink, Some(stderr))
        }) {
            Ok(Streamed { ending, stderr }) => Ok(Captured { ending, stdout, stderr }),
            Err(Error::Io { program, source }) if source.kind() == ErrorKind::QuotaExceeded => {
                Err(Error::TooMuchOutput { program, limit_bytes })
            }
            Err(error) => Err(error),
        }
    }

    /// Runs with `input` as stdin and copies stdout to `output`, holding neither in memory.
    ///
    /// Both should be files or memory: while either blocks, no time limit or cancel is noticed.
    pub fn stream(&self, mut input: impl BufRead, mut output: impl Write) -> Result<Streamed, Error> {
        keeping_stderr(|stderr| {
            self.execute(Some(&mut input), &mut |chunk| output.write_all(chunk), Some(stderr))
        })
    }

    /// Runs a program that another thread talks to, through the other ends of `stdin` and `stdout`.
    pub fn connect(&self, stdin: OwnedFd, stdout: OwnedFd) -> Result<Streamed, Error> {
        keeping_stderr(|sink| {
            let (mut command, mut pipes) = (self.configure()?, Pipes::new());
            let errors = pipes.collect(sink).map_err(|source| Error::Io { program: self.name(), source })?;
            command.stdin(stdin).stdout(stdout).stderr(errors);
            self.supervise(command, pipes)
        })
    }

    fn execute(
        &self,
        input: Option<&mut dyn BufRead>,
        stdout: Sink<'_>,
        stderr: Option<Sink<'_>>,
    ) -> Result<Ending, Error> {
        let mut command = self.configure()?;
        let mut pipes = Pipes::new();
        let failed = |source| Error::Io { program: self.name(), source };
        command.stdin(match input {
            Some(source) => pipes.feed(source).map_err(failed)?.into(),
            None => Stdio::null(),
        });
        let output = pipes.collect(stdout).map_err(failed)?;
        command.stderr(match stderr {
            Some(sink) => pipes.collect(sink).map_err(failed)?,
            None => output.try_clone().map_err(failed)?,
        });
        command.stdout(output);
        self.supervise(command, pipes)
    }

    fn supervise(&self, mut command: process::Command, pipes: Pipes<'_>) -> Result<Ending, Error> {
        if self.cancel.is_cancelled() {
            return Ok(Ending::Cancelled);
        }
        let failed = |source| Error::Io { program: self.name(), source };
        let registration = if self.is_brief {
            command.process_group(0);
            None
        } else {
            Some(Registration::arrange(&mut command).map_err(Error::Watchdog)?)
        };
        let spawned = match &self.fence {
            Some(fence) => fence.spawn(&mut command).map(|(leader, running)| (leader, Some(running))),
            None => command.spawn().map(|leader| (leader, None)),
        };
        let (leader, _running) = spawned.map_err(|error| self.start_error(error))?;
        // It holds the child's ends of the pipes, which would otherwise never close.
        drop(command);
        let mut group = Group::adopt(leader, registration).map_err(failed)?;
        group.ends_by_itself = self.ends_with_input;
        group.supervise(pipes, self.time_limit, &self.cancel).map_err(failed)
    }

    fn configure(&self) -> Result<process::Command, Error> {
        let program = if self.is_trusted { self.trusted_program()?.into() } else { self.program.clone() };
        let mut command = if self.ends_descendants || self.fence.is_some() && !Fence::is_whole() {
            subreaper::command(&program)
        } else {
            process::Command::new(&program)
        };
        if self.has_own_environment {
            command.env_clear();
        }
        command.args(&self.args).envs(environment::NO_PROMPTS);
        if self.is_trusted {
            command.env("PATH", trusted_path());
        }
        if let Some(dir) = &self.cwd {
            command.current_dir(dir);
        }
        if !self.keep_secrets {
            for name in environment::secret_names(&std::env::vars_os().collect::<Vec<_>>()) {
                command.env_remove(name);
            }
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    fn trusted_program(&self) -> Result<PathBuf, Error> {
        trusted_program(&self.program).ok_or_else(|| match which::which(&self.program) {
            Ok(path) => Error::Untrusted { program: self.name(), path },
            Err(_) => Error::NotFound { program: self.name() },
        })
    }

    /// The system reports a missing folder and a missing program with the same code.
    fn start_error(&self, source: io::Error) -> Error {
        let program = self.name();
        match &self.cwd {
            Some(dir) if !dir.is_dir() => Error::NoDirectory { program, dir: dir.clone() },
            _ if source.kind() == ErrorKind::NotFound => Error::NotFound { program },
            _ => Error::Start { program, source },
        }
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

fn keeping_stderr(run: impl FnOnce(Sink<'_>) -> Result<Ending, Error>) -> Result<Streamed, Error> {
    let mut stderr = HeadAndTail::new(MAX_STDERR_BYTES);
    let ending = run(&mut |chunk| {
        stderr.push(chunk);
        Ok(())
    })?;
    Ok(Streamed { ending, stderr: stderr.into_bytes() })
}
