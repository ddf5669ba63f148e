//! The mind of an agent that wakes on messages: its role, its post and its conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agents::conversation::{Compaction, Conversation};
use crate::agents::transcript::{Message, Turn};
use crate::base::aggregate::{Aggregate, Fact, Stamp};
use crate::base::ids::{Label, Name, SessionId};
use crate::base::limits;
use crate::base::refusal::{AgentFault, Refusal};
use crate::project::instructions::Instruction;
use crate::world::inbox::Letter;

/// The roles that Marina has a prompt for. A new crew gets the first three.
pub const ROLES: [Role; 5] = [
    Role {
        name: "implementer",
        duty: "Make the change, as small as the goal allows. When it is ready, tell the reviewer and the tester.",
    },
    Role {
        name: "reviewer",
        duty: "Read the change against the goal. Report faults, risks and missing cases, each with its file and line. Change nothing unless you are handed the write lock.",
    },
    Role {
        name: "tester",
        duty: "Run the project's checks on the change. Report what passed, what failed and what no test covers. Change nothing unless you are handed the write lock.",
    },
    Role {
        name: "planner",
        duty: "Read the code, and break the goal into small ordered steps. Change nothing.",
    },
    Role {
        name: "researcher",
        duty: "Find out how things work today, and answer with files and lines. Change nothing.",
    },
];

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Role {
    pub name: &'static str,
    pub duty: &'static str,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    /// `None` before it is spawned and once it is stopped.
    charter: Option<Charter>,
    /// While it is stopped: what it was, and what it had said.
    former: Option<(Charter, Vec<Message>)>,
    post: Option<Post>,
    conversation: Conversation,
    /// The number of the latest letter in its conversation.
    heard: u64,
    /// Who gets an answer in plain words.
    correspondent: Option<Name>,
    is_asking: bool,
    requests: u64,
    requests_since_a_person: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charter {
    pub model: String,
    pub role: Option<String>,
    pub goal: Option<String>,
}

/// An agent's place in a crew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub crew: Label,
    pub role: String,
    pub session: Option<SessionId>,
}

#[derive(Debug)]
pub enum Command {
    Spawn(Charter),
    Stop,
    /// Taking or leaving a post starts a new conversation, so nothing passes from one session to another.
    Post(Post),
    /// Leaves its post in this crew, and not one that it has been given since.
    Unpost(Label),
    /// `answerable` is false for a letter from an agent that would answer the answer.
    Hear {
        letter: Letter,
        answerable: bool,
    },
    Ask,
    /// `None` for a request that brought nothing.
    Conclude(Option<Turn>),
    AnswerCall {
        call_id: String,
        text: String,
        is_error: bool,
    },
    Instruct(Vec<Instruction>),
    Compact(Compaction),
    Remind(String),
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    AgentSpawned(Charter),
    AgentStopped,
    AgentPosted(Option<Post>),
    AgentHeard {
        letter: Letter,
        answerable: bool,
    },
    AgentAsked,
    AgentAnswered(Option<Turn>),
    /// Marina died during the request, which is never made again.
    AgentInterrupted,
    AgentCallAnswered {
        call_id: String,
        text: String,
        is_error: bool,
    },
    AgentInstructed(Vec<Instruction>),
    AgentCompacted(Compaction),
    AgentReminded(String),
}

impl Agent {
    pub fn charter(&self) -> Option<&Charter> {
        self.charter.as_ref()
    }

    pub fn post(&self) -> Option<&Post> {
        self.post.as_ref()
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub fn messages(&self) -> &[Message] {
        self.conversation.messages()
    }

    /// Its charter, or the one that it had when it was stopped.
    pub fn last_charter(&self) -> Option<&Charter> {
        self.charter().or(self.former.as_ref().map(|(charter, _)| charter))
    }

    /// Its messages, or those that it had when it was stopped.
    pub fn last_messages(&self) -> &[Message] {
        self.former.as_ref().map_or(self.messages(), |(_, messages)| messages)
    }

    pub fn has_unread(&self) -> bool {
        self.conversation.unread() > 0
    }

    pub fn correspondent(&self) -> Option<&Name> {
        self.correspondent.as_ref()
    }

    /// Model requests, outside the attempts that it worked on.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    fn forget(&mut self) {
        (self.conversation, self.correspondent, self.requests_since_a_person) =
            (Conversation::default(), None, 0);
    }
}

impl Aggregate for Agent {
    const KIND: &'static str = "agent";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::Spawn(charter) => Event::AgentSpawned(charter),
            Command::Stop if self.charter.is_some() => Event::AgentStopped,
            Command::Post(post) if self.post() != Some(&post) => Event::AgentPosted(Some(post)),
            Command::Unpost(crew) if self.post().is_some_and(|post| post.crew == crew) => {
                Event::AgentPosted(None)
            }
            Command::Hear { letter, answerable } if letter.number > self.heard => {
                Event::AgentHeard { letter, answerable }
            }
            Command::Ask if self.charter.is_none() => {
                return Err(AgentFault::Stopped(stamp.by.clone()).into());
            }
            Command::Ask if self.requests_since_a_person >= limits::MODEL_REQUESTS_WITHOUT_A_PERSON => {
                return Err(AgentFault::Resting.into());
            }
            Command::Ask if self.is_asking => return Err(Refusal::Internal("an agent asked twice at once")),
            Command::Ask => Event::AgentAsked,
            Command::Conclude(turn) if self.is_asking => Event::AgentAnswered(turn),
            Command::Instruct(given) if !given.is_empty() => Event::AgentInstructed(given),
            Command::Remind(text) => Event::AgentReminded(text),
            Command::Compact(compaction) => Event::AgentCompacted(compaction),
            Command::Recover if self.is_asking => Event::AgentInterrupted,
            Command::AnswerCall { call_id, text, is_error } if self.conversation.awaits(&call_id) => {
                Event::AgentCallAnswered { call_id, text, is_error }
            }
            _ => return Ok(vec![]),
        }])
    }

    fn evolve(&mut self, event: &Event, _: &Stamp) {
        match event {
            Event::AgentSpawned(charter) => (self.charter, self.former) = (Some(charter.clone()), None),
            Event::AgentStopped => {
                self.former = self.charter.take().map(|charter| (charter, self.messages().to_vec()));
                self.forget();
            }
            Event::AgentPosted(post) => {
                self.post.clone_from(post);
                self.forget();
            }
            Event::AgentHeard { letter, answerable } => {
                // The first message in a post is its task.
                if self.post.is_some() && self.messages().is_empty() && !self.has_unread() {
                    self.conversation.pin(&letter.quoted());
                } else {
                    self.conversation.tell(&letter.quoted());
                }
                self.heard = letter.number;
                if *answerable {
                    self.correspondent = Some(letter.from.clone());
                }
                if letter.from_person {
                    self.requests_since_a_person = 0;
                }
            }
            Event::AgentAsked => {
                self.conversation.begin_request();
                self.is_asking = true;
                self.requests += 1;
                self.requests_since_a_person += 1;
            }
            Event::AgentAnswered(turn) => {
                self.is_asking = false;
                // With no messages, it has left the conversation that the answer belongs to.
                if let Some(turn) = turn.as_ref().filter(|_| !self.messages().is_empty()) {
                    self.conversation.hear(turn);
                }
            }
            Event::AgentInstructed(given) => self.conversation.instruct(given),
            Event::AgentCompacted(compaction) => self.conversation.compact(compaction, None),
            Event::AgentReminded(text) => self.conversation.tell(text),
            Event::AgentInterrupted => self.is_asking = false,
            Event::AgentCallAnswered { call_id, text, is_error } => {
                self.conversation.answer(call_id, text, *is_error)
            }
        }
    }

    fn open_work(&self) -> usize {
        self.is_asking.into()
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::AgentAsked => 1,
            Self::AgentAnswered(_) | Self::AgentInterrupted => -1,
            _ => 0,
        }
    }
}
