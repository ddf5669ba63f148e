//! Whoever waits for a job: this process, or a command inside another job.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Builder;

use rustix::process::getpgrp;
use rustix::termios::{tcgetpgrp, tcgetwinsize};
use signal_hook::consts::SIGWINCH;

use super::event::Event;
use crate::Error;
use crate::channel::{self, Wiring};
use crate::signals::passed_signals;

pub struct Caller {
    pub(super) stdio: [File; 3],
    pub(super) wiring: Wiring,
    pub(super) events: (Sender<Event>, Receiver<Event>),
}

impl Caller {
    /// From here on, signals no longer end the process: they are the job's.
    pub fn this_process() -> Result<Self, Error> {
        let attach = || {
            let streams = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
                .map(|fd| fd.try_clone_to_owned());
            let [stdin, stdout, stderr] = streams;
            // Reading its terminal would stop a process that is in the background.
            let is_behind = tcgetpgrp(io::stdin()).is_ok_and(|front| front != getpgrp());
            let stdin = if is_behind { File::open("/dev/null")?.into() } else { stdin? };
            let mut caller = Self::of([stdin, stdout?, stderr?]);
            if caller.stdio.iter().all(File::is_terminal) {
                let size = tcgetwinsize(&caller.stdio[0])?;
                caller.wiring = Wiring::Terminal { rows: size.ws_row, columns: size.ws_col };
            }
            let (mut signals, events) = (passed_signals()?, caller.events.0.clone());
            signals.add_signal(SIGWINCH)?;
            let event = |signal| if signal == SIGWINCH { Event::Resized } else { Event::Signal(signal) };
            Builder::new()
                .spawn(move || signals.forever().try_for_each(|signal| events.send(event(signal))))?;
            Ok(caller)
        };
        attach().map_err(Error::system("pass on this process's streams and signals"))
    }

    pub(super) fn inside_a_job(socket: UnixStream, stdio: [OwnedFd; 3]) -> io::Result<Self> {
        let caller = Self::of(stdio);
        let events = caller.events.0.clone();
        Builder::new().spawn(move || {
            while let Ok((signal, _)) = channel::receive(&socket) {
                drop(events.send(Event::Signal(signal)));
            }
            drop(events.send(Event::CallerGone));
        })?;
        Ok(caller)
    }

    fn of(stdio: [OwnedFd; 3]) -> Self {
        let stdio = stdio.map(File::from);
        let identity = |file: &File| file.metadata().ok().map(|file| (file.dev(), file.ino()));
        let wiring = if identity(&stdio[1]) == identity(&stdio[2]) { Wiring::Merged } else { Wiring::Apart };
        Self { stdio, wiring, events: mpsc::channel() }
    }
}
