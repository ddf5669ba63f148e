//! Events as bytes. Everything that is stored passes through here, so this is where secrets are kept out.

use std::collections::BTreeSet;

use marina_engine::base::aggregate::{Aggregate, Fact, Stamp};
use marina_engine::base::refusal::{CommandFault, Refusal};
use marina_engine::base::revision::{Revision, unreadable};
use marina_journal::NewEvent;
use memchr::memmem;
use parking_lot::RwLock;
use serde_json::Value;

/// A shorter key is a placeholder for a local server, such as "none", and masking it would maim ordinary text.
const SHORTEST_KEY_BYTES: usize = 20;
/// Longer than the fixed prefixes that providers give their keys.
const PIECE_BYTES: usize = 16;
const PROJECT_SECRETS: usize = 1000;

/// The fields and variants of events that hold words. The rest hold paths, names and commands, which are acted on.
const PROSE: &str = "text request summary reason title note notes goal question description arguments output headline denial \
    provider_blocks Inline Failed Conflict Declined Err Question WorkerBriefed WorkerTold ChannelMessageSent CrewCompleted \
    CrewDispatched";

/// The variants that only tell of a command, which is never run from there. All their text is masked.
const ACCOUNTS: [&str; 8] = ["Run", "Shell", "Output", "Shoot", "Fetch", "Consult", "Probe", "Probed"];

pub(crate) struct Codec {
    /// Marina's own. They are masked wherever they are.
    keys: RwLock<BTreeSet<String>>,
    /// The secrets of the projects. One may be a plain word, such as `postgres`, so they are masked only in
    /// prose and in accounts of commands.
    secrets: RwLock<BTreeSet<String>>,
}

impl Codec {
    pub(crate) fn new(keys: Vec<String>) -> Self {
        let codec = Self { keys: RwLock::default(), secrets: RwLock::default() };
        codec.learn_keys(keys);
        codec
    }

    /// Some become known only later, such as one that a command prints.
    pub(crate) fn learn_keys(&self, keys: Vec<String>) {
        self.keys
            .write()
            .extend(keys.into_iter().filter(|key| key.len() >= SHORTEST_KEY_BYTES && key.is_ascii()));
    }

    /// Adds secrets to mask. One that has left its file is still masked, since it may be lying about elsewhere.
    pub(crate) fn learn(&self, found: Vec<String>) {
        let mut secrets = self.secrets.write();
        for secret in found {
            if secrets.len() < PROJECT_SECRETS {
                secrets.insert(secret);
            }
        }
    }

    /// Masks secrets in `event` too, so that live state equals replayed state.
    pub(crate) fn encode<E: Fact>(&self, event: &mut E) -> Result<NewEvent, Refusal> {
        let mut payload = Revision::CURRENT.encode(event)?;
        if self.may_hold_secret(&payload) {
            let mut fields = serde_json::to_value(&*event).map_err(unreadable)?;
            self.mask_fields("", false, &mut fields);
            *event = serde_json::from_value(fields).map_err(unreadable)?;
            payload = Revision::CURRENT.encode(event)?;
        }
        if overwrite(&mut payload, &*self.keys.read()) {
            *event = decode(&payload)?;
        }
        let blobs =
            event.blobs().into_iter().map(|id| id.0.parse().map_err(unreadable)).collect::<Result<_, _>>()?;
        Ok(NewEvent { kind: event.kind().to_owned(), payload, blobs })
    }

    /// For a text. Says whether it held a secret.
    pub(crate) fn mask(&self, bytes: &mut [u8]) -> bool {
        overwrite(bytes, self.keys.read().iter().chain(&*self.secrets.read()))
    }

    pub(crate) fn masked(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.mask(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(crate) fn holds_secret(&self, text: &str) -> bool {
        self.mask(&mut text.as_bytes().to_vec())
    }

    /// For a command that is stored to be run later. Masked, it would be another command.
    pub(crate) fn require_no_secret(&self, command: &str) -> Result<(), Refusal> {
        if self.holds_secret(command) { Err(CommandFault::HoldsSecret.into()) } else { Ok(()) }
    }

    /// In encoded bytes, a length may look like the letter before a word.
    fn may_hold_secret(&self, payload: &[u8]) -> bool {
        self.secrets.read().iter().map(String::as_bytes).any(|secret| {
            let piece = secret.len().min(PIECE_BYTES);
            let holds = |end| memmem::find(payload, end).is_some();
            holds(&secret[..piece]) || holds(&secret[secret.len() - piece..])
        })
    }

    /// How many runs of stars in `text` are as long as a secret.
    pub(crate) fn masks_in(&self, text: &str) -> usize {
        let secrets = self.secrets.read();
        text.split(|c| c != '*').filter(|run| secrets.iter().any(|secret| secret.len() == run.len())).count()
    }

    fn mask_fields(&self, name: &str, in_account: bool, value: &mut Value) {
        let in_account = in_account || ACCOUNTS.contains(&name);
        match value {
            Value::String(text) if in_account || is_prose(name) => *text = self.masked(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_fields(name, in_account, item)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, field)| self.mask_fields(name, in_account, field))
            }
            _ => {}
        }
    }
}

/// Overwrites each secret with as many stars, which keeps encoded lengths true. Says whether there was one.
/// A line that was cut may hold only the start or the end of one, so each long enough piece counts.
fn overwrite<'a>(bytes: &mut [u8], secrets: impl IntoIterator<Item = &'a String>) -> bool {
    let mut spans = Vec::new();
    for secret in secrets.into_iter().map(String::as_bytes) {
        if secret.len() <= PIECE_BYTES && secret.iter().all(u8::is_ascii_alphabetic) {
            // A plain word is also a part of longer ones, and of paths.
            let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_/".contains(byte);
            let goes_on = |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_some_and(is_in_word);
            let found = memmem::find_iter(bytes, secret).map(|at| at..at + secret.len());
            spans
                .extend(found.filter(|span| !goes_on(span.start.checked_sub(1)) && !goes_on(Some(span.end))));
            continue;
        }
        let piece = if secret.is_ascii() { secret.len().min(PIECE_BYTES) } else { secret.len() };
        for at in memmem::find_iter(bytes, &secret[..piece]) {
            spans.push(at..at + bytes[at..].iter().zip(secret).take_while(|(a, b)| a == b).count());
        }
        for end in memmem::find_iter(bytes, &secret[secret.len() - piece..]).map(|at| at + piece) {
            let same = bytes[..end].iter().rev().zip(secret.iter().rev()).take_while(|(a, b)| a == b);
            spans.push(end - same.count()..end);
        }
    }
    spans.iter().for_each(|span| bytes[span.clone()].fill(b'*'));
    !spans.is_empty()
}

pub(crate) fn is_prose(field: &str) -> bool {
    PROSE.split(' ').any(|prose| prose == field)
}

/// Applies a stored event. A redaction leaves nothing of one that was lost, and then the state stays as it is.
pub(crate) fn evolve<A: Aggregate>(state: &mut A, payload: &[u8], stamp: &Stamp) -> Result<(), Refusal> {
    if !payload.is_empty() {
        state.evolve(&decode(payload)?, stamp);
    }
    Ok(())
}

pub(crate) fn decode<E: Fact>(payload: &[u8]) -> Result<E, Refusal> {
    Revision::decode(payload).map(|(event, _)| event)
}
