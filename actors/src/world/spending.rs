//! The one way to a model: no request once a cap is reached, and each answer charged to the ledger.

use marina_engine::agents::ledger::{Caps, Charge, Exhausted, Money, day};
use marina_engine::agents::transcript::{Piece, Prompt, Turn, Usage};
use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};

use crate::context::{Caller, Shared};

/// The request's intent must be durable. It is abandoned when `called_off` resolves.
pub(crate) async fn ask(
    caller: &Caller,
    prompt: &Prompt,
    show: &mut (dyn FnMut(Piece) + Send),
    called_off: impl Future,
) -> Result<Result<Turn, ModelFailure>, Refusal> {
    let (answer, charges) = ask_on_credit(caller, prompt, show, called_off).await?;
    charge_all(caller, charges).await.map(|()| answer)
}

/// Like [`ask`], for a caller that passes the charges to [`charge_all`] itself.
pub(crate) async fn ask_on_credit(
    caller: &Caller,
    prompt: &Prompt,
    show: &mut (dyn FnMut(Piece) + Send),
    called_off: impl Future,
) -> Result<(Result<Turn, ModelFailure>, Vec<Charge>), Refusal> {
    let (shared, attempt) = (&caller.shared, attempt_of(caller));
    require_countable(&caller.shared, &prompt.model)?;
    if let Some(cap) = exhausted(caller).await? {
        return Ok((Err(ModelFailure { kind: FailureKind::Quota, message: cap.to_string() }), Vec::new()));
    }
    let mut wasted = Vec::new();
    let mut show =
        |piece: Piece| if let Piece::Wasted(usage) = piece { wasted.push(usage) } else { show(piece) };
    let answer = tokio::select! {
        biased;
        _ = called_off => return Err(Refusal::Declined("the request was called off".to_owned())),
        answer = async { shared.effects.ask(prompt, &mut show).await } => answer,
    };
    shared.services.codec.learn_keys(shared.effects.secrets());
    let charge_for = |usage: Usage| {
        // A server that reports no usage has not said that the call was free.
        let price = shared.effects.model_facts(&prompt.model).price.filter(|_| usage != Usage::default());
        let cost = price.map(|price| Money(price.of(usage)));
        Charge { model: prompt.model.clone(), usage, cost, attempt: attempt.clone() }
    };
    let charges =
        wasted.into_iter().chain(answer.as_ref().ok().map(|turn| turn.usage)).map(charge_for).collect();
    Ok((answer, charges))
}

pub(crate) async fn charge_all(caller: &Caller, charges: Vec<Charge>) -> Result<(), Refusal> {
    for one in charges {
        charge(caller, one).await?;
    }
    Ok(())
}

/// Under a cap, a model that may cost money must have a price.
pub(crate) fn require_countable(shared: &Shared, model: &str) -> Result<(), Refusal> {
    let (caps, facts) = (shared.config.caps, shared.effects.model_facts(model));
    if caps == Caps::default() || !facts.is_hosted || facts.price.is_some() {
        return Ok(());
    }
    let setting =
        if caps.daily.is_some() { "MARINA_DAILY_SPEND_CAP_USD" } else { "MARINA_TASK_SPEND_CAP_USD" };
    Err(Refusal::Declined(format!(
        "{setting} sets a cap, but {model} has no known price. Give it `input` and `output`, in US dollars for a \
         million tokens, under [models.\"{model}\"] in config.toml."
    )))
}

pub(crate) async fn charge(caller: &Caller, charge: Charge) -> Result<(), Refusal> {
    let shared = &caller.shared;
    let added = charge.cost.map_or(Ok(()), |cost| shared.effects.add_spend(day(shared.clock.now()), cost));
    shared.ledger().await?.execute(&caller.name, charge).await?;
    if shared.config.caps.daily.is_some() { added } else { Ok(()) }
}

/// In every folder and run. This world's own ledger is the least that it can be.
pub(crate) async fn spent_today(shared: &Shared) -> Result<Money, Refusal> {
    let now = shared.clock.now();
    let own = shared.ledger().await?.read(|ledger| ledger.total_today(now).priced);
    Ok(shared.effects.spent_on(day(now))?.max(own))
}

pub(crate) async fn exhausted(caller: &Caller) -> Result<Option<Exhausted>, Refusal> {
    let (shared, attempt, caps) = (&caller.shared, attempt_of(caller), caller.shared.config.caps);
    let today = if caps.daily.is_some() { spent_today(shared).await? } else { Money(0) };
    Ok(shared.ledger().await?.read(|ledger| ledger.exhausted(caps, attempt.as_ref(), today)))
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
