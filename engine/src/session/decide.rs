//! A session's rules: which events each command causes.

use super::message::{Decision, note};
use super::{
    Assignment, Assumption, Attempt, Blocker, Body, Cause, Command, EffectOutcome, Ending, Event, Export,
    Forced, Intent, NoteKind, Observed, Phase, Session, Task, review, teamwork,
};
use crate::base::ids::{ArtifactId, IntentId, Name};
use crate::base::limits;
use crate::base::refusal::{AttemptFault, ChangeFault, CheckFault, Refusal, SandboxFault, SessionFault};
use crate::base::text::headline;
use crate::evidence::proof::Proof;
use crate::project::source::is_installed;

pub(super) fn decide(session: &Session, command: Command, by: &Name) -> Decision {
    match command {
        Command::Start { id, title, root } => match session.header.phase {
            Phase::Unstarted => Ok(vec![Event::SessionStarted { id, title, root }]),
            _ => Err(Refusal::Internal("a session id was used twice")),
        },
        Command::Close { summary } => {
            session.require_owner(by)?;
            session.require_open()?;
            session.require_idle()?;
            session.require_no_team()?;
            Ok(summary.map(Event::ArtifactRecorded).into_iter().chain([Event::SessionClosed]).collect())
        }
        Command::Reopen => {
            session.require_owner(by)?;
            Ok(if session.header.phase == Phase::Closed { vec![Event::SessionReopened] } else { vec![] })
        }
        Command::Record(draft) => match draft.body {
            Body::Note { .. } | Body::Patch { .. } => {
                session.require_contributor(by).map(|()| vec![Event::ArtifactRecorded(draft)])
            }
            // One browser takes several pictures, and an intent has only one outcome.
            Body::Export { kind: Export::Screenshot, .. }
                if session.pending.values().any(|pending| matches!(pending.intent, Intent::Shoot(_))) =>
            {
                Ok(vec![Event::ArtifactRecorded(draft)])
            }
            _ => Err(Refusal::Internal("only an effect can produce that artifact")),
        },
        Command::RejectPatch(patch) => {
            session.require_contributor(by)?;
            session.require_pending_patch(&patch)?;
            Ok(vec![Event::PatchRejected(patch)])
        }
        Command::AddTask(task) => session.require_contributor(by).map(|()| vec![Event::TaskAdded(task)]),

        Command::Intend(intent) => intend(session, intent, by),
        Command::Conclude(id, outcome) if session.pending.contains_key(&id) => {
            Ok(vec![Event::EffectEnded { id, outcome }])
        }
        Command::Conclude(..) => Err(Refusal::Internal("an effect ended twice")),

        Command::BindAssignee(name) => {
            session.require_owner(by)?;
            session.require_idle()?;
            Ok(if session.assignee() == Some(&name) { vec![] } else { vec![Event::WorkerBound(name)] })
        }
        Command::StartAttempt { assignment, brief } => start_attempt(session, assignment, brief, by),
        Command::Steer { id, text } => {
            session.require_owner(by)?;
            session.active().ok_or(AttemptFault::NoneActive)?;
            if session.conversation.unread() >= limits::UNREAD_MESSAGES {
                return Err(AttemptFault::TooMuchSteering.into());
            }
            Ok(vec![note(id, NoteKind::Steering, &text), Event::WorkerBriefed(text)])
        }
        Command::Attach(text) => session.require_owner(by).map(|()| vec![Event::Attached(text)]),
        Command::AttachImage(caption, image) => {
            session.require_owner(by).map(|()| vec![Event::ImageAttached { caption, image }])
        }
        Command::DropImages => session.require_assignee(by).map(|_| vec![Event::ImagesDropped]),
        Command::Rewind(to) => {
            session.require_owner(by).and(session.require_idle()).map(|()| vec![Event::Rewound(to)])
        }
        Command::WithholdTask => {
            session.require_assignee(by).map(|own| vec![Event::Rewound(own.id().clone())])
        }
        Command::Remind(text) => session.require_assignee(by).map(|_| vec![Event::WorkerTold(text)]),
        Command::AnswerCall { call_id, text, is_error, seen } if session.conversation.awaits(&call_id) => {
            let seen = (!seen.is_empty()).then_some(Event::FilesSeen(seen));
            Ok([Event::CallAnswered { call_id, text, is_error }].into_iter().chain(seen).collect())
        }
        Command::Instruct(found) => {
            let given = session.conversation.unknown(found);
            Ok(if given.is_empty() || session.require_assignee(by).is_err() {
                vec![]
            } else {
                vec![Event::InstructionsGiven(given)]
            })
        }
        Command::Assume { id, text } => {
            session.active().ok_or(AttemptFault::NoneActive)?;
            Ok(assume(session.attempt_of(by).ok_or(AttemptFault::NotAssignee)?, id, text, false))
        }
        Command::Occupy(occupant) => session.require_owner(by).map(|()| vec![Event::Occupied(occupant)]),
        // Why idle: a proof compares runs, so all of an attempt's must have one environment.
        Command::ChooseSandbox(is_chosen) => session
            .require_owner(by)
            .and(session.require_idle())
            .map(|()| vec![Event::SandboxChosen(is_chosen)]),
        Command::ChooseRunner(_) if session.is_sandboxed => Err(SandboxFault::InUse.into()),
        Command::ChooseRunner(runner) => {
            session.require_owner(by).and(session.require_idle()).map(|()| vec![Event::RunnerChosen(runner)])
        }
        Command::ChooseEffort(effort) => {
            session.require_owner(by).map(|()| vec![Event::EffortChosen(effort)])
        }
        Command::ChooseModel(model) => session.require_owner(by).map(|()| vec![Event::ModelChosen(model)]),
        Command::GiveOut { forced, ending } => {
            let called_off = (!session.pending.is_empty()).then_some(Event::EffectsCalledOff);
            let ended = |attempt| {
                [force(attempt, forced), end(attempt, ending)].into_iter().chain(called_off).collect()
            };
            Ok(session.require_assignee(by).map(ended).unwrap_or_default())
        }
        Command::AnswerCall { .. } => Ok(vec![]),
        Command::ChooseRecipe(recipe) => {
            Ok(vec![Event::RecipeChosen { attempt: session.require_no_recipe(by)?.id().clone(), recipe }])
        }
        Command::Submit { id, summary, observed, proof, for_crew, forced, is_unchanged } => {
            let attempt =
                if for_crew { session.require_roster(by)? } else { session.require_assignee(by)? };
            if !for_crew && forced.is_none() && session.has_unread() {
                return Err(AttemptFault::UnreadSteering.into());
            }
            submit(session, attempt, id, summary, &observed, proof, (for_crew, forced, is_unchanged))
        }
        Command::DeclareTestChanges(reason) => Ok(vec![Event::TestChangesDeclared {
            attempt: session.require_assignee(by)?.id().clone(),
            reason,
        }]),
        Command::LeaveUndone(notes) => {
            let attempt = session.attempt_of(by).filter(|attempt| attempt.not_done != notes);
            Ok(attempt
                .map(|own| Event::LeftUndone { attempt: own.id().clone(), notes })
                .into_iter()
                .collect())
        }
        Command::AcceptFailures(tests) => {
            session.require_owner(by).map(|()| vec![Event::KnownFailuresAccepted(tests)])
        }
        Command::PostCrew { team, writer } => teamwork::post(session, team, writer, by),
        Command::AddMember(crew, name) => {
            let is_here = session.team().is_some_and(|team| team.crew == crew);
            Ok(if is_here { vec![Event::MemberJoined(name)] } else { vec![] })
        }
        Command::DismissMember(name) => Ok(teamwork::dismiss(session, name)),
        Command::ReleaseCrew(crew) => {
            let team = session.team.clone().filter(|team| team.crew == crew);
            Ok(team.map(Event::CrewReleased).into_iter().collect())
        }
        Command::PassLock { to } => teamwork::pass_lock(session, &to, by),
        Command::HandOff { id, text, to } => teamwork::hand_off(session, id, &text, to.as_deref(), by),
        Command::ChooseDriver(driver) => {
            session.require_owner(by)?;
            Ok(if driver == session.driver { vec![] } else { vec![Event::DriverChosen(driver)] })
        }
        Command::Block { id, kind, reason } => Ok(block(session.require_assignee(by)?, id, kind, reason)),
        Command::Stop { reason } => stop(session, reason, by),
        Command::Fail { attempt, reason } => {
            let active = session.active().filter(|active| *active.id() == attempt);
            Ok(active.map(|active| end(active, Ending::Failed { reason })).into_iter().collect())
        }
        Command::RecordAct(attempt, act) => Ok(vec![Event::ActRecorded { attempt, act }]),
        Command::EndCommand { attempt, before, after } => {
            Ok(vec![Event::CommandEnded { attempt, before, after }])
        }
        Command::Measure { attempt, files, end, share } => {
            Ok(vec![Event::AttemptMeasured { attempt, files, end, share: Some(share.into()) }])
        }

        Command::Approve { attempt, observed } => review::approve(session, &attempt, &observed, by),
        Command::Reject { attempt } => review::reject(session, &attempt, by),
        Command::AcceptUnverified { attempt, reason, observed } => {
            review::accept_unverified(session, &attempt, reason, &observed, by)
        }

        Command::Recover { spared } => {
            let lost = session.pending.keys().filter(|id| !spared.contains(id));
            let effects = lost.map(|&id| Event::EffectEnded { id, outcome: EffectOutcome::Interrupted });
            Ok(effects.chain(session.active().map(|attempt| end(attempt, Ending::Interrupted))).collect())
        }
    }
}

/// Why this is the one gate for effects: once an attempt has ended its assignee gets no intent, and
/// without an intent no file is written, no process starts and no model is asked.
fn intend(session: &Session, intent: Intent, by: &Name) -> Decision {
    session.require_contributor(by)?;
    if let Intent::Write { files, .. } = &intent
        && *by != session.header.creator
        && let Some(file) = files.iter().find(|file| is_installed(&file.path))
    {
        return Err(ChangeFault::InstalledDependency(file.path.clone()).into());
    }
    let may_change_files = match &intent {
        Intent::Write { .. } => true,
        Intent::Shell(_) => !intent.only_reads(),
        Intent::Mcp(exchange) => exchange.is_call(),
        _ => false,
    };
    if may_change_files {
        session.require_lock(by)?;
    }
    if !intent.only_reads()
        && session.attempt_of(by).is_some_and(|attempt| attempt.assignment.contract.is_plan)
    {
        return Err(AttemptFault::OnlyPlanning(intent.to_string()).into());
    }
    match &intent {
        Intent::AskModel | Intent::Delegate
            if session.require_assignee(by)?.model_requests >= limits::MODEL_REQUESTS_PER_ATTEMPT =>
        {
            return Err(AttemptFault::TooManyRequests.into());
        }
        Intent::Write { cause: Cause::Apply { patch }, .. } => session.require_pending_patch(patch)?,
        Intent::Write { cause: Cause::Revert { .. } | Cause::Undo { .. }, .. }
            if *by == session.header.creator =>
        {
            session.require_idle()?
        }
        _ => {}
    }
    Ok(vec![Event::EffectIntended { id: IntentId(session.last_intent.0 + 1), intent }])
}

fn start_attempt(session: &Session, assignment: Assignment, brief: String, by: &Name) -> Decision {
    session.require_owner(by)?;
    session.require_contributor(by)?;
    session.require_idle()?;
    if session.assignee() != Some(&assignment.assignee) {
        return Err(AttemptFault::NotAssignee.into());
    }
    let task = Task { id: assignment.task, title: headline(&assignment.request, limits::TITLE_CHARS) };
    let lock = (session.writer.is_some() || session.team.is_some())
        .then(|| Event::WriterChanged(assignment.assignee.clone()));
    let started = [Event::TaskAdded(task), Event::AttemptStarted(assignment), Event::WorkerBriefed(brief)];
    Ok(started.into_iter().chain(lock).collect())
}

/// The summary is kept either way. What it claims plays no part in the decision.
fn submit(
    session: &Session,
    attempt: &Attempt,
    id: ArtifactId,
    summary: String,
    observed: &Observed,
    proof: Option<(ArtifactId, Proof)>,
    (for_crew, forced, is_unchanged): (bool, Option<Forced>, bool),
) -> Decision {
    let mut evidence = if is_unchanged {
        session.not_applicable(attempt)
    } else {
        session.evidence(Some(attempt), observed)
    };
    if evidence.lacks_proof() {
        evidence = match proof.filter(|(about, _)| evidence.receipt.as_ref() == Some(about)) {
            Some((_, proof)) => evidence.proved(proof, attempt),
            None if forced.is_some() => evidence.without_proof(),
            None => return Err(AttemptFault::ChecksMoved.into()),
        };
    }
    let kept = note(id, NoteKind::Summary, &summary);
    if forced.is_some() || attempt.may_submit(&evidence) {
        // When a member submits, the assignee may be in the middle of something.
        let called_off = (for_crew && !session.pending.is_empty()).then_some(Event::EffectsCalledOff);
        let forced = forced.map(|forced| force(attempt, forced));
        let ended = end(attempt, Ending::Submitted { summary, evidence: evidence.into() });
        Ok([kept].into_iter().chain(called_off).chain(forced).chain([ended]).collect())
    } else {
        Ok(vec![kept, Event::SubmissionRefused { attempt: attempt.id().clone(), evidence }])
    }
}

fn block(attempt: &Attempt, id: ArtifactId, kind: Blocker, reason: String) -> Vec<Event> {
    let reason = match attempt.automatic_answers() {
        _ if attempt.would_answer(kind) => return assume(attempt, id, reason, true),
        answers if answers > 0 && kind == Blocker::Decision => {
            format!("{reason} (after {answers} automatic answers)")
        }
        _ => reason,
    };
    vec![note(id, NoteKind::Handoff, &reason), end(attempt, Ending::Blocked { kind, reason })]
}

fn assume(attempt: &Attempt, id: ArtifactId, text: String, is_block: bool) -> Vec<Event> {
    let (kept, assumption) = (note(id, NoteKind::Assumption, &text), Assumption { text, is_block });
    // Every question counts toward the automatic answers, but a statement is listed once.
    let is_new = is_block || !attempt.assumptions.contains(&assumption);
    let assumed = Event::Assumed { attempt: attempt.id().clone(), assumption };
    if is_new { vec![kept, assumed] } else { vec![kept] }
}

fn force(attempt: &Attempt, forced: Forced) -> Event {
    Event::BudgetForced { attempt: attempt.id().clone(), forced }
}

fn stop(session: &Session, reason: String, by: &Name) -> Decision {
    if *by != Name::system() {
        session.require_owner(by)?;
    }
    let mut events: Vec<Event> =
        session.active().map(|attempt| end(attempt, Ending::Cancelled { reason })).into_iter().collect();
    if !session.pending.is_empty() {
        events.push(Event::EffectsCalledOff);
    }
    if events.is_empty() { Err(AttemptFault::NothingToStop.into()) } else { Ok(events) }
}

fn end(attempt: &Attempt, ending: Ending) -> Event {
    Event::AttemptEnded { attempt: attempt.id().clone(), ending }
}

impl Session {
    pub fn require_open(&self) -> Result<(), Refusal> {
        match self.header.phase {
            Phase::Open => Ok(()),
            Phase::Closed => Err(SessionFault::Closed(self.header.id.clone()).into()),
            Phase::Unstarted => Err(SessionFault::NoneSelected.into()),
        }
    }

    pub fn require_owner(&self, by: &Name) -> Result<(), Refusal> {
        if *by == self.header.creator {
            Ok(())
        } else {
            Err(SessionFault::NotOwner(self.header.creator.clone()).into())
        }
    }

    /// Refuses while an attempt is active.
    pub fn require_idle(&self) -> Result<(), Refusal> {
        self.active().map_or(Ok(()), |attempt| Err(AttemptFault::Active(attempt.id().clone()).into()))
    }

    /// The active attempt, if `by` works on it.
    pub fn require_assignee(&self, by: &Name) -> Result<&Attempt, Refusal> {
        let attempt = self.active().ok_or(AttemptFault::NoneActive)?;
        if attempt.assignment.assignee == *by { Ok(attempt) } else { Err(AttemptFault::NotAssignee.into()) }
    }

    /// The active attempt, if `by` works on it and it started with no checks.
    pub fn require_no_recipe(&self, by: &Name) -> Result<&Attempt, Refusal> {
        let attempt = self.require_assignee(by)?;
        let Some(pinned) = &attempt.assignment.recipe else { return Ok(attempt) };
        Err(CheckFault::RecipePinned(pinned.to_string()).into())
    }

    /// Whether the effect may start another process: nothing has changed since it was admitted.
    pub fn require_authority(&self, intent: IntentId) -> Result<(), Refusal> {
        let pending = self.pending.get(&intent).filter(|pending| !pending.called_off);
        let pending = pending.ok_or(Refusal::Revoked("it was stopped"))?;
        if self.header.phase != Phase::Open || !self.admits(&pending.stamp.by) {
            return Err(Refusal::Revoked("the session was closed"));
        }
        if pending.attempt.as_ref() != self.active().map(Attempt::id) {
            return Err(Refusal::Revoked("the session's attempt has changed"));
        }
        if self.require_lock(&pending.stamp.by).is_err() {
            return Err(Refusal::Revoked("the write lock was passed on"));
        }
        Ok(())
    }

    /// The owner and the crew may add to an open session at any time, and its assignee during an attempt.
    pub fn require_contributor(&self, by: &Name) -> Result<(), Refusal> {
        self.require_open()?;
        if self.artifacts.len() + self.tasks.len() >= limits::ARTIFACTS_PER_SESSION {
            return Err(SessionFault::Full.into());
        }
        match self.assignee() {
            _ if self.has_member(by) => Ok(()),
            Some(assignee) if assignee == by && *by != self.header.creator => {
                self.require_assignee(by).map(drop)
            }
            _ => self.require_owner(by),
        }
    }
}
