//! Why a command among residents was refused.

use crate::base::gate::Gate;
use crate::base::ids::{ApprovalId, Label, Name, TaskId, ThreadId};

/// Why a resident cannot enter, be reached or pass a gate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResidentFault {
    #[error("`{0}` cannot be a name: use 2 to 20 letters or digits.")]
    BadName(String),
    #[error("The name {0} is taken. Choose another.")]
    NameTaken(Name),
    #[error("Nobody named {0} lives in this world. `who` lists those who are here.")]
    Unknown(Name),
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
    #[error("{0} has too many undelivered messages. Try again once they have been read.")]
    InboxFull(Name),
}

/// Why a command about an approval was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApprovalFault {
    #[error("There is no request `{0}` that you can see. `code approvals` lists them.")]
    Unknown(String),
    #[error("{0} is no longer pending: it is {1}.")]
    Decided(ApprovalId, String),
    #[error("Only a person who holds {0} can decide that.")]
    NotApprover(Gate),
    #[error("Someone else must approve your request.")]
    OwnRequest,
    #[error("That needs the {0} gate or an approval, and nobody is there to give one. Go on without it.")]
    Unattended(Gate),
    #[error("The request was {0}, so nothing was done.")]
    Refused(String),
    #[error("Only a command outside the allowlist or an MCP tool can be approved for the whole session.")]
    NotShell,
    #[error("No rule can stand for that request: only plain commands have a prefix. Approve it once.")]
    NoRule,
}

/// Why a command about a posted task was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BoardFault {
    #[error("There is no task {0} that you can see. `task list` shows the open ones.")]
    Unknown(TaskId),
    #[error("Task {0} is {1}.")]
    Ended(TaskId, String),
    #[error("Only {0}, who created the task, can do that.")]
    NotCreator(Name),
    #[error("Claim it first: `task claim {0}`.")]
    NotClaimed(TaskId),
    #[error("Task {0} has no such submission. `task info {0}` shows what it has.")]
    NoSubmission(TaskId),
    #[error("Several have submitted to task {0}: {1}. Name one after the number.")]
    SeveralSubmissions(TaskId, String),
    #[error(
        "Task {0} belongs to a coding session. Work on it there, with `code do`, `code summary` and `code stop`."
    )]
    InSession(TaskId),
}

/// Why a command about a canvas was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CanvasFault {
    #[error("There is no canvas {0}. `canvas list` shows them, and `canvas create {0}` makes it.")]
    Unknown(Label),
    #[error("The canvas {0} exists already.")]
    Exists(Label),
    #[error("The canvas {0} has no desk {1}. `canvas list` shows those that are published.")]
    NoNode(Label, u64),
    #[error("Only {0}, who put it there, or the operator can remove it.")]
    NotYours(Name),
    #[error("The canvas {0} stays, because {1}.")]
    Stays(Label, &'static str),
}

/// Why a command about a channel was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChannelFault {
    #[error(
        "There is no channel {0}. `channel list` shows those that exist, and `channel create {0}` makes it."
    )]
    Unknown(Label),
    #[error("The channel {0} exists. Join it with `channel join {0}`.")]
    Exists(Label),
    #[error("You are not in {0}. Join it with `channel join {0}`.")]
    NotMember(Label),
}

/// Why a command about a comment was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommentFault {
    #[error("There is no thread {0}. `comment list` shows them.")]
    Unknown(ThreadId),
    #[error("Thread {0} has a job. Wait until that has ended.")]
    Working(ThreadId),
    #[error("Thread {0} is about the workspace {1}. Do that from a session there.")]
    Elsewhere(ThreadId, String),
    #[error("Only {0}, who began the thread, or someone with code.mention can do that.")]
    NotYours(Name),
    #[error("No job of thread {0} has a merged change to take back.")]
    NothingMerged(ThreadId),
    #[error("Only a person resolves a thread. Reply to it instead.")]
    NotPerson,
    #[error("{path} has {lines} lines, so there is no line {line}.")]
    NoLine { path: String, line: u64, lines: usize },
    #[error("{place} does not hold \"{words}\".{shows}")]
    NoWords { place: String, words: String, shows: String },
    #[error(
        "\"{words}\" stands {count} times in {path}, on the lines {lines}. Choose with --nth, from 1 to {count}."
    )]
    WhichWords { path: String, words: String, count: usize, lines: String },
    #[error("`{0}` is neither a file of the project nor an artifact of this session.")]
    NoSubject(String),
    #[error("An artifact has no lines or words to pin a comment on.")]
    PinOnArtifact,
}

/// Why a command about a crew was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CrewFault {
    #[error("You are in no crew named {0}. `crew list` shows yours.")]
    Unknown(Label),
    #[error("A crew named {0} is active. Choose another name.")]
    Exists(Label),
    #[error("The crew {0} is {1}.")]
    Ended(Label, String),
    #[error("Only {0}, who formed the crew, can do that.")]
    NotOwner(Name),
    #[error("{0} is not a member of this crew.")]
    NotMember(Name),
    #[error("A crew needs a member besides its owner.")]
    Empty,
}

/// Why a command about a dashboard was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DashboardFault {
    #[error(
        "That link was used already, or has expired or been revoked. Type /dashboard in Marina for a new one."
    )]
    BadPass,
    #[error("A dashboard is for people. An agent has its own connection.")]
    NotPerson,
    #[error("This connection is no dashboard view. `dashboard close all` disconnects every one of yours.")]
    NoView,
    #[error("You have no layout {0}. `dashboard layouts` lists them.")]
    NoLayout(Label),
}

/// Why a command about a pool of memories was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PoolFault {
    #[error("There is no pool {0}. `pool list` shows those that exist.")]
    Unknown(Label),
    #[error("The pool {0} exists. Add to it with `pool {0} add <text>`.")]
    Exists(Label),
    #[error("This project has no skill {0}. `code skill list` shows those it has.")]
    UnknownSkill(Label),
    #[error("Nothing there has the number {0}.")]
    UnknownMemory(u64),
    #[error("Only {0}, who wrote it, or the operator can remove it.")]
    NotAuthor(Name),
}

/// Why a command about an automation was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AutomationFault {
    #[error(
        "The automation {0} has a task under way in this folder, and each would take the other's edits as its own. Wait, or use `auto cancel {0}`."
    )]
    AtWork(Label),
    #[error("{path}, line {line}: {problem}\nNothing was added.")]
    BadFile { path: String, line: usize, problem: String },
    #[error("You have no automation {0}. `auto list` shows them, and `auto add <file.toml>` adds one.")]
    Unknown(Label),
    #[error("The name {0} is taken by an automation of another author or workspace. Nothing was added.")]
    Taken(Label),
    #[error("A run of {0} is still open. `auto runs {0}` shows it, and `auto cancel {0}` ends it.")]
    Busy(Label),
    #[error("The automation {0} is paused. `auto resume {0}` arms it again.")]
    Paused(Label),
    #[error("The automation {0} has no open run. `auto run {0}` starts one.")]
    Idle(Label),
    #[error("Run {1} of {0} is not among those that are kept. `auto runs {0}` lists them.")]
    NoRun(Label, u64),
    #[error("The automation {0} does not wait for that answer. `auto runs {0}` shows where it is.")]
    NotAsked(Label),
    #[error(
        "The automation {0} was added on another machine or in another folder, so it does not run here. \
        Read its file, then use `auto remove {0}` and `auto add`."
    )]
    Foreign(Label),
    #[error("Only a person adds, starts or answers an automation.")]
    NotPerson,
}
