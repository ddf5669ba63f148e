//! Object ids, computed in process.

use std::fmt;
use std::io::{self, Write};

use sha1::Sha1;
use sha2::{Digest, Sha256};

/// A repository's hash function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Sha1,
    Sha256,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

/// The discriminants are those of the pack format.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Tree = 2,
    Blob = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

pub(crate) enum Hasher {
    Sha1(Sha1),
    Sha256(Sha256),
}

impl Format {
    /// What a repository's `config` file says of it.
    pub(crate) fn config(self) -> &'static str {
        match self {
            Self::Sha1 => "[core]\nrepositoryformatversion = 0\n",
            Self::Sha256 => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        }
    }

    pub(crate) fn hasher(self) -> Hasher {
        match self {
            Self::Sha1 => Hasher::Sha1(Sha1::new()),
            Self::Sha256 => Hasher::Sha256(Sha256::new()),
        }
    }

    /// A hasher that gives an object's id once it has seen the object's `size` bytes.
    pub(crate) fn object_hasher(self, kind: Kind, size: u64) -> Hasher {
        let mut hasher = self.hasher();
        hasher.update(format!("{kind} {size}\0").as_bytes());
        hasher
    }

    pub(crate) fn id(self, kind: Kind, bytes: &[u8]) -> Id {
        let mut hasher = self.object_hasher(kind, bytes.len() as u64);
        hasher.update(bytes);
        hasher.finish()
    }
}

impl Hasher {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha1(hasher) => hasher.update(bytes),
            Self::Sha256(hasher) => hasher.update(bytes),
        }
    }

    pub(crate) fn finish(self) -> Id {
        match self {
            Self::Sha1(hasher) => Id::Sha1(hasher.finalize().into()),
            Self::Sha256(hasher) => Id::Sha256(hasher.finalize().into()),
        }
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Id {
    pub(crate) fn parse(hex: &[u8]) -> Option<Self> {
        use hex::FromHex;
        FromHex::from_hex(hex).map(Self::Sha1).or_else(|_| FromHex::from_hex(hex).map(Self::Sha256)).ok()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Sha1(bytes) => bytes,
            Self::Sha256(bytes) => bytes,
        }
    }

    pub(crate) fn format(&self) -> Format {
        match self {
            Self::Sha1(_) => Format::Sha1,
            Self::Sha256(_) => Format::Sha256,
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.as_bytes()))
    }
}

impl Mode {
    pub(crate) fn parse(octal: &[u8]) -> Option<Self> {
        [Self::File, Self::Executable, Self::Link, Self::Submodule]
            .into_iter()
            .find(|mode| mode.octal().as_bytes() == octal)
    }

    pub(crate) fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    /// Those of a regular file in a copy.
    pub(crate) fn permissions(self) -> u32 {
        if self == Self::Executable { 0o755 } else { 0o644 }
    }

    pub(crate) fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}
