//! A session's commands and events.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::artifact::{Body, Draft, NoteKind};
use super::attempt::{Assignment, Assumption, Blocker, Ending, Review, Task};
use super::budget::Forced;
use super::evidence::{Evidence, Observed};
use super::intent::{EffectOutcome, Intent};
use super::team::{Driver, Team};
use crate::agents::conversation::SeenFile;
use crate::agents::transcript::Effort;
use crate::agents::worker::Occupant;
use crate::base::aggregate::Fact;
use crate::base::ids::{ArtifactId, AttemptId, BlobId, IntentId, Label, Name, SessionId};
use crate::base::refusal::Refusal;
use crate::base::revision::{before_2, since_2};
use crate::evidence::proof::Proof;
use crate::isolation::container::Runner;
use crate::project::instructions::Instruction;
use crate::project::ownership::{Act, Share};
use crate::project::recipe::Recipe;
use crate::project::source::{FileChange, TreeId};

#[derive(Debug)]
pub enum Command {
    Start {
        id: SessionId,
        title: String,
        root: String,
    },
    Close {
        summary: Option<Draft>,
    },
    Reopen,
    /// Keeps a note or a proposed patch.
    Record(Draft),
    RejectPatch(ArtifactId),
    AddTask(Task),

    Intend(Intent),
    Conclude(IntentId, EffectOutcome),

    BindAssignee(Name),
    /// `brief` is what the assignee is told.
    StartAttempt {
        assignment: Assignment,
        brief: String,
    },
    Steer {
        id: ArtifactId,
        text: String,
    },
    /// The owner shows the assignee a file or an output, now or with the next task.
    Attach(String),
    /// With its caption.
    AttachImage(String, BlobId),
    DropImages,
    /// The conversation goes back to before this attempt.
    Rewind(AttemptId),
    /// The active attempt's task leaves the conversation, since no model may hear it.
    WithholdTask,
    /// Marina's own word to the assignee.
    Remind(String),
    AnswerCall {
        call_id: String,
        text: String,
        is_error: bool,
        /// The files that the call read or wrote.
        seen: BTreeMap<String, SeenFile>,
    },
    /// Gives the assignee those that it does not have.
    Instruct(Vec<Instruction>),
    Assume {
        id: ArtifactId,
        text: String,
    },
    ChooseModel(Option<String>),
    ChooseEffort(Option<Effort>),
    ChooseRunner(Runner),
    ChooseSandbox(bool),
    /// Ends the active attempt, which has nothing to submit, for a budget.
    GiveOut {
        forced: Forced,
        ending: Ending,
    },
    /// Only where the attempt started with none.
    ChooseRecipe(Recipe),
    Submit {
        id: ArtifactId,
        summary: String,
        observed: Observed,
        proof: Option<(ArtifactId, Proof)>,
        /// A member submits in the assignee's stead.
        for_crew: bool,
        /// A forced submission goes through with whatever evidence there is.
        forced: Option<Forced>,
        /// There is nothing to check.
        is_unchanged: bool,
    },
    /// The assignee's reason for changing or removing tests.
    DeclareTestChanges(String),
    /// The parts of its task that the assignee says are not done.
    LeaveUndone(Vec<String>),
    AcceptFailures(Vec<String>),
    Block {
        id: ArtifactId,
        kind: Blocker,
        reason: String,
    },
    /// Ends the active attempt and calls off every effect.
    Stop {
        reason: String,
    },
    /// The assignee cannot go on.
    Fail {
        attempt: AttemptId,
        reason: String,
    },
    RecordAct(AttemptId, Act),
    /// Ends the command that began at `before`.
    EndCommand {
        attempt: AttemptId,
        before: TreeId,
        after: TreeId,
    },
    Measure {
        attempt: AttemptId,
        files: Vec<FileChange>,
        end: TreeId,
        share: Share,
    },
    Approve {
        attempt: AttemptId,
        observed: Observed,
    },
    Reject {
        attempt: AttemptId,
    },
    AcceptUnverified {
        attempt: AttemptId,
        reason: String,
        observed: Observed,
    },

    /// `writer` gets the write lock.
    PostCrew {
        team: Team,
        writer: Option<Name>,
    },
    AddMember(Label, Name),
    DismissMember(Name),
    ReleaseCrew(Label),
    PassLock {
        to: String,
    },
    HandOff {
        id: ArtifactId,
        text: String,
        to: Option<String>,
    },
    ChooseDriver(Driver),
    Occupy(Occupant),
    /// Closes whatever a crash left open, but for effects that go on elsewhere.
    Recover {
        spared: Vec<IntentId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    SessionStarted {
        id: SessionId,
        title: String,
        root: String,
    },
    SessionClosed,
    SessionReopened,
    ArtifactRecorded(Draft),
    PatchRejected(ArtifactId),
    TaskAdded(Task),

    EffectIntended {
        id: IntentId,
        intent: Intent,
    },
    EffectEnded {
        id: IntentId,
        outcome: EffectOutcome,
    },
    EffectsCalledOff,

    WorkerBound(Name),
    AttemptStarted(Assignment),
    WorkerTold(String),
    CallAnswered {
        call_id: String,
        text: String,
        is_error: bool,
    },
    SubmissionRefused {
        attempt: AttemptId,
        evidence: Evidence,
    },
    AttemptEnded {
        attempt: AttemptId,
        ending: Ending,
    },
    AttemptMeasured {
        attempt: AttemptId,
        files: Vec<FileChange>,
        end: TreeId,
        #[serde(default, skip_serializing_if = "before_2", deserialize_with = "since_2")]
        share: Option<Box<Share>>,
    },
    RecipeChosen {
        attempt: AttemptId,
        recipe: Recipe,
    },
    AttemptReviewed {
        attempt: AttemptId,
        review: Review,
    },
    CrewPosted(Team),
    MemberJoined(Name),
    MemberLeft(Name),
    /// Releasing a crew also frees the write lock.
    CrewReleased(Team),
    WriterChanged(Name),
    DriverChosen(Driver),
    /// A task or steering, which the assignee's conversation keeps word for word.
    WorkerBriefed(String),
    InstructionsGiven(Vec<Instruction>),
    FilesSeen(BTreeMap<String, SeenFile>),
    Assumed {
        attempt: AttemptId,
        assumption: Assumption,
    },
    BudgetForced {
        attempt: AttemptId,
        forced: Forced,
    },
    ModelChosen(Option<String>),
    Occupied(Occupant),
    RunnerChosen(Runner),
    SandboxChosen(bool),
    TestChangesDeclared {
        attempt: AttemptId,
        reason: String,
    },
    /// The acceptance holds for the attempts that the session has had so far, too.
    KnownFailuresAccepted(Vec<String>),
    /// For a write or a command, it comes first.
    ActRecorded {
        attempt: AttemptId,
        act: Act,
    },
    CommandEnded {
        attempt: AttemptId,
        before: TreeId,
        after: TreeId,
    },
    LeftUndone {
        attempt: AttemptId,
        notes: Vec<String>,
    },
    EffortChosen(Option<Effort>),
    Attached(String),
    ImageAttached {
        caption: String,
        image: BlobId,
    },
    ImagesDropped,
    Rewound(AttemptId),
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }

    fn opens(&self) -> isize {
        match self {
            Self::EffectIntended { .. } | Self::AttemptStarted(_) => 1,
            Self::EffectEnded { .. } | Self::AttemptEnded { .. } => -1,
            Self::CrewPosted(team) => team.is_for_attempt.into(),
            Self::CrewReleased(team) => -isize::from(team.is_for_attempt),
            _ => 0,
        }
    }

    fn blobs(&self) -> Vec<&BlobId> {
        match self {
            Self::ArtifactRecorded(draft)
            | Self::EffectEnded { outcome: EffectOutcome::Produced(draft), .. } => draft.body.blobs(),
            Self::ImageAttached { image, .. } => vec![image],
            _ => Vec::new(),
        }
    }
}

pub(super) type Decision = Result<Vec<Event>, Refusal>;

pub(super) fn note(id: ArtifactId, kind: NoteKind, text: &str) -> Event {
    Event::ArtifactRecorded(Draft { id, body: Body::Note { kind, text: text.to_owned() } })
}
