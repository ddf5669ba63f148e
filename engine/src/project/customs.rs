//! What a project and its user have set up for coding agents: skills, commands and hooks.

use crate::base::limits;
use crate::project::hooks::Hook;
use crate::project::instructions::{Excerpt, Instruction};
use crate::project::templates::Template;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Templates {
    /// Each name once. The project's come before the user's.
    pub all: Vec<Template>,
    /// The files that could not be used.
    pub faults: Vec<Unused>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    pub all: Vec<Hook>,
    /// Of the project's hooks and the folders of their scripts. It is empty without any.
    pub digest: String,
    /// What the user's own hooks may read of the folders that the fence hides, by absolute paths.
    pub users_files: Vec<String>,
    pub faults: Vec<Unused>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unused {
    /// The name that its place would have given a skill or a command.
    pub name: String,
    pub path: String,
    pub why: String,
}

impl Templates {
    /// An error says why the file of that name was not loaded.
    pub fn find(&self, name: &str) -> Option<Result<&Template, String>> {
        let exact = self.all.iter().find(|own| own.name.eq_ignore_ascii_case(name));
        let broken = || {
            self.faults.iter().find(|own| own.name.eq_ignore_ascii_case(name)).map(Unused::to_string).map(Err)
        };
        exact.or_else(|| self.all.iter().find(|own| own.is_named(name))).map(Ok).or_else(broken)
    }

    /// The skills' names and descriptions for the coder, and what was left out.
    pub fn briefing(&self) -> Vec<Instruction> {
        let (mut text, mut omitted_bytes) = (String::new(), 0);
        for Template { name, description, .. } in self.all.iter().filter(|own| own.is_offered) {
            let line = format!("- {name}: {description}\n");
            if text.len() + line.len() <= limits::SKILL_LIST_BYTES {
                text += &line
            } else {
                omitted_bytes += line.len() as u64
            }
        }
        let list = Instruction {
            path: "the list of skills".to_owned(),
            heading: Some("Skills. When one fits the task, first load it with the action `skill`".to_owned()),
            excerpt: Ok(Excerpt { omitted_bytes, ..Excerpt::of(text.as_bytes(), usize::MAX) }),
        };
        (!text.is_empty())
            .then_some(list)
            .into_iter()
            .chain(self.faults.iter().map(Instruction::from))
            .collect()
    }
}

impl Hooks {
    pub fn needs_trust(&self, trusted: &str) -> bool {
        !self.digest.is_empty() && self.digest != trusted
    }

    /// What the owner types to trust them.
    pub fn short_digest(&self) -> &str {
        self.digest.get(..12).unwrap_or_default()
    }
}

impl From<&Unused> for Instruction {
    fn from(Unused { path, why, .. }: &Unused) -> Self {
        Self::left_out(path.clone(), why.clone())
    }
}

impl std::fmt::Display for Unused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Instruction::from(self).shortfall().unwrap_or_default())
    }
}
