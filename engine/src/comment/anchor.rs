//! What a thread is about.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::ids::{ArtifactId, SessionId};
use crate::base::limits::TITLE_CHARS;
use crate::base::refusal::CommentFault;
use crate::base::text::{headline, some_of, without_bom};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// The workspace that its jobs work on.
    pub root: String,
    pub spot: Spot,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spot {
    /// A line comes with its text, by which it can be found once it has moved.
    File {
        path: String,
        line: Option<(u64, String)>,
    },
    Artifact {
        session: SessionId,
        id: ArtifactId,
    },
}

/// A spot as it was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pin {
    /// A path, or an artifact's id.
    pub subject: String,
    pub line: Option<u64>,
    pub words: Option<String>,
    /// Which occurrence of the words, from 1.
    pub nth: Option<usize>,
}

impl Anchor {
    pub(super) fn shares_subject(&self, other: &Self) -> bool {
        match (&self.spot, &other.spot) {
            (Spot::File { path, .. }, Spot::File { path: others, .. }) => {
                self.root == other.root && path == others
            }
            (own, others) => own == others,
        }
    }
}

impl Pin {
    pub fn needs_text(&self) -> bool {
        self.line.is_some() || self.words.is_some()
    }

    /// The pin's place in `text`, which the file at the real path `path` holds.
    pub fn locate(&self, path: String, text: &str) -> Result<Spot, CommentFault> {
        let numbered = (1..).zip(without_bom(text).lines());
        let lines: Vec<(u64, &str)> =
            numbered.filter(|(number, _)| self.line.is_none_or(|line| line == *number)).collect();
        if let (Some(line), []) = (self.line, lines.as_slice()) {
            return Err(CommentFault::NoLine { path, line, lines: text.lines().count() });
        }
        let found = match &self.words {
            Some(words) => Some(self.find(&path, words, &lines)?),
            None => self.line.and(lines.first().copied()),
        };
        Ok(Spot::File { path, line: found.map(|(number, text)| (number, headline(text, TITLE_CHARS))) })
    }

    fn find<'a>(
        &self,
        path: &str,
        words: &str,
        lines: &[(u64, &'a str)],
    ) -> Result<(u64, &'a str), CommentFault> {
        let found: Vec<(u64, &str)> =
            lines.iter().flat_map(|line| line.1.matches(words).map(move |_| *line)).collect();
        let words = headline(words, 60);
        if found.is_empty() {
            let only = self.line.and(lines.first());
            let place = only.map_or(path.to_owned(), |(number, _)| format!("{path}:{number}"));
            let shows = only.map_or(String::new(), |(_, text)| format!(" It reads: {}", headline(text, 120)));
            return Err(CommentFault::NoWords { place, words, shows });
        }
        let nth = self.nth.or((found.len() == 1).then_some(1));
        nth.and_then(|nth| found.get(nth.checked_sub(1)?)).copied().ok_or_else(|| {
            let lines = some_of(&found.iter().map(|(number, _)| number.to_string()).collect::<Vec<_>>());
            CommentFault::WhichWords { path: path.to_owned(), words, count: found.len(), lines }
        })
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line: Some((number, _)) } => write!(f, "{path}:{number}"),
            Self::File { path, line: None } => f.write_str(path),
            Self::Artifact { id, .. } => id.fmt(f),
        }
    }
}
