//! A caller at work in one session: the actors and the folder that a verb needs, and the way to an effect.

use std::sync::Arc;

use marina_engine::ids::{ArtifactId, IntentId, SessionId};
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Opened};
use marina_engine::session::{Command, Draft, Event, Header, Intent, Observed, Outcome, Session};
use marina_engine::workspace::Workspace;

use crate::caller::Caller;
use crate::marina::Shared;
use crate::registry::Handle;
use crate::seams::{Cancel, Folder, blocking};

#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) caller: Arc<Caller>,
    pub(crate) id: SessionId,
    pub(crate) session: Handle<Session>,
    pub(crate) workspace: Handle<Workspace>,
    folder: Arc<dyn Folder>,
}

/// Proof that an intent is durable, and the way to learn that it was called off.
pub(crate) struct Permit {
    scope: Scope,
    intent: IntentId,
    /// Set when it is called off, for effects that block.
    pub(crate) cancel: Cancel,
}

impl Scope {
    pub(crate) async fn open(caller: Arc<Caller>, Header { id, root, .. }: Header) -> Result<Self, Refusal> {
        let session = caller.shared.sessions.get(&id.0).await?;
        if !session.read(|session| session.admits(&caller.name)) {
            return Err(Refusal::UnknownSession(id.0));
        }
        let workspace = caller.shared.workspace(&root).await?;
        let folder = caller.shared.seams.effects.folder(&root);
        Ok(Self { caller, id, session, workspace, folder })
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
        blocking(move || call(&*folder)).await?
    }

    /// Hashes the source as it is now.
    pub(crate) async fn observe(&self) -> Observed {
        self.in_folder(|folder| folder.snapshot())
            .await
            .map(|snapshot| snapshot.tree)
            .map_err(|why| why.to_string())
    }

    /// Intent, effect, outcome. The effect starts only after the first is durable, and its value is
    /// returned only after the last is.
    pub(crate) async fn perform<T, F>(
        &self,
        intent: Intent,
        effect: impl FnOnce(Arc<Permit>) -> F,
    ) -> Result<T, Refusal>
    where
        F: Future<Output = Result<(Outcome, T), Refusal>>,
    {
        let permit = Arc::new(self.intend(intent).await?);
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
            Err(refusal) => (Outcome::Failed { reason: refusal.to_string() }, Err(refusal)),
        };
        self.execute(Command::Conclude(permit.intent, outcome)).await?;
        value
    }

    /// [`Self::perform`] for an effect that leaves an artifact.
    pub(crate) async fn produce<F>(
        &self,
        intent: Intent,
        effect: impl FnOnce(Arc<Permit>) -> F,
    ) -> Result<ArtifactId, Refusal>
    where
        F: Future<Output = Result<Draft, Refusal>>,
    {
        self.perform(intent, |permit| async {
            let draft = effect(permit).await?;
            let id = draft.id.clone();
            Ok((Outcome::Produced(draft), id))
        })
        .await
    }

    async fn intend(&self, intent: Intent) -> Result<Permit, Refusal> {
        if self.shared().closing.is_cancelled() {
            return Err(Refusal::Closing);
        }
        match self.execute(Command::Intend(intent)).await?.first() {
            Some(Event::EffectIntended { id, .. }) => {
                Ok(Permit { scope: self.clone(), intent: *id, cancel: Cancel::default() })
            }
            _ => Err(Refusal::Internal("an intent was not recorded")),
        }
    }

    /// An artifact as the journal has it, with its texts.
    pub(crate) async fn open_artifact(&self, id: &ArtifactId) -> Result<Box<Opened>, Refusal> {
        let artifact = self
            .session
            .read(|session| session.artifact(id).cloned())
            .ok_or(Refusal::Internal("an artifact is missing"))?;
        let mut texts = Vec::new();
        for stored in artifact.body.texts() {
            texts.push(self.shared().load_text(stored).await?);
        }
        Ok(Box::new(Opened { artifact, texts }))
    }

    pub(crate) fn announce(&self, notice: Notice) {
        // It fails only when nobody is connected.
        drop(self.shared().notices.send((self.id.clone(), Arc::new(notice))));
    }
}

impl Permit {
    pub(crate) async fn called_off(&self) {
        let stopped = self
            .scope
            .session
            .until(|session| session.pending().get(&self.intent).is_none_or(|pending| pending.called_off));
        self.scope.shared().closing.run_until_cancelled(stopped).await;
    }
}
