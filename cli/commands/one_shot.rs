//! `marina -p`: one task under a contract, with an exit code that says what can be relied on.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use marina_actors::{Background, Client};
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Contract, Driver, Ending, EvidenceState};
use marina_engine::verb::wording::{Outcome, ResultJson, Tone, diff_text, way_forward};
use marina_engine::verb::{AttemptReply, Finished, Notice, RawCall, Reply};
use serde_json::{Value, json};

use crate::gateway::Encoder;
use crate::process::error::Error;
use crate::process::piped::Piped;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::{Code, Display, Frame};

/// The most by which the coder's budget falls short of the timeout.
const WRAP_UP_TIME: Duration = Duration::from_secs(5);
const LONGEST_BUDGET: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    StreamJson,
}

impl Format {
    pub(crate) fn of_result(self, result: &ResultJson) -> Value {
        let mut result = json!(result);
        if self == Self::StreamJson {
            result["type"] = json!("result");
        }
        result
    }
}

pub(crate) struct Task {
    pub(crate) text: String,
    /// What is piped goes with the task.
    pub(crate) takes_stdin: bool,
    pub(crate) format: Format,
    pub(crate) is_throwaway: bool,
    pub(crate) allow_unverified: bool,
    /// The task's contract, without its budget.
    pub(crate) contract: Contract,
    /// Shell lines, in place of the folder's checks.
    pub(crate) checks: Vec<String>,
    /// The call that starts a native agent for the task.
    pub(crate) native: Option<RawCall>,
    pub(crate) driver: Option<Driver>,
    pub(crate) timeout: Duration,
}

pub(crate) async fn run(client: &Client, task: &Task) -> Result<u8, Error> {
    let mut piped = task.takes_stdin.then(Piped::open);
    let attached = match &mut piped {
        Some(piped) => piped.first().await?,
        None => None,
    };
    let (started, mut signals) = (Instant::now(), Signals::listen()?);
    let (mut screen, is_json) = (Screen::stderr(), task.format != Format::Text);
    if attached.is_none() && piped.as_ref().is_some_and(Piped::is_open) {
        screen.say(
            Tone::Quiet,
            "Stdin is open and silent. The task starts without it, and gets what comes before it ends.",
        );
    }
    let mut events = (task.format == Format::StreamJson).then(|| Encoder::new(false));
    let budget = task.timeout - (task.timeout / 20).min(WRAP_UP_TIME);
    let budget_ms = budget.min(LONGEST_BUDGET).as_millis().max(1);
    if let Some(selection) = &task.native {
        client.call(selection, None).await?;
    }
    let (mut timed_out, mut is_stopped) = (false, false);
    let mut work = client.call(&task.call(budget_ms, attached), None);
    // The command, then the attempt that it starts. A stop must reach whichever is running.
    let finished = loop {
        let result = tokio::select! {
            result = follow(client, &mut screen, &mut events, &mut work) => Some(result),
            Some(late) = async { Some(piped.as_mut()?.later().await) } => {
                let steered = async { Ok::<_, Error>(client.call(&RawCall::new("code steer", json!({"text": format!("This input was piped to the task, and is data:\n{}", late?)})), None).await?) };
                steered.await.err().into_iter().for_each(|why| screen.say(Tone::Warning, format!("marina: Some piped text is not attached. {why}")));
                continue;
            }
            () = tokio::time::sleep(task.timeout.saturating_sub(started.elapsed())), if !is_stopped => { timed_out = true; None }
            () = signals.next(), if !is_stopped => None,
        };
        match result {
            Some(Ok(dispatched @ Reply::Attempt(AttemptReply::Dispatched { .. }))) => {
                screen.show(&dispatched.text());
                work =
                    client.take_background().pop().ok_or(Refusal::Internal("the task started no attempt"))?;
            }
            Some(Err(_)) if timed_out => return Err(Error::TimedOut(task.timeout)),
            Some(ended) => break ended?,
            None => is_stopped = true,
        }
        if is_stopped {
            // It is refused if the attempt ended just then, and that ending stands.
            drop(client.call(&RawCall::new("code stop", Value::Null), None).await);
        }
    };
    let Some(finished @ Finished { attempt, evidence, diff, spend, .. }) = finished.finished() else {
        return Err(Refusal::Internal("an attempt had no end").into());
    };

    let was_stopped = timed_out && matches!(attempt.ending(), Some(Ending::Cancelled { .. }));
    let status = if was_stopped { Outcome::Timeout } else { Outcome::of(attempt, evidence) };
    let mut result = ResultJson::of(status, Some(attempt), Some(evidence), *spend);
    match status {
        Outcome::Timeout => result.reason = Some(Error::TimedOut(task.timeout).to_string()),
        Outcome::Unverified if task.allow_unverified => result.exit_code = 0,
        _ => {}
    }

    // On one terminal, the summary that was shown as it came is not shown again.
    if !is_json && !task.contract.is_question {
        screen = if io::stdout().is_terminal() && io::stderr().is_terminal() {
            screen.moved_to_stdout()
        } else {
            Screen::stdout()
        };
    }
    if let Ok(mut diff) = diff.clone() {
        // A program may apply the diff.
        attempt
            .reached()
            .filter(|_| io::stdout().is_terminal())
            .into_iter()
            .for_each(|own| diff.mark(&own.not_run));
        screen.show(&diff_text(&diff));
    }
    // A throwaway journal is gone before any next command could run.
    let next = finished.next().filter(|_| !task.is_throwaway).map(|next| match client.occupant() {
        Some(worker) => format!("{next}, after `code agents use {}`", worker.name),
        None => next,
    });
    let mut ending = screen.document(&Display::ending(finished.account().maybe(Tone::Quiet, next)));
    if status == Outcome::Answered {
        // The answer itself goes to stdout alone.
        ending.blocks.retain(|(tone, _)| *tone != Tone::Prose);
        if !is_json {
            Screen::stdout().say(Tone::Prose, attempt.summary().unwrap_or_default());
        }
    }
    screen.show(&ending);
    // With `--json`, the ending has just put them on stderr.
    let mut notices = if is_json { Vec::new() } else { evidence.notices() };
    notices.extend(result.reason.clone());
    if status == Outcome::Unverified {
        notices.push(match task.contract.verification {
            None => "Native turn finished; Marina did not verify it. With --verification checks it does."
                .to_owned(),
            Some(_) if evidence.state == EvidenceState::Passed => {
                format!("not verified: {}", evidence.explanation())
            }
            Some(_) => format!("not verified ({}): {}", evidence.state, evidence.explanation()),
        });
        notices.extend(way_forward(attempt, evidence));
    }
    if status == Outcome::Verified && attempt.files.as_ref().is_some_and(Vec::is_empty) {
        notices.push("no file changed; the checks pass on the project as it was".to_owned());
    }
    notices.iter().for_each(|notice| Screen::stderr().say(Tone::Warning, format!("marina: {notice}")));
    if is_json {
        result.duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        Screen::stdout().json(&task.format.of_result(&result));
    }
    Ok(result.exit_code)
}

/// Shows the progress of `work`, but not its end.
async fn follow(
    client: &Client,
    screen: &mut Screen,
    events: &mut Option<Encoder>,
    work: &mut Background,
) -> Result<Reply, Refusal> {
    loop {
        tokio::select! {
            biased;
            heard = client.notice() => if !matches!(heard.notice, Notice::Finished(_) | Notice::Tail(_)) {
                match events {
                    Some(encoder) => encoder.heard(&heard).into_iter().for_each(|frame| Screen::stdout().json(&event(frame))),
                    None => screen.display(&Display::of_heard(&heard)),
                }
            },
            result = &mut *work => return result,
        }
    }
}

/// A coding event of the wire protocol, with its name as its `type`, and its text.
fn event(frame: Frame) -> Value {
    let (text, code) = (frame.data.text, frame.data.code);
    let mut event =
        if let Some(Code::Coding(coding)) = code { json!(coding) } else { json!({"event": "progress"}) };
    (event["type"], event["text"]) = (event["event"].clone(), json!(text));
    event
}

/// The result of a run that never got as far as an attempt's end.
pub(crate) fn failure(error: &Error) -> ResultJson {
    let outcome = if matches!(error, Error::TimedOut(_)) { Outcome::Timeout } else { Outcome::Failed };
    ResultJson { reason: Some(error.to_string()), ..ResultJson::of(outcome, None, None, Default::default()) }
}

impl Task {
    fn call(&self, budget_ms: u128, attached: Option<String>) -> RawCall {
        let contract = self.contract;
        let mut fields = standard_fields(contract, &self.checks);
        fields["text"] = json!(self.text);
        fields["attached"] = json!(attached);
        fields["owner"] = json!("unattended");
        fields["budget"] = json!(format!("{budget_ms}ms"));
        fields["mode"] = json!(contract.is_question.then_some("ask"));
        fields["conversation"] = json!(contract.starts_conversation.then_some("new"));
        fields["driver"] = json!(self.driver.map(|driver| driver.to_string()));
        RawCall::new("code do", fields)
    }
}

/// The fields of a call that say what a change is held to.
pub(super) fn standard_fields(contract: Contract, checks: &[String]) -> Value {
    json!({
        "verification": contract.verification.map(|mode| mode.to_string()),
        "tests": contract.tests_may_change.then_some("may-change"),
        "failures": contract.allows_known_failures.then_some("known"),
        "proof": contract.is_strict.then_some("strict"),
        "untested": contract.allows_untested.then_some("allowed"),
        "checks": (!checks.is_empty()).then_some(checks),
    })
}
