//! What a terminal or a program holds: lines go in, and replies and notices come out.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use marina_engine::ids::{Name, SessionId};
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Reply};
use marina_engine::verb::{Call, Line, Mention, Surface};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::task::JoinHandle;

use crate::caller::Caller;
use crate::marina::Shared;

/// Commands of one resident that may wait behind a long one.
const QUEUED_COMMANDS: usize = 200;

pub struct Preferences {
    pub surface: Surface,
    /// Overrides the default model for this connection's tasks.
    pub model: Option<String>,
}

pub struct Client {
    caller: Arc<Caller>,
    surface: Surface,
    notices: broadcast::Receiver<(SessionId, Arc<Notice>)>,
}

/// Work that goes on whether or not anyone waits for its result.
pub struct Background(pub(crate) JoinHandle<Result<Reply, Refusal>>);

impl Future for Background {
    type Output = Result<Reply, Refusal>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0)
            .poll(context)
            .map(|joined| joined.unwrap_or(Err(Refusal::Internal("a command panicked"))))
    }
}

impl Client {
    pub(crate) async fn connect(
        shared: Arc<Shared>,
        name: Name,
        preferences: Preferences,
    ) -> Result<Self, Refusal> {
        let notices = shared.notices.subscribe();
        let caller = Caller::new(shared, name, preferences.model).await?;
        Ok(Self { caller, surface: preferences.surface, notices })
    }

    /// Lines run in the order of these calls, except that immediate verbs and steering go first.
    pub fn send(&self, text: &str) -> Background {
        let line = Line::parse(text, self.in_code_mode(), self.surface);
        let caller = self.caller.clone();
        Background(self.caller.shared.tasks.spawn(async move { run(&caller, line?).await }))
    }

    /// The work that this client's commands have started since the last call, such as attempts.
    pub fn take_background(&self) -> Vec<Background> {
        std::mem::take(&mut self.caller.view.lock().background)
    }

    /// The next notice from the selected session. It is safe to drop this future.
    pub async fn notice(&mut self) -> Arc<Notice> {
        loop {
            match self.notices.recv().await {
                Ok((session, notice)) if self.follows(&session) => return notice,
                Ok(_) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }

    pub fn in_code_mode(&self) -> bool {
        self.caller.view.lock().code_mode
    }

    /// Whether the coder or a command is at work in the selected session.
    pub fn is_busy(&self) -> bool {
        let view = self.caller.view.lock();
        view.session.as_ref().is_some_and(|session| {
            session.read(|session| session.active().is_some() || !session.pending().is_empty())
        })
    }

    /// The model that a task would use.
    pub fn model(&self) -> Result<String, Refusal> {
        self.caller.choose_model()
    }

    fn follows(&self, session: &SessionId) -> bool {
        self.caller.selected().is_some_and(|selected| selected.id == *session)
    }
}

impl Caller {
    pub(crate) fn choose_model(&self) -> Result<String, Refusal> {
        self.shared.seams.effects.choose_model(self.model.as_deref())
    }

    fn has_active_attempt(&self) -> bool {
        self.view
            .lock()
            .session
            .as_ref()
            .is_some_and(|session| session.read(|session| session.active().is_some()))
    }
}

/// Nothing before the wait for a turn may suspend, or a later line could overtake this one.
async fn run(caller: &Arc<Caller>, line: Line) -> Result<Reply, Refusal> {
    let is_immediate = match &line {
        Line::Call(call) | Line::Bare { verb: Ok(call), .. } => call.verb.immediate,
        Line::Bare { .. } => caller.has_active_attempt(),
    };
    if !is_immediate && caller.resident.queue_length() > QUEUED_COMMANDS {
        return Err(Refusal::Overloaded(caller.name.clone()));
    }
    let _turn = if is_immediate { None } else { Some(caller.resident.turn().await) };
    let call = match line {
        Line::Call(call) => call,
        Line::Bare { verb: Ok(call), .. } if resolves(caller, &call).await? => call,
        Line::Bare { verb: Err(Refusal::UnknownVerb { nearest: None, .. }), sentence } => sentence?,
        // With no coder to take a sentence, the line was meant as a verb, and its own fault helps most.
        Line::Bare { verb, .. } if caller.choose_model().is_err() && !caller.has_active_attempt() => verb?,
        Line::Bare { sentence, .. } => sentence?,
    };
    caller.execute(call).await
}

async fn resolves(caller: &Arc<Caller>, call: &Call) -> Result<bool, Refusal> {
    for mention in call.request.mentions() {
        let exists = match mention {
            Mention::Path(path) => {
                let path = path.to_owned();
                caller.scope().await?.in_folder(move |folder| Ok(folder.exists(&path))).await?
            }
            Mention::Artifact(reference, kind) => {
                let found =
                    caller.scope().await?.session.read(|session| session.find(reference, kind).map(drop));
                !matches!(found, Err(Refusal::UnknownArtifact { .. }))
            }
            Mention::Attempt(given) => {
                let found =
                    caller.scope().await?.session.read(|session| session.find_attempt(Some(given)).map(drop));
                !matches!(found, Err(Refusal::UnknownAttempt(_)))
            }
            Mention::Session(given) => {
                let found =
                    caller.shared.world().await?.read(|world| world.find_session(&caller.name, given));
                !matches!(found, Err(Refusal::UnknownSession(_)))
            }
        };
        if !exists {
            return Ok(false);
        }
    }
    Ok(true)
}
