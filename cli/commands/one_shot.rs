//! `marina -p`: one task under a contract, with an exit code that says what can be relied on.

use std::time::{Duration, Instant};

use marina_actors::{Background, Client};
use marina_engine::agents::ledger::Spend;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::delivery::Checklist;
use marina_engine::present::{self, Document, Tone};
use marina_engine::project::source::FileChange;
use marina_engine::reply::{Notice, Reply};
use marina_engine::session::{Attempt, Conclusion, Contract, Driver, Ending, Evidence, Mode, Standing};
use marina_engine::verb::Call;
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
    /// All of it but its budget.
    pub(crate) contract: Contract,
    /// Shell lines, in place of the folder's checks.
    pub(crate) checks: Vec<String>,
    /// The command that starts one.
    pub(crate) native: Option<String>,
    pub(crate) driver: Option<Driver>,
    pub(crate) timeout: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Verified,
    Answered,
    Unverified,
    Failed,
    Timeout,
}

struct Outcome<'a> {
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
    let budget_ms = u64::try_from(budget.min(LONGEST_BUDGET).as_millis().max(1)).ok();
    let call = Call::task(&task.text, Contract { budget_ms, ..task.contract }, task.driver, &task.checks)?;
    if let Some(selection) = &task.native {
        client.send(selection).await?;
    }
    let (mut timed_out, mut is_stopped) = (false, false);
    let mut work = client.call(call);
    // The command, then the attempt that it starts. A stop must reach whichever is running.
    let finished = loop {
        let result = tokio::select! {
            result = follow(client, &mut screen, &mut work) => Some(result),
            () = tokio::time::sleep(task.timeout.saturating_sub(started.elapsed())), if !is_stopped => { timed_out = true; None }
            () = signals.next(), if !is_stopped => None,
        };
        match result {
            Some(dispatched @ Ok(Reply::Dispatched { .. })) => {
                screen.display(&Display::of_result(&dispatched));
                work =
                    client.take_background().pop().ok_or(Refusal::Internal("the task started no attempt"))?;
            }
            Some(Err(_)) if timed_out => return Err(Error::TimedOut(task.timeout)),
            Some(ended) => break ended?,
            None => is_stopped = true,
        }
        if is_stopped {
            // It is refused if the attempt ended just then, and that ending stands.
            drop(client.send("code stop").await);
        }
    };
    let Reply::Finished { attempt, evidence, diff, spend, .. } = &finished else {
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
        screen.show(&present::diff_text(diff));
    }
    let mut ending = screen.document(&Display::of_result(&Ok(finished.clone())));
    // A throwaway journal is gone before any next command could run.
    ending
        .blocks
        .retain(|(tone, text)| !(task.is_throwaway && *tone == Tone::Quiet && text.starts_with("Next: ")));
    if let Some(worker) = client.occupant() {
        let nexts = ending
            .blocks
            .iter_mut()
            .filter(|(tone, text)| *tone == Tone::Quiet && text.starts_with("Next: "));
        nexts.for_each(|(_, next)| *next += &format!(", after `code agents use {}`", worker.name));
    }
    if status == Status::Answered {
        // The answer itself goes to stdout alone.
        ending.blocks.retain(|(tone, _)| *tone != Tone::Prose);
        if !task.json {
            Screen::stdout().show(&Document::of(Tone::Prose, attempt.summary().unwrap_or_default()));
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
            Some(_) if evidence.standing == Standing::Passed => {
                format!("not verified: {}", evidence.explanation())
            }
            Some(_) => format!("not verified ({}): {}", evidence.standing, evidence.explanation()),
        });
        notices.extend(present::way_forward(attempt, evidence));
    }
    if status == Status::Verified && attempt.files.as_ref().is_some_and(Vec::is_empty) {
        notices.push("no file changed; the checks pass on the project as it was".to_owned());
    }
    Screen::stderr().show(&Document::of(
        Tone::Warning,
        notices.iter().map(|notice| format!("marina: {notice}\n")).collect::<String>(),
    ));
    if task.json {
        let (files, duration) = (attempt.files.as_deref().unwrap_or_default(), started.elapsed());
        let outcome = Outcome {
            status,
            exit_code,
            reason,
            attempt: Some(attempt),
            evidence: Some(evidence),
            files,
            duration,
            spend: *spend,
        };
        Screen::stdout().json(&outcome.json());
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
    Outcome {
        status,
        exit_code: status.exit_code(),
        reason,
        attempt: None,
        evidence: None,
        files: &[],
        duration: Duration::ZERO,
        spend: Spend::default(),
    }
    .json()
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

    fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Answered => "answered",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
        }
    }
}

impl Outcome<'_> {
    fn json(&self) -> Value {
        let is_delivery = self
            .attempt
            .is_some_and(|attempt| attempt.assignment.contract.verification == Some(Mode::Delivery));
        let unchecked = Checklist::default();
        let requirements = is_delivery
            .then(|| self.evidence.and_then(|evidence| evidence.checklist.as_ref()).unwrap_or(&unchecked));
        json!({
            "status": self.status.name(),
            "exitCode": self.exit_code,
            "verification": self.evidence.map_or(Standing::Missing, |evidence| evidence.standing).to_string(),
            "verificationReason": self.evidence.map(Evidence::explanation),
            "summary": self.attempt.and_then(Attempt::summary),
            "knownFailures": self.evidence.map_or(&[][..], |evidence| &evidence.known_failures),
            "flaky": self.evidence.map_or(&[][..], |evidence| &evidence.flaky),
            "testChanges": self.attempt.and_then(|attempt| attempt.test_changes.as_ref()),
            "proof": self.evidence.and_then(|evidence| evidence.proof.as_ref()).map(crate::json::proof),
            "requirements": requirements.map(crate::json::requirements),
            "reason": self.reason,
            "assumptions": self.attempt.map_or(json!([]), crate::json::assumptions),
            "budgetForced": self.attempt.and_then(|attempt| attempt.forced).map(crate::json::forced),
            "cost": crate::json::spend(self.spend),
            "taskId": self.attempt.map(|attempt| attempt.assignment.task),
            "runId": self.attempt.map(Attempt::id),
            "files": crate::json::files(self.files),
            "durationMs": u64::try_from(self.duration.as_millis()).unwrap_or(u64::MAX),
        })
    }
}
