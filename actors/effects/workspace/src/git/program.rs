//! Runs `git` so that it takes no optional lock, runs none of the user's programs and fetches nothing.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use marina_process::{Cancel, Captured, Command, Ending, Fence, Streamed};

use crate::Error;
use crate::limits::{GIT_TIME, MAX_GIT_OUTPUT_BYTES};

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    // A reflog entry would need the user's name.
    "core.logAllRefUpdates=false",
    // By default Git leaves loose objects and references unsynced.
    "core.fsync=objects,pack-metadata,reference",
    "core.fsyncMethod=batch",
    "protocol.allow=never",
    // Or files named `HEAD` and `config` in a project would make it a repository with a coder's settings.
    "safe.bareRepository=explicit",
];

const VARIABLES: [(&str, &str); 6] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    // Otherwise some commands make a system call for each line that they print.
    ("GIT_FLUSH", "0"),
    ("LC_ALL", "C"),
    (EMPTY_VARIABLE, ""),
];
const EMPTY_VARIABLE: &str = "MARINA_EMPTY";

/// The inherited variables that describe the user's setup. The rest may aim at another repository.
const KEPT_PREFIXES: [&str; 4] = ["GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_", "GIT_DISCOVERY_"];

/// One `git` command.
#[must_use]
pub(crate) struct Git {
    name: &'static str,
    command: Command,
}

impl Git {
    pub(crate) fn new(dir: &Path, name: &'static str) -> Self {
        Self::with_options(dir, [], name)
    }

    /// `options` go before the command's name. It must start no other program, touch no working file and
    /// write only atomically, so that it does no harm if it outlives Marina.
    pub(crate) fn with_options(
        dir: &Path,
        options: impl IntoIterator<Item = OsString>,
        name: &'static str,
    ) -> Self {
        Self { name, command: Self::watched(dir, options, name).command.brief() }
    }

    /// A command that may start programs or touch working files. It has no terminal, and ends with Marina.
    pub(crate) fn watched(
        dir: &Path,
        options: impl IntoIterator<Item = OsString>,
        name: &'static str,
    ) -> Self {
        let is_dropped = |variable: &OsStr| {
            let has = |prefix: &str| variable.as_encoded_bytes().starts_with(prefix.as_bytes());
            has("GIT_") && !KEPT_PREFIXES.into_iter().any(has)
        };
        let command =
            Command::new("git").trusted().cwd(dir).time_limit(GIT_TIME).output_limit(MAX_GIT_OUTPUT_BYTES);
        let command = command.without_inherited(is_dropped).envs(VARIABLES);
        let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        Self { name, command: command.args(settings).args(options).arg(name) }
    }

    /// The one kind of command that leaves this machine. It has the user's credentials, and their way to run `ssh`.
    pub(crate) fn remote(dir: &Path, name: &'static str, cancel: &Cancel) -> Self {
        let settings = ["protocol.allow=user", "transfer.fsckObjects=true", "gc.autoDetach=false"];
        let options = settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]);
        let command = Self::watched(dir, options, name).command.keep_secrets().cancel(cancel);
        let inherited = |name| Some((name, std::env::var_os(name)?));
        Self { name, command: command.envs(["GIT_SSH", "GIT_SSH_COMMAND"].into_iter().filter_map(inherited)) }
    }

    /// An option that empties a setting. Unlike `-c`, it allows `=` in the key.
    pub(crate) fn blank(key: &OsStr) -> OsString {
        ["--config-env=".as_ref(), key, "=".as_ref(), OsStr::new(EMPTY_VARIABLE)].into_iter().collect()
    }

    pub(crate) fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { command: self.command.args(args), ..self }
    }

    pub(crate) fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self { command: self.command.env(name, value), ..self }
    }

    pub(crate) fn fenced(self, fence: Option<Fence>) -> Self {
        Self { command: self.command.fenced(fence), ..self }
    }

    pub(crate) fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { command: self.command.stdin(bytes), ..self }
    }

    pub(crate) fn time_limit(self, limit: Duration) -> Self {
        Self { command: self.command.time_limit(limit), ..self }
    }

    pub(crate) fn output(&self) -> Result<Vec<u8>, Error> {
        self.accept(self.capture()?)
    }

    /// The output of a question, where exit code 1 means "no" or "none".
    pub(crate) fn answer(&self) -> Result<Option<Vec<u8>>, Error> {
        match self.capture()? {
            Captured { ending: Ending::Code(1), .. } => Ok(None),
            captured => self.accept(captured).map(Some),
        }
    }

    pub(crate) fn stream(&self, input: impl BufRead, output: impl Write) -> Result<(), Error> {
        self.accept_streamed(self.command.stream(input, output)?)
    }

    /// Runs until its input ends, while another thread talks to it.
    pub(super) fn connect(&self, stdin: OwnedFd, stdout: OwnedFd) -> Result<(), Error> {
        self.accept_streamed(self.command.clone().ending_with_input().connect(stdin, stdout)?)
    }

    fn accept_streamed(&self, Streamed { ending, stderr }: Streamed) -> Result<(), Error> {
        self.accept(Captured { ending, stdout: Vec::new(), stderr }).map(drop)
    }

    pub(crate) fn capture(&self) -> Result<Captured, Error> {
        Ok(self.command.capture()?)
    }

    pub(crate) fn accept(&self, captured: Captured) -> Result<Vec<u8>, Error> {
        let reason = match String::from_utf8_lossy(&captured.stderr).trim() {
            _ if captured.ending.success() => return Ok(captured.stdout),
            "" => format!("it {}.", captured.ending),
            message => message.into(),
        };
        Err(Error::Git { command: self.name, reason })
    }

    pub(crate) fn unreadable(&self) -> Error {
        Error::Git {
            command: self.name,
            reason: "its output was not understood. Use Git 2.36 or later.".into(),
        }
    }
}

/// Fails if the `git` program cannot be run.
pub(crate) fn probe(dir: &Path) -> Result<(), Error> {
    Git::new(dir, "version").output().map(drop)
}

/// The records of NUL-terminated output.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).filter_map(|record| record.strip_suffix(b"\0"))
}
