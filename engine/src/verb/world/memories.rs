//! A resident's notes, and the pools of notes that everyone shares.

use crate::base::aggregate::Timestamp;
use crate::base::ids::{Label, Name};
use crate::base::text::names;
use crate::verb::fields::{Fault, FromText, first_word, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, older, plain, replies, spoken, view};
use crate::world::pool::{HIGHEST_IMPORTANCE, Kind, Memory, USUAL_IMPORTANCE};

verbs! { MemoryVerb;
    /// Remember something, for yourself; `note list` lists your notes
    Note { text: Note = message("text [importance 1-10]") } -> Remembered | Memories = world("note", OPEN, Records);
    /// Search your notes
    Recall { text: String = message("query") } -> Memories = world("recall", OPEN, Reads);
    /// Remove a note of yours
    Forget { id: u64 = word("id") } -> Forgotten = world("forget", OPEN, Records);
    /// Create a pool of notes that everyone shares
    Create { name: Label = word("name") } -> Pools = world("pool create", OPEN, Records);
    /// List the pools
    Pools -> Pools = world("pool list", OPEN, Reads);
    /// Use a pool; the one named project belongs to your workspace
    Pool { name: Label = word("name"), text: PoolAction = message("add <text> | recall <query> | list | forget <id>") }
        -> Remembered | Memories | Forgotten = world("pool", OPEN, Records);
}

replies! { MemoryReply;
    Remembered { id: u64 },
    Forgotten { id: u64 },
    Memories { memories: Vec<MemoryView>, omitted: usize },
    Pools { pools: Vec<Label> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    pub importance: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PoolAction {
    Add(Note),
    Recall(String),
    List,
    Forget(u64),
}

impl FromText for Note {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let rated = text
            .rsplit_once(" importance ")
            .and_then(|(text, rating)| Some((text, rating.parse::<i64>().ok()?)));
        let (text, rating) = rated.unwrap_or((text, USUAL_IMPORTANCE.into()));
        let importance = u8::try_from(rating).ok().filter(|rating| (1..=HIGHEST_IMPORTANCE).contains(rating));
        let importance = importance
            .ok_or_else(|| Fault::Form(format!("Importance goes from 1 to {HIGHEST_IMPORTANCE}.")))?;
        Ok(Self { text: text.trim().to_owned(), importance })
    }
}

impl FromText for PoolAction {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let (action, rest) = first_word(text);
        match (action.to_lowercase().as_str(), rest.trim()) {
            ("list", "") => Ok(Self::List),
            ("add", text) if !text.is_empty() => Note::from_text(text).map(Self::Add),
            ("recall", query) if !query.is_empty() => Ok(Self::Recall(query.to_owned())),
            ("forget", id) => u64::from_text(id).map(Self::Forget),
            _ => Err(Fault::Form("Say what to do with the pool.".to_owned())),
        }
    }
}

view! {
    MemoryView(memory => &Memory) {
        id: u64 = memory.id,
        author: Name = memory.author.clone(),
        at: Timestamp = memory.at,
        kind: &'static str = match memory.kind {
            Kind::Note => "note",
            Kind::Summary => "summary",
            Kind::Skill(_) => "skill",
        },
        /// A skill's name.
        name: Option<Label> = if let Kind::Skill(name) = &memory.kind { Some(name.clone()) } else { None },
        text: String = memory.text.clone(),
        importance: u8 = memory.importance,
        #[serde(skip)]
        about: String = match &memory.kind {
            Kind::Note => format!("importance {}", memory.importance),
            Kind::Summary => "summary".to_owned(),
            Kind::Skill(name) => format!("skill {name}"),
        },
    }
}

impl MemoryReply {
    pub fn listing(memories: &[Memory], omitted: usize) -> Self {
        Self::Memories { memories: memories.iter().map(MemoryView::of).collect(), omitted }
    }
}

impl Answer for MemoryReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Remembered { id } => plain(format!("Remembered as #{id}.")),
            Self::Forgotten { id } => plain(format!("Forgot #{id}.")),
            Self::Memories { memories, omitted } => {
                older(*omitted).then(Document::rows(memories.iter().map(memory), "Nothing found."))
            }
            Self::Pools { pools } => plain(format!("Pools: {}", names(pools))),
        }
    }
}

fn memory(MemoryView { id, about, author, text, .. }: &MemoryView) -> String {
    spoken(format!("#{id} ({about}, {author})"), text)
}
