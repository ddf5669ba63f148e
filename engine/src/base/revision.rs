//! How an event is stored, at each revision of the events' shapes.
//!
//! A payload is the byte `0xFF`, its revision, and the event in bincode. Revision 1 has no such prefix;
//! bincode rejects `0xFF` as a variant's number, so the two cannot be confused. A field that a later
//! revision added takes no bytes in an earlier one, and reads as its default there:
//!
//! ```text
//! #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
//! pub folder: String,
//! ```

use std::cell::Cell;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::refusal::Refusal;

const MARK: u8 = 0xFF;
/// Without a limit, a damaged length would abort the process.
const PAYLOAD_BYTES: usize = 64 << 20;

thread_local! {
    /// serde passes a field no context, so the revision at work is kept here for the length of one call.
    static AT_WORK: Cell<Revision> = const { Cell::new(Revision::CURRENT) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Revision(u8);

impl Revision {
    pub const FIRST: Self = Self(1);
    /// New events are stored at this one. It is also the number of the journal's format.
    pub const CURRENT: Self = Self(2);

    /// `None` if this Marina does not know it.
    pub fn numbered(number: u64) -> Option<Self> {
        u8::try_from(number).ok().map(Self).filter(|found| (Self::FIRST..=Self::CURRENT).contains(found))
    }

    pub fn number(self) -> u64 {
        self.0.into()
    }

    /// Reads a stored event, and says at which revision it was stored.
    pub fn decode<E: DeserializeOwned>(payload: &[u8]) -> Result<(E, Self), Refusal> {
        let (revision, event) = Self::split(payload)?;
        Ok((revision.during(|| from_bytes(event))?, revision))
    }

    pub fn of(payload: &[u8]) -> Result<Self, Refusal> {
        Self::split(payload).map(|(revision, _)| revision)
    }

    pub fn encode(self, event: &impl Serialize) -> Result<Vec<u8>, Refusal> {
        let prefix = if self == Self::FIRST { &[][..] } else { &[MARK, self.0] };
        Ok([prefix, &self.during(|| to_bytes(event))?].concat())
    }

    /// Runs `convert` with every event type in the shape that it had at this revision, in any serde format.
    pub fn during<T>(self, convert: impl FnOnce() -> T) -> T {
        struct Restore(Revision);
        impl Drop for Restore {
            fn drop(&mut self) {
                AT_WORK.set(self.0);
            }
        }
        let _restore = Restore(AT_WORK.replace(self));
        convert()
    }

    fn split(payload: &[u8]) -> Result<(Self, &[u8]), Refusal> {
        let [MARK, number, event @ ..] = payload else { return Ok((Self::FIRST, payload)) };
        let revision = Self::numbered((*number).into()).filter(|revision| *revision != Self::FIRST);
        Ok((revision.ok_or_else(|| unreadable(format!("revision {number} is unknown")))?, event))
    }
}

pub(crate) fn before_2<T>(_: &T) -> bool {
    AT_WORK.get() < Revision(2)
}

pub(crate) fn since_2<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    stored: D,
) -> Result<T, D::Error> {
    if before_2(&()) { Ok(T::default()) } else { T::deserialize(stored) }
}

/// Plain bincode, for a value that no later Marina has to read.
pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>, Refusal> {
    bincode::serde::encode_to_vec(value, config()).map_err(unreadable)
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    match from_first_bytes(bytes)? {
        (value, []) => Ok(value),
        _ => Err(unreadable("bytes are left over")),
    }
}

/// A value and the bytes that follow it.
pub fn from_first_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), Refusal> {
    let (value, read) = bincode::serde::decode_from_slice(bytes, config()).map_err(unreadable)?;
    Ok((value, &bytes[read..]))
}

pub fn unreadable(cause: impl std::fmt::Display) -> Refusal {
    Refusal::Journal(format!("an event does not fit its format: {cause}"))
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<PAYLOAD_BYTES>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Grown {
        first: u8,
        #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
        added: u8,
        last: u8,
    }

    #[test]
    fn an_added_field_takes_no_bytes_before_its_revision() {
        let grown = |added| Grown { first: 7, added, last: 9 };
        assert_eq!(Revision::FIRST.encode(&grown(8)), Ok(vec![7, 9]));
        assert_eq!(Revision::decode(&[7, 9]), Ok((grown(0), Revision::FIRST)));
        assert_eq!(Revision(2).encode(&grown(8)), Ok(vec![0xFF, 2, 7, 8, 9]));
        assert_eq!(Revision::decode(&[0xFF, 2, 7, 8, 9]), Ok((grown(8), Revision(2))));
    }

    #[test]
    fn a_revision_that_was_never_written_is_refused() {
        for number in [0, 1, 200] {
            let expected = unreadable(format!("revision {number} is unknown"));
            assert_eq!(Revision::decode::<Grown>(&[0xFF, number, 7, 9]), Err(expected));
        }
    }
}
