//! One answer from the model, with the only retry layer. It waits for a provider for as long as its attempt has time.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use marina_engine::agents::conversation::SeenFile;
use marina_engine::agents::ledger::Charge;
use marina_engine::agents::transcript::{Image, Piece, Prompt, Turn};
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::session::{Attempt, Command, EffectOutcome, Intent};
use marina_engine::verb::{self, Notice, Toolkit};
use parking_lot::Mutex;

use super::prompt::SYSTEM;
use crate::context::{Attendance, Caller, Permit, Scope};
use crate::world::spending;

const FIRST_WAIT_MS: u64 = 250;
const LONGEST_WAIT_MS: u64 = 30_000;
/// Each such answer may have cost money.
const GARBLED_RETRIES: u32 = 5;
/// About half a minute. After that, an address that has never answered is taken for a wrong one.
const FIRST_CONTACT_RETRIES: u32 = 7;
/// For a question that belongs to no attempt.
const PATIENCE_MS: u64 = 600_000;
/// Reasoning with no line ends is shown in pieces of about this size.
const THOUGHT_BYTES: usize = 400;

/// The result of a turn's last call, until it is recorded. It shares an append with the next request's intent.
#[derive(Default)]
pub(super) struct LastResult(Mutex<Option<CallResult>>);

#[derive(Clone)]
pub(super) struct CallResult {
    pub(super) call_id: String,
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) seen: BTreeMap<String, SeenFile>,
}

impl LastResult {
    /// Records the one that it held before.
    pub(super) async fn hold(&self, scope: &Scope, result: CallResult) -> Result<(), Refusal> {
        self.record(scope).await.map(|()| *self.0.lock() = Some(result))
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.lock().as_ref().map_or(0, |result| result.text.len())
    }

    /// Records it by itself, if it is still held.
    pub(super) async fn record(&self, scope: &Scope) -> Result<(), Refusal> {
        let Some(result) = self.0.lock().take() else { return Ok(()) };
        scope.execute(result.into()).await.map(drop)
    }
}

impl From<CallResult> for Command {
    fn from(CallResult { call_id, text, is_error, seen }: CallResult) -> Self {
        Self::AnswerCall { call_id, text, is_error, seen }
    }
}

/// A model's turn, which is on record once `recording` has ended.
pub(super) struct Answered {
    pub(super) turn: Turn,
    pub(super) recording: BoxFuture<'static, Result<(), Refusal>>,
}

/// For the assignee of an attempt. Every try has its own intent, so none is made once the attempt has ended.
pub(super) async fn ask(scope: &Scope, model: &str, last_result: &LastResult) -> Result<Answered, Refusal> {
    let request = || request(scope, model, last_result);
    persistently(&scope.caller, Some(scope), request, || scope.caller.dismissed()).await
}

/// Asks a question that is no part of the conversation, with retries, under an intent that is already durable.
pub(crate) async fn insist_aside(permit: &Permit, prompt: &Prompt) -> Result<Turn, Refusal> {
    let caller = &permit.scope.caller;
    let request = || async { spending::ask(caller, prompt, &mut |_| {}, permit.called_off()).await };
    persistently(caller, Some(&permit.scope), request, || permit.called_off()).await
}

/// `called_off` cuts a wait short, and `request` must then refuse.
pub(super) async fn persistently<T, F, C: Future<Output = ()>>(
    caller: &Caller,
    scope: Option<&Scope>,
    request: impl Fn() -> F,
    called_off: impl Fn() -> C,
) -> Result<T, Refusal>
where
    F: Future<Output = Result<Result<T, ModelFailure>, Refusal>>,
{
    let (began, attempt) =
        (caller.shared.clock.now(), scope.and_then(|scope| scope.read(|session| session.active().cloned())));
    let (start, time_ms) = attempt
        .as_ref()
        .map_or((began, Some(PATIENCE_MS)), |own| (own.started, own.assignment.contract.budget_ms));
    let (mut retries, mut garbled) = (0, 0);
    loop {
        let failure = match request().await? {
            Ok(turn) => return Ok(turn),
            Err(failure) => failure,
        };
        garbled += u32::from(failure.kind == FailureKind::Garbled);
        let asked_ms = match failure.kind {
            FailureKind::Transient { retry_after_ms } => retry_after_ms.unwrap_or(0),
            FailureKind::Garbled if garbled <= GARBLED_RETRIES => 0,
            FailureKind::Unreachable
                if retries < FIRST_CONTACT_RETRIES || is_worth_waiting(caller, attempt.as_ref()).await? =>
            {
                0
            }
            _ => return Err(failure.into()),
        };
        let wait_ms = asked_ms.max((FIRST_WAIT_MS << retries.min(16)).min(LONGEST_WAIT_MS));
        let used_ms = caller.shared.clock.now().ms_since(start);
        if time_ms.is_some_and(|time_ms| used_ms.saturating_add(wait_ms) > time_ms) {
            return Err(Refusal::Declined(format!(
                "{failure}. The time that is left allows no wait of {} s.",
                wait_ms.div_ceil(1000)
            )));
        }
        retries += 1;
        let _setback =
            scope.map(|scope| caller.shared.workforce.begin_setback(&scope.id, failure.message.clone()));
        if let Some(scope) = scope {
            scope.announce(Notice::Retrying { reason: failure.message, wait_ms });
        }
        tokio::select! {
            biased;
            () = caller.shared.clock.sleep(Duration::from_millis(wait_ms)) => {}
            () = called_off() => {}
        }
    }
}

/// Somebody can see the attempt wait and stop it, or its server has answered it before.
async fn is_worth_waiting(caller: &Caller, attempt: Option<&Attempt>) -> Result<bool, Refusal> {
    let Some(attempt) = attempt else { return Ok(false) };
    let calls = caller.shared.ledger().await?.read(|ledger| ledger.of_attempt(attempt.id()).calls);
    Ok(calls > 0 || !attempt.assignment.contract.unattended)
}

/// Shows the finished lines of `thought`, or with `is_whole` all of it, and leaves the rest there.
fn show_thought(scope: &Scope, thought: &mut String, is_whole: bool) {
    let long_sentences = || thought.rfind(". ").filter(|_| thought.len() > THOUGHT_BYTES).map(|at| at + 2);
    let end = if is_whole { Some(thought.len()) } else { thought.rfind('\n').or_else(long_sentences) };
    for line in thought.drain(..end.unwrap_or(0)).as_str().lines().filter(|line| !line.trim().is_empty()) {
        scope.announce(Notice::Thought(line.trim().to_owned()));
    }
}

/// The images that the user has attached to the conversation.
async fn images(scope: &Scope) -> Result<BTreeMap<String, Image>, Refusal> {
    let wanted = scope.read(|own| {
        Vec::from_iter(own.conversation().images().map(|(caption, id)| (caption.clone(), id.clone())))
    });
    let (mut images, services) = (BTreeMap::new(), &scope.shared().services);
    for (caption, id) in wanted {
        let store = services.store.clone();
        images.extend(
            Image::of(services.blocking(move || store.blob(&id)).await??).map(|image| (caption, image)),
        );
    }
    Ok(images)
}

async fn request(
    scope: &Scope,
    model: &str,
    last_result: &LastResult,
) -> Result<Result<Answered, ModelFailure>, Refusal> {
    let held = last_result.0.lock().clone().map(Command::from);
    let permit = scope.intend_among(held, Intent::AskModel, None, Attendance::Awaited).await?;
    last_result.0.lock().take();
    let (answer, charges) = match send(&permit, model).await {
        Ok((answer, charges)) => (Ok(answer), charges),
        Err(refusal) => (Err(refusal), Vec::new()),
    };
    let outcome = match &answer {
        Ok(Ok(turn)) => EffectOutcome::Answered(turn.clone()),
        Ok(Err(failure)) => EffectOutcome::Failed { reason: failure.message.clone() },
        Err(refusal) => EffectOutcome::Failed { reason: refusal.to_string() },
    };
    let recording = Box::pin(async move {
        // Sent together, the two appends usually share a commit.
        let (concluded, charged) = tokio::join!(
            biased;
            permit.conclude(outcome),
            spending::charge_all(&permit.scope.caller, charges)
        );
        charged.and(concluded)
    });
    match answer {
        Ok(Ok(turn)) => Ok(Ok(Answered { turn, recording })),
        Ok(Err(failure)) => recording.await.map(|()| Err(failure)),
        Err(refusal) => recording.await.and(Err(refusal)),
    }
}

async fn send(permit: &Permit, model: &str) -> Result<(Result<Turn, ModelFailure>, Vec<Charge>), Refusal> {
    let scope = &permit.scope;
    let (messages, has_company) =
        scope.read(|session| (session.messages().to_vec(), session.writer().is_some()));
    let toolkit = if has_company { Toolkit::CodeAndWorld } else { Toolkit::Code };
    let tools = verb::tools(toolkit, &scope.shared().effects.mcp_servers());
    let effort = scope.read(|session| session.active()?.assignment.effort);
    let (system, images) = (SYSTEM.to_owned(), images(scope).await?);
    let prompt = Prompt { model: model.to_owned(), system, messages, tools, images, effort };
    let mut thought = String::new();
    let mut show = |piece: Piece| match piece {
        Piece::Thought(more) => {
            thought += more;
            show_thought(scope, &mut thought, false);
        }
        Piece::Wasted(_) => {}
        Piece::Text(text) => {
            show_thought(scope, &mut thought, true);
            scope.announce(Notice::Prose(text.to_owned()));
        }
    };
    let answer = spending::ask_on_credit(&scope.caller, &prompt, &mut show, permit.called_off()).await;
    show_thought(scope, &mut thought, true);
    scope.announce(Notice::ProseEnded);
    answer
}
