//! The coder's steps, a line or a small diff each.

use super::{Document, Tone, attempts, checks, files, seconds};
use crate::refusal::Refusal;
use crate::reply::{Notice, Reply};
use crate::session::{Body, Cause};
use crate::text::headline;
use crate::verb::{Call, Request};

const STEP_CHARS: usize = 160;

/// Prose is left to the caller, which gets it in pieces.
pub fn notice(notice: &Notice) -> Document {
    match notice {
        Notice::Prose(_) | Notice::ProseEnded => Document::default(),
        Notice::Retrying { reason, wait_ms } => {
            Document::of(Tone::Warning, format!("{reason} Asking again in {}.", seconds(*wait_ms)))
        }
        Notice::Proving(role) => {
            Document::of(Tone::Quiet, format!("· comparing: {}", role.to_string().to_lowercase()))
        }
        Notice::CheckStarted(argv) => Document::of(Tone::Quiet, format!("· running {argv}")),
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
        format!("· {} {}", call.verb.name, headline(&object(&call.request), STEP_CHARS)).trim_end().to_owned()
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
        Request::Read { path, .. } | Request::Edit { path, .. } | Request::Write { path, .. } => path.clone(),
        Request::Search { query: text, .. }
        | Request::Propose { title: text, .. }
        | Request::Note { text, .. } => text.clone(),
        Request::Run(step) => step.to_string(),
        _ => String::new(),
    }
}
