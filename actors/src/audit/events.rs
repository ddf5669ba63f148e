//! From a record's bytes to its event, by the kind of its stream, and back.

use chrono::{DateTime, NaiveDate, NaiveTime, SecondsFormat};
use marina_engine::base::aggregate::{Aggregate, Fact, Stamp, Timestamp, split_stream};
use marina_engine::base::ids::Name;
use marina_engine::base::revision::Revision;
use marina_engine::session::{self, Session};
use marina_engine::with_aggregate;
use marina_journal::{Audit, Error as JournalError, Record};
use serde_json::{Value, json};

use super::Error;
use crate::runtime::codec;

const UNKNOWN_KIND: &str = "its stream is of no known kind";

/// A record as the log shows it, in the shape that its event had when it was stored.
pub fn describe(record: &Record) -> Result<Value, Error> {
    let revision = revision(record)?;
    let data = if is_lost(record) { None } else { data_of(record, revision)? };
    let mut line = json!({
        "seq": record.seq,
        "at": time(record.at_ms),
        "stream": record.stream,
        "version": record.version,
        "actor": record.actor,
        "type": record.kind,
        "data": data,
        "hash": record.hash.to_string(),
    });
    if revision != Revision::FIRST {
        line["revision"] = revision.number().into();
    }
    if record.is_redacted {
        line["redacted"] = if is_lost(record) { "wholly" } else { "partly" }.into();
    }
    Ok(line)
}

fn data_of(record: &Record, revision: Revision) -> Result<Option<Value>, Error> {
    let event = with_aggregate!(&record.stream, A => {
        let event = event::<A>(record)?;
        revision.during(|| serde_json::to_value(event))
    });
    let event = event.ok_or_else(|| JournalError::unreadable(record.seq, &UNKNOWN_KIND))?;
    let mut event = event.map_err(|cause| JournalError::unreadable(record.seq, &cause))?;
    // serde wraps an event in its variant's name, which `type` gives already.
    let data = event.get_mut(&record.kind).map(Value::take);
    if data.is_none() && event != record.kind {
        return Err(JournalError::unreadable(record.seq, &"its event is not of its type").into());
    }
    Ok(data)
}

/// Whether the record's event was in a blob that was lost, and a redaction has given it up.
pub(super) fn is_lost(record: &Record) -> bool {
    record.is_redacted && record.payload.is_empty()
}

pub(super) fn revision(record: &Record) -> Result<Revision, Error> {
    Revision::of(&record.payload).map_err(|cause| JournalError::unreadable(record.seq, &cause).into())
}

/// The payload that [`describe`] would show as this `data`.
pub(super) fn encode(stream: &str, kind: &str, data: &Value, revision: Revision) -> Result<Vec<u8>, String> {
    fn encode_as<E: Fact>(event: Value, revision: Revision) -> Result<Vec<u8>, String> {
        let event: E = serde_json::from_value(event).map_err(|cause| cause.to_string())?;
        revision.encode(&event).map_err(|cause| cause.to_string())
    }
    with_aggregate!(stream, A => encode_as::<<A as Aggregate>::Event>(json!({kind: data}), revision))
        .unwrap_or_else(|| Err(UNKNOWN_KIND.to_owned()))
}

pub fn record(audit: &Audit, seq: u64) -> Result<Record, Error> {
    let mut last = 0;
    for record in audit.records() {
        let record = record?;
        if record.seq == seq {
            return Ok(record);
        }
        last = record.seq;
    }
    Err(Error::NoRecord { seq, last })
}

/// A stream's state just after record `at`, or now, with the last record that went into it.
pub fn state(audit: &Audit, stream: &str, at: Option<u64>) -> Result<(Value, Record), Error> {
    let state = with_aggregate!(stream, A => {
        replay::<A>(audit, stream, at)?.map(|(state, last)| (serde_json::to_value(state), last))
    });
    let (state, last) = state.flatten().ok_or_else(|| Error::NoStream { stream: stream.to_owned(), at })?;
    Ok((state.map_err(|cause| JournalError::unreadable(last.seq, &cause))?, last))
}

fn replay<A: Aggregate>(audit: &Audit, stream: &str, at: Option<u64>) -> Result<Option<(A, Record)>, Error> {
    let (mut state, mut newest, mut last) = (A::default(), None, 0);
    for record in audit.records() {
        let record = record?;
        last = record.seq;
        if record.stream == stream {
            evolve(&mut state, &record)?;
            newest = Some(record);
        }
        if at == Some(last) {
            break;
        }
    }
    match at {
        Some(seq) if seq != last => Err(Error::NoRecord { seq, last }),
        _ => Ok(newest.map(|record| (state, record))),
    }
}

/// `record` must be the next of `state`'s stream.
pub(super) fn evolve<A: Aggregate>(state: &mut A, record: &Record) -> Result<(), Error> {
    if is_lost(record) {
        return Ok(());
    }
    event::<A>(record).map(|event| state.evolve(&event, &stamp(record)))
}

pub(super) fn stamp(record: &Record) -> Stamp {
    Stamp { by: Name(record.actor.clone()), at: Timestamp(record.at_ms) }
}

/// `None` for a record of any other kind of stream.
pub(super) fn session_event(record: &Record) -> Result<Option<session::Event>, Error> {
    let is_readable = split_stream(&record.stream).0 == Session::KIND && !is_lost(record);
    if is_readable { event::<Session>(record).map(Some) } else { Ok(None) }
}

pub(super) fn event<A: Aggregate>(record: &Record) -> Result<A::Event, Error> {
    let unknown = format_args!("it holds no event that this Marina knows");
    codec::decode(&record.payload).map_err(|_| JournalError::unreadable(record.seq, &unknown).into())
}

/// RFC 3339, in UTC and to the millisecond, so that nothing of the stored time is lost.
pub fn time(at_ms: i64) -> String {
    DateTime::from_timestamp_millis(at_ms)
        .map_or_else(|| at_ms.to_string(), |time| time.to_rfc3339_opts(SecondsFormat::Millis, true))
}

/// Milliseconds since the epoch, from an RFC 3339 time or from a date, which begins in UTC.
pub fn parse_time(text: &str) -> Option<i64> {
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let time = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
    time.or_else(date).map(|time| time.timestamp_millis())
}
