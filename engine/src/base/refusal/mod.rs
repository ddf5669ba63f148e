//! Why a command did nothing. Each message names the cause and the way forward.

pub(crate) mod agent;
pub(crate) mod approval;
pub(crate) mod automation;
pub(crate) mod board;
pub(crate) mod canvas;
pub(crate) mod channel;
pub(crate) mod comment;
pub mod container;
pub(crate) mod crew;
pub(crate) mod dashboard;
pub mod model;
pub(crate) mod pool;
pub(crate) mod remote;
pub(crate) mod sandbox;
pub(crate) mod team;
pub(crate) mod worker;

use crate::base::gate::Gate;
use crate::base::ids::{ArtifactId, AttemptId, Name, SessionId};
use crate::base::limits;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("Unknown verb `{word}`. {} `code help` lists the verbs, and `code do <task>` asks the coder.",
        .nearest.map_or("Nothing was done.".to_owned(), |verb| format!("Did you mean `code {verb}`?")))]
    UnknownVerb { word: String, nearest: Option<&'static str> },
    #[error("{problem}\nUsage: {usage}")]
    Usage { problem: String, usage: String },
    #[error("{0}")]
    ToolCall(String),
    #[error("{what} is over the limit of {limit}. Shorten it, or split it up.")]
    TooLong { what: &'static str, limit: String },
    #[error("`{command}` is not allowed: {why}. `code help run` lists what can run.")]
    NotAllowed { command: String, why: String },

    #[error("`{0}` cannot be a name: use 2 to 20 letters or digits.")]
    BadName(String),
    #[error("The name {0} is taken. Choose another.")]
    NameTaken(Name),
    #[error("Nobody named {0} lives in this world. `who` lists those who are here.")]
    UnknownResident(Name),
    #[error("`{0}` cannot be a name here: use up to 40 letters, digits or dashes.")]
    BadLabel(String),
    #[error("There are {limit} {what}, which is the limit.")]
    Full { what: &'static str, limit: usize },
    #[error("Unknown command `{word}`. {} `help` lists the commands.", .nearest.as_ref().map_or("Nothing was done.".to_owned(), |command| format!("Did you mean `{command}`?")))]
    UnknownCommand { word: String, nearest: Option<String> },
    #[error(
        "{0} already lives here. Log in with its token, which the operator can renew: `resident reset {0}`."
    )]
    NeedsToken(Name),
    #[error(
        "That token is not valid. Each login replaces it; the operator can issue a new one with `resident reset <name>`."
    )]
    BadToken,
    #[error("{name} cannot be changed that way: {why}.")]
    Protected { name: Name, why: &'static str },
    #[error(
        "That needs the {gate} gate, which {name} does not hold. The operator can grant it: `resident grant {name} {gate}`."
    )]
    Gated { name: Name, gate: Gate },
    #[error("{0} has no access to the projects here. The owner can give it: `resident admit {0}`.")]
    NotAdmitted(Name),
    #[error("{0} is outside this world's workspace roots. `code workspace list` shows them.")]
    OutsideRoots(String),
    #[error("`{0}` cannot be addressed to a session. Send it without a target.")]
    NotTargetable(String),
    #[error("Attempt {0} is no longer the session's active one, so nothing was done.")]
    AttemptMoved(AttemptId),
    #[error("{0} has too many undelivered messages. Try again once they have been read.")]
    InboxFull(Name),
    #[error("This attempt only plans, so `{0}` is refused. Describe the change in your summary.")]
    OnlyPlanning(String),
    #[error("Time is almost up, so only summary, blocked and assume are taken. Submit what you have now.")]
    TimeIsUp,
    #[error("{0} has changed since you last read it. Read it again, then edit.")]
    ChangedSinceRead(String),
    #[error("No attempt of this session has changes left to undo.")]
    NothingToUndo,
    #[error(
        "Attempt {attempt} ended without its changes being measured. `code revert {checkpoint}` restores all files to its start."
    )]
    Unmeasured { attempt: AttemptId, checkpoint: ArtifactId },
    #[error(transparent)]
    Model(#[from] crate::base::refusal::model::ModelFailure),
    #[error(transparent)]
    Agent(#[from] agent::Fault),
    #[error(transparent)]
    Approval(#[from] approval::Fault),
    #[error(transparent)]
    Board(#[from] board::Fault),
    #[error(transparent)]
    Canvas(#[from] canvas::Fault),
    #[error(transparent)]
    Channel(#[from] channel::Fault),
    #[error(transparent)]
    Comment(#[from] comment::Fault),
    #[error(transparent)]
    Dashboard(#[from] dashboard::Fault),
    #[error(transparent)]
    Crew(#[from] crew::Fault),
    #[error(transparent)]
    Pool(#[from] pool::Fault),
    #[error(transparent)]
    Team(#[from] team::Fault),
    #[error("{0} has too many commands waiting. Let them finish, then send this one again.")]
    Overloaded(Name),
    #[error(
        "{0} can store no more today. Without code.exec the limit is {each} MiB a day, and {all} MiB for all such \
         residents together. The operator can lift it: `resident grant {0} code.exec`.",
        each = crate::base::limits::QUOTA_MIB_EACH, all = crate::base::limits::QUOTA_MIB_IN_ALL
    )]
    OverQuota(Name),

    #[error("No session is selected. Use `code start [title]`, or `code list` and `code resume <id>`.")]
    NoSession,
    #[error("You have no session `{0}`. `code list` shows yours.")]
    UnknownSession(String),
    #[error("`{given}` matches several: {matches}. Give more of the id.")]
    Ambiguous { given: String, matches: String },
    #[error("Session {0} is closed. Reopen it with `code resume {0}`, or use `code start`.")]
    SessionClosed(SessionId),
    #[error(
        "This session holds {} artifacts, which is the limit. Go on in a new one: `code start`.",
        limits::ARTIFACTS_PER_SESSION
    )]
    SessionFull,
    #[error("Only {0}, who started this session, can do that.")]
    NotOwner(Name),

    #[error("Attempt {0} is still active. Wait for it, or end it with `code stop`.")]
    AttemptActive(AttemptId),
    #[error("No attempt is active. Start one with `code do <task>`.")]
    NoAttempt,
    #[error("Nothing is running in this session.")]
    NothingToStop,
    #[error("Only the attempt's worker can do that. Use `code stop` to end it, or `code steer <text>`.")]
    NotWorker,
    #[error("The attempt reached its limit of {} model requests.", limits::MODEL_REQUESTS_PER_ATTEMPT)]
    TooManyRequests,
    #[error(
        "The coder has {} unread messages. Let it catch up, or use `code stop`.",
        limits::UNREAD_MESSAGES
    )]
    TooMuchSteering,
    #[error("Not submitted: new instructions have arrived. Read them first.")]
    UnreadSteering,
    #[error("Not submitted: other checks ended meanwhile. Send the summary again.")]
    ChecksMoved,

    #[error("This session has no {kind} `{given}`. `code artifacts` lists what it has.")]
    UnknownArtifact { kind: String, given: String },
    #[error("This session has no {kind} yet. {hint}")]
    NoArtifact { kind: String, hint: &'static str },
    #[error("Patch {id} was already {state}. Propose another with `code patch <title>`.")]
    PatchSettled { id: ArtifactId, state: String },
    #[error(
        "{0} is part of an installed dependency, which the coder may not change. Change the project's own files."
    )]
    InstalledDependency(String),
    #[error(
        "The patch holds a provider key or a secret from a credential file, which Marina never stores. Use `code edit`."
    )]
    PatchHoldsSecret,
    #[error(
        "The new text has a run of stars as long as those that stand for a secret in what you are shown. \
        Leave such lines as they are, and edit around them."
    )]
    WritesMask,
    #[error(
        "This folder is not a Git repository, so there is nothing to compare it with. Run `git init`, \
        or take a `code checkpoint` to see changes from then on."
    )]
    NoBaseline,

    #[error("There is no MCP server `{0}`. `code mcp` lists those that are configured.")]
    UnknownServer(String),

    #[error("There is no recipe `{0}`. `code recipe list` shows the saved ones.")]
    UnknownRecipe(String),
    #[error(
        "This workspace has {} recipes, which is the limit. Remove one with `code recipe delete <name>`.",
        limits::RECIPES_PER_WORKSPACE
    )]
    TooManyRecipes,
    #[error("Verification {0} is running in this workspace. Wait for it, or end it with `code stop`.")]
    VerificationRunning(ArtifactId),

    #[error(
        "{} verifications are running in the background, which is the limit. Wait for one, or use `code verify`.",
        limits::BACKGROUND_VERIFICATIONS
    )]
    TooManyVerifications,
    #[error("This task's recipe is pinned as `{0}`, and its worker cannot change it.")]
    RecipePinned(String),
    #[error("The last task's checks had no failure that was there before it, so there is none to accept.")]
    NoKnownFailures,
    #[error("{path}, line {line}, at {field}: {problem}")]
    BadManifest { path: String, line: usize, field: String, problem: String },
    #[error("Nothing further was started, because {0}.")]
    Revoked(&'static str),

    #[error("This session has no attempt `{0}`. `code task` lists them.")]
    UnknownAttempt(String),
    #[error("This session has no attempt to review. `code do <task>` starts one.")]
    NothingToReview,
    #[error("Attempt {id} is {status}, so there is no submission to decide on.")]
    NotSubmitted { id: AttemptId, status: &'static str },
    #[error("Attempt {0} has no summary from its worker, so there is nothing to accept.")]
    NoSummary(AttemptId),
    #[error("Attempt {id} was already {review}.")]
    AlreadyReviewed { id: AttemptId, review: String },
    #[error(
        "Approval is withheld: {why}. Verify it in a new attempt, or take the risk: \
        `code review accept-unverified {id} <reason>`."
    )]
    NotVerified { id: AttemptId, why: String },

    #[error(transparent)]
    Worker(#[from] worker::Fault),
    #[error(transparent)]
    Automation(#[from] automation::Fault),
    #[error(transparent)]
    Container(#[from] crate::base::refusal::container::Fault),
    #[error(transparent)]
    Remote(#[from] remote::Fault),
    #[error(transparent)]
    Sandbox(#[from] sandbox::Fault),

    /// The workspace, the runner or the model provider said no, in its own words.
    #[error("{0}")]
    Outside(String),
    /// Something that Marina relies on is broken, such as the temporary folder.
    #[error("{0}")]
    Infrastructure(String),
    #[error("The journal failed: {0}")]
    Journal(String),
    #[error("A part of the history cannot be read: {0}.")]
    Unreadable(String),
    #[error("Marina is closing, so the command was not run.")]
    Closing,
    /// A step was taken out of order, or an actor died: a fault in Marina, not in the command.
    #[error("Marina met an internal fault ({0}). Look at `code status` before trying again.")]
    Internal(&'static str),
}

impl Refusal {
    /// Refuses one more of something when `limit` are `present`.
    pub(crate) fn unless_room(present: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if present < limit { Ok(()) } else { Err(Self::Full { what, limit }) }
    }
}
