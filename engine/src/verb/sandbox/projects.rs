//! The projects in a sandbox.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::ids::Label;
use crate::base::refusal::SandboxFault;
use crate::base::text::names;
use crate::isolation::sandbox::Holding;
use crate::verb::fields::{Fault, Given, Group, Param, flag, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, quiet, replies};

verbs! { ProjectVerb;
    /// Start an empty project in the sandbox, and make it the active one
    Init { name: Label = word("name") } -> Projects = code("project init", EXEC, Acts).free_text();
    /// Clone a public repository into the sandbox
    Clone { origin: Origin } -> Projects = code("project clone", EXEC, Acts);
    /// Unpack a .tar.gz as a new project, whole or not at all
    Import { source: String = word("archive artifact or file"), name: Label = word("name") } -> Projects
        = code("project import", EXEC, Acts).free_text();
    /// List the sandbox's projects
    List -> Projects = code("project list", OPEN, Reads).for_agents();
    /// Show the active project's changed files, and whether they were exported
    Status -> Project = code("project status", EXEC, Acts).for_agents();
    /// Show its tracked changes, without marking them exported
    Diff -> ProjectDiff = code("project diff", EXEC, Acts).for_agents();
    /// Make another project the active one, unless this one has unexported work
    Switch { name: Label = word("name") } -> Projects = code("project switch", EXEC, Acts).free_text();
    /// Keep its tracked changes as a patch, or all its files as an archive
    Export { archive: bool = flag("archive") } -> Checked = code("project export", EXEC, Acts).for_agents();
    /// Delete a project; with unexported work, only with `discard`
    Delete { name: Label = word("name"), discard: bool = flag("discard"), confirm: bool = flag("confirm") } -> ProjectsRemoved
        = code("project delete", EXEC, Acts).free_text();
    /// Forget the projects of a sandbox that is gone
    Reconcile -> ProjectsRemoved = code("project reconcile", EXEC, Records);
}

replies! { ProjectReply;
    Projects { projects: Vec<ProjectView> },
    /// `changes` are lines of `git status --short`.
    Project { project: ProjectView, changes: String, is_exported: bool },
    ProjectDiff { diff: String },
    ProjectsRemoved { forgotten: Vec<Label> },
}

/// A public repository, and the name of the project that it becomes.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub url: String,
    pub name: Label,
}

impl Group for Origin {
    fn params() -> Vec<Param> {
        vec![word("https URL").of::<String>("url"), word("name").optional("name")]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let url: String = given.get("url")?;
        let is_plain = |rest: &&str| {
            rest.contains('/') && rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/:%+".contains(c))
        };
        let rest = url.strip_prefix("https://").filter(is_plain).ok_or(SandboxFault::BadUrl)?;
        let last = rest.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let name = given.text("name").unwrap_or_else(|| last.trim_end_matches(".git").replace('.', "-"));
        Ok(Self { name: Label::parse(&name)?, url })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectView {
    pub name: Label,
    pub origin: String,
    pub is_active: bool,
    /// The project's sandbox was replaced.
    pub is_stale: bool,
}

impl ProjectView {
    pub fn all(holding: &Holding) -> impl Iterator<Item = Self> {
        holding.projects.iter().map(|(name, project)| Self {
            name: name.clone(),
            origin: project.origin.clone(),
            is_active: holding.active.as_ref() == Some(name),
            is_stale: !holding.holds(project),
        })
    }
}

impl Answer for ProjectReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Projects { projects } => Document::rows(
                projects.iter().map(project_row),
                "No projects yet. `code project init <name>` starts one.",
            ),
            Self::Project { project, changes, is_exported } => {
                let (tone, state) = if *is_exported {
                    (Tone::Quiet, "No unexported work.")
                } else {
                    (Tone::Warning, "It has unexported work.")
                };
                plain(project_row(project)).and(Tone::Plain, changes).and(tone, state)
            }
            Self::ProjectDiff { diff } if diff.is_empty() => quiet("No tracked file has changed."),
            Self::ProjectDiff { diff } => Document::of(Tone::Diff, diff),
            Self::ProjectsRemoved { forgotten } if forgotten.is_empty() => quiet("No project is stale."),
            Self::ProjectsRemoved { forgotten } => plain(format!("Removed: {}", names(forgotten))),
        }
    }
}

fn project_row(project: &ProjectView) -> String {
    let state = match (project.is_stale, project.is_active) {
        (true, _) => "  stale: `code project reconcile` forgets it",
        (false, true) => "  active",
        (false, false) => "",
    };
    format!("{}  {}{state}", project.name, project.origin)
}
