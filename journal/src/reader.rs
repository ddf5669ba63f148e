//! Reads one stream in order. It holds nothing of sled between records, so it never delays closing.

use crate::{Error, Journal, Record};

pub(crate) struct StreamReader {
    journal: Journal,
    stream: String,
    version: u64,
    /// Fixed at the start, and always the end of an append, so that no append is seen in part.
    durable_seq: u64,
    ended: bool,
}

impl StreamReader {
    pub(crate) fn new(journal: Journal, stream: &str, after_version: u64) -> Self {
        let durable_seq = journal.shared.durable.lock().seq;
        StreamReader { journal, stream: stream.to_owned(), version: after_version, durable_seq, ended: false }
    }

    fn read(&mut self) -> Result<Option<Record>, Error> {
        let store = self.journal.shared.store()?;
        let next = store.seq_after(&self.stream, self.version)?;
        let Some(seq) = next.filter(|seq| *seq <= self.durable_seq) else { return Ok(None) };
        let (hash, entry) = store.entry(seq)?;
        self.version += 1;
        if entry.stream != self.stream || entry.version != self.version {
            return Err(store.damaged(format!("stream {} lacks version {}", self.stream, self.version)));
        }
        entry.into_record(hash, &self.journal.shared.blobs).map(Some)
    }
}

impl Iterator for StreamReader {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let item = self.read().transpose();
        if let Some(Err(damage @ Error::Damaged { .. })) = &item {
            self.journal.shared.stopped_by.lock().get_or_insert_with(|| damage.clone());
        }
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}
