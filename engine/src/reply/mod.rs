//! What commands answer, and what the world announces meanwhile. Only the edges make text of these.

mod activity;
mod automation;
mod comments;
mod desk;
mod diff_page;
mod sandbox;
mod views;
mod world;

pub use self::activity::{Activity, Pause};
pub use self::automation::{Arming, AutomationReply, AutomationView, MonitorView, Parking, RunView, TryView};
pub use self::comments::{
    ChangeView, CommentReply, MentionsView, MessageView, Shot, ThreadState, ThreadView,
};
pub use self::desk::{Action, Desk, Field, FieldKind, SessionRow};
pub use self::diff_page::DiffPage;
pub use self::sandbox::{ProjectView, SandboxReply, SandboxView, ServiceView};
pub use self::views::{ChainStatus, Delivered, Participant, ParticipantKind, Stream, TimelineRow, ViewReply};
pub use self::world::{
    AgentState, AgentView, Delivery, Logged, Presence, Racer, RequestView, Spoken, WorkerView, WorldReply,
};
use crate::agents::ledger::{Caps, Spend};
use crate::agents::transcript::ModelFacts;
use crate::base::aggregate::{Stamp, Timestamp};
use crate::base::ids::{ArtifactId, AttemptId, Name, SessionId};
use crate::base::refusal::Refusal;
use crate::evidence::proof::{Proof, Role};
use crate::evidence::verdict::{Report, State};
use crate::isolation::container::{Engine, Placement};
use crate::project::check::{Confined, NotReady, Project};
use crate::project::instructions::Instruction;
use crate::project::recipe::Recipe;
use crate::project::source::{DataRoots, Diff, Excerpt, GitState, Landing, Listing, Matches};
use crate::session::{Artifact, Attempt, Body, Cause, Evidence, Header, Kind, Pending, Task, Team};
use crate::verb::Call;
use crate::world::approval::Approval;
use crate::world::inbox::Letter;

#[derive(Clone, Debug)]
pub enum Reply {
    Started(Header),
    Resumed {
        session: Header,
        now: Timestamp,
    },
    /// Code Mode, in this session.
    Entered {
        session: Header,
        is_new: bool,
        now: Timestamp,
    },
    World(WorldReply),
    Comment(Box<CommentReply>),
    Shots(Vec<Shot>),
    Automation(Box<AutomationReply>),
    Sandbox(Box<SandboxReply>),
    View(Box<ViewReply>),
    /// The command did not run, and waits for approval.
    Held(Box<Approval>),
    LeftCodeMode,
    Closed(SessionId),
    /// Newest first.
    Sessions {
        sessions: Vec<Header>,
        selected: Option<SessionId>,
        now: Timestamp,
    },
    /// Each with its latest attempt.
    Tasks(Vec<(Task, Option<Attempt>)>),
    TaskAdded(Task),
    Status(Box<Status>),
    History(Vec<(Stamp, String)>),
    Runner(Box<RunnerView>),
    Doctor(Box<Readiness>),
    Onboard(Box<Readiness>),
    Help {
        verb: Option<&'static str>,
    },

    Files(Listing),
    Excerpt(Excerpt),
    Matches(Matches),
    /// Against HEAD, or without Git against the checkpoint `since`.
    Diff {
        diff: Diff,
        since: Option<ArtifactId>,
    },

    Proposed {
        id: ArtifactId,
        diff: Diff,
    },
    Rejected(ArtifactId),
    Changed {
        id: ArtifactId,
        cause: Cause,
        diff: Diff,
        /// For an undo, those of the files that changed while one of the attempt's commands ran.
        by_commands: Vec<String>,
        /// For an undo, the attempt's files that it did not write.
        left: Vec<String>,
    },
    Checkpointed {
        id: ArtifactId,
        title: String,
        /// Nested repositories, and files that are too large.
        left_out: Vec<String>,
    },

    /// A command's output, a server's answer or a verification, just made.
    Checked(Box<Opened>),
    /// A verification was admitted to the background. It says nothing yet about the checks.
    Admitted(ArtifactId),
    McpServers(Vec<String>),
    Recipes(Vec<(String, Recipe)>),
    Baseline {
        /// The tests that failed before the latest task too.
        known: Vec<String>,
        accepted: Vec<String>,
    },
    Declared,
    RecipeSaved {
        name: String,
        recipe: Recipe,
    },
    RecipeDeleted {
        name: String,
    },

    /// Oldest first, after `omitted` older ones.
    Artifacts {
        kind: Option<Kind>,
        artifacts: Vec<Artifact>,
        omitted: usize,
    },
    Thread {
        notes: Vec<Artifact>,
        omitted: usize,
    },
    Shown(Box<Opened>),
    Recorded {
        id: ArtifactId,
        kind: Kind,
    },

    Dispatched {
        session: SessionId,
        attempt: Box<Attempt>,
    },
    Steered,
    /// Steering for a native agent, which takes it only between turns.
    Queued,
    Stopped {
        attempt: Option<AttemptId>,
    },
    Submitted(Evidence),
    /// `receipt` is the verification that stands in the way.
    NotSubmitted {
        evidence: Evidence,
        receipt: Option<Box<Opened>>,
    },
    Blocked,
    /// The question of an unattended worker, which goes on.
    Answered,
    /// The archive, and about how many tokens the conversation had before and has now. `None` if it was too short.
    Compacted(Option<(ArtifactId, u64, u64)>),
    Cost(Box<Cost>),
    /// `chosen` is what the session's next task would use.
    Models {
        chosen: Result<String, Refusal>,
        reachable: Vec<ModelFacts>,
    },
    /// Part of a long artifact.
    ShownLines {
        id: ArtifactId,
        first_line: u64,
        lines: Vec<String>,
        total_lines: u64,
    },
    /// `evidence` is as re-read just now.
    Review {
        attempt: Box<Attempt>,
        evidence: Evidence,
        report: Option<Box<Report>>,
        spend: Spend,
        /// When the source was read for that.
        observed: Timestamp,
    },
    /// An attempt that has ended, with what it changed if that could be measured.
    Finished {
        attempt: Box<Attempt>,
        evidence: Evidence,
        diff: Result<Diff, Refusal>,
        /// Ignored files and outputs that it wrote, which no checkpoint holds.
        unrevertable: Vec<String>,
        spend: Spend,
    },
}

#[derive(Clone, Debug)]
pub struct Cost {
    pub today: Spend,
    pub by_model: Vec<(String, Spend)>,
    /// Each by its start, oldest first.
    pub by_day: Vec<(Timestamp, Spend)>,
    pub caps: Caps,
    /// The selected session's latest.
    pub attempt: Option<(AttemptId, Spend)>,
}

/// An artifact with the texts that it refers to.
#[derive(Clone, Debug)]
pub struct Opened {
    pub artifact: Artifact,
    /// In the order of [`Body::texts`].
    pub texts: Vec<String>,
    /// For a verification that a submission was proved on.
    pub proof: Option<Proof>,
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

#[derive(Clone, Debug)]
pub struct RunnerView {
    pub placement: Placement,
    /// For a container: its engine, or why that does not answer.
    pub engine: Option<Result<Engine, String>>,
    /// The task queue of a candidate's checks, with its workers or why Temporal does not answer.
    pub queue: Option<(String, Result<Vec<String>, String>)>,
}

/// A notice, with where it comes from.
#[derive(Clone, Debug)]
pub struct Heard {
    pub session: Option<SessionId>,
    pub by: Name,
    /// Several may be at work at once, so it is shown with its name: a crew's member, or a worker.
    pub is_member: bool,
    pub notice: Notice,
}

/// Something that happens meanwhile. It is shown to whoever is there, and never replayed.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A piece of the coder's prose, as it arrives.
    Prose(String),
    /// The model's answer is complete, or has broken off.
    ProseEnded,
    Retrying {
        reason: String,
        wait_ms: u64,
    },
    CheckStarted(String),
    Proving(Role),
    Compacting,
    /// A spend cap is set, but the cost of this model's requests is unknown.
    Uncapped {
        model: String,
    },
    WaitingForWorkspace,
    /// How something slow is going, such as the pull of an image.
    Progress(String),
    /// One of the coder's tool calls. `call` is `None` if it did not parse.
    Acted {
        call: Option<Call>,
        result: Result<Reply, Refusal>,
    },
    /// The result of an attempt, of a background verification, or of a held command that was approved.
    Finished(Result<Reply, Refusal>),
    Started(Box<Attempt>),
    /// A member's prose, whole, since several may speak at once.
    Remark(String),
    /// A native agent has used one of its own tools.
    Stepped(crate::agents::native::Step),
    /// It was denied something, its provider fails, or its process has ended.
    Trouble(String),
    Letter(Letter),
    Chat {
        channel: Option<String>,
        text: String,
    },
    ApprovalWanted(Box<Approval>),
    /// The connection fell too far behind, and notices were dropped.
    Missed,
    /// The resident's token was reset, and this connection takes no more commands.
    Evicted,
}

impl From<ViewReply> for Reply {
    fn from(reply: ViewReply) -> Self {
        Self::View(Box::new(reply))
    }
}

impl Reply {
    /// False for checks that did not pass and for an attempt that did not submit as it had to.
    pub fn is_ok(&self) -> bool {
        match self {
            Self::Checked(opened) => match &opened.artifact.body {
                Body::Output(result) => result.verdict().state == State::Passed,
                Body::Mcp { is_error, .. } => !is_error,
                Body::Export { .. } => true,
                Body::Verification(report) => {
                    report.verdict.state == State::Passed && report.subject.movement().is_none()
                }
                _ => false,
            },
            Self::NotSubmitted { .. } | Self::Held(_) => false,
            Self::World(WorldReply::Decided { request }) => request.is_ok != Some(false),
            Self::World(WorldReply::Race { racers }) => racers.iter().any(|racer| racer.is_verified),
            Self::Comment(reply) => reply.is_ok(),
            Self::Shots(shots) => shots.iter().all(|shot| shot.error.is_none()),
            Self::Automation(reply) => reply.is_ok(),
            Self::Sandbox(reply) => reply.is_ok(),
            Self::View(reply) => {
                !matches!(**reply, ViewReply::Chain { chain: ChainStatus { fault: Some(_), .. } })
            }
            Self::Finished { attempt, .. } => attempt.met_contract(),
            _ => true,
        }
    }
}
