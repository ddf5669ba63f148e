//! Where a session stands, and whether its workspace is ready.

use super::sessions::SessionView;
use super::tools::RunnerView;
use crate::base::aggregate::{Stamp, Timestamp};
use crate::base::ids::{ApprovalId, Name};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::{count, headline, in_words, names, some_of};
use crate::isolation::container::Placement;
use crate::project::check::{CheckKind, Confined, NotReady, Project};
use crate::project::instructions::Instruction;
use crate::project::recipe::Recipe;
use crate::project::source::{DataRoots, GitState, Landing};
use crate::session::{
    Assignment, Attempt, Ending, Evidence, EvidenceState, Header, Intent, Pending, Review, Session, Team,
};
use crate::verb::row::Reach::Reads;
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::evidence::AssessmentJson;
use crate::verb::wording::{Answer, Document, Tone, diffs, evidence, replies, time, view};

verbs! { StatusVerb;
    /// Show the session, its latest attempt and whether its checks still hold
    Status -> Status = code("status", OPEN, Reads).immediate().targetable();
    /// Show what happened in the session
    History -> History = code("history", OPEN, Reads).targetable();
    /// Check that the workspace is ready
    Doctor -> Doctor = code("doctor", OPEN, Reads);
    /// Describe the project and suggest first steps
    Onboard -> Onboard = code("onboard", OPEN, Reads);
}

replies! { StatusReply;
    Status(Box<Status>),
    History { history: Vec<Happening> },
    Doctor(Box<Readiness>),
    Onboard(Box<Readiness>),
}

#[derive(Clone, Debug)]
pub struct Status {
    pub session: Header,
    pub placement: Placement,
    pub data_roots: DataRoots,
    pub attempt: Option<Attempt>,
    /// For that attempt, or without one for the session's latest verification.
    pub evidence: Evidence,
    /// The session's latest verification, when it is not the attempt's.
    pub later_evidence: Option<Evidence>,
    pub running: Vec<Pending>,
    pub pause: Option<Pause>,
    pub uncertain: Vec<Uncertain>,
    pub pending_patches: usize,
    /// The world's jobs from tags that wait or run.
    pub mentions: usize,
    pub team: Option<Team>,
    pub writer: Option<Name>,
}

/// An effect that a crash cut short. For a write, with what is on disk now.
#[derive(Clone, Debug)]
pub struct Uncertain {
    pub effect: Pending,
    pub files: Vec<(String, Landing)>,
    /// Temporary files that it left.
    pub leftovers: Vec<String>,
}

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

/// What a session is doing, in a word or two. The source is not read again for it, as it is for a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Ready,
    Working,
    ChecksRunning,
    PausedForApproval,
    WaitingForTheProvider,
    BudgetSpent,
    NeedsAttention,
    ReadyForReview,
    Approved,
    Rejected,
    AcceptedUnverified,
}

/// Why an agent does nothing for now. Its task is not over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    Approval(ApprovalId),
    /// With what the provider said.
    Provider(String),
}

impl Activity {
    pub fn of(session: &Session, is_busy: bool, pause: Option<&Pause>) -> Self {
        match pause {
            Some(Pause::Approval(_)) => return Self::PausedForApproval,
            Some(Pause::Provider(_)) => return Self::WaitingForTheProvider,
            None if session.pending().values().any(is_check) => return Self::ChecksRunning,
            None if is_busy => return Self::Working,
            None => {}
        }
        let Some(attempt) = session.attempts().last().filter(|attempt| !attempt.is_undone) else {
            return Self::Ready;
        };
        match (attempt.review.as_ref().map(|(_, review)| review), attempt.ending()) {
            (Some(Review::Approved(_)), _) => Self::Approved,
            (Some(Review::Rejected), _) => Self::Rejected,
            (Some(Review::AcceptedUnverified { .. }), _) => Self::AcceptedUnverified,
            _ if attempt.forced.is_some() => Self::BudgetSpent,
            (_, Some(Ending::Cancelled { .. })) => Self::Ready,
            _ if !attempt.met_contract() => Self::NeedsAttention,
            _ if attempt.assignment.contract.verification.is_some() => Self::ReadyForReview,
            _ => Self::Ready,
        }
    }
}

impl Status {
    /// Where an attempt that must be verified stands, until it is reviewed.
    pub fn readiness(&self) -> Option<&'static str> {
        let attempt = self.attempt.as_ref().filter(|attempt| attempt.review.is_none())?;
        attempt.assignment.contract.verification?;
        Some(match (attempt.ending(), self.evidence.state) {
            (None, _) if self.running.iter().any(is_check) => "checks_running",
            (None, EvidenceState::Missing | EvidenceState::Stale) => "verification_required",
            (None, EvidenceState::Passed) => "ready_to_submit",
            (Some(Ending::Submitted { .. }), _) if self.evidence.is_verified() => "ready_for_review",
            _ => "needs_attention",
        })
    }
}

fn is_check(pending: &Pending) -> bool {
    matches!(pending.intent, Intent::Verify { .. } | Intent::Prove)
}

view! {
    impl Status as StatusJson(status) {
        #[serde(flatten)]
        assessment: AssessmentJson = AssessmentJson::of(status.attempt.as_ref(), &status.evidence),
        session: SessionView = SessionView::of(&status.session),
        data_roots: DataRoots = status.data_roots.clone(),
        readiness: Option<&'static str> = status.readiness(),
        uncertain: Vec<UncertainJson> = status.uncertain.iter().map(UncertainJson::of).collect(),
        latest_checks: Option<String> = status.later_evidence.as_ref().map(|later| later.state.to_string()),
    }
}

view! {
    UncertainJson(uncertain => &Uncertain) {
        action: String = uncertain.effect.intent.to_string(),
        files: Vec<LandingJson> = uncertain.files.iter().map(LandingJson::of).collect(),
        leftovers: Vec<String> = uncertain.leftovers.clone(),
    }
}

view! {
    LandingJson((path, now) => &(String, Landing)) {
        path: String = path.clone(),
        now: String = now.to_string(),
    }
}

view! {
    impl Readiness as ReadinessJson(readiness) {
        checks: Option<String> = verification(readiness).ok(),
        checks_problem: Option<String> = verification(readiness).err(),
    }
}

view! {
    Happening((stamp, text) => &(Stamp, String)) {
        at: Timestamp = stamp.at,
        by: Name = stamp.by.clone(),
        text: String = text.clone(),
    }
}

impl Answer for StatusReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Status(own) => status(own),
            Self::History { history } => {
                let row = |Happening { at, by, text }: &Happening| format!("{}  {by}  {text}", time(*at));
                Document::rows(history.iter().map(row), "Nothing has happened yet.")
            }
            Self::Doctor(readiness) => doctor(readiness),
            Self::Onboard(readiness) => onboard(readiness),
        }
    }
}

fn status(status: &Status) -> Document {
    let Header { id, title, root, phase, .. } = &status.session;
    let mut document = Document::of(Tone::Heading, format!("Session {id} ({phase}): {title}"))
        .and(Tone::Plain, format!("Workspace: {root}"));
    if status.placement != Placement::Host {
        document.push(Tone::Plain, format!("Commands run: {}", status.placement));
    }
    let data = [status.data_roots.lines(), status.placement.data_lines(&status.data_roots)];
    document.push(Tone::Plain, data.concat().join("\n"));
    if let Some(attempt) = &status.attempt {
        let Assignment { id, task, request, assignee, model, .. } = &attempt.assignment;
        let review = attempt.review.as_ref().map(|(_, review)| review.to_string());
        let state = review.as_deref().or(status.readiness());
        document = document
            .and(Tone::Plain, format!("Task {task}: {}", headline(request, limits::TITLE_CHARS)))
            .and(Tone::Plain, format!("Attempt {id}: {} · {assignee} · {model}", attempt.status()))
            .maybe(Tone::Plain, state.map(|state| format!("State: {}", in_words(state))))
            .maybe(Tone::Warning, attempt.ending().and_then(Ending::reason))
            .and(Tone::Warning, evidence::cut_short(attempt))
            .then(attempt.files.as_deref().map(diffs::stat).unwrap_or_default());
    }
    document = document.then(evidence::summary("Verification", &status.evidence));
    if let Some(later) = &status.later_evidence {
        document = document.then(evidence::summary("Latest checks, outside the attempt", later));
    }
    if let Some(team) = &status.team {
        document.push(Tone::Plain, format!("Crew {}: {}", team.crew, names(&team.members)));
    }
    document = document.maybe(Tone::Plain, status.writer.as_ref().map(|name| format!("Write lock: {name}")));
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

fn doctor(readiness: &Readiness) -> Document {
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
            if let Some(folder) = home_exposed_by {
                let why = format!("Checks can reach MARINA_HOME, because it lies in {folder}. Move it.");
                document.push(Tone::Warning, why);
            }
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

fn onboard(readiness: &Readiness) -> Document {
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
