//! Text with meaning attached and no escape codes, which a terminal colours and others print as it is.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// Each is one or more whole lines, without the last line ending.
    pub blocks: Vec<(Tone, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Quiet,
    Good,
    Bad,
    Warning,
    /// A unified diff.
    Diff,
    /// An agent's own words, in Markdown.
    Prose,
}

impl Document {
    pub fn of(tone: Tone, text: impl Into<String>) -> Self {
        Self::default().and(tone, text)
    }

    /// Adds nothing if `text` is empty.
    pub fn push(&mut self, tone: Tone, text: impl Into<String>) {
        let mut text = text.into();
        text.truncate(text.trim_end_matches(['\n', '\r']).len());
        if !text.is_empty() {
            self.blocks.push((tone, text));
        }
    }

    #[must_use]
    pub fn and(mut self, tone: Tone, text: impl Into<String>) -> Self {
        self.push(tone, text);
        self
    }

    #[must_use]
    pub fn then(mut self, other: Self) -> Self {
        self.blocks.extend(other.blocks);
        self
    }

    /// Adds `text` if there is one.
    #[must_use]
    pub fn maybe(self, tone: Tone, text: Option<impl Into<String>>) -> Self {
        self.and(tone, text.map(Into::into).unwrap_or_default())
    }

    /// One plain line for each row, or `otherwise` if there are none.
    pub(in crate::verb) fn rows(rows: impl IntoIterator<Item = String>, otherwise: &str) -> Self {
        let lines: Vec<String> = rows.into_iter().collect();
        if lines.is_empty() {
            Self::of(Tone::Quiet, otherwise)
        } else {
            Self::of(Tone::Plain, lines.join("\n"))
        }
    }
}

impl FromIterator<Self> for Document {
    fn from_iter<I: IntoIterator<Item = Self>>(documents: I) -> Self {
        documents.into_iter().fold(Self::default(), Self::then)
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.blocks.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n"))
    }
}
