//! The coder's steps, a line or a small diff each.

use super::{Document, Tone, attempts, checks, files, seconds, spoken, world};
use crate::agents::native::Step;
use crate::base::refusal::Refusal;
use crate::base::text::headline;
use crate::project::mcp::{Action, Exchange};
use crate::reply::{Heard, Notice, Reply};
use crate::session::{Body, Cause};
use crate::verb::{Call, Request};

const STEP_CHARS: usize = 160;

/// Prose is left to the caller, which gets it in pieces.
pub fn heard(heard: &Heard) -> Document {
    let mut document = notice(heard);
    if let Some((_, first)) =
        document.blocks.first_mut().filter(|(_, first)| heard.is_member && first.starts_with('·'))
    {
        *first = format!("{} {first}", heard.by);
    }
    document
}

fn notice(Heard { by, notice, .. }: &Heard) -> Document {
    let said = |speaker: String, text: &str| Document::of(Tone::Plain, spoken(speaker, text));
    match notice {
        Notice::Prose(_) | Notice::ProseEnded | Notice::Started(_) => Document::default(),
        Notice::Remark(text) => said(by.to_string(), text),
        Notice::Letter(letter) => said(format!("{} tells you", letter.from), &letter.text),
        Notice::Chat { channel: None, text } => said(format!("{by} says"), text),
        Notice::Chat { channel: Some(channel), text } => said(format!("#{channel} {by}"), text),
        Notice::ApprovalWanted(approval) => world::approval_wanted(approval),
        Notice::Missed => {
            Document::of(Tone::Warning, "Some output was missed. `code history` shows what happened.")
        }
        Notice::Evicted => Document::of(Tone::Bad, "Your token was reset, so this connection has ended."),
        Notice::Retrying { reason, wait_ms } => {
            Document::of(Tone::Warning, format!("{reason} Asking again in {}.", seconds(*wait_ms)))
        }
        Notice::Proving(role) => {
            Document::of(Tone::Quiet, format!("· comparing: {}", role.to_string().to_lowercase()))
        }
        Notice::Progress(line) => Document::of(Tone::Quiet, format!("· {line}")),
        Notice::WaitingForWorkspace => {
            Document::of(Tone::Quiet, "· waiting for another command in this folder")
        }
        Notice::Uncapped { model } => Document::of(
            Tone::Warning,
            format!(
                "Your spend cap will not stop this task: {model} has no known price, or reports no usage. \
                 A price goes under [models.\"{model}\"] in config.toml."
            ),
        ),
        Notice::Stepped(Step { title, is_error: false }) => {
            Document::of(Tone::Quiet, format!("· {}", headline(title, STEP_CHARS)))
        }
        Notice::Stepped(Step { title, .. }) => {
            Document::of(Tone::Warning, format!("· {} — not done", headline(title, STEP_CHARS)))
        }
        Notice::Trouble(text) => Document::of(Tone::Warning, spoken(by, text)),
        Notice::Compacting => Document::of(Tone::Quiet, "· compacting the conversation"),
        Notice::CheckStarted(command) => Document::of(Tone::Quiet, format!("· running {command}")),
        Notice::Acted { call, result } => step(call.as_ref(), result),
        Notice::Finished(Ok(reply)) => super::reply(reply),
        Notice::Finished(Err(refusal)) => Document::of(Tone::Bad, refusal.to_string()),
    }
}

/// A reply as a person wants it right after their own command: an edit comes with its diff.
pub fn brief_reply(reply: &Reply) -> Document {
    match reply {
        Reply::Changed { cause: Cause::Edit, diff, .. } => super::reply(reply).then(hunks(&diff.text)),
        _ => super::reply(reply),
    }
}

fn step(call: Option<&Call>, result: &Result<Reply, Refusal>) -> Document {
    let label = call.map_or("· a malformed call".to_owned(), |call| {
        let line = match &call.request {
            _ if !call.source.starts_with('{') => call.source.trim_start_matches("code ").to_owned(),
            request => format!("{} {}", call.verb.name, object(request)),
        };
        format!("· {}", headline(&line, STEP_CHARS))
    });
    match result {
        Err(refusal) => Document::of(
            Tone::Warning,
            format!("{label} — refused: {}", headline(&refusal.to_string(), STEP_CHARS)),
        ),
        Ok(Reply::Changed { diff, .. }) => Document::of(Tone::Plain, label).then(hunks(&diff.text)),
        Ok(Reply::Checked(opened)) => {
            let verdict = match &opened.artifact.body {
                Body::Output(result) => result.verdict(),
                Body::Verification(report) => report.verdict.clone(),
                Body::Mcp { is_error: true, .. } => {
                    return Document::of(Tone::Warning, format!("{label} — failed"));
                }
                _ => return Document::of(Tone::Quiet, label),
            };
            Document::of(
                checks::tone(verdict.state),
                format!("{label} — {}: {}", verdict.state, verdict.reason),
            )
        }
        Ok(Reply::NotSubmitted { evidence, .. }) => {
            attempts::evidence("· summary turned back. Verification", evidence)
        }
        Ok(Reply::Submitted(_) | Reply::Blocked) => Document::default(),
        Ok(_) => Document::of(Tone::Quiet, label),
    }
}

fn hunks(diff: &str) -> Document {
    files::preview(diff.lines().skip_while(|line| !line.starts_with("@@")))
}

/// What a step is about.
fn object(request: &Request) -> String {
    match request {
        Request::Files { path } | Request::Diff { path } => path.clone().unwrap_or_default(),
        Request::See { path, .. }
        | Request::Assume(path)
        | Request::Declare(path)
        | Request::Read { path, .. }
        | Request::Edit { path, .. }
        | Request::Write { path, .. } => path.clone(),
        Request::Search { query: text, .. }
        | Request::Propose { title: text, .. }
        | Request::Note { text, .. } => text.clone(),
        Request::Run(step) => step.to_string(),
        Request::RunUnlisted(argv, _) => argv.to_string(),
        Request::Mcp(Exchange { server, action: Action::Call { tool, .. } }) => format!("{server} {tool}"),
        Request::Mcp(Exchange { server, .. }) => server.clone(),
        _ => String::new(),
    }
}
