//! What a project's files and its user's own tell a coder. They are guidance, and grant nothing.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::limits;
use crate::base::revision::{before_2, since_2};
use crate::base::text::decode;
use crate::project::source::ContentHash;

/// In the order in which they are given.
pub const FILE_NAMES: [&str; 5] =
    ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".marina.md"];

/// One file, as it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    pub path: String,
    /// Why it was not loaded, if it was not.
    pub excerpt: Result<Excerpt, String>,
    /// What the coder is told that it is. Without one, it is the project's, for the folder that it lies in.
    #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
    pub heading: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// Of the raw bytes that were loaded.
    pub sha256: ContentHash,
    pub loaded_bytes: u64,
    pub omitted_bytes: u64,
}

impl Excerpt {
    pub fn of(bytes: &[u8], limit_bytes: usize) -> Self {
        let (loaded, omitted) = bytes.split_at(bytes.len().min(limit_bytes));
        Self {
            text: decode(loaded).replace("\r\n", "\n"),
            sha256: ContentHash(format!("{:x}", Sha256::digest(loaded))),
            loaded_bytes: loaded.len() as u64,
            omitted_bytes: omitted.len() as u64,
        }
    }

    /// The words after an `@`, outside code. Most that name no file are a person's or a package's name.
    pub fn imports(&self) -> Vec<String> {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?ms)^ *```.*?^ *```|`[^`\n]*`|(?:^|[\s(])@((?:\\ |[^\s`])+)")
                .expect("the pattern is a constant")
        });
        let words = IMPORT.captures_iter(&self.text).filter_map(|found| found.get(1));
        words
            .map(|word| word.as_str().trim_end_matches(['.', ',', ';', ':', ')']).replace("\\ ", " "))
            .collect()
    }
}

impl Instruction {
    pub fn left_out(path: String, why: String) -> Self {
        Self { heading: Some(format!("The contents of {path}")), path, excerpt: Err(why) }
    }

    /// The heading of a project's file that applies in and under `folder`, which is empty at the root.
    pub fn heading_for(path: &str, folder: &str) -> String {
        let scope =
            if folder.is_empty() { "the whole project".to_owned() } else { format!("{folder}/ and below") };
        format!("Project instructions in {path}, for {scope}")
    }

    /// What the user should know that the coder was not given.
    pub fn shortfall(&self) -> Option<String> {
        let (path, limit) = (&self.path, limits::INSTRUCTION_BYTES >> 10);
        match &self.excerpt {
            Err(why) => Some(format!("Left out {path}: {why}.")),
            Ok(Excerpt { omitted_bytes: 0, .. }) => None,
            Ok(Excerpt { omitted_bytes, .. }) => Some(format!(
                "Left out the last {omitted_bytes} bytes of {path}, which pass the limit ({limit} KiB of instructions)."
            )),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usual =
            || Self::heading_for(&self.path, self.path.rsplit_once('/').map_or("", |(folder, _)| folder));
        f.write_str(&self.heading.clone().unwrap_or_else(usual))?;
        match &self.excerpt {
            Err(why) => write!(f, ". They were not loaded: {why}."),
            Ok(Excerpt { text, loaded_bytes, omitted_bytes: 0, .. }) => {
                write!(f, " ({loaded_bytes} bytes):\n{text}")
            }
            Ok(Excerpt { text, loaded_bytes, omitted_bytes, .. }) => {
                write!(f, " ({loaded_bytes} bytes; read the file for the other {omitted_bytes}):\n{text}")
            }
        }
    }
}
