//! Memory: a resident's own notes, a shared pool, or what a project's sessions have learnt.

use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::{Label, Name};
use crate::base::limits;
use crate::base::refusal::{PoolFault, Refusal};
use crate::base::relevance;

pub const USUAL_IMPORTANCE: u8 = 5;
pub(crate) const HIGHEST_IMPORTANCE: u8 = 10;
/// The age at which recency counts half.
const HALF_LIFE_MS: f64 = 30.0 * 24.0 * 3_600_000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    /// Oldest first.
    memories: Vec<Memory>,
    last: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// Counts from 1 within a pool.
    pub id: u64,
    pub author: Name,
    pub at: Timestamp,
    pub kind: Kind,
    pub text: String,
    pub importance: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Note,
    Summary,
    Skill(Label),
}

#[derive(Debug)]
pub enum Command {
    /// A skill takes the place of its namesake.
    Remember {
        kind: Kind,
        text: String,
        importance: u8,
    },
    Forget {
        id: u64,
        is_operator: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    Remembered { id: u64, kind: Kind, text: String, importance: u8 },
    Forgotten(u64),
}

impl Pool {
    /// Oldest first.
    pub fn memories(&self) -> &[Memory] {
        &self.memories
    }
}

/// The memories that share a word with `query`, best first: by BM25, then importance, then age.
pub fn recall(memories: Vec<Memory>, query: &str, now: Timestamp) -> Vec<Memory> {
    let texts = memories.iter().map(|memory| match &memory.kind {
        Kind::Skill(name) => format!("{name} {}", memory.text),
        Kind::Note | Kind::Summary => memory.text.clone(),
    });
    let relevances = relevance::scores(texts, query);
    let best = relevances.iter().copied().fold(0.0, f64::max);
    let score = |relevance: f64, memory: &Memory| {
        let recency = 0.5_f64.powf(now.ms_since(memory.at) as f64 / HALF_LIFE_MS);
        let importance = f64::from(memory.importance) / f64::from(HIGHEST_IMPORTANCE);
        0.6 * relevance / best + 0.25 * importance + 0.15 * recency
    };
    let found = relevances.into_iter().zip(&memories).filter(|(relevance, _)| *relevance > 0.0);
    let mut scored: Vec<_> = found.map(|(relevance, memory)| (score(relevance, memory), memory)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then((b.1.at, b.1.id).cmp(&(a.1.at, a.1.id))));
    scored.into_iter().take(limits::RECALLED_MEMORIES).map(|(_, memory)| memory.clone()).collect()
}

impl Aggregate for Pool {
    const KIND: &'static str = "pool";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Remember { kind, text, importance } => {
                let first = |kind: &Kind| self.memories.iter().find(|memory| memory.kind == *kind);
                let namesake = if let Kind::Skill(_) = kind { first(&kind) } else { None };
                // A summary can make way, since its session still has it.
                let is_full = self.memories.len() >= limits::MEMORIES_PER_POOL;
                let displaced = namesake.or_else(|| first(&Kind::Summary).filter(|_| is_full));
                if displaced.is_none() {
                    Refusal::unless_room(
                        self.memories.len(),
                        limits::MEMORIES_PER_POOL,
                        "notes in this pool",
                    )?;
                }
                let remembered = Event::Remembered { id: self.last + 1, kind, text, importance };
                let forgotten = displaced.map(|memory| Event::Forgotten(memory.id));
                Ok(forgotten.into_iter().chain([remembered]).collect())
            }
            Command::Forget { id, is_operator } => {
                match self.memories.iter().find(|memory| memory.id == id) {
                    None => Err(PoolFault::UnknownMemory(id).into()),
                    Some(memory) if is_operator || memory.author == stamp.by => {
                        Ok(vec![Event::Forgotten(id)])
                    }
                    Some(memory) => Err(PoolFault::NotAuthor(memory.author.clone()).into()),
                }
            }
        }
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp) {
        match event.clone() {
            Event::Remembered { id, kind, text, importance } => {
                self.last = id;
                let Stamp { by: author, at } = stamp.clone();
                self.memories.push(Memory { id, author, at, kind, text, importance });
            }
            Event::Forgotten(id) => self.memories.retain(|memory| memory.id != id),
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recall_ranks_by_relevance_then_importance_then_age() {
        const DAY: i64 = 24 * 3_600_000;
        let rows = [
            ("the parser rejects tabs", 5, 0),
            ("the parser rejects tabs", 5, 300),
            ("the parser rejects tabs", 9, 300),
            ("deploys happen on Fridays", 10, 300),
            ("tabs are set in editor_config.toml, like much else", 5, 300),
        ];
        let memory = |(id, (text, importance, day)): (u64, (&str, u8, i64))| Memory {
            id,
            author: Name::system(),
            at: Timestamp(day * DAY),
            kind: Kind::Note,
            text: text.to_owned(),
            importance,
        };
        let memories: Vec<_> = (1..).zip(rows).map(memory).collect();
        let ids = |query| -> Vec<u64> {
            recall(memories.clone(), query, Timestamp(300 * DAY)).iter().map(|memory| memory.id).collect()
        };
        assert_eq!(
            [ids("Parsers tab"), ids("config"), ids("the"), ids("")],
            [vec![3, 2, 1, 5], vec![5], vec![], vec![]]
        );
    }
}
