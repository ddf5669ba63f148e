//! Kits: commands packaged as images. These are the rules for their names and sources, for what a
//! [`Descriptor`] may ask, and for the record of each [`job`].

mod agent;
mod descriptor;
mod fields;
mod grants;
pub mod job;
mod lifecycle;
mod network;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub use self::agent::{Context, SessionRequest, Sessions};
pub use self::descriptor::{Descriptor, Recipe};
pub use self::fields::with_environment;
pub use self::grants::{Credential, Grants, Injection, Presentation};
pub use self::lifecycle::{File, Hook, Lifecycle};
pub use self::network::{Network, Pattern, Reach};
use crate::base::text::{headline, without_bom};

pub const JOBS_AT_ONCE: usize = 8;
/// A job that a person starts has depth 1.
pub const JOB_DEPTH: usize = 4;
const NAME_CHARS: usize = 128;
const REFERENCE_BYTES: usize = 400;
const QUOTED_CHARS: usize = 140;
/// `marina` and `all` mean something here. The rest are kept free, so that a `commands.json` suits marsh too.
const RESERVED: [&str; 9] = ["marina", "all", "marsh", "fanout", "collect", "acp", "mcp", "ps", "top"];

/// What a Kit is called by. It is safe as a file's name and as a word of the shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KitName(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A reference that is pinned by digest.
    Image(String),
    /// An absolute path.
    Directory(String),
}

/// The content of `commands.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commands(pub BTreeMap<KitName, Source>);

/// What each job may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub cpus: f64,
    pub memory_mb: u32,
    pub processes: u32,
    pub writable_mb: u32,
    pub output_bytes: u64,
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("`{0}` cannot name a Kit: use 1 to {NAME_CHARS} letters, digits, `_` or `-`, and no `-` first")]
    BadName(String),
    #[error("The name `{0}` is reserved. Choose another")]
    Reserved(String),
    #[error(
        "`{0}` is not pinned by digest. Give REPOSITORY@sha256:<64 hex digits>, or a source directory's absolute path"
    )]
    NotPinned(String),
    #[error("`{0}` is not the name of a repository")]
    BadRepository(String),
    #[error("`{0}` cannot name a service: use lowercase letters, digits and `-`, as in `anthropic`")]
    BadService(String),
    #[error("{0}")]
    Malformed(String),
    #[error("it needs {what}, which Marina cannot enforce{}", .why.map(|why| format!(": {why}")).unwrap_or_default())]
    Unenforceable { what: String, why: Option<&'static str> },
    #[error("it needs {needed}, and {setting} allows {allowed}")]
    OverLimit { needed: String, allowed: String, setting: &'static str },
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Several(Vec<Fault>),
}

impl Fault {
    /// Refuses with every fault, so that one reading is enough to mend them all.
    fn unless_none(faults: Vec<Self>) -> Result<(), Self> {
        if faults.is_empty() { Ok(()) } else { Err(Self::Several(faults)) }
    }
}

impl KitName {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_plain || text.starts_with('-') || !(1..=NAME_CHARS).contains(&text.len()) {
            Err(Fault::BadName(quoted(text)))
        } else if RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(text)) {
            Err(Fault::Reserved(text.to_owned()))
        } else {
            Ok(Self(text.to_owned()))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        if text.starts_with('/') {
            return Ok(Self::Directory(text.to_owned()));
        }
        let is_pin = |digest: &str| {
            let hex = digest.strip_prefix("sha256:");
            hex.is_some_and(|hex| hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit()))
        };
        let pinned =
            text.trim().split_once('@').map(|(repository, digest)| (repository, digest.to_lowercase()));
        let (repository, digest) =
            pinned.filter(|(_, digest)| is_pin(digest)).ok_or_else(|| Fault::NotPinned(quoted(text)))?;
        // An engine reads `dir:/path` and its like as a place on this machine.
        let is_plain = repository.starts_with(|c: char| c.is_ascii_alphanumeric())
            && repository.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:".contains(c))
            && !repository.contains(":/");
        if is_plain && text.len() <= REFERENCE_BYTES {
            Ok(Self::Image(format!("{repository}@{digest}")))
        } else {
            Err(Fault::BadRepository(quoted(repository)))
        }
    }
}

impl Commands {
    /// A fault names its line.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        match without_bom(text) {
            text if text.trim().is_empty() => Ok(Self::default()),
            text => serde_json::from_str(text)
                .map_err(|fault| Fault::Malformed(headline(&fault.to_string(), 400))),
        }
    }

    pub fn to_json(&self) -> String {
        let entries = self.0.iter().map(|(name, source)| (name.to_string(), source.to_string()));
        format!("{:#}\n", serde_json::Value::from_iter(entries))
    }
}

/// By hand, since a map would keep the last of two entries with one name and say nothing.
impl<'de> Deserialize<'de> for Commands {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Commands {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of names and sources")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut entries: M) -> Result<Self, M::Error> {
        while let Some((name, source)) = entries.next_entry::<String, String>()? {
            let name = KitName::parse(&name).map_err(de::Error::custom)?;
            if self.0.insert(name.clone(), Source::parse(&source).map_err(de::Error::custom)?).is_some() {
                return Err(de::Error::custom(format_args!("`{name}` is there twice")));
            }
        }
        Ok(self)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpus: 4.0,
            memory_mb: 8 << 10,
            processes: 4096,
            writable_mb: 10 << 10,
            output_bytes: 256 << 20,
            time: Duration::from_secs(24 * 3600),
        }
    }
}

/// The name under which a secret is kept, and by which a descriptor asks for it.
pub fn service(text: &str) -> Result<String, Fault> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
    if text.len() <= NAME_CHARS && text.split('-').all(is_word) {
        Ok(text.to_lowercase())
    } else {
        Err(Fault::BadService(quoted(text)))
    }
}

fn quoted(text: &str) -> String {
    headline(text, QUOTED_CHARS)
}

impl fmt::Display for KitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Image(text) | Self::Directory(text)) = self;
        text.fmt(f)
    }
}

#[cfg(test)]
mod tests;
