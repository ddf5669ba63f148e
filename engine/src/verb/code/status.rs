//! Where a session stands, and whether its workspace is ready.

use super::readiness::{Readiness, doctor, onboard};
use super::sessions::SessionView;
use crate::base::ids::{ApprovalId, Name};
use crate::base::limits;
use crate::base::text::{headline, in_words, names, some_of};
use crate::isolation::container::Placement;
use crate::project::source::{DataRoots, Landing};
use crate::session::{
    Assignment, Attempt, Ending, Evidence, EvidenceState, Happening, Header, Intent, Pending, Review,
    Session, Team,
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
    /// It was ready for review, and the files have changed since. Only a desk looks for that.
    Stale,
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

impl Answer for StatusReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Status(own) => status(own),
            Self::History { history } => {
                let row = |Happening { at, by, text, id }: &Happening| {
                    let id = id.as_ref().map(|id| format!("  ({id})")).unwrap_or_default();
                    format!("{}  {by}  {text}{id}", time(*at))
                };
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
    let decision = status.attempt.as_ref().and_then(|attempt| attempt.review.as_ref());
    let has_moved_on = matches!(decision, Some((_, Review::Approved(_)))) && !status.evidence.is_verified();
    if has_moved_on {
        document.push(Tone::Good, "It was verified when it was approved.");
    }
    let label = if has_moved_on { "The folder as it is now" } else { "Verification" };
    document = document.then(evidence::summary(label, &status.evidence));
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
