//! A coder with a session of its own: a native agent, or Marina's in a race. It records each start and end of
//! the agent's process, and what the agent said and did.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::agents::native::{Runtime, Step};
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{BlobId, Name, SessionId};
use crate::base::limits;
use crate::base::refusal::{Refusal, WorkerFault};
use crate::base::text::Stored;
use crate::project::source::{TreeId, Worktree};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    post: Post,
    /// The agent's own id for its conversation.
    conversation: Option<String>,
    is_running: bool,
    /// The worker's worktree's files at each merge, oldest first.
    merged: Vec<TreeId>,
    /// The latest, oldest first. The journal has them all.
    log: VecDeque<(Stamp, Entry)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub occupant: Occupant,
    pub owner: Name,
    pub session: SessionId,
    pub directory: String,
    /// The worktree, with its files as they were when it was made. `None` in the project's own folder.
    pub worktree: Option<(Worktree, TreeId)>,
    pub is_removed: bool,
}

/// Who does the tasks of a worker's session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupant {
    pub name: Name,
    pub runtime: Runtime,
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    Told(Stored),
    Said(Stored),
    Did(Step),
    /// An answer to a request for permission, which is durable before the agent hears of it.
    Decided {
        title: String,
        denial: Option<String>,
    },
    /// With the reason, unless Marina ended it.
    Exited(Option<String>),
}

#[derive(Debug)]
pub enum Command {
    Post(Post),
    Start,
    Open(String),
    Log(Entry),
    End(Option<String>),
    Merged(TreeId),
    RemoveWorktree,
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    WorkerPosted(Box<Post>),
    ProcessIntended,
    ConversationOpened(String),
    WorkerLogged(Entry),
    ProcessEnded(Option<String>),
    /// Marina died, and the process with it. Nothing starts it again but its owner.
    ProcessInterrupted,
    WorkMerged(TreeId),
    WorktreeRemoved,
}

impl Occupant {
    pub fn is_native(&self) -> bool {
        self.runtime != Runtime::Marina
    }

    /// What stands where Marina's coder has its model, such as `claude` or `pi (local/qwen)`.
    pub fn label(&self) -> String {
        let word = self.runtime.word();
        self.model.as_ref().map_or(word.to_owned(), |model| format!("{word} ({model})"))
    }
}

impl Worker {
    pub fn post(&self) -> &Post {
        &self.post
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    pub fn merged(&self) -> &[TreeId] {
        &self.merged
    }

    pub fn log(&self) -> &VecDeque<(Stamp, Entry)> {
        &self.log
    }

    fn note(&mut self, stamp: &Stamp, entry: Entry) {
        self.log.push_back((stamp.clone(), entry));
        if self.log.len() > limits::KEPT_MESSAGES {
            self.log.pop_front();
        }
    }
}

impl Aggregate for Worker {
    const KIND: &'static str = "worker";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, _: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::Post(post) if self.post == Post::default() => Event::WorkerPosted(Box::new(post)),
            Command::Post(_) => return Err(Refusal::Internal("a worker's name was used twice")),
            Command::Start if self.is_running => {
                return Err(WorkerFault::Running(self.post.occupant.name.clone()).into());
            }
            Command::Start => Event::ProcessIntended,
            Command::Open(id) if self.conversation() != Some(&id) => Event::ConversationOpened(id),
            Command::Log(entry) => Event::WorkerLogged(entry),
            Command::End(why) if self.is_running => Event::ProcessEnded(why),
            Command::Merged(tree) => Event::WorkMerged(tree),
            Command::RemoveWorktree => Event::WorktreeRemoved,
            Command::Recover if self.is_running => Event::ProcessInterrupted,
            Command::Open(_) | Command::End(_) | Command::Recover => return Ok(vec![]),
        }])
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event.clone() {
            Event::WorkerPosted(post) => self.post = *post,
            Event::ProcessIntended => self.is_running = true,
            Event::ConversationOpened(id) => self.conversation = Some(id),
            Event::WorkerLogged(entry) => self.note(stamp, entry),
            Event::ProcessEnded(why) => {
                self.is_running = false;
                self.note(stamp, Entry::Exited(why));
            }
            Event::ProcessInterrupted => {
                self.is_running = false;
                self.note(stamp, Entry::Exited(Some("Marina ended while it ran.".to_owned())));
            }
            Event::WorkMerged(tree) => self.merged.push(tree),
            Event::WorktreeRemoved => (self.post.worktree, self.post.is_removed) = (None, true),
        }
    }

    fn open_work(&self) -> usize {
        self.is_running.into()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::ProcessIntended => 1,
            Self::ProcessEnded(_) | Self::ProcessInterrupted => -1,
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::WorkerLogged(Entry::Told(text) | Entry::Said(text)) => text.blob().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
