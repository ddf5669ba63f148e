//! `marina -p`: one task under a contract, with an exit code that says what can be relied on.

use std::time::{Duration, Instant};

use marina_actors::{Background, Client};
use marina_engine::agents::ledger::Spend;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::delivery::Checklist;
use marina_engine::project::source::FileChange;
use marina_engine::session::{Attempt, Conclusion, Contract, Driver, Ending, Evidence, EvidenceState, Mode};
use marina_engine::verb::wording::{
    AssumptionJson, ChecklistJson, FileJson, ForcedJson, ProofJson, SpendJson, Tone, diff_text, way_forward,
};
use marina_engine::verb::{AttemptReply, Finished, Notice, RawCall, Reply};
use serde_json::{Value, json};

use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::Display;

/// The most by which the coder's budget falls short of the timeout.
const WRAP_UP_TIME: Duration = Duration::from_secs(5);
const LONGEST_BUDGET: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Task {
    pub(crate) text: String,
    pub(crate) json: bool,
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

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Status {
    Verified,
    Answered,
    Unverified,
    Failed,
    Timeout,
}

struct TaskReport<'a> {
    status: Status,
    exit_code: u8,
    /// Why it failed or timed out.
    reason: Option<String>,
    attempt: Option<&'a Attempt>,
    evidence: Option<&'a Evidence>,
    files: &'a [FileChange],
    duration: Duration,
    spend: Spend,
}

pub(crate) async fn run(client: &Client, task: &Task) -> Result<u8, Error> {
    let (started, mut signals) = (Instant::now(), Signals::listen()?);
    let is_question = task.contract.is_question;
    let mut screen = if task.json || is_question { Screen::stderr() } else { Screen::stdout() };
    let budget = task.timeout - (task.timeout / 20).min(WRAP_UP_TIME);
    let budget_ms = budget.min(LONGEST_BUDGET).as_millis().max(1);
    if let Some(selection) = &task.native {
        client.call(selection, None).await?;
    }
    let (mut timed_out, mut is_stopped) = (false, false);
    let mut work = client.call(&task.call(budget_ms), None);
    // The command, then the attempt that it starts. A stop must reach whichever is running.
    let finished = loop {
        let result = tokio::select! {
            result = follow(client, &mut screen, &mut work) => Some(result),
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

    let timeout = || (Status::Timeout, Some(Error::TimedOut(task.timeout).to_string()));
    let (status, reason) = match attempt.conclusion(evidence) {
        Conclusion::Verified => (Status::Verified, None),
        Conclusion::Answered | Conclusion::Planned => (Status::Answered, None),
        Conclusion::Unverified | Conclusion::Unchanged => (Status::Unverified, None),
        Conclusion::OutOfTime => timeout(),
        Conclusion::Unfinished if timed_out && matches!(attempt.ending(), Some(Ending::Cancelled { .. })) => {
            timeout()
        }
        Conclusion::Unfinished => (Status::Failed, attempt.ending().and_then(Ending::reason)),
    };
    let exit_code =
        if status == Status::Unverified && task.allow_unverified { 0 } else { status.exit_code() };

    if let Ok(diff) = diff {
        screen.show(&diff_text(diff));
    }
    // A throwaway journal is gone before any next command could run.
    let next = finished.next().filter(|_| !task.is_throwaway).map(|next| match client.occupant() {
        Some(worker) => format!("{next}, after `code agents use {}`", worker.name),
        None => next,
    });
    let mut ending = screen.document(&Display::ending(finished.account().maybe(Tone::Quiet, next)));
    if status == Status::Answered {
        // The answer itself goes to stdout alone.
        ending.blocks.retain(|(tone, _)| *tone != Tone::Prose);
        if !task.json {
            Screen::stdout().say(Tone::Prose, attempt.summary().unwrap_or_default());
        }
    }
    screen.show(&ending);
    // With `--json`, the ending has just put them on stderr.
    let mut notices = if task.json { Vec::new() } else { evidence.notices() };
    notices.extend(reason.clone());
    if status == Status::Unverified {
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
    if status == Status::Verified && attempt.files.as_ref().is_some_and(Vec::is_empty) {
        notices.push("no file changed; the checks pass on the project as it was".to_owned());
    }
    notices.iter().for_each(|notice| Screen::stderr().say(Tone::Warning, format!("marina: {notice}")));
    if task.json {
        let (files, duration) = (attempt.files.as_deref().unwrap_or_default(), started.elapsed());
        let (attempt, evidence, spend) = (Some(attempt), Some(evidence), *spend);
        let report = TaskReport { status, exit_code, reason, attempt, evidence, files, duration, spend };
        Screen::stdout().json(&report.json());
    }
    Ok(exit_code)
}

/// Shows the progress of `work`, but not its end.
async fn follow(client: &Client, screen: &mut Screen, work: &mut Background) -> Result<Reply, Refusal> {
    loop {
        tokio::select! {
            biased;
            heard = client.notice() => if !matches!(heard.notice, Notice::Finished(_)) {
                screen.display(&Display::of_heard(&heard));
            },
            result = &mut *work => return result,
        }
    }
}

/// The result of a run that never got as far as an attempt's end.
pub(crate) fn failure_json(error: &Error) -> Value {
    let (status, reason) = (Status::of(error), Some(error.to_string()));
    let (attempt, evidence, files, duration, spend) = Default::default();
    let exit_code = status.exit_code();
    TaskReport { status, exit_code, reason, attempt, evidence, files, duration, spend }.json()
}

impl Task {
    fn call(&self, budget_ms: u128) -> RawCall {
        let contract = self.contract;
        let fields = json!({
            "text": self.text,
            "verification": contract.verification.map(|mode| mode.to_string()),
            "owner": "unattended",
            "budget": format!("{budget_ms}ms"),
            "tests": contract.tests_may_change.then_some("may-change"),
            "failures": contract.allows_known_failures.then_some("known"),
            "mode": contract.is_question.then_some("ask"),
            "conversation": contract.starts_conversation.then_some("new"),
            "driver": self.driver.map(|driver| driver.to_string()),
            "checks": (!self.checks.is_empty()).then_some(&self.checks),
        });
        RawCall::new("code do", fields)
    }
}

impl Status {
    pub(crate) fn of(error: &Error) -> Self {
        if matches!(error, Error::TimedOut(_)) { Self::Timeout } else { Self::Failed }
    }

    pub(crate) fn exit_code(self) -> u8 {
        match self {
            Self::Verified | Self::Answered => 0,
            Self::Failed => crate::EXIT_FAILED,
            Self::Timeout => 2,
            Self::Unverified => 3,
        }
    }
}

impl TaskReport<'_> {
    fn json(&self) -> Value {
        let is_delivery = self
            .attempt
            .is_some_and(|attempt| attempt.assignment.contract.verification == Some(Mode::Delivery));
        let unchecked = Checklist::default();
        let requirements = is_delivery
            .then(|| self.evidence.and_then(|evidence| evidence.checklist.as_ref()).unwrap_or(&unchecked));
        json!({
            "status": self.status.to_string(),
            "exitCode": self.exit_code,
            "verification": self.evidence.map_or(EvidenceState::Missing, |evidence| evidence.state).to_string(),
            "verificationReason": self.evidence.map(Evidence::explanation),
            "summary": self.attempt.and_then(Attempt::summary),
        "notDone": self.attempt.map_or(&[][..], |attempt| &attempt.not_done),
            "knownFailures": self.evidence.map_or(&[][..], |evidence| &evidence.known_failures),
            "flaky": self.evidence.map_or(&[][..], |evidence| &evidence.flaky),
            "testChanges": self.attempt.and_then(|attempt| attempt.test_changes.as_ref()),
            "proof": self.evidence.and_then(|evidence| evidence.proof.as_ref()).map(ProofJson::of),
            "requirements": requirements.map(ChecklistJson::of),
            "reason": self.reason,
            "assumptions": self.attempt.iter().flat_map(|attempt| &attempt.assumptions).map(AssumptionJson::of).collect::<Vec<_>>(),
            "budgetForced": self.attempt.and_then(|attempt| attempt.forced).map(ForcedJson::of),
            "cost": SpendJson::of(self.spend),
            "taskId": self.attempt.map(|attempt| attempt.assignment.task),
            "runId": self.attempt.map(Attempt::id),
            "files": FileJson::all(self.files),
            "durationMs": u64::try_from(self.duration.as_millis()).unwrap_or(u64::MAX),
        })
    }
}
