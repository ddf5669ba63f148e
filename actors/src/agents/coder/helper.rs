//! A helper that looks into one question for an agent. It only reads, and only its answer reaches the agent.

use std::sync::Arc;

use marina_engine::agents::transcript::{Message, Prompt};
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::session::{Body, Intent, TextKind};
use marina_engine::verb::{self, Reply, Toolkit};

use super::ask::insist_aside;
use super::calls::{Answer, ToolRunner, batches};
use super::context::Window;
use super::prompt;
use crate::context::{Permit, Scope};

/// The requests are the agent's own, so they count toward its attempt's cost and caps.
pub(crate) async fn consult(scope: &Scope, question: String) -> Result<Reply, Refusal> {
    let caller = &scope.caller;
    let model = scope.read(|own| Some(own.attempt_of(&caller.name)?.assignment.model.clone()));
    let Some(model) = model.filter(|_| caller.is_hosted() && caller.native().is_none()) else {
        return Err(Refusal::Declined(
            "Only Marina's coder has helpers. To ask a question: `code do mode:ask -- <question>`."
                .to_owned(),
        ));
    };
    let title = headline(&question, limits::TITLE_CHARS);
    let found = scope.perform(Intent::Consult(title.clone()), |permit| async move {
        let text = scope.shared().store_text(explore(&permit, &model, question).await?).await?;
        Ok(scope.produce(Body::Text { kind: TextKind::Findings, title, text }))
    });
    scope.open_artifact(&found.await?).await.map(Reply::from)
}

async fn explore(permit: &Permit, model: &str, question: String) -> Result<String, Refusal> {
    let helper = Arc::new(permit.scope.caller.helper_in(permit.scope.session.clone()));
    let mut tools = ToolRunner::new(helper.clone(), Some(helper.scope().await?)).await?;
    let window = Window(helper.shared.effects.model_facts(model).window_tokens);
    let mut request = Prompt {
        tools: verb::tools(Toolkit::Reading, &[]),
        effort: permit.scope.read(|session| session.active()?.assignment.effort),
        ..Prompt::question(model, prompt::HELPER, question)
    };
    let (mut requests, mut is_last, mut was_reminded) = (0, false, false);
    loop {
        requests += 1;
        let turn = insist_aside(permit, &request).await?;
        let flaw = prompt::flaw_in(&turn);
        if let Some(flaw) = flaw.filter(|_| is_last || was_reminded || requests >= limits::HELPER_REQUESTS) {
            return Ok(format!("The helper gave only {} answers.\n{}", flaw.kind, turn.text));
        }
        was_reminded = flaw.is_some();
        if let Some(flaw) = flaw {
            request.messages.extend([Message::Assistant(turn), Message::User(flaw.reminder.to_owned())]);
            continue;
        }
        if turn.calls.is_empty() || is_last {
            return Ok(Some(turn.text)
                .filter(|text| !text.trim().is_empty())
                .unwrap_or("The helper gave no answer.".to_owned()));
        }
        tools.begin_turn(window);
        let mut answers = Vec::new();
        for batch in batches(&turn.calls) {
            answers.extend(tools.run_all(batch).await);
        }
        is_last = requests + 1 >= limits::HELPER_REQUESTS
            || turn.usage.input_tokens > window.0 / 2
            || tools.require_progress().is_err();
        let results = turn.calls.iter().zip(answers).map(|(call, Answer { text, is_error, .. })| {
            Message::ToolResult { call_id: call.id.clone(), text, is_error }
        });
        request.messages.extend([Message::Assistant(turn.clone())].into_iter().chain(results));
        request.messages.extend(is_last.then(|| Message::User(prompt::HELPER_MUST_ANSWER.to_owned())));
    }
}
