//! Events as bytes. Everything that is stored passes through here, so this is where secrets are kept out.

use marina_engine::aggregate::Fact;
use marina_engine::refusal::Refusal;
use marina_journal::NewEvent;
use memchr::memmem;

/// A shorter key is a placeholder for a local server, such as "none", and masking it would maim ordinary text.
const SHORTEST_SECRET_BYTES: usize = 20;
/// Without a limit, a damaged length would abort the process.
const EVENT_BYTES: usize = 64 << 20;

pub(crate) struct Codec {
    secrets: Vec<String>,
}

impl Codec {
    pub(crate) fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET_BYTES);
        Self { secrets }
    }

    /// Masks secrets in `event` too, so that live state equals replayed state.
    pub(crate) fn encode<E: Fact>(&self, event: &mut E) -> Result<NewEvent, Refusal> {
        let mut payload = bincode::serde::encode_to_vec(&*event, config()).map_err(unreadable)?;
        if self.mask(&mut payload) {
            *event = decode(&payload)?;
        }
        let blobs =
            event.blobs().into_iter().map(|id| id.0.parse().map_err(unreadable)).collect::<Result<_, _>>()?;
        Ok(NewEvent { kind: event.kind().to_owned(), payload, blobs })
    }

    /// Overwrites each secret with as many stars, which keeps encoded lengths true. Says whether there was one.
    pub(crate) fn mask(&self, bytes: &mut [u8]) -> bool {
        let mut found = false;
        for secret in &self.secrets {
            for at in memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes[at..at + secret.len()].fill(b'*');
                found = true;
            }
        }
        found
    }

    pub(crate) fn holds_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| text.contains(secret))
    }
}

pub(crate) fn decode<E: Fact>(payload: &[u8]) -> Result<E, Refusal> {
    match bincode::serde::decode_from_slice(payload, config()).map_err(unreadable)? {
        (event, read) if read == payload.len() => Ok(event),
        _ => Err(unreadable("bytes are left over")),
    }
}

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<EVENT_BYTES>()
}

fn unreadable(cause: impl std::fmt::Display) -> Refusal {
    Refusal::Journal(format!("an event does not fit its format: {cause}"))
}
