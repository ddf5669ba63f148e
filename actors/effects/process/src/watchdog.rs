//! Ends every live process group when Marina dies, however it dies.
//!
//! A shell in a session of its own reads registrations from a pipe. Only Marina holds the other
//! end, so end of file means that Marina is gone.

use std::collections::BTreeMap;
use std::io::{self, Cursor, PipeReader, PipeWriter, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::FdFlags;
use rustix::process::{Pid, setsid};

/// A line is `<ticket> <group>` to register, or `<ticket>` alone to withdraw.
const SCRIPT: &str = r#"
PATH=$PATH:/usr/bin:/bin
trap '' HUP INT TERM
live=
while read -r ticket group; do
    rest=
    for entry in $live; do
        [ "${entry%:*}" = "$ticket" ] || rest="$rest $entry"
    done
    live=$rest${group:+ $ticket:$group}
done
[ -n "$live" ] || exit 0
for entry in $live; do kill -s TERM -- "-${entry#*:}"; done
sleep 1
for entry in $live; do kill -s KILL -- "-${entry#*:}"; done
"#;

/// Room for two numbers, and far below the size up to which pipe writes are atomic.
const MAX_LINE_BYTES: usize = 48;

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

struct Watchdog {
    shell: Child,
    /// Kept so that a write never raises SIGPIPE, and so that a new shell can take over.
    reader: PipeReader,
    writer: Arc<PipeWriter>,
    /// Nothing is written to it. Marina and the shell each hold it open for as long as they live.
    lifeline: (PipeReader, PipeWriter),
    next_ticket: u64,
    live: BTreeMap<u64, Pid>,
}

/// One group's place on the watchdog's list, given up on drop.
pub(crate) struct Registration {
    ticket: u64,
    writer: Arc<PipeWriter>,
}

impl Registration {
    /// Makes `command` start a new session and register it before its program runs.
    ///
    /// The child registers itself, and holds the pipe open until it has. So there is no moment at
    /// which Marina can die and leave a child that the watchdog does not learn of.
    pub(crate) fn arrange(command: &mut Command) -> io::Result<Self> {
        let registration = Self::reserve()?;
        let (ticket, writer) = (registration.ticket, Arc::clone(&registration.writer));
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(move || register(&writer, ticket, setsid()?)) };
        Ok(registration)
    }

    pub(crate) fn of_running(group: Pid) -> io::Result<Self> {
        let registration = Self::reserve()?;
        register(&registration.writer, registration.ticket, group)?;
        registration.started(group);
        Ok(registration)
    }

    fn reserve() -> io::Result<Self> {
        let mut slot = WATCHDOG.lock();
        let watchdog = Watchdog::running(&mut slot)?;
        watchdog.next_ticket += 1;
        Ok(Self { ticket: watchdog.next_ticket, writer: Arc::clone(&watchdog.writer) })
    }

    /// Remembers the group, in case the shell has to be replaced while it runs.
    pub(crate) fn started(&self, group: Pid) {
        if let Some(watchdog) = &mut *WATCHDOG.lock() {
            watchdog.live.insert(self.ticket, group);
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(watchdog) = &mut *WATCHDOG.lock() {
            watchdog.live.remove(&self.ticket);
        }
        // Both ends of the pipe stay open in this process, so the write has no way to fail.
        let _ = (&*self.writer).write_all(format!("{}\n", self.ticket).as_bytes());
    }
}

/// A pipe that reaches end of file once Marina is gone and its groups have been ended.
pub(crate) fn finished() -> io::Result<PipeReader> {
    Watchdog::running(&mut WATCHDOG.lock())?.lifeline.0.try_clone()
}

impl Watchdog {
    fn running(slot: &mut Option<Self>) -> io::Result<&mut Self> {
        let watchdog = match slot {
            Some(watchdog) => watchdog,
            empty => empty.insert(Self::start()?),
        };
        watchdog.revive()?;
        Ok(watchdog)
    }

    fn start() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let lifeline = io::pipe()?;
        let shell = start_shell(&reader, &lifeline.1)?;
        Ok(Self { shell, reader, writer: Arc::new(writer), lifeline, next_ticket: 0, live: BTreeMap::new() })
    }

    fn revive(&mut self) -> io::Result<()> {
        if self.shell.try_wait()?.is_some() {
            self.shell = start_shell(&self.reader, &self.lifeline.1)?;
            for (&ticket, &group) in &self.live {
                register(&self.writer, ticket, group)?;
            }
        }
        Ok(())
    }
}

/// Runs between fork and exec, so it must not allocate.
fn register(mut writer: &PipeWriter, ticket: u64, group: Pid) -> io::Result<()> {
    let mut line = Cursor::new([0; MAX_LINE_BYTES]);
    writeln!(line, "{ticket} {}", group.as_raw_nonzero())?;
    writer.write_all(&line.get_ref()[..line.position() as usize])
}

fn start_shell(registrations: &PipeReader, lifeline: &PipeWriter) -> io::Result<Child> {
    shell(SCRIPT, "marina-watchdog").stdin(registrations.try_clone()?).stdout(lifeline.try_clone()?).spawn()
}

/// A shell that outlives Marina, and holds nothing of it open but the stdin and stdout it is given.
pub(crate) fn shell(script: &str, name: &str) -> Command {
    let inherited = descriptors_beyond_stdio();
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", script, name])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .current_dir("/")
        .stderr(Stdio::null());
    // SAFETY: the closure only makes system calls. A descriptor that was closed since it was listed
    // gives EBADF, and no other thread exists after the fork to reuse its number.
    unsafe {
        shell.pre_exec(move || {
            setsid()?;
            for &descriptor in &inherited {
                let _ = rustix::io::fcntl_setfd(BorrowedFd::borrow_raw(descriptor), FdFlags::CLOEXEC);
            }
            Ok(())
        });
    }
    shell
}

/// Marina's own descriptors close on exec, but those that its parent left it do not.
fn descriptors_beyond_stdio() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&fd| fd > 2).collect()
}
