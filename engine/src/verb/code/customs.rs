//! Skills, custom commands and hooks.

use crate::base::gate::Gate;
use crate::project::customs::{Hooks, Unused};
use crate::project::hooks::Hook;
use crate::project::templates::Template;
use crate::verb::fields::word;
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, replies, spoken, view};

verbs! { CustomVerb;
    /// List the skills and custom commands
    Skills -> Skills = code("skills", OPEN, Reads).immediate();
    /// Load a skill's instructions
    Skill { name: String = word("name") } -> Skill = code("skill", OPEN, Reads).free_text().tool(&["name"]).targetable();
    /// List the hooks, and whether the project's own are trusted
    Hooks -> Hooks = code("hooks", OPEN, Reads).immediate();
    /// Let the project's hooks run, exactly as `code hooks` has shown them
    Trust { digest: String = word("digest or none") } -> Hooks = code("hooks trust", Some(Gate::Unrestricted), Records);
    /// List the paths and commands that a terminal completes
    Completions -> Completions = code("completions", OPEN, Reads).immediate().for_screens();
}

replies! { CustomReply;
    Skills { commands: Vec<TemplateView>, faults: Vec<String> },
    Skill { name: String, text: String },
    /// `digest` is that of the project's hooks.
    Hooks { hooks: Vec<HookView>, digest: String, faults: Vec<String> },
    Completions { commands: Vec<TemplateView>, project_paths: Vec<String> },
}

view! {
    TemplateView(template => &Template) {
        name: String = template.name.clone(),
        /// `skill` or `command`
        kind: &'static str = if template.folder.is_some() { "skill" } else { "command" },
        description: String = template.description.clone(),
        /// It is empty for one that is built in.
        path: String = template.path.clone(),
    }
}

view! {
    HookView(hook => &Hook, is_trusted => bool) {
        event: String = hook.occasion.to_string(),
        matcher: String = hook.matcher.clone(),
        command: String = hook.command.clone(),
        path: String = hook.file.clone(),
        is_trusted: bool = is_trusted,
    }
}

impl CustomReply {
    pub fn hooks(hooks: &Hooks, trusted: &str) -> Self {
        let view = |hook: &Hook| HookView::of(hook, !(hook.is_projects && hooks.needs_trust(trusted)));
        let (digest, faults) =
            (hooks.short_digest().to_owned(), hooks.faults.iter().map(Unused::to_string).collect());
        Self::Hooks { hooks: hooks.all.iter().map(view).collect(), digest, faults }
    }
}

impl Answer for CustomReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Skills { commands, faults } => {
                let row = |TemplateView { name, kind, description, path }: &TemplateView| {
                    format!("/{name}  {description} ({kind} in {path})")
                };
                let none = "There are no skills or commands. A skill is .agents/skills/<name>/SKILL.md, and a command .claude/commands/<name>.md.";
                Document::rows(commands.iter().filter(|own| !own.path.is_empty()).map(row), none)
                    .and(Tone::Warning, faults.join("\n"))
            }
            Self::Skill { text, .. } => plain(text),
            Self::Hooks { hooks, digest, faults } => {
                let row = |HookView { event, matcher, command, path, is_trusted }: &HookView| {
                    spoken(
                        format!(
                            "{event} {matcher} ({path}{})",
                            if *is_trusted { "" } else { ", not trusted" }
                        ),
                        command,
                    )
                };
                let advice = format!(
                    "To trust those, and the scripts that they name as they are now: code hooks trust {digest}"
                );
                Document::rows(hooks.iter().map(row), "There are no hooks.")
                    .and(Tone::Warning, faults.join("\n"))
                    .maybe(Tone::Warning, hooks.iter().any(|own| !own.is_trusted).then_some(advice))
            }
            Self::Completions { project_paths, .. } => {
                plain(crate::base::text::count(project_paths.len(), "path"))
            }
        }
    }
}
