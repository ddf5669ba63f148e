//! Why a command in a session was refused.

use crate::base::ids::{ArtifactId, AttemptId, Name, SessionId};
use crate::base::limits;

/// Why a line or a call is no command that can run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandFault {
    #[error("Unknown verb `{word}`. {} `code help` lists the verbs, and `code do <task>` asks the coder.",
        .nearest.map_or("Nothing was done.".to_owned(), |verb| format!("Did you mean `code {verb}`?")))]
    UnknownVerb { word: String, nearest: Option<&'static str> },
    #[error("Unknown command `{word}`. {} `help` lists the commands.", .nearest.as_ref().map_or("Nothing was done.".to_owned(), |command| format!("Did you mean `{command}`?")))]
    UnknownCommand { word: String, nearest: Option<String> },
    #[error("{problem}\nUsage: {usage}")]
    Usage { problem: String, usage: String },
    #[error("{0}")]
    ToolCall(String),
    #[error("`{command}` is not allowed: {why}. `code shell` takes any line, where the exec mode lets it.")]
    NotAllowed { command: String, why: String },
    #[error(
        "That would store a command that holds a provider key or a secret from a credential file, which Marina never \
         does. Have the command read the value from its file, or from a variable that MARINA_CODE_PASS_ENV names."
    )]
    HoldsSecret,
    #[error("`{0}` cannot be addressed to a session. Send it without a target.")]
    NotTargetable(String),
    #[error("{0} has too many commands waiting. Let them finish, then send this one again.")]
    Overloaded(Name),
    #[error(
        "{0} can store no more today. Without code.exec the limit is {each} MiB a day, and {all} MiB for all such \
         residents together. The operator can lift it: `resident grant {0} code.exec`.",
        each = limits::QUOTA_MIB_EACH, all = limits::QUOTA_MIB_IN_ALL
    )]
    OverQuota(Name),
}

/// Why a session, or one of its artifacts, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SessionFault {
    #[error("No session is selected. Use `code start [title]`, or `code list` and `code resume <id>`.")]
    NoneSelected,
    #[error("You have no session `{0}`. `code list` shows yours.")]
    Unknown(String),
    #[error("Session {0} is closed. Reopen it with `code resume {0}`, or use `code start`.")]
    Closed(SessionId),
    #[error(
        "This session holds {} artifacts, which is the limit. Go on in a new one: `code start`.",
        limits::ARTIFACTS_PER_SESSION
    )]
    Full,
    #[error("Only {0}, who started this session, can do that.")]
    NotOwner(Name),
    #[error("This session has no {kind} `{given}`. `code artifacts` lists what it has.")]
    UnknownArtifact { kind: String, given: String },
    #[error("This session has no {kind} yet. {hint}")]
    NoArtifact { kind: String, hint: &'static str },
    #[error("There is no MCP server `{0}`. `code mcp` lists those that are configured.")]
    UnknownServer(String),
}

/// Why an attempt cannot start, go on or be submitted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AttemptFault {
    #[error("Attempt {0} is no longer the session's active one, so nothing was done.")]
    Moved(AttemptId),
    #[error("This attempt only plans, so `{0}` is refused. Describe the change in your summary.")]
    OnlyPlanning(String),
    #[error("Time is almost up, so only summary, blocked and assume are taken. Submit what you have now.")]
    TimeIsUp,
    #[error("Attempt {0} is still active. Wait for it, or end it with `code stop`.")]
    Active(AttemptId),
    #[error("No attempt is active. Start one with `code do <task>`.")]
    NoneActive,
    #[error("Nothing is running in this session.")]
    NothingToStop,
    #[error("Only the attempt's worker can do that. Use `code stop` to end it, or `code steer <text>`.")]
    NotAssignee,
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
    #[error("This session has no attempt `{0}`. `code task` lists them.")]
    Unknown(String),
}

/// Why an attempt cannot be decided on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReviewFault {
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
}

/// Why files cannot be changed, compared or restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChangeFault {
    #[error(
        "Attempt {attempt} ended without its changes being measured. `code revert {checkpoint}` restores all files to its start."
    )]
    Unmeasured { attempt: AttemptId, checkpoint: ArtifactId },
    #[error("{0} has changed since you last read it. Read it again, then edit.")]
    ChangedSinceRead(String),
    #[error("No attempt of this session has changes left to undo.")]
    NothingToUndo,
    #[error("No attempt of this session has changes to commit.")]
    NothingToCommit,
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
}

/// Why checks cannot be chosen or started.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckFault {
    /// The project lacks something that its checks need, such as a tool or its dependencies.
    #[error("{0}")]
    NotReady(String),
    #[error("There is no recipe `{0}`. `code recipe list` shows the saved ones.")]
    UnknownRecipe(String),
    #[error(
        "This workspace has {} recipes, which is the limit. Remove one with `code recipe delete <name>`.",
        limits::RECIPES_PER_WORKSPACE
    )]
    TooManyRecipes,
    #[error("Verification {0} is running in this workspace. Wait for it, or end it with `code stop`.")]
    Running(ArtifactId),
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
}
