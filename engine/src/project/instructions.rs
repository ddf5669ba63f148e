//! What a project's own files tell its coders. They are guidance, and grant nothing.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::project::source::ContentHash;

/// In the order in which they are given.
pub const FILE_NAMES: [&str; 3] = ["CLAUDE.md", "AGENTS.md", ".marina.md"];

/// One file, as it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    pub path: String,
    /// Why it was not loaded, if it was not.
    pub excerpt: Result<Excerpt, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// Of the raw bytes that were loaded.
    pub sha256: ContentHash,
    pub loaded_bytes: u64,
    pub omitted_bytes: u64,
}

impl Instruction {
    /// The folder in and under which it applies; empty at the root.
    pub fn scope(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.scope().is_empty() {
            "the whole project".to_owned()
        } else {
            format!("{}/ and below", self.scope())
        };
        write!(f, "Project instructions in {}, for {scope}", self.path)?;
        match &self.excerpt {
            Err(why) => write!(f, ", were not loaded: {why}."),
            Ok(Excerpt { text, loaded_bytes, omitted_bytes: 0, .. }) => {
                write!(f, " ({loaded_bytes} bytes):\n{text}")
            }
            Ok(Excerpt { text, loaded_bytes, omitted_bytes, .. }) => {
                write!(f, " ({loaded_bytes} bytes; read the file for the other {omitted_bytes}):\n{text}")
            }
        }
    }
}
