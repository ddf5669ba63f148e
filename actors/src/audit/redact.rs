//! Removing content from a journal, on the record.
//!
//! An event keeps its names, numbers and paths, so that the world can still be rebuilt, and loses its words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;

use marina_engine::base::aggregate::{Aggregate, Fact, split_stream};
use marina_engine::base::revision::Revision;
use marina_engine::world::redaction::{Event, Redactions};
use marina_journal::{Append, BlobHash, Error as JournalError, Found, NewEvent, Record, Redaction};
use serde_json::{Value, json};

use super::{Error, events};
use crate::OWNER;
use crate::runtime::codec;

const MARK: &str = "[redacted]";
/// Beside its prose, the fields and variants of an event that hold what someone typed.
const TYPED: &str = "argv line source url layout body Command Run Fetch Consult";

#[derive(Clone, Copy)]
pub enum Target {
    Record(u64),
    Blob(BlobHash),
}

pub struct Redacted {
    /// As they are now.
    pub records: Vec<Record>,
    pub blobs: Vec<BlobHash>,
    /// The number of the record that tells of this.
    pub note: u64,
}

/// A blob goes from every record that cites it. A record's own blobs go with it.
pub fn redact(dir: &Path, target: Target, reason: String) -> Result<Redacted, Error> {
    let journal = Redaction::begin(dir)?;
    let mut blobs = match target {
        Target::Blob(hash) => BTreeSet::from([hash]),
        Target::Record(seq) => blobs_of(&journal, seq)?,
    };
    let (mark, stream) = (journal.put_blob(MARK.as_bytes())?, format!("{}/main", Redactions::KIND));
    blobs.remove(&mark);
    let (mut substitutes, mut version, mut old_payloads) = (BTreeMap::new(), 0, Vec::new());
    for found in journal.records() {
        let Found { record, payload_blob } = found?;
        version += u64::from(record.stream == stream);
        let loses_words = matches!(target, Target::Record(seq) if seq == record.seq)
            || payload_blob.is_some_and(|own| blobs.contains(&own));
        if loses_words || record.blobs.iter().any(|cited| blobs.contains(cited)) {
            let rest = rest_of(&record, loses_words, &blobs, mark)?;
            if rest.payload == record.payload && !rest.payload.is_empty() || record.stream == stream {
                return Err(Error::NothingToRedact(record.seq));
            }
            old_payloads.extend(payload_blob);
            substitutes.insert(record.seq, rest);
        }
    }
    if let Target::Blob(hash) = target
        && substitutes.is_empty()
        && !journal.has_blob(&hash)
    {
        return Err(Error::NoBlob(hash));
    }
    blobs.extend(old_payloads);
    let event = Event::Redacted {
        records: substitutes.values().map(|record| (record.seq, record.fingerprint().to_string())).collect(),
        blobs: blobs.iter().map(ToString::to_string).collect(),
        reason,
    };
    let payload = Revision::CURRENT.encode(&event).map_err(|cause| JournalError::unreadable(0, &cause))?;
    let note = Append {
        stream,
        expected_version: version,
        actor: OWNER.to_owned(),
        at_ms: chrono::Utc::now().timestamp_millis(),
        events: vec![NewEvent { kind: event.kind().to_owned(), payload, blobs: Vec::new() }],
        unsettled: false,
    };
    let blobs = Vec::from_iter(blobs);
    let note = journal.finish(&substitutes, note, &blobs)?;
    Ok(Redacted { records: substitutes.into_values().collect(), blobs, note })
}

fn blobs_of(journal: &Redaction, seq: u64) -> Result<BTreeSet<BlobHash>, Error> {
    let mut last = 0;
    for found in journal.records() {
        let Found { record, payload_blob } = found?;
        if record.seq == seq {
            return Ok(record.blobs.into_iter().chain(payload_blob).collect());
        }
        last = record.seq;
    }
    Err(Error::NoRecord { seq, last })
}

/// The record with `mark` in place of each of `blobs`, and perhaps without its words.
fn rest_of(
    record: &Record,
    loses_words: bool,
    blobs: &BTreeSet<BlobHash>,
    mark: BlobHash,
) -> Result<Record, Error> {
    let cited = record.blobs.iter().map(|own| if blobs.contains(own) { mark } else { *own }).collect();
    let mut rest = Record { blobs: cited, is_redacted: true, ..record.clone() };
    if record.payload.is_empty() {
        return Ok(rest);
    }
    let (mut data, revision) = (events::describe(record)?["data"].take(), events::revision(record)?);
    for (pointer, name, text) in texts(&data, String::new(), &record.kind) {
        let replacement = match name.as_str() {
            _ if text.parse().is_ok_and(|hash| blobs.contains(&hash)) => json!(mark.to_string()),
            _ if !loses_words || text.is_empty() => continue,
            // Both go back to the model, which takes only JSON there.
            "arguments" => json!("{}"),
            "provider_blocks" => Value::Null,
            name if codec::is_prose(name) || TYPED.split(' ').any(|typed| typed == name) => json!(MARK),
            _ => continue,
        };
        let mut changed = data.clone();
        changed.pointer_mut(&pointer).into_iter().for_each(|place| *place = replacement.clone());
        // Some fields of those names hold one of a few fixed words, which then stays.
        if let Ok(payload) = events::encode(&record.stream, &record.kind, &changed, revision) {
            (data, rest.payload) = (changed, payload);
        }
    }
    Ok(rest)
}

/// Every string in `value`, with its JSON pointer and the name of its field.
fn texts(value: &Value, pointer: String, name: &str) -> Vec<(String, String, String)> {
    match value {
        Value::String(text) => vec![(pointer, name.to_owned(), text.clone())],
        Value::Array(items) => {
            let of_item = |(at, item)| texts(item, format!("{pointer}/{at}"), name);
            items.iter().enumerate().flat_map(of_item).collect()
        }
        Value::Object(fields) => {
            let inner = |name: &str| format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
            fields.iter().flat_map(|(name, field)| texts(field, inner(name), name)).collect()
        }
        _ => Vec::new(),
    }
}

/// Follows a history, and requires that each redacted record is as a redaction on the record left it.
#[derive(Default)]
pub(super) struct RedactionCheck {
    found: BTreeMap<u64, String>,
    noted: Redactions,
}

impl RedactionCheck {
    pub(super) fn see(&mut self, record: &Record) -> Result<(), Error> {
        if record.is_redacted {
            self.found.insert(record.seq, record.fingerprint().to_string());
        } else if split_stream(&record.stream).0 == Redactions::KIND {
            events::evolve(&mut self.noted, record)?;
        }
        Ok(())
    }

    /// The numbers of the redacted records.
    pub(super) fn finish(self) -> Result<Vec<u64>, Error> {
        if let Some((&seq, _)) = self.found.iter().find(|(seq, left)| self.noted.0.get(seq) != Some(left)) {
            let fault = "was changed, and no redaction on the record says so".into();
            return Err(JournalError::BadRecord { seq, fault }.into());
        }
        Ok(self.found.into_keys().collect())
    }
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let blob = text.parse().map(Self::Blob).ok();
        blob.or(text.parse().map(Self::Record).ok()).ok_or("give a record's number, or a blob's SHA-256")
    }
}
