//! TOML that knows where each key stands. A fault names the line and the key but never quotes the line, which may
//! hold a secret.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Document, Item, TableLike, Value};

use super::names;
use crate::process::error::OwnFault;
use crate::process::home;

#[derive(Debug, thiserror::Error)]
#[error("{place} {problem}{}", if problem.ends_with('?') { "" } else { "." })]
pub(crate) struct Fault {
    place: String,
    problem: String,
}

impl OwnFault for Fault {}

/// TOML, and what messages call it.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
}

/// A key with its value or table.
pub(super) struct Entry<'a> {
    source: &'a Source<'a>,
    span: Option<Range<usize>>,
    pub(super) path: Vec<String>,
    item: &'a Item,
}

impl<'a> Source<'a> {
    pub(super) fn parse(&self) -> Result<Document<&'a str>, Fault> {
        Document::parse(self.text).map_err(|error| {
            let number = self.line(error.span());
            let line = self.text.lines().nth(number - 1).unwrap_or_default();
            let key = line.split_once('=').map(|(key, _)| key.trim()).filter(|key| is_short_key(key));
            Fault {
                place: format!("{}:{number}: {}", self.name, key.unwrap_or("this line")),
                problem: format!("is not valid TOML: {}", error.message().trim_end()),
            }
        })
    }

    pub(super) fn entries(&'a self, table: &'a dyn TableLike, above: &[String]) -> Vec<Entry<'a>> {
        let entry = |(key, item): (&str, &'a Item)| Entry {
            source: self,
            span: table.key(key).and_then(toml_edit::Key::span),
            path: [above, &[key.to_owned()]].concat(),
            item,
        };
        table.iter().map(entry).collect()
    }

    fn line(&self, span: Option<Range<usize>>) -> usize {
        1 + self.text.bytes().take(span.map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count()
    }
}

fn is_short_key(text: &str) -> bool {
    (1..=40).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c))
}

impl<'a> Entry<'a> {
    /// The last part of the key, as it was written.
    pub(super) fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The same part in its plain spelling, to compare with a name of ours.
    pub(super) fn word(&self) -> String {
        names::plain(self.name())
    }

    pub(super) fn children(&self) -> Result<Vec<Entry<'a>>, Fault> {
        let table = self.item.as_table_like().ok_or_else(|| self.fault("must be a [table]"))?;
        Ok(self.source.entries(table, &self.path))
    }

    /// The value as a variable would hold it.
    pub(super) fn text(&self) -> Result<String, Fault> {
        match self.item.as_value() {
            Some(Value::String(text)) => Ok(text.value().trim().to_owned()),
            Some(Value::Integer(number)) => Ok(number.value().to_string()),
            Some(Value::Float(number)) => Ok(number.value().to_string()),
            Some(Value::Boolean(truth)) => Ok(truth.value().to_string()),
            _ => Err(self.fault("must be one value: text in quotes, a number, true or false")),
        }
    }

    pub(super) fn texts(&self) -> Result<Vec<String>, Fault> {
        let list = self.item.as_array();
        let texts = list.and_then(|list| list.iter().map(|item| item.as_str().map(str::to_owned)).collect());
        texts.ok_or_else(|| self.fault("must be a list of texts in quotes"))
    }

    pub(super) fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault { place: self.place(), problem: problem.into() }
    }

    /// A relative path would mean another folder in each project.
    pub(super) fn folders(&self) -> Result<Vec<String>, Fault> {
        let texts: Option<Vec<&str>> = match self.item.as_array() {
            Some(list) => list.iter().map(Value::as_str).collect(),
            None => self.item.as_str().map(|list| list.split(',').collect()),
        };
        let texts = texts.ok_or_else(|| self.fault("must be a folder in quotes, or a list of them"))?;
        let folder = |text: &str| {
            let path = home::expanded(Path::new(text)).unwrap_or_default();
            let usable = path.to_str().filter(|text| path.is_absolute() && !text.contains(','));
            let why = || {
                self.fault(format!("holds `{text}`, but a folder must start with / or ~/ and have no comma"))
            };
            usable.map(str::to_owned).ok_or_else(why)
        };
        texts.into_iter().map(str::trim).filter(|text| !text.is_empty()).map(folder).collect()
    }

    pub(super) fn place(&self) -> String {
        let parts: Vec<String> = self.path.iter().map(|part| toml_edit::Key::new(part).to_string()).collect();
        format!("{}:{}: {}", self.source.name, self.source.line(self.span.clone()), parts.join("."))
    }
}
