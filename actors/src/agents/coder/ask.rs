//! One answer from the model, with the only retry layer.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::agents::transcript::{Prompt, Turn};
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::session::{EffectOutcome, Intent};
use marina_engine::verb::{self, Notice, Toolkit};

use super::prompt::SYSTEM;
use crate::context::{Caller, Permit, Scope};
use crate::world::spending;

const RETRIES: u32 = 5;
const FIRST_WAIT_MS: u64 = 250;
/// A provider that asks for more is not waited for.
const LONGEST_WAIT_MS: u64 = 60_000;

/// For the assignee of an attempt. Every try has its own intent, so none is made once the attempt has ended.
pub(super) async fn ask(scope: &Scope, model: &str) -> Result<Turn, Refusal> {
    persistently(&scope.caller, Some(scope), || request(scope, model), || scope.caller.dismissed()).await
}

/// Asks a question that is no part of the conversation, with retries, under an intent that is already durable.
pub(crate) async fn insist_aside(permit: &Permit, prompt: &Prompt) -> Result<Turn, Refusal> {
    let caller = &permit.scope.caller;
    let request = || async { spending::ask(caller, prompt, &mut |_| {}, permit.called_off()).await };
    persistently(caller, Some(&permit.scope), request, || permit.called_off()).await
}

/// `called_off` cuts a wait short, and `request` must then refuse.
pub(super) async fn persistently<F, C: Future<Output = ()>>(
    caller: &Caller,
    scope: Option<&Scope>,
    request: impl Fn() -> F,
    called_off: impl Fn() -> C,
) -> Result<Turn, Refusal>
where
    F: Future<Output = Result<Result<Turn, ModelFailure>, Refusal>>,
{
    let mut retries = 0;
    loop {
        let failure = match request().await? {
            Ok(turn) => return Ok(turn),
            Err(failure) => failure,
        };
        let wait_ms = match failure.kind {
            FailureKind::Transient { retry_after_ms } if retries < RETRIES => {
                retry_after_ms.unwrap_or(FIRST_WAIT_MS << retries)
            }
            _ => return Err(failure.into()),
        };
        if wait_ms > LONGEST_WAIT_MS {
            let why = format!("{failure} It asks for a wait of {} s; try again then.", wait_ms / 1000);
            return Err(Refusal::Declined(why));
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

async fn request(scope: &Scope, model: &str) -> Result<Result<Turn, ModelFailure>, Refusal> {
    let effect = |permit: Arc<Permit>| async move {
        let (messages, has_company) =
            scope.read(|session| (session.messages().to_vec(), session.writer().is_some()));
        let toolkit = if has_company { Toolkit::CodeAndWorld } else { Toolkit::Code };
        let tools = verb::tools(toolkit, &scope.shared().effects.mcp_servers());
        let prompt =
            Prompt { model: model.to_owned(), system: SYSTEM.to_owned(), messages, tools, image: None };
        let mut on_text = |text: &str| scope.announce(Notice::Prose(text.to_owned()));
        let answer = spending::ask(&scope.caller, &prompt, &mut on_text, permit.called_off()).await;
        scope.announce(Notice::ProseEnded);
        Ok(match answer? {
            Ok(turn) => (EffectOutcome::Answered(turn.clone()), Ok(turn)),
            Err(failure) => (EffectOutcome::Failed { reason: failure.message.clone() }, Err(failure)),
        })
    };
    scope.perform(Intent::AskModel, effect).await
}
