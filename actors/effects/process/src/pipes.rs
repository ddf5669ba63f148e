//! Feeds a child and reads from it on one thread, never blocking on either, so neither can deadlock.

use std::io::{self, BufRead, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};

/// How long to keep reading after a group has ended, if a process that left it still holds a pipe.
const DRAIN_TIME: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 64 * 1024;

pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// The pipes that are still open.
pub(crate) struct Pipes<'a> {
    input: Option<(PipeWriter, &'a mut dyn BufRead)>,
    outputs: Vec<(PipeReader, Sink<'a>)>,
    chunk: Vec<u8>,
}

impl<'a> Pipes<'a> {
    pub(crate) fn new() -> Self {
        Self { input: None, outputs: Vec::new(), chunk: vec![0; CHUNK_BYTES] }
    }

    /// Returns the child's end of a pipe that carries `source`.
    pub(crate) fn feed(&mut self, source: &'a mut dyn BufRead) -> io::Result<PipeReader> {
        let (theirs, ours) = io::pipe()?;
        ioctl_fionbio(&ours, true)?;
        self.input = Some((ours, source));
        Ok(theirs)
    }

    /// Returns the child's end of a pipe that leads to `sink`.
    pub(crate) fn collect(&mut self, sink: Sink<'a>) -> io::Result<PipeWriter> {
        let (ours, theirs) = io::pipe()?;
        ioctl_fionbio(&ours, true)?;
        self.outputs.push((ours, sink));
        Ok(theirs)
    }

    /// Waits until something is ready, moves one chunk on each pipe, and says if `event` is readable.
    pub(crate) fn pump(&mut self, event: Option<BorrowedFd<'_>>, patience: Duration) -> io::Result<bool> {
        let readable = event.into_iter().chain(self.outputs.iter().map(|(pipe, _)| pipe.as_fd()));
        let mut watched: Vec<_> = readable.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        watched.extend(self.input.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT)));
        match poll(&mut watched, Some(&Timespec::try_from(patience).map_err(io::Error::other)?)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let happened = event.is_some() && !watched[0].revents().is_empty();
        self.write()?;
        self.read()?;
        Ok(happened)
    }

    /// Reads what the group left behind, without waiting for an end of file that may never come.
    pub(crate) fn drain(mut self) -> io::Result<()> {
        self.input = None;
        // What is in a pipe already is owed to the sink, however slow the sink is.
        for (pipe, sink) in &mut self.outputs {
            let mut pending = vec![0; ioctl_fionread(&*pipe)? as usize];
            if !pending.is_empty() {
                pipe.read_exact(&mut pending)?;
                sink(&pending)?;
            }
        }
        let started = Instant::now();
        while !self.outputs.is_empty()
            && let Some(left) = DRAIN_TIME.checked_sub(started.elapsed())
        {
            self.pump(None, left)?;
        }
        Ok(())
    }

    fn write(&mut self) -> io::Result<()> {
        let Some((pipe, source)) = &mut self.input else { return Ok(()) };
        let pending = source.fill_buf()?;
        if pending.is_empty() {
            self.input = None;
            return Ok(());
        }
        match pipe.write(pending) {
            Ok(count) => source.consume(count),
            // A child may stop reading. Its ending says whether that was a failure.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.input = None,
            Err(error) if is_not_ready(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn read(&mut self) -> io::Result<()> {
        for index in (0..self.outputs.len()).rev() {
            let (pipe, sink) = &mut self.outputs[index];
            match pipe.read(&mut self.chunk) {
                Ok(0) => drop(self.outputs.remove(index)),
                Ok(count) => sink(&self.chunk[..count])?,
                Err(error) if is_not_ready(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
