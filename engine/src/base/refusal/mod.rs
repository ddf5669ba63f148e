//! Why a command did nothing. Each subsystem has an enum of its own, and each message names the cause and the way forward.

mod agents;
pub mod model;
mod outside;
mod work;
mod world;

pub use self::agents::{AgentFault, TeamFault, WorkerFault};
pub use self::outside::{ContainerFault, FenceFault, RemoteFault, SandboxFault};
pub use self::work::{AttemptFault, ChangeFault, CheckFault, CommandFault, ReviewFault, SessionFault};
pub use self::world::{
    ApprovalFault, AutomationFault, BoardFault, CanvasFault, ChannelFault, CommentFault, CrewFault,
    DashboardFault, PoolFault, ResidentFault,
};
use crate::base::ids::Label;
use crate::base::text::headline;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Agent(#[from] AgentFault),
    #[error(transparent)]
    Approval(#[from] ApprovalFault),
    #[error(transparent)]
    Attempt(#[from] AttemptFault),
    #[error(transparent)]
    Automation(#[from] AutomationFault),
    #[error(transparent)]
    Board(#[from] BoardFault),
    #[error(transparent)]
    Canvas(#[from] CanvasFault),
    #[error(transparent)]
    Change(#[from] ChangeFault),
    #[error(transparent)]
    Channel(#[from] ChannelFault),
    #[error(transparent)]
    Check(#[from] CheckFault),
    #[error(transparent)]
    Command(#[from] CommandFault),
    #[error(transparent)]
    Comment(#[from] CommentFault),
    #[error(transparent)]
    Container(#[from] ContainerFault),
    #[error(transparent)]
    Crew(#[from] CrewFault),
    #[error(transparent)]
    Dashboard(#[from] DashboardFault),
    #[error(transparent)]
    Fence(#[from] FenceFault),
    #[error(transparent)]
    Pool(#[from] PoolFault),
    #[error(transparent)]
    Remote(#[from] RemoteFault),
    #[error(transparent)]
    Resident(#[from] ResidentFault),
    #[error(transparent)]
    Review(#[from] ReviewFault),
    #[error(transparent)]
    Sandbox(#[from] SandboxFault),
    #[error(transparent)]
    Session(#[from] SessionFault),
    #[error(transparent)]
    Team(#[from] TeamFault),
    #[error(transparent)]
    Worker(#[from] WorkerFault),
    #[error(transparent)]
    Model(#[from] model::ModelFailure),

    #[error("{what} is over the limit of {limit}. Shorten it, or split it up.")]
    TooLong { what: &'static str, limit: String },
    #[error("`{0}` cannot be a name here: use up to 40 letters, digits or dashes.")]
    BadLabel(String),
    #[error("There are {limit} {what}, which is the limit.")]
    Full { what: &'static str, limit: usize },
    #[error("`{given}` matches several: {matches}. Give more of the id.")]
    Ambiguous { given: String, matches: String },
    #[error("Nothing further was started, because {0}.")]
    Revoked(&'static str),
    /// Something works as it should and said no, in its own words: the workspace, the runner, an agent.
    #[error("{0}")]
    Declined(String),
    /// Something that Marina relies on is broken, such as the temporary folder.
    #[error("{0}")]
    Broken(String),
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
    pub fn unless_room(present: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if present < limit { Ok(()) } else { Err(Self::Full { what, limit }) }
    }
}

impl Label {
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_plain && (1..=40).contains(&text.len()) {
            Ok(Self(text.to_lowercase()))
        } else {
            Err(Refusal::BadLabel(headline(text, 40)))
        }
    }
}
