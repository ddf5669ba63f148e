//! Lenient reading of messages: agents add and drop fields in every release, and that must not stop a turn.

use marina_engine::agents::ledger::Money;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) trait Lenient {
    /// Empty unless it is a string.
    fn text(&self) -> &str;
    /// Empty unless it is an array.
    fn items(&self) -> &[Value];
    /// Zero unless it is a count of a believable size, so that no sum overflows.
    fn count(&self) -> u64;
    fn dollars(&self) -> Option<Money>;
    /// The value as one of a protocol's types, or `None` if it is not one.
    fn typed<T: DeserializeOwned>(&self) -> Option<T>;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self) -> u64 {
        self.as_u64().filter(|count| *count <= u32::MAX.into()).unwrap_or_default()
    }

    fn dollars(&self) -> Option<Money> {
        self.as_f64().map(|dollars| Money((dollars * 1e6).round() as u64))
    }

    fn typed<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self).ok()
    }
}
