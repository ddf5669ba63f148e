//! Choosing a model, counting its cost, and the two things that one is asked outside the coder's loop.

use std::sync::Arc;

use marina_engine::agents::transcript::{ModelFacts, Price, Prompt};
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Body, Command, Intent, Session};
use marina_engine::verb::{
    Cost, EffortChoice, ModelChoice, ModelReply, ModelVerb, ModelView, RecordReply, Reply,
};

use crate::agents::coder;
use crate::context::{Caller, Scope};
use crate::evidence::shots;
use crate::world::spending;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: ModelVerb) -> Result<Reply, Refusal> {
    match verb {
        ModelVerb::See { source, question } => {
            see(&caller.scope().await?, source.0, question.unwrap_or("Describe this image.".to_owned())).await
        }
        ModelVerb::Delegate { text } => coder::consult(&caller.scope().await?, text).await,
        ModelVerb::Choose { model } => choose(&caller.scope().await?, model).await,
        ModelVerb::Effort { level } => choose_effort(&caller.scope().await?, level).await,
        ModelVerb::Fast => choose(&caller.scope().await?, Some(ModelChoice::Cheapest)).await,
        ModelVerb::Cost => cost(caller).await,
        ModelVerb::Compact => compact(&caller.scope().await?).await,
    }
}

async fn choose(scope: &Scope, choice: Option<ModelChoice>) -> Result<Reply, Refusal> {
    let effects = &scope.shared().effects;
    effects.discover_models(None).await;
    let mut reachable = effects.reachable_models();
    if let Some(choice) = choice {
        let model = match choice {
            ModelChoice::Named(name) => Some(effects.choose_model(Some(&name))?),
            ModelChoice::Cheapest => Some(cheapest(&reachable)?),
            ModelChoice::Default => None,
        };
        scope.execute(Command::ChooseModel(model)).await?;
        scope.caller.view.lock().model = None;
        reachable = scope.caller.choose_model().iter().map(|model| effects.model_facts(model)).collect();
    }
    let (chosen, models) = (scope.caller.choose_model(), reachable.iter().map(ModelView::of).collect());
    Ok(ModelReply::Models { problem: chosen.clone().err(), model: chosen.ok(), models }.into())
}

async fn choose_effort(scope: &Scope, choice: Option<EffortChoice>) -> Result<Reply, Refusal> {
    if let Some(EffortChoice(effort)) = choice {
        scope.execute(Command::ChooseEffort(effort)).await?;
        scope.caller.view.lock().effort = None;
    }
    Ok(ModelReply::Effort { effort: scope.caller.choose_effort() }.into())
}

/// A coder reads about ten tokens for each that it writes.
fn cheapest(reachable: &[ModelFacts]) -> Result<String, Refusal> {
    let weigh = |price: Price| price.input.saturating_mul(10).saturating_add(price.output);
    let priced = reachable.iter().filter_map(|facts| Some((weigh(facts.price?), &facts.model)));
    let none = "No model that you have a key for has a known price. Name one: `code model <provider/id>`.";
    priced.min().map(|(_, model)| model.clone()).ok_or(Refusal::Declined(none.to_owned()))
}

async fn cost(caller: &Caller) -> Result<Reply, Refusal> {
    let (shared, now) = (&caller.shared, caller.shared.clock.now());
    let latest = |session: &Session| Some(session.attempts().last()?.id().clone());
    let attempt = caller.session().and_then(|session| session.read(latest));
    let everywhere = spending::spent_today(shared).await?;
    let cost = shared.ledger().await?.read(|ledger| Cost {
        today: ledger.total_today(now),
        everywhere,
        by_model: ledger.today(now).map(|(model, spend)| (model.clone(), *spend)).collect(),
        by_day: ledger.days().collect(),
        caps: shared.config.caps,
        attempt: attempt.map(|id| (id.clone(), ledger.of_attempt(&id))),
    });
    Ok(ModelReply::Cost(Box::new(cost)).into())
}

/// The summary is asked of the model that has had the conversation, so that it reaches no other provider.
async fn compact(scope: &Scope) -> Result<Reply, Refusal> {
    scope.require_owner().and(scope.read(Session::require_idle))?;
    let _turn = scope.session.turn().await;
    let Some(model) = scope.read(|session| Some(session.attempts().last()?.assignment.model.clone())) else {
        return Ok(ModelReply::Compacted { archive: None, tokens: (0, 0) }.into());
    };
    let tokens = || scope.read(|session| session.conversation().tokens());
    let (before, window) = (tokens(), scope.shared().effects.model_facts(&model).window_tokens);
    let is_long = before > coder::SHORT_CONVERSATION_TOKENS;
    let archive = if is_long { coder::compact(scope, &model, window).await? } else { None };
    Ok(ModelReply::Compacted { archive, tokens: (before, tokens()) }.into())
}

/// The image goes in a request of its own, so that it is never sent again with the conversation.
async fn see(scope: &Scope, path: String, question: String) -> Result<Reply, Refusal> {
    let of_attempt = scope.read(|own| Some(own.attempt_of(&scope.caller.name)?.assignment.model.clone()));
    let model =
        of_attempt.filter(|_| scope.caller.is_hosted()).map_or_else(|| scope.caller.choose_model(), Ok)?;
    let (image, digest) = match shots::recall(scope, &path).await? {
        Some(kept) => kept,
        None => scope.in_folder(move |folder| folder.files().image(&path)).await?,
    };
    let system = "Answer from the image alone. Quote its text exactly, and say what you cannot make out.";
    let prompt = Prompt {
        images: [(question.clone(), image)].into(),
        ..Prompt::question(&model, system, question.clone())
    };
    let seen = scope.perform(Intent::See(digest.path.clone()), |permit| async move {
        let turn = coder::insist_aside(&permit, &prompt).await?;
        let observation = scope
            .shared()
            .store_text(turn.text + if turn.is_cut { "\n[cut off at the output limit]" } else { "" })
            .await?;
        Ok(scope.produce(Body::Visual { image: digest, question, model, observation }))
    });
    scope.open_artifact(&seen.await?).await.map(|opened| RecordReply::shown(opened).into())
}
