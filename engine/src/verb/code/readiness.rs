//! Whether a workspace is ready, as `code doctor` and `code onboard` tell it.

use super::tools::RunnerView;
use crate::base::refusal::Refusal;
use crate::base::text::{count, names};
use crate::isolation::container::Placement;
use crate::project::check::{CheckKind, Confined, NotReady, Project};
use crate::project::instructions::Instruction;
use crate::project::recipe::Recipe;
use crate::project::source::GitState;
use crate::verb::wording::{Document, Tone, plain, view, warning};

#[derive(Clone, Debug)]
pub struct Readiness {
    pub root: String,
    pub git: GitState,
    pub project: Option<Project>,
    /// The saved default, which overrides detection.
    pub recipe: Option<Recipe>,
    /// Why that recipe cannot run.
    pub obstacle: Option<NotReady>,
    pub model: Result<String, Refusal>,
    pub runner: RunnerView,
    pub confined: Confined,
    /// The root's.
    pub instructions: Vec<Instruction>,
}

view! {
    impl Readiness as ReadinessJson(readiness) {
        checks: Option<String> = verification(readiness).ok(),
        checks_problem: Option<String> = verification(readiness).err(),
    }
}

pub(super) fn doctor(readiness: &Readiness) -> Document {
    let Readiness { root, git, project, model, runner, confined, instructions, .. } = readiness;
    let mut problems = Vec::from_iter(runner.problem());
    let git = match git {
        GitState::Repository { branch, has_commits, changed } => {
            let place =
                if *has_commits { branch.as_deref().unwrap_or("detached HEAD") } else { "no commits yet" };
            let state =
                if changed.is_empty() { "clean".to_owned() } else { count(changed.len(), "changed file") };
            format!("Git repository, {place}, {state}")
        }
        GitState::NoRepository => {
            "not a Git repository; Marina keeps its checkpoints in its own home".to_owned()
        }
        GitState::Unavailable { reason } => {
            problems.push(format!("Install Git, which diffs, checkpoints and tasks need: {reason}"));
            "Git unavailable".to_owned()
        }
    };
    let mut document = Document::of(Tone::Heading, format!("Workspace: {root} ({git})"));
    if let Some(project) = project {
        let manager = project.package_manager.as_ref().map(|manager| format!("; package manager: {manager}"));
        let manager = manager.unwrap_or_default();
        document.push(Tone::Plain, format!("Project: {}, by {}{manager}", project.language, project.marker));
        problems.extend(
            project.missing.iter().map(|program| format!("Install `{program}`, which the checks need.")),
        );
    }
    match verification(readiness) {
        Ok(checks) => document.push(Tone::Plain, format!("Verification: {checks}")),
        Err(problem) => problems.push(problem),
    }
    let sources = instructions.iter().map(|instruction| match &instruction.excerpt {
        Ok(excerpt) if excerpt.omitted_bytes > 0 => format!("{} (its start only)", instruction.path),
        Ok(_) => instruction.path.clone(),
        Err(why) => format!("{} (not loaded: {why})", instruction.path),
    });
    let sources = if instructions.is_empty() { "none".to_owned() } else { names(sources) };
    document.push(Tone::Plain, format!("Instructions: {sources}"));
    document = document.then(runner.facts());
    if runner.placement == Placement::Host {
        document = document.then(fence(confined));
    }
    match model {
        Ok(model) => document.push(Tone::Plain, format!("Model: {model}")),
        Err(why) => problems.push(format!("The coder cannot work, though every verb does. {why}")),
    }
    if problems.is_empty() {
        document.and(Tone::Good, "Ready.")
    } else {
        document.and(Tone::Warning, problems.join("\n"))
    }
}

fn fence(confined: &Confined) -> Document {
    match confined {
        Confined::Wholly => plain(
            "Fence: whole. Commands write only to the project, temporary space and caches, read none of your \
             credentials, and reach only loopback, package registries and the hosts in `code rules`.",
        ),
        Confined::Off => warning(
            "Fence: off, by MARINA_CODE_CONFINE. Checks can do all that you can, and each shell command is asked about.",
        ),
        Confined::Partly { why, has_landlock, home_exposed_by } => {
            let checks = match has_landlock {
                true => "Landlock limits where checks write and what they read, but not the network.",
                false => "Checks can do all that you can.",
            };
            let exposed =
                |folder| format!("Checks can reach MARINA_HOME, because it lies in {folder}. Move it.");
            warning(format!(
                "Fence: not whole, since {why}. Each shell command is asked about. {checks} A change to Git's hooks \
                 or settings is put back.\nTo get the rest: on Ubuntu, `sudo sysctl \
                 kernel.apparmor_restrict_unprivileged_userns=0`, or an AppArmor profile that gives marina `userns`; in \
                 Docker, `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`; anywhere, `code \
                 workspace runner container`."
            ))
            .maybe(Tone::Warning, home_exposed_by.as_ref().map(exposed))
        }
    }
}

pub(super) fn onboard(readiness: &Readiness) -> Document {
    doctor(readiness).and(Tone::Heading, "First steps").and(
        Tone::Plain,
        "  code files · code read <path> · code search <query>   look around\n\
        \x20 code verify                                           see whether the checks pass today\n\
        \x20 code do verification:checks -- <task>                 have the coder make a checked change\n\
        \x20 code diff · code status · code revert last            review it, or take it back",
    )
}

/// What `verify` would run, or why that would show nothing.
fn verification(readiness: &Readiness) -> Result<String, String> {
    let detected = readiness.project.iter().flat_map(|project| &project.checks);
    match &readiness.recipe {
        Some(recipe) if recipe.is_whitespace_only() => Err(
            "The saved default recipe checks only whitespace. Name real checks, as in `code recipe save default typecheck then test`.".to_owned(),
        ),
        Some(recipe) if let Some(why) = &readiness.obstacle => {
            Err(format!("The saved default recipe, `{recipe}`, cannot run. {why}"))
        }
        Some(recipe) => Ok(format!("{recipe} (the saved default recipe)")),
        None if detected.clone().any(|check| check.kind == CheckKind::Test) => {
            let commands: Vec<String> = detected.map(ToString::to_string).collect();
            let has_pytest = commands.iter().any(|command| command.contains("-m pytest"));
 let fallback = if has_pytest { "; unittest if pytest is missing" } else { "" };
            Ok(format!("{} (detected{fallback})", commands.join(", then ")))
        }
        None if let Some(why) = readiness.project.as_ref().and_then(|project| project.problem.as_ref()) => Err(why.to_string()),
        None => Err("No tests were detected. Name them with `code recipe save default <command>`.".to_owned()),
    }
}
