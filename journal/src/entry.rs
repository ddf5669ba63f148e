//! A record as it is stored, the same in sled and in the mirror. These shapes are frozen: bincode
//! decodes a changed one to wrong values without an error.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::blobs::Blobs;
use crate::hash::HASH_BYTES;
use crate::{BlobHash, Error, Record, RecordHash};

/// With larger values sled moves pages to files of its own, which it never syncs.
pub(crate) const MAX_STORED_BYTES: usize = 4096;
/// Covers the hashes, numbers, lengths and tags of a stored record.
const FIXED_FIELD_BYTES: usize = 192;
const MAX_INLINE_REFERENCE_BYTES: usize = 32 * HASH_BYTES;

pub(crate) type PutBlob<'a> = &'a dyn Fn(&[u8]) -> Result<BlobHash, Error>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) seq: u64,
    pub(crate) previous: RecordHash,
    pub(crate) stream: String,
    pub(crate) version: u64,
    pub(crate) actor: String,
    pub(crate) at_ms: i64,
    pub(crate) kind: String,
    pub(crate) boundary: Boundary,
    pub(crate) payload: Content,
    /// The hashes of the blobs that the payload refers to, end to end.
    pub(crate) references: Content,
}

/// Where a record stands in its append: with this, the records alone give back every index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    Continues,
    EndsSettled,
    EndsUnsettled,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    Inline(#[serde(with = "serde_bytes")] Vec<u8>),
    Blob(BlobHash),
    /// What stands in for a payload that was removed. The record keeps the hash that it had, and so its place in the chain.
    Redacted {
        original: RecordHash,
        rest: Box<Content>,
    },
}

impl Entry {
    /// Moves to blob files whatever would take the record past [`MAX_STORED_BYTES`].
    pub(crate) fn shrink(&mut self, blobs: &Blobs) -> Result<(), Error> {
        self.shrink_with(&|bytes| blobs.put(bytes))
    }

    /// The hash covers what was moved, so this rule is as frozen as the shapes: exports rely on it.
    pub(crate) fn shrink_with(&mut self, put: PutBlob) -> Result<(), Error> {
        let names = self.stream.len() + self.actor.len() + self.kind.len();
        let references = self.references.fit(MAX_INLINE_REFERENCE_BYTES, put)?;
        self.payload.fit(MAX_STORED_BYTES - FIXED_FIELD_BYTES - names - references, put)?;
        Ok(())
    }

    /// Makes it stand in for the record that had the hash `original`. Call it after shrinking.
    pub(crate) fn standing_in_for(self, original: RecordHash) -> Entry {
        Entry { payload: Content::Redacted { original, rest: Box::new(self.payload) }, ..self }
    }

    /// The record's hash, and its stored bytes: the hash of its fields, then those.
    pub(crate) fn seal(&self) -> (RecordHash, Vec<u8>) {
        let body = encode(self);
        let hash = RecordHash::of(&body);
        (self.original().unwrap_or(hash), [&hash.0[..], &body].concat())
    }

    /// `None` unless the bytes are exactly one record that matches its hash.
    pub(crate) fn unseal(stored: &[u8]) -> Option<(RecordHash, Entry)> {
        let (hash, body) = stored.split_first_chunk()?;
        let hash = RecordHash(*hash);
        if RecordHash::of(body) != hash {
            return None;
        }
        let entry: Entry = decode(body)?;
        Some((entry.original().unwrap_or(hash), entry))
    }

    fn original(&self) -> Option<RecordHash> {
        if let Content::Redacted { original, .. } = self.payload { Some(original) } else { None }
    }

    /// The record's entry, not yet shrunk.
    pub(crate) fn of(record: &Record) -> Entry {
        let Record { seq, previous, stream, version, actor, at_ms, kind, boundary, payload, blobs, .. } =
            record.clone();
        let (payload, references) = (Content::Inline(payload), Content::references(&blobs));
        Entry { seq, previous, stream, version, actor, at_ms, kind, boundary, payload, references }
    }

    pub(crate) fn into_record(self, hash: RecordHash, blobs: &Blobs) -> Result<Record, Error> {
        let is_redacted = self.original().is_some();
        let Entry { seq, previous, stream, version, actor, at_ms, kind, boundary, .. } = self;
        let payload = self.payload.load(blobs)?;
        let blobs = self.references.load(blobs)?.as_chunks().0.iter().copied().map(BlobHash).collect();
        Ok(Record {
            seq,
            stream,
            version,
            actor,
            at_ms,
            kind,
            payload,
            blobs,
            boundary,
            hash,
            previous,
            is_redacted,
        })
    }
}

impl Content {
    pub(crate) fn references(blobs: &[BlobHash]) -> Content {
        Content::Inline(blobs.iter().flat_map(|hash| hash.0).collect())
    }

    /// Returns the number of bytes left inline.
    fn fit(&mut self, room_bytes: usize, put: PutBlob) -> Result<usize, Error> {
        if let Content::Inline(bytes) = self {
            if bytes.len() <= room_bytes {
                return Ok(bytes.len());
            }
            *self = Content::Blob(put(bytes)?);
        }
        Ok(0)
    }

    fn load(self, blobs: &Blobs) -> Result<Vec<u8>, Error> {
        match self {
            Content::Inline(bytes) => Ok(bytes),
            Content::Blob(hash) => blobs.get(&hash),
            Content::Redacted { rest, .. } => rest.load(blobs),
        }
    }

    pub(crate) fn blob(&self) -> Option<BlobHash> {
        match self {
            Content::Inline(_) => None,
            Content::Blob(hash) => Some(*hash),
            Content::Redacted { rest, .. } => rest.blob(),
        }
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("plain data always encodes")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    // Without a limit a bad length aborts the process. bincode counts integers at their full width.
    let config = bincode::config::standard().with_limit::<{ 2 * MAX_STORED_BYTES }>();
    let (value, used) = bincode::serde::decode_from_slice(bytes, config).ok()?;
    (used == bytes.len()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MAX_NAME_BYTES;

    fn entry() -> Entry {
        Entry {
            seq: 1,
            previous: RecordHash([0xaa; HASH_BYTES]),
            stream: "s".into(),
            version: 2,
            actor: "a".into(),
            at_ms: 300,
            kind: "k".into(),
            boundary: Boundary::EndsUnsettled,
            payload: Content::Inline(vec![7, 8]),
            references: Content::Blob(BlobHash([0xbb; HASH_BYTES])),
        }
    }

    #[test]
    fn the_stored_bytes_of_format_1_do_not_change() {
        let body = format!("01{}0173020161fb5802016b020002070801{}", "aa".repeat(32), "bb".repeat(32));
        let (hash, stored) = entry().seal();
        assert_eq!(hex::encode(&stored), format!("{hash}{body}"));
        assert_eq!(Entry::unseal(&stored), Some((hash, entry())));
    }

    #[test]
    fn a_change_to_any_byte_is_noticed() {
        let (_, stored) = entry().seal();
        for index in 0..stored.len() {
            let mut altered = stored.clone();
            altered[index] ^= 1;
            assert_eq!(Entry::unseal(&altered), None, "byte {index}");
        }
    }

    #[test]
    fn the_widest_records_fit_a_sled_value() {
        let dir = tempfile::tempdir().unwrap();
        let blobs = Blobs::open(dir.path()).unwrap();
        let name = "n".repeat(MAX_NAME_BYTES);
        let room = MAX_STORED_BYTES - FIXED_FIELD_BYTES - 3 * MAX_NAME_BYTES;
        for (payload, references) in [(room, 0), (room - 1024, 1024), (room, 1024), (room, 1056), (9999, 0)] {
            let mut entry = Entry {
                seq: u64::MAX,
                version: u64::MAX,
                at_ms: i64::MIN,
                stream: name.clone(),
                actor: name.clone(),
                kind: name.clone(),
                payload: Content::Inline(vec![255; payload]),
                references: Content::Inline(vec![255; references]),
                ..entry()
            };
            entry.shrink(&blobs).unwrap();
            let entry = entry.standing_in_for(RecordHash([1; HASH_BYTES]));
            let (hash, stored) = entry.seal();
            assert!(stored.len() <= MAX_STORED_BYTES, "{payload} and {references} took {}", stored.len());
            assert_eq!(Entry::unseal(&stored), Some((hash, entry)));
        }
    }
}
