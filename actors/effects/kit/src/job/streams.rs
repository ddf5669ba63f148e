//! Bytes between a caller and its job, unchanged and counted.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::thread::Builder;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize};

use super::Caller;
use super::event::Event;
use crate::channel::Wiring;

const CHUNK_BYTES: usize = 64 << 10;
/// How often a thread that waits on the caller looks whether the job is over.
const LOOK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// The threads are not waited for, since a caller may never write or read.
pub(super) struct Streams {
    shared: Arc<Shared>,
    /// How many outputs are open. Each ends with an [`Event::Drained`].
    pub(super) outputs: usize,
    terminal: Option<Terminal>,
}

struct Shared {
    is_over: AtomicBool,
    output_bytes: AtomicU64,
    limit_bytes: u64,
}

/// The caller's terminal is raw while the job has one of its own.
struct Terminal {
    outer: File,
    modes: Termios,
    inner: OwnedFd,
}

impl Streams {
    /// `ends` are those of the job's stdin and then of its outputs.
    pub(super) fn join(caller: &Caller, ends: Vec<OwnedFd>, limit_bytes: u64) -> io::Result<Self> {
        let shared = Arc::new(Shared { is_over: false.into(), output_bytes: 0.into(), limit_bytes });
        let mut ends = ends.into_iter().map(File::from);
        let (input, stdin) = (ends.next().ok_or(ErrorKind::InvalidData)?, caller.stdio[0].try_clone()?);
        let mut streams = Self { shared: shared.clone(), outputs: 0, terminal: None };
        if matches!(caller.wiring, Wiring::Terminal { .. }) {
            let (modes, outer, inner) = (tcgetattr(&stdin)?, stdin.try_clone()?, input.try_clone()?.into());
            let mut raw = modes.clone();
            raw.make_raw();
            streams.terminal = Some(Terminal { outer, modes, inner });
            tcsetattr(&stdin, OptionalActions::Drain, &raw)?;
            streams.resize();
        }
        for (output, to) in ends.zip(&caller.stdio[1..]) {
            let (shared, to, events) = (shared.clone(), to.try_clone()?, caller.events.0.clone());
            Builder::new().spawn(move || shared.show(output, &to, &events))?;
            streams.outputs += 1;
        }
        Builder::new().spawn(move || shared.feed(&stdin, &input))?;
        Ok(streams)
    }

    pub(super) fn resize(&self) {
        if let Some(Terminal { outer, inner, .. }) = &self.terminal {
            let _ = tcgetwinsize(outer).and_then(|size| tcsetwinsize(inner, size));
        }
    }

    pub(super) fn output_bytes(&self) -> u64 {
        self.shared.output_bytes.load(Ordering::Relaxed).min(self.shared.limit_bytes)
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::Relaxed);
        if let Some(Terminal { outer, modes, .. }) = &self.terminal {
            let _ = tcsetattr(outer, OptionalActions::Drain, modes);
        }
    }
}

impl Shared {
    fn feed(&self, from: &File, to: &File) -> Option<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let count = self.when_ready(from, PollFlags::IN, |mut from| from.read(&mut chunk))?;
            self.write(to, &chunk[..count])?;
        }
    }

    /// When the caller stops reading, the job's pipe closes too, and it gets SIGPIPE as it would here.
    fn show(&self, from: File, to: &File, events: &Sender<Event>) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Some(count) = self.when_ready(&from, PollFlags::IN, |mut from| from.read(&mut chunk)) {
            let before = self.output_bytes.fetch_add(count as u64, Ordering::Relaxed);
            let allowed = self.limit_bytes.saturating_sub(before).min(count as u64) as usize;
            if allowed < count {
                drop(events.send(Event::Flooded));
            }
            if self.write(to, &chunk[..allowed]).is_none() || allowed < count {
                break;
            }
        }
        drop(events.send(Event::Drained));
    }

    fn write(&self, to: &File, mut bytes: &[u8]) -> Option<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.when_ready(to, PollFlags::OUT, |mut to| to.write(bytes))?..];
        }
        Some(())
    }

    /// How many bytes `act` moved, or `None` at the stream's end. A caller's streams may be non-blocking.
    fn when_ready(
        &self,
        file: &File,
        flags: PollFlags,
        mut act: impl FnMut(&File) -> io::Result<usize>,
    ) -> Option<usize> {
        loop {
            let is_ready =
                poll(&mut [PollFd::new(file, flags)], Some(&LOOK_INTERVAL)).is_ok_and(|ready| ready > 0);
            if self.is_over.load(Ordering::Relaxed) {
                return None;
            }
            match is_ready.then(|| act(file)) {
                None => {}
                Some(Err(error))
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Some(moved) => return moved.ok().filter(|&count| count > 0),
            }
        }
    }
}
