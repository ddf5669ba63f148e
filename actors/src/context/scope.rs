//! A caller at work in one session: the actors and the folder that a verb needs, and the way to an effect.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::{ArtifactId, AttemptId, IntentId, SessionId};
use marina_engine::base::limits;
use marina_engine::base::refusal::{AttemptFault, Refusal, RemoteFault, ResidentFault, SessionFault};
use marina_engine::base::text::Stored;
use marina_engine::evidence::baseline::Baselines;
use marina_engine::evidence::subject::{Fingerprint, Subject};
use marina_engine::isolation::container::Placement;
use marina_engine::project::rules::{self, Rule};
use marina_engine::project::source::TreeId;
use marina_engine::project::workspace::Workspace;
use marina_engine::session::{
    Artifact, Attempt, Body, Command, Draft, EffectOutcome, Event, Evidence, Export, Intent, Kind, Observed,
    Reference, Session,
};
use marina_engine::verb::wording::Opened;
use marina_engine::verb::{Heard, Notice, Reply};
use marina_engine::world::authority::Authority;
use tokio::sync::OwnedMutexGuard;

use super::Shared;
use super::authority::Lineage;
use super::caller::Caller;
use super::jobs::Output;
use crate::runtime::registry::{Handle, workspace_key};
use crate::runtime::seams::{Cancel, Folder};

#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) caller: Arc<Caller>,
    pub(crate) id: SessionId,
    pub(crate) session: Handle<Session>,
    /// Nobody does more in a session than its creator may.
    pub(crate) creator: Lineage,
    pub(crate) workspace: Handle<Workspace>,
    /// What may leave the fence: the rules of this process, and the folder's.
    pub(crate) rules: Vec<Rule>,
    pub(crate) placement: Placement,
    pub(crate) folder: Arc<dyn Folder>,
}

impl Caller {
    /// The caller in its session, started if there is none.
    pub(crate) async fn scope(self: &Arc<Self>) -> Result<Scope, Refusal> {
        self.require_access()?;
        let starting = self.starting.lock().await;
        if self.session().is_none() && !self.is_hosted() {
            self.start_session(String::new()).await?;
        }
        drop(starting);
        Scope::open(self.clone(), self.session().ok_or(SessionFault::NoneSelected)?).await
    }

    /// The caller at work in `session`, whichever session it has selected.
    pub(crate) async fn scope_in(&self, session: Handle<Session>) -> Result<Scope, Refusal> {
        Arc::new(self.aimed_at(session)).scope().await
    }
}

impl Scope {
    pub(crate) async fn open(caller: Arc<Caller>, session: Handle<Session>) -> Result<Self, Refusal> {
        let (shared, header) = (&caller.shared, session.read(|session| caller.shared.config.placed(session)));
        if !session.read(|session| session.admits(&caller.name)) {
            return Err(SessionFault::Unknown(header.id.0).into());
        }
        shared.config.require_within_roots(&header.root)?;
        let creator = if header.creator == caller.name {
            caller.lineage.clone()
        } else {
            Lineage::of(shared, &header.creator).await?
        };
        if !creator.authority().passes(Gate::Read) {
            return Err(ResidentFault::NotAdmitted(header.creator).into());
        }
        let workspace = shared.workspace(&header.root).await?;
        let placement = session.read(|session| shared.config.placement(session));
        let rules =
            shared.rulebook(&header.root).await?.read(|book| [&shared.config.rules, book.rules()].concat());
        let folder = shared.effects.folder(&header.root).placed(&placement, rules::hosts(&rules));
        let folder = match creator.is_operators() && caller.lineage.is_operators() {
            true if caller.is_hosted() => folder.for_agents(),
            true => folder,
            false => folder.for_visitors(),
        };
        Ok(Self { caller, id: header.id, session, creator, workspace, rules, placement, folder })
    }

    /// The creator of `session` at work in it, for what nobody on a connection has asked for.
    pub(crate) async fn of_creator(shared: &Arc<Shared>, session: Handle<Session>) -> Result<Self, Refusal> {
        let creator = session.read(|session| session.header().creator.clone());
        Self::open(Arc::new(Caller::new(shared, &creator).await?), session).await
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&Session) -> T) -> T {
        self.session.read(look)
    }

    pub(crate) fn require_owner(&self) -> Result<(), Refusal> {
        self.read(|session| session.require_owner(&self.caller.name))
    }

    pub(crate) fn active_attempt(&self) -> Option<Attempt> {
        self.read(|session| session.active().cloned())
    }

    pub(crate) fn attempt(&self, id: &AttemptId) -> Result<Attempt, Refusal> {
        Ok(self.read(|session| session.attempt(id).cloned()).ok_or(AttemptFault::Unknown(id.to_string()))?)
    }

    pub(crate) fn find_artifact(&self, given: &Reference, kind: Option<Kind>) -> Result<Artifact, Refusal> {
        self.read(|session| session.find(given, kind).cloned())
    }

    pub(crate) fn root(&self) -> String {
        self.read(|session| self.shared().config.placed(session).root)
    }

    pub(crate) async fn baselines(&self) -> Result<Handle<Baselines>, Refusal> {
        self.shared().actors.get(&workspace_key(&self.shared().config.filed(&self.root()))).await
    }

    /// The task queue that a candidate's checks go to, if any.
    pub(crate) fn queue(&self) -> Option<String> {
        let containers = &self.shared().config.containers;
        let chosen = self.read(|session| containers.queue(session.runner()).map(str::to_owned));
        chosen.filter(|_| self.placement != Placement::Sandbox)
    }

    pub(crate) fn authority(&self) -> Authority {
        self.caller.lineage.authority().under(self.creator.authority())
    }

    pub(crate) fn passes(&self, gate: Gate) -> bool {
        self.caller.lent.contains(&gate) || self.authority().passes(gate)
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.caller.shared
    }

    pub(crate) async fn execute(&self, command: Command) -> Result<Vec<Event>, Refusal> {
        self.session.execute(&self.caller.name, command).await
    }

    pub(crate) async fn in_folder<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Folder) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let folder = self.folder.clone();
        self.shared().services.blocking(move || call(&*folder)).await?
    }

    /// Reads the folder's credential files again, so that their secrets are masked from now on.
    pub(crate) async fn learn_secrets(&self) -> Result<(), Refusal> {
        self.shared().services.codec.learn(self.in_folder(|folder| Ok(folder.files().secrets())).await?);
        Ok(())
    }

    /// Only the operator in person is shown secrets.
    pub(crate) fn is_screened(&self) -> bool {
        self.caller.is_hosted() || !self.caller.lineage.is_operators()
    }

    /// Masks the secrets in what is about to be shown.
    pub(crate) fn screen<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        if self.is_screened() {
            texts.into_iter().for_each(|text| *text = self.shared().services.codec.masked(text));
        }
    }

    /// The folder's writes and processes go one at a time, whoever's they are.
    pub(crate) async fn workspace_turn(&self) -> Result<OwnedMutexGuard<()>, Refusal> {
        match self.workspace.free_turn() {
            Some(turn) => Ok(turn),
            None => self.wait_for_workspace(self.workspace.turn()).await,
        }
    }

    /// The wait is announced, and `code stop` ends it. So does whatever ends an agent's part, such as its deadline.
    pub(crate) async fn wait_for_workspace<T>(&self, until: impl Future<Output = T>) -> Result<T, Refusal> {
        let announced = async {
            self.announce(Notice::WaitingForWorkspace);
            tokio::select! {
                biased;
                () = self.caller.dismissed(), if self.caller.is_hosted() => None,
                reached = until => Some(reached),
            }
        };
        let reached = self.shared().workforce.wait(&self.id, announced).await;
        reached.flatten().ok_or(Refusal::Revoked("it was stopped"))
    }

    pub(crate) async fn snapshot(&self) -> Result<TreeId, Refusal> {
        self.in_folder(|folder| folder.trees().snapshot()).await.map(|snapshot| snapshot.tree)
    }

    /// Reads from disk whatever the verification of `attempt`, or the session's latest, was about.
    pub(crate) async fn observe(&self, attempt: Option<&AttemptId>) -> Observed {
        self.observe_given(attempt, None).await
    }

    /// [`Self::observe`], for a caller that may have taken the folder's `tree` just now.
    pub(crate) async fn observe_given(&self, attempt: Option<&AttemptId>, tree: Option<TreeId>) -> Observed {
        let subject = self.read(|session| {
            let (_, report) = session.receipt(attempt.and_then(|id| session.attempt(id)))?;
            Some(report.subject.clone())
        });
        let observe = move |folder: &dyn Folder| match subject {
            Some(Subject::Live(_)) if let Some(tree) = tree => Ok(Fingerprint::Tree(tree)),
            Some(Subject::Live(_)) => Ok(Fingerprint::Tree(folder.trees().snapshot()?.tree)),
            Some(Subject::Candidate(checked)) if folder.trees().is_retained(&checked.candidate)? => {
                Ok(Fingerprint::Tree(folder.trees().capture()?.tree))
            }
            Some(Subject::Candidate(checked)) => {
                Err(Refusal::Declined(format!("{} was retired", checked.candidate.reference)))
            }
            Some(Subject::Delivery(checked)) => {
                let paths: Vec<_> = checked.digests.into_iter().map(|file| file.path).collect();
                folder.trees().digests(&paths).map(Fingerprint::Files)
            }
            None | Some(Subject::Unknown { .. } | Subject::Moving { .. }) => {
                Err(Refusal::Declined("the checks ended just now".to_owned()))
            }
        };
        self.in_folder(observe).await.map_err(|why| why.to_string())
    }

    /// An attempt as it stands, with its evidence read afresh.
    pub(crate) async fn assess(&self, id: &AttemptId) -> Result<(Attempt, Evidence), Refusal> {
        let observed = self.observe(Some(id)).await;
        self.read(|session| {
            let attempt = session.attempt(id).ok_or_else(|| AttemptFault::Unknown(id.to_string()))?;
            Ok((attempt.clone(), session.evidence(Some(attempt), &observed)))
        })
    }

    /// Intent, effect, outcome. The effect starts only after the first is durable, and its value is
    /// returned only after the last is.
    pub(crate) async fn perform<T, F>(
        &self,
        intent: Intent,
        effect: impl FnOnce(Arc<Permit>) -> F,
    ) -> Result<T, Refusal>
    where
        F: Future<Output = Result<(EffectOutcome, T), Refusal>>,
    {
        self.intend(intent, Attendance::Awaited).await?.carry_out(effect).await
    }

    /// The first half of [`Self::perform`], for a caller that replies before the effect has ended.
    pub(crate) async fn intend(&self, intent: Intent, attendance: Attendance) -> Result<Permit, Refusal> {
        self.intend_among(None, intent, None, attendance).await
    }

    /// [`Self::intend`], in one append with a command before it and one after it. If it is refused, so are they.
    pub(crate) async fn intend_among(
        &self,
        before: Option<Command>,
        intent: Intent,
        after: Option<Command>,
        attendance: Attendance,
    ) -> Result<Permit, Refusal> {
        if self.shared().closing.is_cancelled() {
            return Err(Refusal::Closing);
        }
        // The verb table has seen to this already. It stands here too, so that no path to an effect can miss it.
        if intent.acts() && !self.passes(Gate::Exec) {
            return Err(self.caller.gated(Gate::Exec));
        }
        if matches!(intent, Intent::Checkpoint | Intent::Run(_) | Intent::Verify { .. }) {
            self.learn_secrets().await?;
        }
        self.caller.recording.lock().await.clone().map_or(Ok(()), Err)?;
        let commands = before.into_iter().chain([Command::Intend(intent)]).chain(after).collect();
        for event in self.session.execute_together(&self.caller.name, commands).await? {
            if let Event::EffectIntended { id, .. } = event {
                return Ok(Permit { scope: self.clone(), intent: id, attendance, cancel: Cancel::default() });
            }
        }
        Err(Refusal::Internal("an intent was not recorded"))
    }

    /// Runs `calls` while `recording` puts on record the turn that asked for them. They may read and prepare meanwhile, but
    /// an effect of theirs waits for the record, and is refused if that fails or the attempt has ended.
    pub(crate) async fn while_recording<T>(
        &self,
        attempt: &AttemptId,
        recording: impl Future<Output = Result<(), Refusal>>,
        calls: impl Future<Output = T>,
    ) -> Result<T, Refusal> {
        let mut obstacle = self.caller.recording.lock().await;
        let record = async move {
            let recorded = recording.await;
            *obstacle =
                recorded.clone().and(self.read(|session| session.require_active(attempt).map(drop))).err();
            recorded
        };
        let (recorded, answers) = tokio::join!(biased; record, calls);
        *self.caller.recording.lock().await = None;
        recorded.map(|()| answers)
    }

    /// Lets `work` go on after the reply. Its result is announced, and the caller can wait for it.
    pub(crate) fn detach(&self, work: impl Future<Output = Result<Reply, Refusal>> + Send + 'static) {
        let scope = self.clone();
        self.caller.detach(async move {
            let result = work.await;
            scope.announce(Notice::Finished(result.clone()));
            result
        });
    }

    /// The outcome of an effect that leaves `body` as a new artifact, and that artifact's id.
    pub(crate) fn produce(&self, body: Body) -> (EffectOutcome, ArtifactId) {
        produced(self.shared().new_artifact_id(body.kind()), body)
    }

    /// An artifact as the journal has it, with its texts.
    pub(crate) async fn open_artifact(&self, id: &ArtifactId) -> Result<Box<Opened>, Refusal> {
        let artifact = self.read(|session| session.artifact(id).cloned());
        let artifact = artifact.ok_or(Refusal::Internal("an artifact is missing"))?;
        let mut texts = Vec::new();
        for stored in artifact.body.texts() {
            texts.push(self.shared().load_text(stored).await?);
        }
        if let Body::Export { kind: Export::Patch, blob, .. } = &artifact.body {
            texts.push(self.shared().load_text(&Stored::Blob(blob.clone())).await?);
        }
        let proof = self.read(|session| session.proof_of(id).cloned());
        Ok(Box::new(Opened { artifact, texts, proof }))
    }

    /// Waits for a running command to print something, and gives the lines that are not blank, fit to be shown.
    pub(crate) async fn next_lines(&self, output: &Output) -> Vec<String> {
        loop {
            output.grown().await;
            self.shared().clock.sleep(Duration::from_millis(limits::STREAM_DELAY_MS)).await;
            let text = self.shared().services.codec.masked(&output.take());
            let lines =
                Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
            if !lines.is_empty() {
                return lines;
            }
        }
    }

    pub(crate) fn announce(&self, notice: Notice) {
        let (audience, by, is_member) = self.read(|session| {
            let by = session.occupant().map_or(&self.caller.name, |occupant| &occupant.name);
            let is_member = session.has_member(by) || session.occupant().is_some();
            (session.participants().into_iter().cloned().collect::<Vec<_>>(), by.clone(), is_member)
        });
        let heard = Heard { session: Some(self.id.clone()), by, is_member, notice };
        self.shared().audience.send(&audience, heard);
    }
}

/// The outcome of an effect that leaves an artifact whose id was chosen beforehand.
pub(crate) fn produced(id: ArtifactId, body: Body) -> (EffectOutcome, ArtifactId) {
    (EffectOutcome::Produced(Draft { id: id.clone(), body }), id)
}

/// Proof that an intent is durable, and the way to learn that it was called off.
pub(crate) struct Permit {
    pub(crate) scope: Scope,
    intent: IntentId,
    attendance: Attendance,
    /// Set when it is called off, for effects that block.
    pub(crate) cancel: Cancel,
}

/// Whether the command that started an effect waits for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Attendance {
    Awaited,
    Background,
}

impl Permit {
    /// For an intent from before a restart, whose effect has gone on elsewhere.
    pub(crate) fn resumed(scope: Scope, intent: IntentId) -> Self {
        Self { scope, intent, attendance: Attendance::Background, cancel: Cancel::default() }
    }

    /// Runs the effect and records its outcome, unless it goes on after Marina.
    pub(crate) async fn carry_out<T, F>(self, effect: impl FnOnce(Arc<Self>) -> F) -> Result<T, Refusal>
    where
        F: Future<Output = Result<(EffectOutcome, T), Refusal>>,
    {
        let permit = Arc::new(self);
        let mut work = std::pin::pin!(effect(permit.clone()));
        let result = tokio::select! {
            biased;
            () = permit.called_off() => {
                permit.cancel.cancel();
                work.await
            }
            result = &mut work => result,
        };
        let (outcome, value) = match result {
            Ok((outcome, value)) => (outcome, Ok(value)),
            Err(left @ Refusal::Remote(RemoteFault::Left)) => return Err(left),
            Err(refusal) => (EffectOutcome::Failed { reason: refusal.to_string() }, Err(refusal)),
        };
        permit.conclude(outcome).await.and(value)
    }

    pub(crate) async fn conclude(&self, outcome: EffectOutcome) -> Result<(), Refusal> {
        self.scope.execute(Command::Conclude(self.intent, outcome)).await.map(drop)
    }

    pub(crate) async fn called_off(&self) {
        let shared = self.scope.shared();
        let ending =
            if self.attendance == Attendance::Background { &shared.aborting } else { &shared.closing };
        ending.run_until_cancelled(self.stopped()).await;
    }

    /// By someone in the session, and not by Marina's closing.
    pub(crate) async fn stopped(&self) {
        let is_stopped =
            |session: &Session| session.pending().get(&self.intent).is_none_or(|pending| pending.called_off);
        self.scope.session.until(is_stopped).await;
    }

    /// Asked before each process. In the background the world moves on, so what admitted the work is checked anew.
    pub(crate) fn require_authority(&self) -> Result<(), Refusal> {
        match self.attendance {
            _ if self.cancel.is_cancelled() => Err(Refusal::Revoked("it was stopped")),
            Attendance::Awaited => Ok(()),
            Attendance::Background if !self.scope.passes(Gate::Exec) || !self.scope.passes(Gate::Read) => {
                Err(Refusal::Revoked("its gate was withdrawn"))
            }
            Attendance::Background => self.scope.read(|session| session.require_authority(self.intent)),
        }
    }
}
