//! Following a participant: what it said and did, and what it was sent.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::ids::{Name, SessionId};
use crate::base::text::in_words;
use crate::verb::action::Action;
use crate::verb::fields::word;
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::team::{Logged, logged};
use crate::verb::wording::{Answer, Document, Tone, older, replies, spoken, time};

verbs! { StreamVerb;
    /// List the coders, workers, agents and residents that you can follow
    List -> Participants = world("stream list", OPEN, Reads).aliases(&["stream"]).immediate().for_screens();
    /// Replay a participant's output, and the messages that it was sent
    Show { participant: String = word("name or session") } -> Stream = world("stream show", OPEN, Reads).immediate().for_screens();
    /// Do `code stop` in a session without selecting it
    Stop { session: String = word("session") } -> Stopped = world("stream stop", OPEN, Records).immediate().for_screens();
}

replies! { StreamReply;
    Participants { participants: Vec<Participant> },
    Stream { stream: Box<Stream> },
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Participant {
    /// What `stream show` takes.
    pub id: String,
    pub name: Name,
    pub kind: ParticipantKind,
    pub about: String,
    pub state: String,
    pub session: Option<SessionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ParticipantKind {
    Coder,
    Worker,
    Agent,
    /// A person, or an agent that runs elsewhere.
    Resident,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Stream {
    pub participant: Participant,
    /// Oldest first, after `omitted` older ones.
    pub entries: Vec<Logged>,
    pub omitted: usize,
    pub deliveries: Vec<Delivered>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivered {
    pub from: Name,
    pub to: Name,
    pub at: Timestamp,
    pub text: String,
    /// Otherwise it still waits in the inbox.
    pub is_delivered: bool,
}

impl Answer for StreamReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Participants { participants } => {
                Document::rows(participants.iter().map(participant), "Nobody is at work yet.")
            }
            Self::Stream { stream: own } => stream(own),
        }
    }
}

pub(super) fn participant(Participant { id, name, kind, about, state, .. }: &Participant) -> String {
    let id = if *id == name.0 { String::new() } else { format!("  ({id})") };
    format!("{name}  {kind}  {}  {about}{id}", in_words(state))
}

fn stream(stream: &Stream) -> Document {
    let deliveries = stream.deliveries.iter().map(|letter| {
        let state = if letter.is_delivered { "delivered" } else { "waiting" };
        spoken(format!("{}  {} to {}, {state}", time(letter.at), letter.from, letter.to), &letter.text)
    });
    Document::of(Tone::Heading, participant(&stream.participant))
        .then(older(stream.omitted))
        .then(Document::rows(stream.entries.iter().map(logged), "No output is recorded."))
        .then(Document::rows(deliveries, ""))
}
