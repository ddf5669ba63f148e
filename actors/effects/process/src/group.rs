//! The life of one process group, from its start until nothing of it is left.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::Cancel;
use crate::pipes::Pipes;
use crate::watchdog::Registration;

/// How long a group has between TERM and KILL.
const TERM_GRACE: Duration = Duration::from_secs(1);
/// How long a killed leader is waited for. One that is stuck in the kernel is left behind.
const KILL_GRACE: Duration = Duration::from_secs(1);
/// How often to look at what cannot wake us: the cancel flag, and whether a group is empty.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// How a command came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}

impl Ending {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("was cancelled"),
        }
    }
}

pub(crate) struct Group {
    id: Pid,
    /// Reaches end of file once the leader is reaped, so one `poll` covers exit and output alike.
    exited: PipeReader,
    status: Receiver<io::Result<ExitStatus>>,
    /// An empty group's id may be given to a stranger, so it is never signalled again.
    gone: bool,
    registration: Option<Registration>,
    /// The program ends with its input, and so with Marina. The watchdog need never learn of it.
    pub(crate) ends_by_itself: bool,
}

impl Group {
    pub(crate) fn adopt(mut leader: Child, registration: Option<Registration>) -> io::Result<Self> {
        let id = Pid::from_child(&leader);
        registration.iter().for_each(|registration| registration.started(id));
        let (report, status) = mpsc::channel();
        let watch = io::pipe().and_then(|(exited, alive)| {
            thread::Builder::new().name("marina-reaper".into()).spawn(move || {
                let _ = report.send(leader.wait());
                drop(alive);
            })?;
            Ok(exited)
        });
        let exited = watch.inspect_err(|_| {
            let _ = kill_process_group(id, Signal::KILL);
        })?;
        Ok(Self { id, exited, status, gone: false, registration, ends_by_itself: false })
    }

    /// Moves input and output until the leader exits or must stop, then ends the whole group.
    pub(crate) fn supervise(
        mut self,
        mut pipes: Pipes<'_>,
        time_limit: Duration,
        cancel: &Cancel,
    ) -> io::Result<Ending> {
        let started = Instant::now();
        let ending = loop {
            if pipes.pump(Some(self.exited.as_fd()), LOOK_INTERVAL)? {
                let status = self.status.recv().map_err(io::Error::other)??;
                break status.code().map_or(Ending::Signal(status.signal().unwrap_or(0)), Ending::Code);
            } else if cancel.is_cancelled() {
                break Ending::Cancelled;
            } else if started.elapsed() >= time_limit {
                break Ending::TimedOut;
            } else if self.registration.is_none()
                && !self.ends_by_itself
                && started.elapsed() >= LOOK_INTERVAL
            {
                self.registration = Some(Registration::of_running(self.id)?);
            }
        };
        self.terminate(&mut pipes)?;
        pipes.drain()?;
        Ok(ending)
    }

    /// Keeps reading meanwhile, since a process that prints as it shuts down would block otherwise.
    fn terminate(&mut self, pipes: &mut Pipes<'_>) -> io::Result<()> {
        self.signal(Signal::TERM);
        // A stopped process handles TERM only once it runs again.
        self.signal(Signal::CONT);
        let (started, mut is_led) = (Instant::now(), true);
        while !self.gone && started.elapsed() < TERM_GRACE {
            // Once the leader has exited, that event would wake us without pause.
            let event = is_led.then(|| self.exited.as_fd());
            is_led &= !pipes.pump(event, LOOK_INTERVAL)?;
            self.gone = test_kill_process_group(self.id).is_err();
        }
        self.kill();
        Ok(())
    }

    fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.gone = true;
        let _ = self.status.recv_timeout(KILL_GRACE);
    }

    fn signal(&mut self, signal: Signal) {
        self.gone = self.gone || kill_process_group(self.id, signal).is_err();
    }
}

/// An error or a panic in the caller's output handler must not leave the group running.
impl Drop for Group {
    fn drop(&mut self) {
        if !self.gone {
            self.kill();
        }
    }
}
