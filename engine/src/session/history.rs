//! A session's latest events, each as the rest of a sentence that starts with who did it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Body, Cause, Draft, EffectOutcome, Ending, Event, Review, Session};
use crate::base::aggregate::{Stamp, Timestamp};
use crate::base::ids::{AttemptId, Name};
use crate::base::text::{headline, in_words, names, some_of};
use crate::isolation::container::Runner;

const LINE_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Happening {
    pub at: Timestamp,
    pub by: Name,
    pub text: String,
    /// The artifact or the attempt that it made.
    pub id: Option<String>,
}

impl Happening {
    /// `session` is as it was before the event. The conversation is left out.
    pub(super) fn of(session: &Session, event: &Event, Stamp { by, at }: &Stamp) -> Option<Self> {
        let id = match event {
            Event::ArtifactRecorded(draft)
            | Event::EffectEnded { outcome: EffectOutcome::Produced(draft), .. } => {
                Some(draft.id.to_string())
            }
            Event::AttemptStarted(given) => Some(given.id.to_string()),
            _ => None,
        };
        Some(Self { at: *at, by: by.clone(), text: headline(&describe(session, event)?, LINE_CHARS), id })
    }
}

fn describe(session: &Session, event: &Event) -> Option<String> {
    let task = |id: &AttemptId| Some(format!("task {}", session.attempt(id)?.assignment.task));
    let artifact = |draft: &Draft| match &draft.body {
        Body::Change { cause: Cause::Undo { attempt, .. }, .. } => {
            format!("undid {}", task(attempt).unwrap_or_default())
        }
        Body::Change { cause: Cause::Revert { .. }, .. } => "went back to a checkpoint".to_owned(),
        Body::Change { cause: Cause::Apply { .. }, .. } => "applied a proposed patch".to_owned(),
        body @ (Body::Change { .. } | Body::Archive { .. }) => body.headline(),
        body @ Body::Verification(_) => format!("ran the checks: {}", body.headline()),
        body @ Body::Output(_) => format!("ran a command: {}", body.headline()),
        body => format!("recorded the {}: {}", in_words(&body.kind().to_string()), body.headline()),
    };
    Some(match event {
        Event::SessionStarted { title, .. } => format!("started the session: {title}"),
        Event::SessionClosed => "closed the session".to_owned(),
        Event::SessionReopened => "reopened the session".to_owned(),
        Event::ArtifactRecorded(draft) => artifact(draft),
        Event::PatchRejected(_) => "rejected a proposed patch".to_owned(),
        Event::TaskAdded(task) => format!("added task {}: {}", task.id, task.title),
        Event::EffectEnded { id, outcome } => {
            let intent = &session.pending.get(id)?.intent;
            match outcome {
                EffectOutcome::Produced(draft) => artifact(draft),
                EffectOutcome::Failed { reason } => format!("failed at {intent}: {reason}"),
                EffectOutcome::Interrupted => format!("was interrupted while {intent}; outcome unknown"),
                EffectOutcome::Done => format!("finished {intent}"),
                EffectOutcome::Answered(_) => return None,
            }
        }
        Event::AttemptStarted(given) => {
            format!("gave task {} to {}, with {}", given.task, given.assignee, given.model)
        }
        Event::SubmissionRefused { attempt, evidence } => {
            format!("could not submit {}: {}", task(attempt)?, evidence.doubt()?)
        }
        Event::AttemptEnded { attempt, ending: Ending::Submitted { evidence, .. } } => {
            format!("submitted {}; verification {}", task(attempt)?, evidence.state)
        }
        Event::AttemptEnded { attempt, ending } => format!("ended {}. {}", task(attempt)?, ending.reason()?),
        Event::TestChangesDeclared { attempt, reason } => {
            format!("declared changes to the tests in {}: {reason}", task(attempt)?)
        }
        Event::KnownFailuresAccepted(tests) => format!("accepted the failures of {}", some_of(tests)),
        Event::RecipeChosen { attempt, recipe } => {
            format!("chose the recipe of {}: {recipe}", task(attempt)?)
        }
        Event::AttemptReviewed { attempt, review: Review::AcceptedUnverified { reason } } => {
            format!("accepted {} unverified: {reason}", task(attempt)?)
        }
        Event::AttemptReviewed { attempt, review } => format!("{review} {}", task(attempt)?),
        Event::CrewPosted(team) => format!("brought in {}: {}", team.crew, names(&team.members)),
        Event::MemberJoined(name) => format!("brought {name} into the crew"),
        Event::MemberLeft(name) => format!("took {name} out of the crew"),
        Event::CrewReleased(team) => format!("released {}", team.crew),
        Event::WriterChanged(name) => format!("gave the write lock to {name}"),
        Event::DriverChosen(driver) => format!("chose the {driver} driver"),
        Event::InstructionsGiven(given) => {
            format!("was given {}", names(given.iter().map(|instruction| &instruction.path)))
        }
        Event::BudgetForced { attempt, forced } => {
            format!("cut {} short, because of {forced}", task(attempt)?)
        }
        Event::EffortChosen(effort) => {
            format!("chose the effort {}", effort.map_or("default".to_owned(), |own| own.to_string()))
        }
        Event::ModelChosen(model) => format!("chose {}", model.as_deref().unwrap_or("the default model")),
        Event::RunnerChosen(Runner::Local) => "chose to run commands on the host".to_owned(),
        Event::RunnerChosen(Runner::Container(choices)) => {
            format!("chose to run commands in {}", choices.image.as_deref().unwrap_or("the operator's image"))
        }
        Event::RunnerChosen(Runner::Temporal { queue }) => {
            format!("chose to check candidates on the queue {queue}")
        }
        Event::SandboxChosen(true) => "chose to run commands in the sandbox".to_owned(),
        Event::SandboxChosen(false) => "left the sandbox".to_owned(),
        Event::Occupied(occupant) => format!("gave the session to {}", occupant.name),
        Event::Rewound(to) => format!("rewound the conversation to before {}", task(to)?),
        Event::EffectIntended { .. }
        | Event::Attached(_)
        | Event::ImageAttached { .. }
        | Event::ImagesDropped
        | Event::WorkerBriefed(_)
        | Event::FilesSeen(_)
        | Event::Assumed { .. }
        | Event::LeftUndone { .. }
        | Event::EffectsCalledOff
        | Event::WorkerBound(_)
        | Event::WorkerTold(_)
        | Event::CallAnswered { .. }
        | Event::ActRecorded { .. }
        | Event::CommandEnded { .. }
        | Event::AttemptMeasured { .. } => return None,
    })
}
