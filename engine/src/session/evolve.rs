//! How each event changes a session.

use super::{
    Artifact, Attempt, Body, Cause, Draft, EffectOutcome, Ending, Event, Happening, Header, Intent, NoteKind,
    PatchState, Pending, Phase, RequestState, Session, Stage,
};
use crate::agents::conversation::Conversation;
use crate::base::aggregate::Stamp;
use crate::base::ids::{ArtifactId, AttemptId, IntentId};
use crate::base::limits;
use crate::base::text::headline;
use crate::evidence::order::Target;
use crate::project::ownership::Act;

/// Of a session that is named after its first task.
const TITLE_CHARS: usize = 80;

pub(super) fn evolve(session: &mut Session, event: &Event, stamp: &Stamp) {
    if let Some(happening) = Happening::of(session, event, stamp) {
        session.history.push_back(happening);
        if session.history.len() > limits::LISTED_ROWS {
            session.history.pop_front();
        }
    }
    match event {
        Event::SessionStarted { id, title, root } => {
            session.header = Header {
                id: id.clone(),
                title: title.clone(),
                root: root.clone(),
                creator: stamp.by.clone(),
                started: stamp.at,
                phase: Phase::Open,
            };
        }
        Event::SessionClosed => session.header.phase = Phase::Closed,
        Event::SessionReopened => session.header.phase = Phase::Open,
        Event::ArtifactRecorded(draft) => session.keep(draft, stamp.clone(), session.active_id()),
        Event::PatchRejected(patch) => session.settle(patch, PatchState::Rejected),
        Event::TaskAdded(task) => session.tasks.push(task.clone()),

        Event::EffectIntended { id, intent } => session.begin_effect(*id, intent, stamp),
        Event::EffectEnded { id, outcome } => session.end_effect(*id, outcome, stamp),
        Event::EffectsCalledOff => session.pending.values_mut().for_each(|pending| pending.called_off = true),

        Event::WorkerBound(name) => {
            (session.assignee, session.conversation) = (Some(name.clone()), Conversation::default())
        }
        Event::WorkerBriefed(text) => session.conversation.pin(text),
        Event::InstructionsGiven(given) => session.conversation.instruct(given),
        Event::FilesSeen(sights) => session.conversation.see(sights),
        Event::Assumed { attempt, assumption } => {
            session.update(attempt, |attempt| attempt.assumptions.push(assumption.clone()))
        }
        Event::BudgetForced { attempt, forced } => {
            session.update(attempt, |attempt| attempt.forced = Some(*forced))
        }
        Event::Occupied(occupant) => session.occupant = Some(occupant.clone()),
        Event::RunnerChosen(runner) => session.runner = Some(runner.clone()),
        Event::SandboxChosen(is_chosen) => session.is_sandboxed = *is_chosen,
        Event::EffortChosen(effort) => session.effort = *effort,
        Event::ModelChosen(model) => session.model.clone_from(model),
        Event::AttemptStarted(assignment) => {
            let Header { title, root, .. } = &mut session.header;
            if session.attempts.is_empty() && root.rsplit('/').next() == Some(title) {
                *title = headline(&assignment.request, TITLE_CHARS);
            }
            session.attempts.push(Attempt::new(assignment.clone(), stamp.at));
            if assignment.contract.starts_conversation {
                (session.conversation, session.asides) = Default::default();
            }
            session.conversation.begin_task();
            session.conversation.mark(&assignment.id);
            session.asides.drain(..).for_each(|text| session.conversation.tell(&text));
            session.uncertain.clear();
        }
        Event::CrewPosted(team) => session.team = Some(team.clone()),
        Event::MemberJoined(name) => {
            session.team.iter_mut().for_each(|team| team.members.extend([name.clone()]))
        }
        Event::MemberLeft(name) => {
            session.team.iter_mut().for_each(|team| team.members.retain(|member| member != name))
        }
        Event::CrewReleased(_) => (session.team, session.writer) = (None, None),
        Event::WriterChanged(name) => session.writer = Some(name.clone()),
        Event::DriverChosen(driver) => session.driver = *driver,
        Event::Attached(text) if session.active().is_some() => session.conversation.tell(text),
        Event::Attached(text) => {
            session.asides.push(text.clone());
            session.asides.drain(..session.asides.len().saturating_sub(limits::ASIDES));
        }
        Event::ImageAttached { caption, image } => session.conversation.show(caption, image),
        Event::ImagesDropped => session.conversation.drop_images(),
        Event::Rewound(to) => session.rewind(to),
        Event::WorkerTold(text) => session.conversation.tell(text),
        Event::CallAnswered { call_id, text, is_error } => {
            session.conversation.answer(call_id, text, *is_error)
        }
        Event::SubmissionRefused { attempt, evidence } => session.update(attempt, |attempt| {
            attempt.remember(evidence);
            attempt.objections.extend(evidence.objection());
        }),
        Event::TestChangesDeclared { attempt, reason } => {
            session.update(attempt, |attempt| attempt.test_changes = Some(reason.clone()))
        }
        Event::LeftUndone { attempt, notes } => {
            session.update(attempt, |attempt| attempt.not_done.clone_from(notes))
        }
        Event::KnownFailuresAccepted(tests) => {
            for attempt in &mut session.attempts {
                attempt.assignment.accepted_failures.extend(tests.iter().cloned());
            }
        }
        Event::RecipeChosen { attempt, recipe } => session.update(attempt, |attempt| {
            (attempt.chosen_recipe, attempt.receipt, attempt.last_order) = (Some(recipe.clone()), None, None);
        }),
        Event::AttemptReviewed { attempt, review } => {
            session.update(attempt, |attempt| attempt.review = Some((stamp.clone(), review.clone())));
        }
        Event::AttemptEnded { attempt, ending } => {
            // A assignee with no attempt cannot write, so it would only keep the others out.
            if session.writer == session.assignee {
                session.writer = session.team.as_ref().map(|_| session.header.creator.clone());
            }
            session.update(attempt, |attempt| {
                if let Ending::Submitted { evidence, .. } = ending {
                    attempt.remember(evidence);
                    attempt.submitted_by = attempt.assignment.roster.get(&stamp.by).cloned();
                }
                attempt.ended = Some((stamp.at, ending.clone()));
            });
        }
        Event::ActRecorded { attempt, act } => {
            session.update(attempt, |attempt| attempt.acts.push(act.clone()))
        }
        Event::CommandEnded { attempt, before, after } => session.update(attempt, |attempt| {
            let running = Act::Command { before: before.clone(), after: None };
            if let Some(act) = attempt.acts.iter_mut().rfind(|act| **act == running) {
                *act = Act::Command { before: before.clone(), after: Some(after.clone()) };
            }
        }),
        Event::AttemptMeasured { attempt, files, end, share } => session.update(attempt, |attempt| {
            (attempt.files, attempt.end) = (Some(files.clone()), Some(end.clone()));
            (attempt.share, attempt.acts) = (share.clone(), Vec::new());
        }),
    }
}

impl Session {
    fn active_id(&self) -> Option<AttemptId> {
        self.active().map(|attempt| attempt.id().clone())
    }

    fn update(&mut self, id: &AttemptId, change: impl FnOnce(&mut Attempt)) {
        if let Some(attempt) = self.attempts.iter_mut().rev().find(|attempt| attempt.id() == id) {
            change(attempt);
        }
    }

    fn keep(&mut self, draft: &Draft, stamp: Stamp, attempt: Option<AttemptId>) {
        self.actors.insert(stamp.by.clone());
        if let (Some(id), Body::Note { kind: NoteKind::Plan | NoteKind::Todo, .. }) = (&attempt, &draft.body)
        {
            self.update(id, |attempt| attempt.stage = attempt.stage.max(Stage::Plan));
        }
        self.artifacts.push(Artifact { id: draft.id.clone(), stamp, attempt, body: draft.body.clone() });
    }

    fn settle(&mut self, patch: &ArtifactId, settled: PatchState) {
        let artifact = self.artifacts.iter_mut().rev().find(|artifact| artifact.id == *patch);
        if let Some(Artifact { body: Body::Patch { state, .. }, .. }) = artifact {
            *state = settled;
        }
    }

    /// A revert to the checkpoint from before an undo brings that attempt back, so it can be undone again.
    fn redo(&mut self, checkpoint: &ArtifactId) {
        let undone = self.artifacts.iter().find_map(|artifact| match &artifact.body {
            Body::Change { cause: Cause::Undo { attempt, redo }, .. } if redo == checkpoint => {
                Some(attempt.clone())
            }
            _ => None,
        });
        if let Some(attempt) = undone {
            self.update(&attempt, |attempt| attempt.is_undone = false);
        }
    }

    fn begin_effect(&mut self, id: IntentId, intent: &Intent, stamp: &Stamp) {
        let attempt = self.active_id();
        if let Some(attempt) = &attempt {
            self.update(attempt, |attempt| attempt.stage = attempt.stage.after(intent));
            self.update(attempt, |attempt| match intent {
                Intent::Verify { id, order } if attempt.counts(order) => {
                    (attempt.receipt, attempt.last_order, attempt.disturbed) =
                        (Some(id.clone()), Some(order.clone()), false);
                }
                Intent::Verify { order, .. } => attempt.disturbed |= order.target == Target::Live,
                Intent::Write { .. } | Intent::Run(_) | Intent::Mcp(_) => attempt.disturbed = true,
                Intent::Shell(_) => attempt.disturbed |= !intent.only_reads(),
                Intent::AskModel => attempt.model_requests += 1,
                Intent::Delegate => {
                    (attempt.disturbed, attempt.model_requests) = (true, attempt.model_requests + 1)
                }
                Intent::Checkpoint
                | Intent::Prove
                | Intent::Compact
                | Intent::See(_)
                | Intent::Shoot(_)
                | Intent::Fetch(_)
                | Intent::Consult(_)
                | Intent::Commit(_)
                | Intent::AddWorktree(_)
                | Intent::RemoveWorktree(_)
                | Intent::FetchImage(_)
                | Intent::Sandbox(_) => {}
            });
        }
        match intent {
            Intent::AskModel | Intent::Delegate => self.conversation.begin_request(),
            Intent::Verify { id, order } => {
                let body = Body::Request { order: order.clone(), state: RequestState::Running };
                self.keep(&Draft { id: id.clone(), body }, stamp.clone(), attempt.clone());
            }
            _ => {}
        }
        self.last_intent = id;
        self.pending
            .insert(id, Pending { intent: intent.clone(), stamp: stamp.clone(), attempt, called_off: false });
    }

    fn end_effect(&mut self, id: IntentId, outcome: &EffectOutcome, stamp: &Stamp) {
        let Some(pending) = self.pending.remove(&id) else { return };
        let still_active = pending.attempt.is_some() && pending.attempt == self.active_id();
        if let Intent::Verify { id, order } = &pending.intent {
            self.artifacts.retain(|artifact| artifact.id != *id);
            let state = match outcome {
                EffectOutcome::Failed { reason } => Some(RequestState::Failed { reason: reason.clone() }),
                EffectOutcome::Interrupted => Some(RequestState::Interrupted),
                EffectOutcome::Produced(_) | EffectOutcome::Answered(_) | EffectOutcome::Done => None,
            };
            if let Some(state) = state {
                let draft = Draft { id: id.clone(), body: Body::Request { order: order.clone(), state } };
                self.keep(&draft, pending.stamp.clone(), pending.attempt.clone());
            }
        }
        match outcome {
            EffectOutcome::Produced(draft) => {
                if let Intent::Commit(attempt) = &pending.intent {
                    self.update(attempt, |attempt| attempt.is_committed = true);
                }
                match &draft.body {
                    Body::Change { cause: Cause::Apply { patch }, .. } => {
                        self.settle(patch, PatchState::Applied)
                    }
                    Body::Change { cause: Cause::Undo { attempt, .. }, .. } => {
                        self.update(attempt, |attempt| attempt.is_undone = true)
                    }
                    Body::Change { cause: Cause::Revert { checkpoint, .. }, .. } => self.redo(checkpoint),
                    Body::Archive { compaction, .. } => {
                        self.conversation.compact(compaction, Some(&draft.id.0))
                    }
                    _ => {}
                }
                self.keep(draft, Stamp { by: pending.stamp.by, at: stamp.at }, pending.attempt);
            }
            EffectOutcome::Answered(turn) if still_active => self.conversation.hear(turn),
            EffectOutcome::Answered(_) | EffectOutcome::Failed { .. } | EffectOutcome::Done => {}
            EffectOutcome::Interrupted => {
                if let Some(attempt) = &pending.attempt {
                    self.update(attempt, |attempt| attempt.uncertain.push(pending.intent.to_string()));
                }
                self.uncertain.push(pending);
            }
        }
    }
}
