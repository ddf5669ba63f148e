//! Sessions, their status and the workspace's readiness.

use super::{Document, Tone, age, attempts, files, time};
use crate::base::aggregate::Timestamp;
use crate::base::ids::SessionId;
use crate::base::limits;
use crate::base::text::{count, headline, in_words, names, some_of};
use crate::isolation::container::Placement;
use crate::project::check::{CheckKind, Confined};
use crate::project::source::{GitState, Landing};
use crate::reply::{Pause, Readiness, Status, Uncertain};
use crate::session::{Ending, Header};

pub(super) fn started(session: &Header) -> Document {
    let Header { id, title, root, .. } = session;
    Document::of(Tone::Plain, format!("Coding session started: {id}\nTitle: {title}\nWorkspace: {root}"))
        .and(Tone::Quiet, "Try: code files | code search <query> | code read <path> | code diff")
}

pub(super) fn list(sessions: &[Header], selected: Option<&SessionId>, now: Timestamp) -> Document {
    let row = |session: &Header| {
        let mark = if Some(&session.id) == selected { '*' } else { ' ' };
        format!(
            "{mark} {}  {:<6}  {}  {}",
            session.id,
            session.phase,
            age(session.started, now),
            session.title
        )
    };
    Document::rows(sessions.iter().map(row), "No sessions yet. `code start [title]` starts one.")
}

pub(super) fn status(status: &Status) -> Document {
    let Header { id, title, root, phase, .. } = &status.session;
    let mut document = Document::of(Tone::Heading, format!("Session {id} ({phase}): {title}"))
        .and(Tone::Plain, format!("Workspace: {root}"));
    if status.placement != Placement::Host {
        document.push(Tone::Plain, format!("Commands run: {}", status.placement));
    }
    document.push(
        Tone::Plain,
        [status.data_roots.lines(), status.placement.data_lines(&status.data_roots)].concat().join("\n"),
    );
    if let Some(attempt) = &status.attempt {
        let given = &attempt.assignment;
        document.push(
            Tone::Plain,
            format!("Task {}: {}", given.task, headline(&given.request, limits::TITLE_CHARS)),
        );
        document.push(
            Tone::Plain,
            format!("Attempt {}: {} · {} · {}", given.id, attempt.status(), given.worker, given.model),
        );
        let review = attempt.review.as_ref().map(|(_, review)| review.to_string());
        document.push(
            Tone::Plain,
            review
                .as_deref()
                .or(status.readiness())
                .map(|state| format!("State: {}", in_words(state)))
                .unwrap_or_default(),
        );
        document.push(Tone::Warning, attempt.ending().and_then(Ending::reason).unwrap_or_default());
        document.push(Tone::Warning, attempts::cut_short(attempt));
        document = document.then(attempt.files.as_deref().map(files::stat).unwrap_or_default());
    }
    document = document.then(attempts::evidence("Verification", &status.evidence));
    if let Some(later) = &status.later_evidence {
        document = document.then(attempts::evidence("Latest checks, outside the attempt", later));
    }
    if let Some(team) = &status.team {
        document.push(Tone::Plain, format!("Crew {}: {}", team.crew, names(&team.members)));
    }
    document.push(
        Tone::Plain,
        status.writer.as_ref().map(|name| format!("Write lock: {name}")).unwrap_or_default(),
    );
    if status.mentions > 0 {
        document.push(Tone::Plain, format!("Jobs from tags: {} (comment list --open)", status.mentions));
    }
    let pause = status.pause.as_ref().map(|pause| match pause {
        Pause::Approval(id) => format!("Paused until {id} is decided: code approval show {id}"),
        Pause::Provider(why) => format!("Waiting to ask the provider again. {why}"),
    });
    document.push(Tone::Warning, pause.unwrap_or_default());
    for pending in &status.running {
        document.push(Tone::Plain, format!("Now: {} is {}", pending.stamp.by, pending.intent));
    }
    for Uncertain { effect, files, leftovers } in &status.uncertain {
        let (by, intent, at) = (&effect.stamp.by, &effect.intent, time(effect.stamp.at));
        document
            .push(Tone::Warning, format!("Outcome unknown: {by} was {intent} at {at} when Marina ended."));
        for (landing, label) in [
            (Landing::Changed, "Changed as intended"),
            (Landing::Unchanged, "As before"),
            (Landing::Neither, "Neither as before nor as intended"),
        ] {
            let paths: Vec<_> =
                files.iter().filter(|(_, now)| *now == landing).map(|(path, _)| path).collect();
            if !paths.is_empty() {
                document.push(Tone::Warning, format!("  {label}: {}", some_of(&paths)));
            }
        }
        if !leftovers.is_empty() {
            document.push(Tone::Warning, format!("  Old or new content, set aside: {}", some_of(leftovers)));
        }
    }
    if status.pending_patches > 0 {
        document.push(Tone::Plain, format!("Patches waiting: {} (code patches)", status.pending_patches));
    }
    document
}

pub(super) fn doctor(readiness: &Readiness) -> Document {
    let Readiness { root, git, project, model, runner, confined, instructions, .. } = readiness;
    let mut problems = Vec::from_iter(super::runner::problem(runner));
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
        let manager = project
            .package_manager
            .as_ref()
            .map(|manager| format!("; package manager: {manager}"))
            .unwrap_or_default();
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
    document = document.then(super::runner::facts(runner));
    match confined {
        _ if runner.placement != Placement::Host => {}
        Confined::Off => document.push(
            Tone::Warning,
            "Confinement: off, by MARINA_CODE_CONFINE. Checks can read and write all that you can.",
        ),
        Confined::Unsupported => {
            document.push(Tone::Warning, "Confinement: none, since this system has no Landlock.")
        }
        Confined::On { home_exposed_by } => {
            document.push(Tone::Plain, "Confinement: checks write only to the working tree, temporary space and caches. Not covered: .git, the network, and reading your other files.");
            let exposure = home_exposed_by
                .as_ref()
                .map(|folder| format!("Checks can reach MARINA_HOME, because it lies in {folder}. Move it."));
            document.push(Tone::Warning, exposure.unwrap_or_default());
        }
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
pub fn verification(readiness: &Readiness) -> Result<String, String> {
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
            let fallback = if commands.iter().any(|command| command.contains("-m pytest")) {
                "; unittest if pytest is missing"
            } else {
                ""
            };
            Ok(format!("{} (detected{fallback})", commands.join(", then ")))
        }
        None if let Some(why) = readiness.project.as_ref().and_then(|project| project.problem.as_ref()) => Err(why.to_string()),
        None => Err("No tests were detected. Name them with `code recipe save default <command>`.".to_owned()),
    }
}
