//! Events as bytes. Everything that is stored passes through here, so this is where secrets are kept out.

use marina_engine::aggregate::Fact;
use marina_engine::refusal::Refusal;
use marina_engine::revision::{Revision, unreadable};
use marina_journal::NewEvent;
use memchr::memmem;

/// A shorter key is a placeholder for a local server, such as "none", and masking it would maim ordinary text.
const SHORTEST_SECRET_BYTES: usize = 20;
/// Longer than the fixed prefixes that providers give their keys.
const PIECE_BYTES: usize = 16;

pub(crate) struct Codec {
    secrets: Vec<String>,
}

impl Codec {
    pub(crate) fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET_BYTES && secret.is_ascii());
        Self { secrets }
    }

    /// Masks secrets in `event` too, so that live state equals replayed state.
    pub(crate) fn encode<E: Fact>(&self, event: &mut E) -> Result<NewEvent, Refusal> {
        let mut payload = Revision::CURRENT.encode(event)?;
        if self.mask(&mut payload) {
            *event = decode(&payload)?;
        }
        let blobs =
            event.blobs().into_iter().map(|id| id.0.parse().map_err(unreadable)).collect::<Result<_, _>>()?;
        Ok(NewEvent { kind: event.kind().to_owned(), payload, blobs })
    }

    /// Overwrites each secret with as many stars, which keeps encoded lengths true. Says whether there was one.
    /// A line that was cut may hold only the start or the end of one, so each long enough piece counts.
    pub(crate) fn mask(&self, bytes: &mut [u8]) -> bool {
        let mut spans = Vec::new();
        for secret in self.secrets.iter().map(String::as_bytes) {
            for at in memmem::find_iter(bytes, &secret[..PIECE_BYTES]) {
                spans.push(at..at + bytes[at..].iter().zip(secret).take_while(|(a, b)| a == b).count());
            }
            for end in
                memmem::find_iter(bytes, &secret[secret.len() - PIECE_BYTES..]).map(|at| at + PIECE_BYTES)
            {
                spans.push(
                    end - bytes[..end]
                        .iter()
                        .rev()
                        .zip(secret.iter().rev())
                        .take_while(|(a, b)| a == b)
                        .count()..end,
                );
            }
        }
        spans.iter().for_each(|span| bytes[span.clone()].fill(b'*'));
        !spans.is_empty()
    }

    pub(crate) fn masked(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.mask(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(crate) fn holds_secret(&self, text: &str) -> bool {
        self.mask(&mut text.as_bytes().to_vec())
    }
}

pub(crate) fn decode<E: Fact>(payload: &[u8]) -> Result<E, Refusal> {
    Revision::decode(payload).map(|(event, _)| event)
}
