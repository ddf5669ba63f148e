//! The processes that a container's first process starts, one at a time, and the host's signals for them.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use crate::channel;
use crate::report::EXIT_REFUSED;

/// The process that runs now. A signal that comes between two waits for the next.
#[derive(Default)]
pub(super) struct Foreground {
    leader: Mutex<Option<Pid>>,
    started: Condvar,
}

impl Foreground {
    /// From here on, this process ends when the host's socket closes.
    pub(super) fn obeying(host: UnixStream) -> io::Result<Arc<Self>> {
        let foreground = Arc::new(Self::default());
        let shared = foreground.clone();
        std::thread::Builder::new().spawn(move || shared.obey(&host)).map(|_| foreground)
    }

    /// Runs a command that starts a process group of its own, and gives its status as a shell would.
    pub(super) fn run(&self, mut command: Command) -> io::Result<u8> {
        let leader = Pid::from_child(&command.spawn()?);
        drop(command);
        *self.leader.lock() = Some(leader);
        self.started.notify_one();
        // Orphans become this process's children too.
        loop {
            if let Some((pid, status)) = retry_on_intr(|| wait(WaitOptions::empty()))?
                && pid == leader
            {
                *self.leader.lock() = None;
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return Ok(code.map_or(EXIT_REFUSED, |code| code as u8));
            }
        }
    }

    /// A signal goes to the whole group, as a terminal's does.
    fn obey(&self, host: &UnixStream) {
        while let Ok((number, _)) = channel::receive(host) {
            let mut leader = self.leader.lock();
            self.started.wait_while(&mut leader, |leader| leader.is_none());
            // The group may have ended meanwhile.
            let _ = leader
                .zip(Signal::from_named_raw(number))
                .map(|(group, signal)| kill_process_group(group, signal));
        }
        std::process::exit(EXIT_REFUSED.into())
    }
}
