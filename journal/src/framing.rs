//! A record as it stands in a file, where damage to it shows.

use crate::entry::MAX_STORED_BYTES;

/// A length before the record and a checksum after it.
pub(crate) const FRAMING_BYTES: usize = 8;

pub(crate) fn frame(stored: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(stored.len() + FRAMING_BYTES);
    frame.extend((stored.len() as u32).to_be_bytes());
    frame.extend(stored);
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

/// The record in the frame that `bytes` begin with, if that frame is whole.
pub(crate) fn unframe(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = Some(u32::from_be_bytes(*length) as usize).filter(|length| *length <= MAX_STORED_BYTES)?;
    let (stored, rest) = rest.split_at_checked(length)?;
    let checksum = u32::from_be_bytes(*rest.first_chunk()?);
    (checksum == crc32fast::hash(&bytes[..bytes.len() - rest.len()])).then_some(stored)
}
