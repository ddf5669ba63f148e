//! Pages of a running world's journal. An index in memory takes in what was appended since the last question, so
//! only the first one reads the whole mirror.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use marina_engine::base::aggregate::{Aggregate, Timestamp, split_stream};
use marina_engine::base::ids::{AttemptId, IntentId};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{head_and_tail, headline};
use marina_engine::session::{EffectOutcome, Event, Session};
use marina_engine::verb::{ChainStatus, JournalReply, Selection, TimelineRow};
use marina_engine::with_aggregate;
use marina_journal::{Record, Records};
use serde_json::{Value, json};

use super::trail::Trail;
use super::uncertain::Doubt;
use super::{Error, events};
use crate::runtime::codec;
use crate::runtime::seams::Store;

const PREVIEW_CHARS: usize = 160;
const SHOWN_ITEMS: usize = 50;
const SHOWN_TEXT_BYTES: usize = 4 << 10;

pub(crate) struct Timeline {
    store: Arc<dyn Store>,
    records: Records,
    /// Record `seq` is at `seq - 1`.
    rows: Vec<Row>,
    names: HashSet<Arc<str>>,
    trail: Trail,
    /// The rows of the intents that have no outcome yet.
    open: HashMap<(Arc<str>, IntentId), usize>,
    chain: ChainStatus,
}

struct Row {
    at_ms: i64,
    stream: Arc<str>,
    version: u64,
    actor: Arc<str>,
    kind: Arc<str>,
    attempt: Option<Arc<str>>,
    doubt: Option<Doubt>,
}

impl Timeline {
    pub(crate) fn open(store: Arc<dyn Store>) -> Result<Self, Refusal> {
        let (rows, names, trail, open, chain) = Default::default();
        Ok(Self { records: store.records()?, store, rows, names, trail, open, chain })
    }

    pub(crate) fn catch_up(&mut self) -> &ChainStatus {
        let mut head = None;
        while self.chain.fault.is_none()
            && let Some(record) = self.records.next()
        {
            match record.map_err(Error::from).and_then(|record| self.take_in(&record).map(|()| record.hash)) {
                Ok(hash) => head = Some(hash),
                Err(fault) => self.chain.fault = Some(fault.to_string()),
            }
        }
        self.chain.records = self.rows.len();
        self.chain.head = head.map(|hash| hash.to_string()).or(self.chain.head.take());
        &self.chain
    }

    pub(crate) fn page(&self, wanted: &Selection) -> Result<JournalReply, Refusal> {
        let is = |wanted: &Option<String>, own: &str| {
            wanted.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(own))
        };
        let is_in = |row: &Row, start: &str| row.attempt.as_ref().is_some_and(|id| id.starts_with(start));
        let of_attempt = |row: &Row| wanted.attempt.as_ref().is_none_or(|start| is_in(row, start));
        let (mut types, mut uncertain, mut matches) = (BTreeSet::new(), 0, Vec::new());
        for (row, seq) in self.rows.iter().zip(1..).filter(|(row, _)| of_attempt(row)) {
            types.insert(&*row.kind);
            uncertain += usize::from(row.doubt == Some(Doubt::Interrupted));
            let is_match = is(&wanted.kind, &row.kind)
                && is(&wanted.actor, &row.actor)
                && (is(&wanted.stream, &row.stream) || is(&wanted.stream, split_stream(&row.stream).0))
                && (row.doubt.is_some() || !wanted.only_uncertain);
            matches.extend(is_match.then_some(seq));
        }
        if let Some(given) = wanted.attempt.as_ref().filter(|_| types.is_empty()) {
            return Err(refused(Error::NoAttempt(headline(given, 60))));
        }
        let below = |seq: u64| matches.partition_point(|own| *own < seq);
        let (start, end) = match (wanted.after, below(wanted.before.unwrap_or(u64::MAX))) {
            (Some(seq), all) => {
                let start = below(seq.saturating_add(1));
                (start, all.min(start + limits::TIMELINE_PAGE_ROWS).max(start))
            }
            (None, end) => (end.saturating_sub(limits::TIMELINE_PAGE_ROWS), end),
        };
        let rows = matches[start..end].iter().map(|seq| Ok(self.read(*seq)?.0));
        Ok(JournalReply::Timeline {
            rows: rows.collect::<Result<_, Refusal>>()?,
            older: start,
            newer: matches.len() - end,
            types: types.into_iter().map(str::to_owned).collect(),
            uncertain,
            chain: self.chain.clone(),
        })
    }

    pub(crate) fn event(&self, seq: u64) -> Result<JournalReply, Refusal> {
        let ((row, data), version) = (self.read(seq)?, self.row(seq)?.version);
        let state = with_aggregate!(&row.stream, A => self.replay::<A>(&row.stream, version)?);
        let state = abridged(state.unwrap_or_default());
        Ok(JournalReply::Event { row: Box::new(row), data: abridged(data), state })
    }

    fn take_in(&mut self, record: &Record) -> Result<(), Error> {
        let event = events::session_event(record)?;
        let attempt = self.trail.attempt_of(&record.stream, event.as_ref()).map(|id| self.name(&id.0));
        let [stream, actor, kind] = [&record.stream, &record.actor, &record.kind].map(|text| self.name(text));
        let doubt = match event {
            Some(Event::EffectIntended { id, .. }) => {
                self.open.insert((stream.clone(), id), self.rows.len());
                Some(Doubt::InFlight)
            }
            Some(Event::EffectEnded { id, outcome }) => {
                if let Some(at) = self.open.remove(&(stream.clone(), id)) {
                    self.rows[at].doubt =
                        (outcome == EffectOutcome::Interrupted).then_some(Doubt::Interrupted);
                }
                None
            }
            _ => None,
        };
        let Record { at_ms, version, .. } = *record;
        self.rows.push(Row { at_ms, stream, version, actor, kind, attempt, doubt });
        Ok(())
    }

    /// The one copy of a name.
    fn name(&mut self, text: &str) -> Arc<str> {
        let name = self.names.get(text).cloned().unwrap_or_else(|| text.into());
        self.names.insert(name.clone());
        name
    }

    fn row(&self, seq: u64) -> Result<&Row, Refusal> {
        let row = usize::try_from(seq).ok().and_then(|seq| self.rows.get(seq.checked_sub(1)?));
        row.ok_or_else(|| refused(Error::NoRecord { seq, last: self.rows.len() as u64 }))
    }

    /// The row of record `seq`, with its event.
    fn read(&self, seq: u64) -> Result<(TimelineRow, Value), Refusal> {
        let Row { at_ms, stream, version, actor, kind, attempt, doubt } = self.row(seq)?;
        let entry = self.store.read(stream, version - 1).next();
        let payload = entry.ok_or(Refusal::Internal("a record is only in the mirror"))??.payload;
        let event = match payload.is_empty() {
            true => None,
            false => with_aggregate!(stream, A => json!(codec::decode::<<A as Aggregate>::Event>(&payload)?)),
        };
        let data = event.and_then(|mut event| event.get_mut(&**kind).map(Value::take)).unwrap_or_default();
        let is_of_session = split_stream(stream).0 == Session::KIND && !payload.is_empty();
        let told = is_of_session.then(|| codec::decode(&payload)).transpose()?.and_then(in_words);
        let preview = told.unwrap_or_else(|| if data.is_null() { String::new() } else { data.to_string() });
        let [stream, actor, kind] = [stream, actor, kind].map(ToString::to_string);
        let (at, attempt) = (Timestamp(*at_ms), attempt.as_ref().map(|id| AttemptId(id.to_string())));
        let preview = headline(&preview, PREVIEW_CHARS);
        let doubt = doubt.map(<&str>::from);
        Ok((TimelineRow { seq, at, stream, actor, kind, attempt, preview, doubt }, data))
    }

    fn replay<A: Aggregate>(&self, stream: &str, version: u64) -> Result<Value, Refusal> {
        let mut state = A::default();
        for (entry, _) in self.store.read(stream, 0).zip(0..version) {
            let entry = entry?;
            codec::evolve(&mut state, &entry.payload, &entry.stamp)?;
        }
        serde_json::to_value(state).map_err(|cause| Refusal::Journal(cause.to_string()))
    }
}

/// For the events whose JSON starts with what matters least.
fn in_words(event: Event) -> Option<String> {
    Some(match event {
        Event::EffectIntended { intent, .. } => intent.to_string(),
        Event::ArtifactRecorded(draft)
        | Event::EffectEnded { outcome: EffectOutcome::Produced(draft), .. } => draft.body.headline(),
        Event::EffectEnded { outcome: EffectOutcome::Answered(turn), .. } => {
            format!("{} answered. {}", turn.model, turn.text)
        }
        Event::EffectEnded { outcome: EffectOutcome::Failed { reason }, .. } => format!("failed: {reason}"),
        Event::EffectEnded { outcome: EffectOutcome::Interrupted, .. } => {
            "interrupted; the outcome is unknown".to_owned()
        }
        Event::AttemptStarted(assignment) => assignment.request,
        Event::AttemptEnded { ending, .. } => ending.reason().unwrap_or("submitted".to_owned()),
        Event::AttemptReviewed { review, .. } => review.to_string(),
        Event::WorkerTold(text) | Event::WorkerBriefed(text) | Event::CallAnswered { text, .. } => text,
        _ => return None,
    })
}

/// Keeps the end of each long list, where the latest is.
fn abridged(value: Value) -> Value {
    match value {
        Value::String(text) => head_and_tail(&text, SHOWN_TEXT_BYTES).into(),
        Value::Array(items) => {
            let omitted = items.len().saturating_sub(SHOWN_ITEMS);
            let mark = (omitted > 0).then(|| format!("[… {omitted} earlier left out]").into());
            mark.into_iter().chain(items.into_iter().skip(omitted).map(abridged)).collect()
        }
        Value::Object(fields) => {
            let omitted = fields.len().saturating_sub(SHOWN_ITEMS);
            let mark = (omitted > 0).then(|| ("…".to_owned(), format!("[{omitted} more left out]").into()));
            let shown = fields.into_iter().take(SHOWN_ITEMS);
            shown.map(|(name, value)| (name, abridged(value))).chain(mark).collect()
        }
        other => other,
    }
}

fn refused(error: Error) -> Refusal {
    Refusal::Declined(format!("In the journal, {error}."))
}
