//! Threads, and pictures of pages.

use super::{Document, Tone, artifacts, spoken};
use crate::base::text::{count, headline};
use crate::comment::{Provenance, Voice};
use crate::reply::{ChangeView, CommentReply, MessageView, Shot, ThreadView};

pub(super) fn reply(reply: &CommentReply) -> Document {
    match reply {
        CommentReply::Threads { threads, omitted, mentions } => {
            let row = |thread: &ThreadView| {
                let last =
                    thread.messages.last().map(|last| format!("{}: {}", last.by, headline(&last.text, 80)));
                format!("{}  {}", title(thread), last.unwrap_or_default())
            };
            let none = "None. `comment new <path[:line]> -- <text>` starts a thread.";
            artifacts::older(*omitted)
                .then(Document::rows(threads.iter().map(row), none))
                .and(Tone::Quiet, &mentions.text)
        }
        CommentReply::Thread { thread } => {
            thread.messages.iter().map(message).fold(heading(thread), Document::then)
        }
        CommentReply::Posted { thread, remark } => heading(thread)
            .then(thread.messages.last().map(message).unwrap_or_default())
            .and(Tone::Warning, remark.clone().unwrap_or_default()),
    }
}

pub(super) fn shots(shots: &[Shot]) -> Document {
    let row = |Shot { page, id, path, notes, error, .. }: &Shot| match id.as_ref().zip(path.as_ref()) {
        Some((id, path)) => Document::of(Tone::Plain, format!("{page}: {path}"))
            .and(Tone::Warning, notes.join("\n"))
            .and(Tone::Quiet, format!("Kept as {id}, which `see` can look at.")),
        None => Document::of(Tone::Bad, format!("{page}: {}", error.as_deref().unwrap_or_default())),
    };
    shots.iter().map(row).fold(Document::default(), Document::then)
}

fn title(ThreadView { id, on, state, worker, messages, .. }: &ThreadView) -> String {
    let worker = worker.as_ref().map(|worker| format!(": {worker}")).unwrap_or_default();
    format!("#{id} {on} ({state}{worker}, {})", count(messages.len(), "message"))
}

fn heading(thread: &ThreadView) -> Document {
    let excerpt = thread.excerpt.as_ref().map(|text| format!("│ {text}"));
    Document::of(Tone::Heading, title(thread)).and(Tone::Quiet, excerpt.unwrap_or_default())
}

fn message(MessageView { by, kind, text, provenance, change, .. }: &MessageView) -> Document {
    let (tone, does) = match kind {
        Voice::Comment | Voice::Answer => (Tone::Plain, ""),
        Voice::Note => (Tone::Plain, " notes"),
        Voice::Question => (Tone::Warning, " asks"),
        Voice::Failure => (Tone::Bad, ""),
    };
    let origin = provenance.as_ref().map(|Provenance { user, harness, model }| {
        let known: String = harness.iter().chain(model).map(|word| format!("{word}, ")).collect();
        format!(" ({known}for {user})")
    });
    Document::of(tone, spoken(format!("{by}{}{does}", origin.unwrap_or_default()), text))
        .then(change.as_ref().map(changed).unwrap_or_default())
}

fn changed(change: &ChangeView) -> Document {
    let ChangeView { diff, verification, verification_reason: reason, is_verified, fate, account, .. } =
        change;
    let (tone, verdict) = if *is_verified {
        (Tone::Good, format!("Verified in its worktree: {reason}"))
    } else {
        (Tone::Warning, format!("Not verified ({verification}): {reason}"))
    };
    Document::of(Tone::Diff, diff.clone().unwrap_or_default())
        .and(tone, verdict)
        .and(if ["merged", "undone"].contains(fate) { Tone::Quiet } else { Tone::Bad }, account)
}
