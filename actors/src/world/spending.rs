//! The one way to a model: no request once a cap is reached, and each answer charged to the ledger.

use marina_engine::agents::ledger::{Caps, Charge, Exhausted, Money};
use marina_engine::agents::transcript::{Prompt, Turn, Usage};
use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};

use crate::context::Caller;

/// The request's intent must be durable. It is abandoned when `called_off` resolves.
pub(crate) async fn ask(
    caller: &Caller,
    prompt: &Prompt,
    on_text: &mut (dyn FnMut(&str) + Send),
    called_off: impl Future,
) -> Result<Result<Turn, ModelFailure>, Refusal> {
    let (shared, attempt) = (&caller.shared, attempt_of(caller));
    if let Some(cap) = exhausted(caller).await? {
        return Ok(Err(ModelFailure { kind: FailureKind::Quota, message: cap.to_string() }));
    }
    let answer = tokio::select! {
        biased;
        _ = called_off => return Err(Refusal::Declined("the request was called off".to_owned())),
        answer = async { shared.effects.ask(prompt, on_text).await } => answer,
    };
    if let Ok(Turn { usage, .. }) = answer {
        // A server that reports no usage has not said that the call was free.
        let price = shared.effects.model_facts(&prompt.model).price.filter(|_| usage != Usage::default());
        let cost = price.map(|price| Money(price.of(usage)));
        let charge = Charge { model: prompt.model.clone(), usage, cost, attempt };
        shared.ledger().await?.execute(&caller.name, charge).await?;
    }
    Ok(answer)
}

pub(crate) async fn exhausted(caller: &Caller) -> Result<Option<Exhausted>, Refusal> {
    let (shared, attempt) = (&caller.shared, attempt_of(caller));
    let ledger = shared.ledger().await?;
    Ok(ledger.read(|ledger| ledger.exhausted(shared.config.caps, attempt.as_ref(), shared.clock.now())))
}

/// There is a cap, and the caller's attempt has made a request that it could not count.
pub(crate) async fn escapes_caps(caller: &Caller) -> Result<bool, Refusal> {
    let Some(attempt) = attempt_of(caller).filter(|_| caller.shared.config.caps != Caps::default()) else {
        return Ok(false);
    };
    Ok(caller.shared.ledger().await?.read(|ledger| ledger.of_attempt(&attempt).cost().is_none()))
}

fn attempt_of(caller: &Caller) -> Option<AttemptId> {
    caller.session()?.read(|session| session.attempt_of(&caller.name).map(|attempt| attempt.id().clone()))
}
