//! The one thread that writes. It commits whatever is queued as a group, with no timer: a lone
//! append waits for one sync, and under load many share it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::entry::{Boundary, Entry};
use crate::folder::Folder;
use crate::framing;
use crate::mirror::Mirror;
use crate::store::{Batch, Head, Store};
use crate::{Append, Error, Shared};

/// Once this much is waiting, further appends are refused.
const MAX_QUEUED_BYTES: usize = 256 << 20;
/// A group takes no further append once it is this large.
const MAX_GROUP_BYTES: usize = 1 << 20;
/// What an event counts for beside its payload, so that empty ones fill the queue too.
const EVENT_OVERHEAD_BYTES: usize = 256;

type AppendResult = Result<u64, Error>;

/// The handles' end of the writer.
pub(crate) struct Queue {
    sender: Mutex<Option<Sender<QueuedAppend>>>,
    queued_bytes: Arc<AtomicUsize>,
    thread: Mutex<Option<JoinHandle<Result<(), Error>>>>,
}

struct QueuedAppend {
    append: Append,
    bytes: usize,
    reply: oneshot::Sender<AppendResult>,
}

impl Queue {
    pub(crate) fn start(
        folder: Folder,
        shared: Arc<Shared>,
        mirror: Mirror,
        head: Head,
    ) -> Result<Queue, Error> {
        let (sender, requests) = mpsc::channel();
        let queued_bytes = Arc::new(AtomicUsize::new(0));
        let writer = Writer { requests, queued_bytes: Arc::clone(&queued_bytes), shared, mirror, head };
        let dir = folder.dir().to_owned();
        let run = move || {
            let _locked_until_closed = folder;
            writer.run()
        };
        let thread =
            std::thread::Builder::new().name("journal".into()).spawn(run).map_err(Error::io(&dir))?;
        Ok(Queue { sender: Mutex::new(Some(sender)), queued_bytes, thread: Mutex::new(Some(thread)) })
    }

    pub(crate) fn push(&self, append: Append) -> Result<oneshot::Receiver<AppendResult>, Error> {
        let bytes = append.events.iter().map(|event| event.payload.len() + EVENT_OVERHEAD_BYTES).sum();
        let sender = self.sender.lock();
        let sender = sender.as_ref().ok_or(Error::Closed)?;
        if self.queued_bytes.load(Ordering::Relaxed) >= MAX_QUEUED_BYTES {
            return Err(Error::Busy);
        }
        self.queued_bytes.fetch_add(bytes, Ordering::Relaxed);
        let (reply, outcome) = oneshot::channel();
        sender.send(QueuedAppend { append, bytes, reply }).map_err(|_| Error::Closed)?;
        Ok(outcome)
    }

    pub(crate) fn close(&self) -> Result<(), Error> {
        self.sender.lock().take();
        // Held while joining, so that a second closer also returns only once the lock is released.
        let mut thread = self.thread.lock();
        thread.take().map_or(Ok(()), |thread| thread.join().unwrap_or(Err(Error::Closed)))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Everything acknowledged is durable already, and the next opening mends the mirror.
        let _ = self.close();
    }
}

struct Writer {
    requests: Receiver<QueuedAppend>,
    queued_bytes: Arc<AtomicUsize>,
    shared: Arc<Shared>,
    mirror: Mirror,
    head: Head,
}

/// A commit being put together.
struct Group {
    head: Head,
    batch: Batch,
    frames: Vec<u8>,
    /// The streams' ends, as they will be after the commit.
    streams: HashMap<String, StreamEnd>,
}

struct StreamEnd {
    version: u64,
    unsettled: bool,
}

impl Writer {
    fn run(mut self) -> Result<(), Error> {
        while let Some(first) = self.next_request() {
            let (appends, replies): (Vec<_>, Vec<_>) = self.gather(first).into_iter().unzip();
            let outcomes = self.shared.require_writable().and_then(|()| self.commit(appends));
            let outcomes = outcomes.unwrap_or_else(|error| {
                self.shared.stop(error.clone());
                vec![Err(error); replies.len()]
            });
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                // The caller is free not to wait.
                let _ = reply.send(outcome);
            }
        }
        let synced = if self.mirror.sync_due().is_some() { self.mirror.sync() } else { Ok(()) };
        let closed = self.shared.store.write().take().map_or(Ok(()), Store::close);
        self.shared.require_writable().and(synced).and(closed)
    }

    /// Syncs the mirror whenever that falls due. `None` once the queue is closed and empty.
    fn next_request(&mut self) -> Option<QueuedAppend> {
        if let Some(due) = self.mirror.sync_due() {
            if let Some(wait) = due.checked_duration_since(Instant::now()) {
                match self.requests.recv_timeout(wait) {
                    Ok(request) => return Some(request),
                    Err(RecvTimeoutError::Disconnected) => return None,
                    Err(RecvTimeoutError::Timeout) => {}
                }
            }
            if let Err(error) = self.mirror.sync() {
                self.shared.stop(error);
            }
        }
        self.requests.recv().ok()
    }

    fn gather(&self, first: QueuedAppend) -> Vec<(Append, oneshot::Sender<AppendResult>)> {
        let mut gathered = Vec::new();
        let mut bytes = 0;
        for request in std::iter::once(first).chain(self.requests.try_iter()) {
            bytes += request.bytes;
            gathered.push((request.append, request.reply));
            if bytes >= MAX_GROUP_BYTES {
                break;
            }
        }
        self.queued_bytes.fetch_sub(bytes, Ordering::Relaxed);
        gathered
    }

    /// One outcome for each append, or the failure that befell them all.
    fn commit(&mut self, appends: Vec<Append>) -> Result<Vec<AppendResult>, Error> {
        let store = self.shared.store()?;
        let head = Head { mirror_synced_bytes: self.mirror.synced_bytes(), ..self.head };
        let mut group = Group { head, batch: Batch::default(), frames: Vec::new(), streams: HashMap::new() };
        let mut outcomes = Vec::with_capacity(appends.len());
        for append in appends {
            let actual = match group.streams.get(&append.stream) {
                Some(end) => end.version,
                None => store.version(&append.stream)?,
            };
            outcomes.push(if actual == append.expected_version {
                Ok(group.add(append, &self.shared)?)
            } else {
                Err(Error::Conflict { stream: append.stream, expected: append.expected_version, actual })
            });
        }
        if group.streams.is_empty() {
            return Ok(outcomes);
        }

        let mut changed = group.streams;
        {
            let durable = self.shared.durable.lock();
            changed.retain(|stream, end| durable.unsettled.contains(stream) != end.unsettled);
        }
        for (stream, end) in &changed {
            group.batch.set_unsettled(stream, end.unsettled);
        }
        store.commit(group.batch, &group.head)?;
        self.head = group.head;
        self.publish(changed);
        // The appends are durable in sled, so they succeed even if the mirror cannot follow.
        if let Err(error) = self.mirror.append(&group.frames, group.head.seq) {
            self.shared.stop(error);
        }
        Ok(outcomes)
    }

    fn publish(&self, changed: HashMap<String, StreamEnd>) {
        let mut durable = self.shared.durable.lock();
        durable.seq = self.head.seq;
        for (stream, end) in changed {
            if end.unsettled {
                durable.unsettled.insert(stream);
            } else {
                durable.unsettled.remove(&stream);
            }
        }
    }
}

impl Group {
    /// Returns the stream's new version.
    fn add(&mut self, mut append: Append, shared: &Shared) -> Result<u64, Error> {
        let last_version = append.expected_version + append.events.len() as u64;
        let end = if append.unsettled { Boundary::EndsUnsettled } else { Boundary::EndsSettled };
        for (version, event) in (append.expected_version + 1..).zip(std::mem::take(&mut append.events)) {
            let boundary = if version == last_version { end } else { Boundary::Continues };
            let mut entry = Entry { boundary, ..self.head.next_entry(&append, version, event) };
            entry.shrink(&shared.blobs)?;
            let (hash, stored) = entry.seal();
            let frame = framing::frame(&stored);
            self.head.seq = entry.seq;
            self.head.hash = hash;
            self.head.mirror_bytes += frame.len() as u64;
            self.frames.extend(frame);
            self.batch.add(&entry, stored);
        }
        self.streams.insert(append.stream, StreamEnd { version: last_version, unsettled: append.unsettled });
        Ok(last_version)
    }
}
