use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) const HASH_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a hash is 64 hexadecimal digits")]
pub struct ParseHashError;

macro_rules! sha256_type {
    ($(#[$attribute:meta])* $name:ident, $of:vis fn of) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub(crate) [u8; HASH_BYTES]);

        impl $name {
            $of fn of(bytes: &[u8]) -> Self {
                Self(Sha256::digest(bytes).into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = ParseHashError;

            fn from_str(text: &str) -> Result<Self, ParseHashError> {
                hex::FromHex::from_hex(text).map(Self).map_err(|_| ParseHashError)
            }
        }
    };
}

/// The default is what the first record has in place of a predecessor: all zeros.
impl Default for RecordHash {
    fn default() -> Self {
        Self([0; HASH_BYTES])
    }
}

sha256_type! {
    /// The SHA-256 of a blob's content.
    BlobHash, pub fn of
}

sha256_type! {
    /// The SHA-256 of a record's stored bytes, which include the hash of the record before it.
    RecordHash, pub(crate) fn of
}
