//! Other names for the `code` verbs: those of another tool, and a resident's own. A real verb always wins.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub profile: Profile,
    /// From a word to a verb's name.
    pub aliases: BTreeMap<String, String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    #[default]
    Marina,
    Claude,
    Codex,
    Pi,
}

impl Profile {
    /// Each word with its verb.
    #[rustfmt::skip]
    pub fn aliases(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Marina => &[("note", "steer")],
            Self::Claude => &[
                ("accept", "apply"), ("bash", "shell"), ("open", "read"), ("grep", "search"),
                ("note", "steer"), ("think", "steer"),
            ],
            Self::Codex => &[
                ("accept", "apply"), ("exec", "run"), ("check", "verify"), ("open", "read"),
                ("view", "read"), ("inspect", "files"), ("grep", "search"), ("rg", "search"), ("changes", "diff"),
                ("note", "steer"),
            ],
            Self::Pi => &[
                ("accept", "apply"), ("decline", "reject"), ("proposal", "patch"), ("exec", "run"), ("open", "read"),
                ("grep", "search"), ("changes", "diff"), ("note", "steer"), ("follow", "steer"), ("followup", "steer"),
                ("log", "history"), ("outputs", "artifacts"), ("switch", "resume"),
            ],
        }
    }
}

impl Dialect {
    pub(crate) fn meaning(&self, word: &str) -> Option<&str> {
        let word = word.to_lowercase();
        let of_profile =
            || self.profile.aliases().iter().find(|(alias, _)| *alias == word).map(|(_, verb)| *verb);
        self.aliases.get(&word).map(String::as_str).or_else(of_profile)
    }
}
