//! `lifecycle@1`: the files that are written and the commands that run before a Kit's program starts.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::{malformed, typed};
use super::{Fault, quoted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lifecycle {
    pub install: Vec<Hook>,
    pub files: Vec<File>,
    pub startup: Vec<Hook>,
    /// Further arguments for a call that has a terminal, and none of its own.
    pub interactive: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    command: Command,
    /// The variables that it sees, besides the usual few.
    #[serde(default)]
    pub env: Vec<String>,
    #[serde(default, deserialize_with = "typed")]
    pub background: bool,
    pub description: Option<String>,
    /// A job has one user, who runs every hook.
    #[serde(rename = "user")]
    _user: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a line of the shell, or a list of words")]
enum Command {
    Script(String),
    Words(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub path: String,
    #[serde(default)]
    pub content: String,
    mode: Option<String>,
    #[serde(default, deserialize_with = "typed")]
    overwrite: Option<bool>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

impl Lifecycle {
    /// Each group of a descriptor may have a lifecycle, and they follow one another.
    pub(super) fn append(&mut self, more: Self) -> Result<(), Fault> {
        if more.install.iter().chain(&more.startup).any(|hook| hook.words().is_empty()) {
            return Err(malformed("a hook has no command"));
        }
        for file in more.files {
            file.mode()?;
            if !file.path.starts_with(['/', '$']) || self.files.iter().any(|other| other.path == file.path) {
                let path = quoted(&file.path);
                return Err(malformed(format!("the file `{path}` needs an absolute path of its own")));
            }
            self.files.push(file);
        }
        self.install.extend(more.install);
        self.startup.extend(more.startup);
        self.interactive.extend(more.interactive);
        Ok(())
    }
}

impl Hook {
    pub fn words(&self) -> Vec<&str> {
        match &self.command {
            Command::Script(script) => vec!["sh", "-c", script],
            Command::Words(words) => words.iter().map(String::as_str).collect(),
        }
    }
}

impl File {
    pub fn mode(&self) -> Result<Option<u32>, Fault> {
        let octal = |mode: &String| {
            let bits = u32::from_str_radix(mode, 8).ok().filter(|bits| *bits <= 0o7777);
            bits.ok_or_else(|| malformed(format!("`{}` is not a mode such as 0644", quoted(mode))))
        };
        self.mode.as_ref().map(octal).transpose()
    }

    pub fn overwrites(&self) -> bool {
        self.overwrite.unwrap_or(true)
    }
}
