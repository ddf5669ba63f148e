//! Comment threads, and the jobs that a tag in one of them starts.
//!
//! One stream holds them all, since the rule that no file has two jobs spans threads.

mod anchor;
mod brief;
mod tag;
#[cfg(test)]
mod tests;
mod thread;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::anchor::{Anchor, Pin, Spot};
pub use self::brief::{brief, is_question};
pub use self::tag::has_tag;
pub use self::thread::{Change, Fate, Message, Post, Provenance, Thread, Voice};
use crate::agents::native::Runtime;
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{AttemptId, BlobId, JobId, Name, ThreadId};
use crate::base::limits;
use crate::base::refusal::{CommentFault, Refusal};
use crate::isolation::container::Runner;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threads {
    threads: BTreeMap<ThreadId, Thread>,
    /// The jobs that have not ended.
    jobs: BTreeMap<JobId, Job>,
    last_thread: u64,
    last_job: u64,
}

/// All that is settled when a tag is written, so that nothing else can take its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobOrder {
    pub agent: Runtime,
    pub model: Option<String>,
    /// The runner of the owner's session, so that a job is no way onto the host.
    pub runner: Option<Runner>,
    /// Where it was written. Anywhere else it is dropped.
    pub machine: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub thread: ThreadId,
    /// How many of the thread's messages it is given. The last holds its tag.
    pub messages: usize,
    pub by: Name,
    pub order: JobOrder,
    pub is_started: bool,
    /// One for each try.
    pub workers: Vec<Name>,
}

#[derive(Debug)]
pub enum Command {
    Open(Anchor, Post, Option<JobOrder>),
    Reply(ThreadId, Post, Option<JobOrder>),
    Move(ThreadId, Anchor),
    /// Resolving drops the jobs that wait, so where there are any it needs `may_drop_jobs`.
    Resolve {
        thread: ThreadId,
        may_drop_jobs: bool,
    },
    /// Ends a thread's jobs that have not begun.
    DropWaiting(ThreadId),
    /// The merged change of this attempt was taken back.
    Undo(ThreadId, AttemptId),
    /// Nothing happens while it has to wait.
    Start {
        job: JobId,
        concurrency: usize,
    },
    Assign(JobId, Name),
    Finish(JobId, Post),
    Recover {
        machine: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    ThreadOpened(ThreadId, Anchor),
    /// A person's comment also reopens its thread.
    Commented(ThreadId, Post),
    ThreadMoved(ThreadId, Anchor),
    ThreadResolved(ThreadId),
    /// The oldest resolved thread makes way for a new one.
    ThreadForgotten(ThreadId),
    MentionQueued {
        job: JobId,
        thread: ThreadId,
        order: JobOrder,
    },
    MentionStarted(JobId),
    MentionAssigned(JobId, Name),
    MentionEnded(JobId),
    /// Marina died while it ran. It is never tried again.
    MentionInterrupted(JobId),
    MentionUndone(ThreadId, AttemptId),
}

impl Threads {
    pub fn all(&self) -> &BTreeMap<ThreadId, Thread> {
        &self.threads
    }

    pub fn jobs(&self) -> &BTreeMap<JobId, Job> {
        &self.jobs
    }

    pub fn thread(&self, id: ThreadId) -> Result<&Thread, CommentFault> {
        self.threads.get(&id).ok_or(CommentFault::Unknown(id))
    }

    pub fn thread_in(&self, id: ThreadId, root: &str) -> Result<&Thread, CommentFault> {
        let thread = self.thread(id)?;
        if thread.anchor.root == root {
            Ok(thread)
        } else {
            Err(CommentFault::Elsewhere(id, thread.anchor.root.clone()))
        }
    }

    fn drop_waiting(&self, thread: ThreadId) -> impl Iterator<Item = Event> {
        self.jobs_of(thread).filter(|(_, job)| !job.is_started).map(|(id, _)| Event::MentionEnded(*id))
    }

    /// The oldest first.
    pub fn jobs_of(&self, thread: ThreadId) -> impl Iterator<Item = (&JobId, &Job)> {
        self.jobs.iter().filter(move |(_, job)| job.thread == thread)
    }

    /// A file's jobs go one at a time, in the order of their tags.
    pub fn may_start(&self, id: JobId, concurrency: usize) -> bool {
        let Some(job) = self.jobs.get(&id).filter(|job| !job.is_started) else { return false };
        let anchor = |job: &Job| self.threads.get(&job.thread).map(|thread| &thread.anchor);
        let is_in_the_way = |(other_id, other): (&JobId, &Job)| {
            (other.is_started || *other_id < id)
                && anchor(job).zip(anchor(other)).is_some_and(|(own, other)| own.shares_subject(other))
        };
        self.jobs.values().filter(|job| job.is_started).count() < concurrency
            && !self.jobs.iter().any(is_in_the_way)
    }

    fn post(&self, thread: ThreadId, post: Post, order: Option<JobOrder>) -> Result<Vec<Event>, Refusal> {
        let order = order.filter(|_| post.voice == Voice::Comment && has_tag(&post.text));
        if order.is_some() {
            Refusal::unless_room(self.jobs.len(), limits::WAITING_MENTIONS, "jobs waiting")?;
        }
        let queued = order.map(|order| Event::MentionQueued { job: JobId(self.last_job + 1), thread, order });
        Ok([Event::Commented(thread, post)].into_iter().chain(queued).collect())
    }

    fn make_room(&self) -> Result<Option<Event>, Refusal> {
        let Err(full) = Refusal::unless_room(self.threads.len(), limits::THREADS, "open threads") else {
            return Ok(None);
        };
        let is_done =
            |(id, thread): &(&ThreadId, &Thread)| thread.is_resolved && self.jobs_of(**id).count() == 0;
        self.threads.iter().find(is_done).map(|(id, _)| Some(Event::ThreadForgotten(*id))).ok_or(full)
    }

    fn recover(&self, machine: &str) -> Vec<Event> {
        let close = |(id, job): (&JobId, &Job)| {
            let said = |text: String| Event::Commented(job.thread, Post::failure(text));
            if job.is_started {
                let work = job.workers.last().map_or(String::new(), |worker| {
                    format!(" `code merge {worker}` takes whatever of its work the project lacks.")
                });
                let text = format!("Marina ended while this job ran, and did not start it again.{work}");
                return vec![said(text), Event::MentionInterrupted(*id)];
            }
            if job.order.machine == machine {
                return Vec::new();
            }
            let text = "That tag came with a journal from elsewhere, so it starts nothing. Write it again.";
            vec![said(text.to_owned()), Event::MentionEnded(*id)]
        };
        self.jobs.iter().flat_map(close).collect()
    }
}

impl Aggregate for Threads {
    const KIND: &'static str = "threads";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Open(anchor, post, order) => {
                let id = ThreadId(self.last_thread + 1);
                let opened = self.make_room()?.into_iter().chain([Event::ThreadOpened(id, anchor)]);
                opened.chain(self.post(id, post, order)?).collect()
            }
            Command::Reply(id, post, order) => {
                let messages = self.thread(id)?.messages.len();
                Refusal::unless_room(messages, limits::KEPT_MESSAGES, "messages in that thread")?;
                self.post(id, post, order)?
            }
            Command::Move(id, _) if self.jobs_of(id).count() > 0 => {
                return Err(CommentFault::Working(id).into());
            }
            Command::Move(id, anchor) => {
                self.thread_in(id, &anchor.root).map(|_| vec![Event::ThreadMoved(id, anchor)])?
            }
            Command::Undo(id, attempt) => vec![Event::MentionUndone(id, attempt)],
            Command::Resolve { thread: id, .. } if self.thread(id)?.is_resolved => Vec::new(),
            Command::Resolve { thread: id, may_drop_jobs: false } if self.jobs_of(id).count() > 0 => {
                return Err(CommentFault::Working(id).into());
            }
            Command::Resolve { thread: id, .. } => {
                self.drop_waiting(id).chain([Event::ThreadResolved(id)]).collect()
            }
            Command::DropWaiting(id) => self.thread(id).map(|_| self.drop_waiting(id).collect())?,
            Command::Start { job, concurrency } => {
                self.may_start(job, concurrency).then_some(Event::MentionStarted(job)).into_iter().collect()
            }
            Command::Assign(job, worker) => vec![Event::MentionAssigned(job, worker)],
            Command::Finish(id, post) => {
                let job = self.jobs.get(&id).ok_or(Refusal::Internal("a job ended twice"))?;
                vec![Event::Commented(job.thread, post), Event::MentionEnded(id)]
            }
            Command::Recover { machine } => self.recover(&machine),
        })
    }

    fn evolve(&mut self, event: &Event, Stamp { by, at }: &Stamp) {
        match event.clone() {
            Event::ThreadOpened(id, anchor) => {
                self.last_thread = id.0;
                self.threads.insert(id, Thread { anchor, messages: Vec::new(), is_resolved: false });
            }
            Event::Commented(id, post) => {
                self.threads.entry(id).and_modify(|thread| {
                    thread.is_resolved &= post.voice != Voice::Comment;
                    thread.messages.push(Message { by: by.clone(), at: *at, post });
                });
            }
            Event::ThreadMoved(id, anchor) => {
                self.threads.entry(id).and_modify(|thread| thread.anchor = anchor);
            }
            Event::ThreadResolved(id) => {
                self.threads.entry(id).and_modify(|thread| thread.is_resolved = true);
            }
            Event::ThreadForgotten(id) => drop(self.threads.remove(&id)),
            Event::MentionQueued { job, thread, order } => {
                let messages = self.threads.get(&thread).map_or(0, |thread| thread.messages.len());
                self.last_job = job.0;
                let by = by.clone();
                self.jobs
                    .insert(job, Job { thread, messages, by, order, is_started: false, workers: Vec::new() });
            }
            Event::MentionUndone(id, attempt) => {
                let messages = self.threads.get_mut(&id).into_iter().flat_map(|thread| &mut thread.messages);
                let changes = messages.filter_map(|message| message.post.change.as_mut());
                changes
                    .filter(|change| change.attempt == attempt)
                    .for_each(|change| change.fate = Fate::Undone);
            }
            Event::MentionStarted(id) => {
                self.jobs.entry(id).and_modify(|job| job.is_started = true);
            }
            Event::MentionAssigned(id, worker) => {
                self.jobs.entry(id).and_modify(|job| job.workers.push(worker));
            }
            Event::MentionEnded(id) | Event::MentionInterrupted(id) => drop(self.jobs.remove(&id)),
        }
    }

    fn open_work(&self) -> usize {
        self.jobs.len()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::MentionQueued { .. } => 1,
            Self::MentionEnded(_) | Self::MentionInterrupted(_) => -1,
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::Commented(_, Post { change: Some(change), .. }) => change.diff.blob().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
