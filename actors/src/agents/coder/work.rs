//! The coder's loop: ask the model, run its calls as commands, repeat until the attempt ends.

use futures_util::future::OptionFuture;
use marina_engine::base::ids::AttemptId;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::{FailureKind, ModelFailure};
use marina_engine::session::{Command, Pace};
use marina_engine::verb;
use marina_engine::verb::Notice;

use super::ask::{Answered, CallResult, LastResult};
use super::calls::{Answer, ToolRunner, batches, only_uses_files};
use super::context::{self, Window};
use super::prompt::Flaw;
use super::{ask, instructions, prompt};
use crate::context::Scope;
use crate::world::{mail, spending};

const USELESS_ANSWERS_IN_A_ROW: u32 = 3;
const OVERFLOWS_IN_A_ROW: u32 = 3;

pub(crate) async fn work(scope: Scope, id: AttemptId, model: String) -> Result<(), Refusal> {
    if !scope.caller.is_hosted() {
        scope.caller.dismissed().await;
        return Ok(());
    }
    let last_result = LastResult::default();
    let worked = take_turns(&scope, &id, &model, &last_result).await;
    last_result.record(&scope).await.and(worked)
}

async fn take_turns(
    scope: &Scope,
    id: &AttemptId,
    model: &str,
    last_result: &LastResult,
) -> Result<(), Refusal> {
    let shared = scope.shared();
    let is_active = || scope.read(|session| session.require_active(id).is_ok());
    let mut tools = ToolRunner::new(scope.caller.clone(), Some(scope.clone())).await?;
    let mut window = Window::of(shared, model).await;
    let (mut useless_answers, mut told_pace, mut told_of_cap) = (0, Pace::Free, false);
    instructions::give(scope, tools.first_instructions().await).await?;
    let is_first = scope.read(|session| session.messages().is_empty());
    let of_hooks = tools.begin_task(&scope.attempt(id)?.assignment.request, is_first).await;
    if of_hooks.is_err() {
        scope.execute(Command::WithholdTask).await?;
    }
    let of_hooks = of_hooks?;
    if !of_hooks.is_empty() {
        scope.execute(Command::Remind(of_hooks.trim().to_owned())).await?;
    }
    while is_active() {
        mail::read_out(scope).await?;
        let pace = scope.read(|session| session.active().map(|attempt| attempt.pace(shared.clock.now())));
        if let Some(pace) = pace.filter(|pace| *pace > told_pace) {
            told_pace = pace;
            scope.execute(Command::Remind(prompt::hurry(pace).to_owned())).await?;
        }
        let Answered { turn, recording } = ask_within(scope, model, &mut window, last_result).await?;
        tools.begin_turn(window);
        // Files are read while the turn goes to the disk.
        let first = batches(&turn.calls).next().filter(|batch| only_uses_files(batch) && is_active());
        let early = OptionFuture::from(first.map(|batch| tools.run_all(batch)));
        let mut early_answers = scope.while_recording(id, recording, early).await?;
        if !told_of_cap && spending::escapes_caps(&scope.caller).await? {
            told_of_cap = true;
            scope.announce(Notice::Uncapped { model: model.to_owned() });
        }
        let flaw = prompt::flaw_in(&turn);
        useless_answers = if flaw.is_some() { useless_answers + 1 } else { 0 };
        if let Some(Flaw { kind, advice, .. }) = flaw.filter(|_| useless_answers >= USELESS_ANSWERS_IN_A_ROW)
        {
            return Err(Refusal::Declined(format!(
                "{model} gave {USELESS_ANSWERS_IN_A_ROW} {kind} answers in a row.{advice}"
            )));
        }
        if turn.calls.is_empty() && is_active() {
            // An answer with no call is the model's last word, so it is held to the same contract as a summary.
            let reminder = match flaw {
                None => tools.act(verb::summary_call(&turn.text)).await.text,
                Some(flaw) => flaw.reminder.to_owned(),
            };
            tools.require_progress()?;
            if is_active() {
                scope.execute(Command::Remind(reminder)).await?;
            }
        }
        for batch in batches(&turn.calls) {
            last_result.record(scope).await?;
            let not_run =
                |_| Answer { text: prompt::NOT_RUN.to_owned(), is_error: true, instructions: Vec::new() };
            let answers = match early_answers.take() {
                Some(answers) => answers,
                None if is_active() => tools.run_all(batch).await,
                None => batch.iter().map(not_run).collect(),
            };
            for (at, (call, Answer { text, is_error, instructions })) in batch.iter().zip(answers).enumerate()
            {
                // A file counts as seen only once the result that shows it is on record.
                let seen = if at + 1 == batch.len() {
                    std::mem::take(&mut scope.caller.view.lock().seen)
                } else {
                    Default::default()
                };
                last_result
                    .hold(scope, CallResult { call_id: call.id.clone(), text, is_error, seen })
                    .await?;
                instructions::give(scope, instructions).await?;
            }
            tools.require_progress()?;
        }
    }
    Ok(())
}

/// Compacts before the window is full, and again if the provider says that it is.
async fn ask_within(
    scope: &Scope,
    model: &str,
    window: &mut Window,
    last_result: &LastResult,
) -> Result<Answered, Refusal> {
    if scope.read(|session| window.is_crowded_by(session.conversation(), last_result.bytes())) {
        last_result.record(scope).await?;
        context::compact(scope, model, window.0).await?;
    }
    let mut overflows = 0;
    loop {
        let why = match ask::ask(scope, model, last_result).await {
            Ok(answered) => return Ok(answered),
            Err(why) => why,
        };
        // An image would be refused again with every later request.
        if matches!(why, Refusal::Model(ModelFailure { kind: FailureKind::Rejected, .. }))
            && scope.read(|session| session.conversation().images().next().is_some())
        {
            scope.announce(Notice::LeftOut(format!("{why} Asking again without the images.")));
            scope.execute(Command::DropImages).await?;
            continue;
        }
        overflows += 1;
        let tokens = scope.read(|session| session.conversation().tokens());
        if !window.learn(&why, tokens)
            || overflows > OVERFLOWS_IN_A_ROW
            || context::compact(scope, model, window.0).await?.is_none()
        {
            return Err(why);
        }
    }
}
