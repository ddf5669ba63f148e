//! Looking around, and talking: to everyone, to one resident, or in a channel.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::ids::{Label, Name};
use crate::base::text::count;
use crate::verb::fields::{Fault, FromText, first_word, from_text, line, message, word};
use crate::verb::help;
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{Namespace, OPEN, Verb, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, quiet, replies, spoken, time};
use crate::world::inbox::Letter;

verbs! { TalkVerb;
    /// Describe the world, or a resident
    Look { resident: Option<String> = word("resident") } -> Look | Resident = world("look", OPEN, Reads).immediate();
    /// List who is here
    Who -> Who = world("who", OPEN, Reads).immediate();
    /// List the world's commands, or explain one
    Help { name: Option<HelpTopic> = line("command") } -> Help | CodeHelp = world("help", OPEN, Reads).immediate();
    /// Speak to everyone who is connected; it is not kept
    Say { text: String = message("message") } -> Said = world("say", OPEN, Records);
    /// Send a message, which waits for a recipient who is away
    Tell { resident: String = word("resident"), text: String = message("message") } -> Told = world("tell", OPEN, Records);
    /// Read your latest messages, or those before one
    Inbox { before: Option<Before> = word("before:<number>") } -> Inbox = world("tell inbox", OPEN, Reads).not_for_agents();
    /// Create a channel and join it
    Create { name: Label = word("name") } -> Membership = world("channel create", OPEN, Records);
    /// Join a channel
    Join { name: Label = word("name") } -> Membership = world("channel join", OPEN, Records);
    /// Leave a channel
    Leave { name: Label = word("name") } -> Membership = world("channel leave", OPEN, Records);
    /// Speak in a channel
    Send { name: Label = word("name"), text: String = message("text") } -> Sent = world("channel send", OPEN, Records);
    /// Read a channel's latest messages
    History { name: Label = word("name"), count: Option<usize> = word("count") } -> ChannelHistory = world("channel history", OPEN, Reads);
    /// List the channels
    Channels -> Channels = world("channel list", OPEN, Reads).aliases(&["channel"]);
}

replies! { TalkReply;
    Look { you: Name, residents: usize, present: usize, channels: usize, open_tasks: usize, crews: usize },
    Resident { resident: Presence, is_here: bool },
    Who { present: Vec<Presence> },
    Help { command: Option<&'static str> },
    Said { text: String },
    Told { to: Name, delivery: Delivery, #[serde(skip)] text: String },
    /// `older` more are kept before these. The reader has now seen every undelivered letter up to `shown_through`.
    Inbox { letters: Vec<Letter>, older: usize, #[serde(skip)] shown_through: u64 },
    Membership { channel: Label, is_member: bool },
    Sent { channel: Label, text: String },
    ChannelHistory { channel: Label, messages: Vec<Spoken> },
    Channels { channels: Vec<Label> },
}

/// The number of a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Before(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub enum HelpTopic {
    /// The first word of some of the world's verbs.
    World(&'static str),
    /// A word that only a `code` verb has, or `code` alone.
    Code(Option<&'static str>),
}

from_text! { text:
    Before => u64::from_text(text.to_lowercase().trim_start_matches("before:")).map(Self);
}

impl FromText for HelpTopic {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let given = text.to_lowercase();
        let word = first_word(&given).0;
        match (Verb::starting_with(Namespace::World, word).next(), given.strip_prefix("code")) {
            (Some(verb), _) => Ok(Self::World(first_word(verb.name).0)),
            (None, Some("")) => Ok(Self::Code(None)),
            (None, rest) => {
                let verb =
                    Verb::named(rest.unwrap_or(&given).trim()).ok_or_else(|| Verb::unknown_command(word))?;
                Ok(Self::Code(Some(verb.name)))
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Presence {
    pub name: Name,
    /// "person" or "agent".
    pub kind: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The recipient's client has shown that it got it.
    Delivered,
    /// The message is on its way to a client, and is sent again until one shows that it got it.
    Sent,
    /// The message waits for the recipient's return.
    Stored,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Spoken {
    pub from: Name,
    pub at: Timestamp,
    pub text: String,
}

impl Answer for TalkReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Look { you, residents, present, channels, open_tasks, crews } => {
                let (residents, channels) = (count(*residents, "resident"), count(*channels, "channel"));
                let (tasks, crews) = (count(*open_tasks, "open task"), count(*crews, "crew"));
                let here = format!("{present} of {residents} here, with {channels}, {tasks} and {crews}");
                Document::of(Tone::Heading, "Marina")
                    .and(Tone::Plain, format!("You are {you}. {here}."))
                    .and(Tone::Quiet, "Try: who | task list | code | help")
            }
            Self::Resident { resident: Presence { name, kind }, is_here } => {
                let (article, place) =
                    (if *kind == "agent" { "an" } else { "a" }, if *is_here { "here" } else { "away" });
                plain(format!("{name} is {article} {kind}, and is {place}."))
            }
            Self::Who { present } => Document::rows(
                present.iter().map(|one| format!("{} ({})", one.name, one.kind)),
                "Nobody is here.",
            ),
            Self::Help { command } => help::of_world(*command),
            Self::Said { text } => plain(spoken("You say", text)),
            Self::Told { to, delivery: Delivery::Delivered, .. } => plain(format!("Delivered to {to}.")),
            Self::Told { to, delivery: Delivery::Stored, .. } => {
                plain(format!("{to} is away, and will get it on returning."))
            }
            Self::Told { to, delivery: Delivery::Sent, .. } => {
                plain(format!("Sent to {to}, whose client has not confirmed it yet. It is kept until then."))
            }
            Self::Inbox { letters, older, .. } => {
                let more = letters.first().filter(|_| *older > 0).map(|first| {
                    format!("{}: tell inbox before:{}", count(*older, "older message"), first.number)
                });
                let rows = letters
                    .iter()
                    .map(|letter| spoken(format!("{}  {}", time(letter.at), letter.from), &letter.text));
                quiet(more.unwrap_or_default()).then(Document::rows(rows, "No messages."))
            }
            Self::Membership { channel, is_member: true } => plain(format!("You are in #{channel}.")),
            Self::Membership { channel, is_member: false } => plain(format!("You left #{channel}.")),
            Self::Sent { channel, text } => plain(spoken(format!("#{channel} you"), text)),
            Self::ChannelHistory { messages, .. } => Document::rows(
                messages.iter().map(|own| spoken(format!("{}  {}", time(own.at), own.from), &own.text)),
                "Nothing has been said there yet.",
            ),
            Self::Channels { channels } => Document::rows(
                channels.iter().map(|name| format!("#{name}")),
                "No channels yet. `channel create <name>` makes one.",
            ),
        }
    }
}
