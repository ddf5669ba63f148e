//! What outlasts a session: skills, workspaces and profiles.

use std::collections::BTreeMap;

use crate::base::ids::Label;
use crate::base::text::names;
use crate::verb::code::CodeVerb;
use crate::verb::fields::{Fault, choice, from_text, line, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{EXEC, OPEN, Verb, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, replies};
use crate::world::dialect::Profile;

verbs! { SetupVerb;
    /// List the project's skills
    Skills -> Memories = code("skill list", OPEN, Reads).for_agents();
    /// Teach later attempts in this project something
    AddSkill { name: Label = word("name"), text: String = message("text") } -> Remembered = code("skill add", EXEC, Records).for_agents();
    /// Forget a skill
    DeleteSkill { name: Label = word("name") } -> Forgotten = code("skill delete", EXEC, Records);
    /// List the workspace roots, and where your new sessions open
    Workspaces -> Workspaces = code("workspace list", OPEN, Reads).aliases(&["workspace"]);
    /// Find likely projects under the roots
    Discover -> Discovered = code("workspace discover", OPEN, Reads);
    /// Choose where your new sessions open
    UseWorkspace { path: String = line("path") } -> Workspaces = code("workspace use", OPEN, Records);
    /// Show a profile's aliases and your own
    Profile { profile: Option<Profile> = word("marina|claude|codex|pi") } -> Profile
        = code("profile help", OPEN, Reads).aliases(&["profile"]).anywhere();
    /// Speak another tool's dialect
    UseProfile { profile: Profile = word("marina|claude|codex|pi") } -> Profile = code("profile use", OPEN, Records).anywhere();
    /// Give a verb another name, or with no verb take that name away
    Alias { name: Alias = word("word"), verb: Option<CodeVerb> = line("verb") } -> Profile = code("profile alias", OPEN, Records).anywhere();
}

replies! { SetupReply;
    Workspaces { roots: Vec<String>, chosen: String },
    Discovered { projects: Vec<String> },
    Profile { profile: Profile, is_in_use: bool, aliases: BTreeMap<String, String> },
}

/// A word that is no verb's name.
#[derive(Clone, Debug, PartialEq)]
pub struct Alias(pub String);

from_text! { text:
    Profile => choice(text);
    Alias => match Label::parse(text)?.0 {
        word if Verb::named(&word).is_some() || word == "code" => Err(Fault::Form(format!("`{word}` is a verb already."))),
        word => Ok(Self(word)),
    };
}

impl Answer for SetupReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Workspaces { roots, chosen } => {
                plain(format!("Roots: {}\nYour new sessions open in {chosen}", names(roots)))
            }
            Self::Discovered { projects } => {
                Document::rows(projects.iter().cloned(), "No project was found under the roots.")
            }
            Self::Profile { profile, is_in_use, aliases } => Document::of(
                Tone::Heading,
                format!("Profile {profile}{}", if *is_in_use { " (in use)" } else { "" }),
            )
            .then(Document::rows(aliases.iter().map(|(word, verb)| format!("  {word} → {verb}")), "")),
        }
    }
}
