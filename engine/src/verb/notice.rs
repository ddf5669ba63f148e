//! What the world announces while commands run, and its wording: a line or a small diff for each step.

use super::code::{AttemptReply, ChangeReply, CheckReply, RecordReply, SessionReply};
use super::wording::{quiet, warning};
use crate::agents::native::Step;
use crate::base::ids::{Name, SessionId};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::{head_and_tail, headline};
use crate::evidence::proof::Role;
use crate::project::check::{CheckKind, Exit};
use crate::session::{Attempt, Body, Cause};
use crate::verb::Reply;
use crate::verb::call::Call;
use crate::verb::wording::{Document, Tone, checks, diffs, evidence, plain, seconds, spoken};
use crate::world::approval::{AfterApproval, Approval};
use crate::world::inbox::Letter;

/// A notice, with where it comes from.
#[derive(Clone, Debug)]
pub struct Heard {
    pub session: Option<SessionId>,
    pub by: Name,
    /// Several may be at work at once, so the notice is shown with its author's name: a crew's member, or a worker.
    pub is_member: bool,
    pub notice: Notice,
}

/// Something that happens meanwhile. It is shown to whoever is there, and never replayed.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A piece of the coder's prose, as it arrives.
    Prose(String),
    /// A line of the model's reasoning, or of its summary of that.
    Thought(String),
    /// The model's answer is complete, or has broken off.
    ProseEnded,
    Retrying {
        reason: String,
        wait_ms: u64,
    },
    CheckStarted(String),
    /// The latest lines of a command that is taking its time.
    Output(String),
    /// The latest line of a check that is running. The next takes its place.
    Tail(String),
    /// Something that the user has set up was left out, or has failed.
    LeftOut(String),
    Proving(Role),
    Compacting,
    /// A spend cap is set, but the cost of this model's requests is unknown.
    Uncapped {
        model: String,
    },
    WaitingForWorkspace,
    /// How something slow is going, such as the pull of an image.
    Progress(String),
    /// One of the coder's tool calls. `call` is `None` if it did not parse.
    Acted {
        call: Option<Call>,
        result: Result<Reply, Refusal>,
    },
    /// The result of an attempt, of a background verification, or of a held command that was approved.
    Finished(Result<Reply, Refusal>),
    Started(Box<Attempt>),
    /// A member's prose, whole, since several may speak at once.
    Remark(String),
    /// A native agent has used one of its own tools.
    Stepped(Step),
    /// An agent was denied something, its provider fails, or its process has ended.
    Trouble(String),
    Letter(Letter),
    Chat {
        channel: Option<String>,
        text: String,
    },
    ApprovalWanted(Box<Approval>),
    /// The connection fell too far behind, and notices were dropped.
    Missed,
    /// The resident's token was reset, and this connection takes no more commands.
    Evicted,
}

impl Heard {
    /// Prose is left to the caller, which gets it in pieces.
    pub fn text(&self) -> Document {
        let mut document = notice(self);
        if let Some((_, first)) =
            document.blocks.first_mut().filter(|(_, first)| self.is_member && first.starts_with('·'))
        {
            *first = format!("{} {first}", self.by);
        }
        document
    }
}

impl Reply {
    /// What a terminal adds to the text right after a person's own command: the diff of an edit, or the end of the
    /// conversation that they have come back to.
    pub fn preview(&self) -> Document {
        match self {
            Self::Change(ChangeReply::Changed { cause: Cause::Edit, diff, .. }) => diffs::first_hunks(diff),
            Self::Session(SessionReply::Entered { talk, .. } | SessionReply::Resumed { talk, .. }) => {
                talk.clone()
            }
            _ => Document::default(),
        }
    }
}

const STEP_CHARS: usize = 160;
const TAIL_LINES: usize = 4;

fn notice(Heard { by, notice, .. }: &Heard) -> Document {
    let said = |speaker: String, text: &str| plain(spoken(speaker, text));
    match notice {
        Notice::Prose(_) | Notice::ProseEnded | Notice::Started(_) => Document::default(),
        Notice::Remark(text) => said(by.to_string(), text),
        Notice::Letter(letter) => said(format!("{} tells you", letter.from), &letter.text),
        Notice::Chat { channel: None, text } => said(format!("{by} says"), text),
        Notice::Chat { channel: Some(channel), text } => said(format!("#{channel} {by}"), text),
        Notice::ApprovalWanted(approval) => approval_wanted(approval),
        Notice::Missed => warning("Some output was missed. `code history` shows what happened."),
        Notice::Evicted => Document::of(Tone::Bad, "Your token was reset, so this connection has ended."),
        Notice::Retrying { reason, wait_ms } => {
            warning(format!("{reason} Asking again in {}.", seconds(*wait_ms)))
        }
        Notice::Proving(role) => quiet(format!("· comparing: {}", role.to_string().to_lowercase())),
        Notice::Output(text) | Notice::Tail(text) => printed(text.lines()),
        Notice::LeftOut(text) => warning(text.replace('\n', "\n    ")),
        Notice::Thought(line) => quiet(format!("  ┆ {line}")),
        Notice::Progress(line) => quiet(format!("· {line}")),
        Notice::WaitingForWorkspace => quiet("· waiting for another command in this folder"),
        Notice::Uncapped { model } => warning(format!(
            "Your spend cap will not stop this task: {model} has no known price, or reports no usage. \
                 A price goes under [models.\"{model}\"] in config.toml."
        )),
        Notice::Stepped(Step { title, is_error: false }) => {
            quiet(format!("· {}", headline(title, STEP_CHARS)))
        }
        Notice::Stepped(Step { title, .. }) => {
            warning(format!("· {} — not done", headline(title, STEP_CHARS)))
        }
        Notice::Trouble(text) => warning(spoken(by, text)),
        Notice::Compacting => quiet("· compacting the conversation"),
        Notice::CheckStarted(command) => quiet(format!("· running {command}")),
        Notice::Acted { call, result } => step(call.as_ref(), result),
        Notice::Finished(Ok(reply)) => reply.text(),
        Notice::Finished(Err(refusal)) => Document::of(Tone::Bad, refusal.to_string()),
    }
}

fn step(call: Option<&Call>, result: &Result<Reply, Refusal>) -> Document {
    let step = call.map_or("a malformed call".to_owned(), |call| headline(&call.step(), STEP_CHARS));
    let label = format!("· {step}");
    match result {
        Err(refusal) => warning(format!("{label} — refused: {}", headline(&refusal.to_string(), STEP_CHARS))),
        Ok(Reply::Change(ChangeReply::Changed { diff, .. })) => plain(label).then(diffs::first_hunks(diff)),
        Ok(Reply::Check(CheckReply::Checked(opened))) => {
            let verdict = match &opened.artifact.body {
                Body::Output(result) if result.check.kind == CheckKind::Other => {
                    let tone = if result.exit == Exit::Code(0) { Tone::Quiet } else { Tone::Warning };
                    // A slower command's output has been shown as it came.
                    let quick = opened.texts.iter().filter(|_| result.duration_ms < limits::STREAM_DELAY_MS);
                    let lines = Vec::from_iter(
                        quick.flat_map(|text| text.lines()).filter(|line| !line.trim().is_empty()),
                    );
                    let tail = lines.iter().skip(lines.len().saturating_sub(TAIL_LINES)).copied();
                    return Document::of(tone, format!("{label} — {}", result.exit)).then(printed(tail));
                }
                Body::Output(result) => result.verdict(),
                Body::Verification(report) => report.verdict.clone(),
                Body::Mcp { is_error: true, .. } => {
                    return warning(format!("{label} — failed"));
                }
                _ => return quiet(label),
            };
            let text = format!("{label} — {}: {}", verdict.state, verdict.reason);
            let failing = opened.artifact.body.failing().filter(|test| !verdict.reason.contains(*test));
            let failing: String =
                failing.map(|test| format!("  ✗ {}\n", headline(test, STEP_CHARS))).collect();
            Document::of(checks::tone(verdict.state), text).and(Tone::Bad, failing)
        }
        Ok(Reply::Attempt(AttemptReply::NotSubmitted { evidence, .. })) => {
            evidence::summary("· summary turned back. Verification", evidence)
        }
        Ok(Reply::Attempt(AttemptReply::Submitted { .. } | AttemptReply::Blocked {})) => Document::default(),
        Ok(todo @ Reply::Record(RecordReply::Todo { .. })) => quiet(label).then(todo.text()),
        Ok(_) => quiet(label),
    }
}

fn printed<'a>(lines: impl Iterator<Item = &'a str>) -> Document {
    quiet(
        lines
            .map(|line| format!("  │ {}\n", head_and_tail(line, limits::READ_LINE_BYTES).replace('\n', " ")))
            .collect::<String>(),
    )
}

fn approval_wanted(approval @ Approval { id, asked, ask, offered, .. }: &Approval) -> Document {
    let wish = match ask.after {
        AfterApproval::Replay { .. } | AfterApproval::Resume => "asks to run",
        AfterApproval::Permit => "asks to",
        AfterApproval::Count => "ran",
        AfterApproval::Answer(_) => "asks",
    };
    let whole = approval.rendered();
    let always = if offered.is_empty() { String::new() } else { format!(" | code approve {id} always") };
    warning(spoken(format!("{} {wish}", asked.by), &whole))
        .and(Tone::Quiet, format!("code approve {id}{always} | code deny {id} | code approval show {id}"))
}
