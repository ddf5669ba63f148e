//! Desks, canvases, streams and the timeline, as text.

use super::workers::logged;
use super::{Document, Tone, artifacts, spoken, time};
use crate::base::ids::Label;
use crate::base::text::{count, headline, in_words};
use crate::reply::{ChainStatus, Desk, DiffPage, Participant, SessionRow, Stream, TimelineRow, ViewReply};
use crate::world::canvas::{Canvas, Node};

/// Of a desk's history, and of its artifacts.
const DESK_ROWS: usize = 5;

pub(super) fn reply(reply: &ViewReply) -> Document {
    let plain = |text: String| Document::of(Tone::Plain, text);
    match reply {
        ViewReply::Link { pass, dashboard_url } => {
            plain(format!("Dashboard: {}", dashboard_url.as_ref().unwrap_or(pass)))
                .and(Tone::Quiet, "The link signs one tab in as you. It works once, for ten minutes.")
        }
        ViewReply::Disconnected { views } => {
            plain(format!("Revoked {}.", count(*views, "dashboard credential")))
        }
        ViewReply::Layouts { layouts } => {
            Document::rows(layouts.keys().map(Label::to_string), "You have no saved layouts.")
        }
        ViewReply::Sessions { sessions } => {
            Document::rows(sessions.iter().map(session), "You have no sessions. `code start` begins one.")
        }
        ViewReply::Desk { desk: own } => desk(own),
        ViewReply::Canvases { canvases } => {
            canvases.iter().map(canvas).fold(Document::default(), Document::then)
        }
        ViewReply::Published { canvas, node } => plain(format!(
            "Published {} on {canvas} as desk {}.",
            node.desk.session, node.id
        ))
        .and(Tone::Quiet, format!("That gave nobody access. To open it: /panel open {canvas} {}", node.id)),
        ViewReply::Panel { canvas, node, desk: own, task, participant: attached } => {
            let closed = || {
                Document::of(Tone::Warning, "You have no access to its session, and publishing gives none.")
            };
            Document::of(Tone::Quiet, format!("Desk {} on {canvas}, published by {}", node.id, node.by))
                .then(own.as_deref().map_or_else(closed, desk))
                .then(Document::rows(
                    task.iter().map(|task| format!("Task {} ({}): {}", task.id, task.status, task.title)),
                    "",
                ))
                .then(Document::rows(attached.iter().map(participant), ""))
        }
        ViewReply::Diff { diff } => diff_page(diff),
        ViewReply::Participants { participants } => {
            Document::rows(participants.iter().map(participant), "Nobody is at work yet.")
        }
        ViewReply::Stream { stream: own } => stream(own),
        ViewReply::Timeline { rows, older, newer, .. } => artifacts::older(*older)
            .then(Document::rows(rows.iter().map(timeline_row), "No record matches."))
            .and(
                Tone::Quiet,
                if *newer > 0 { format!("… {newer} newer ones are not listed.") } else { String::new() },
            ),
        ViewReply::Event { row, data, state } => Document::of(Tone::Heading, timeline_row(row))
            .and(Tone::Plain, format!("{data:#}"))
            .and(Tone::Heading, format!("{} after it", row.stream))
            .and(Tone::Plain, format!("{state:#}")),
        ViewReply::Chain { chain: ChainStatus { records, fault: Some(fault), .. } } => Document::of(
            Tone::Bad,
            format!("The chain holds for {}, and then: {fault}", count(*records, "record")),
        ),
        ViewReply::Chain { chain } => {
            Document::of(Tone::Good, format!("The chain is intact: {}.", count(chain.records, "record")))
                .then(Document::rows(chain.head.iter().map(|head| format!("Head {head}")), ""))
        }
    }
}

fn session(SessionRow { id, title, activity, attempt_count, .. }: &SessionRow) -> String {
    format!("{id}  {}  {}  {title}", in_words(activity), count(*attempt_count, "attempt"))
}

fn desk(Desk { session, doing, history, artifacts, verification, .. }: &Desk) -> Document {
    let doing = doing.as_ref().map(|doing| format!(": {doing}")).unwrap_or_default();
    let latest = session.latest.iter().map(|attempt| {
        format!("{} ({}): {}", attempt.id, attempt.review.as_deref().unwrap_or(attempt.status), attempt.title)
    });
    let verdict =
        verification.iter().map(|own| format!("Recorded verification: {} — {}", own.status, own.reason));
    let history = history
        .iter()
        .take(DESK_ROWS)
        .rev()
        .map(|line| format!("  {}  {}", line.by, headline(&line.text, 100)));
    let artifacts = artifacts
        .iter()
        .take(DESK_ROWS)
        .rev()
        .map(|own| format!("  {}  {}", own.id, headline(&own.headline, 100)));
    Document::of(
        Tone::Heading,
        format!("{} · {} · {}{doing}", session.title, session.id, in_words(&session.activity)),
    )
    .then(Document::rows(latest, ""))
    .then(Document::rows(verdict, "No verification is recorded."))
    .and(Tone::Heading, "Activity")
    .then(Document::rows(history, "  Nothing has happened yet."))
    .and(Tone::Heading, "Artifacts")
    .then(Document::rows(artifacts, "  None yet."))
}

fn canvas((name, canvas): (&Label, &Canvas)) -> Document {
    let node = |Node { id, by, at, desk }: &Node| format!("  {id}  {}  by {by}, {}", desk.session, time(*at));
    Document::of(Tone::Heading, format!("Canvas {name}")).then(Document::rows(
        canvas.nodes.iter().map(node),
        &format!("  No desks. /panel publish {name} adds yours."),
    ))
}

fn diff_page(diff: &DiffPage) -> Document {
    let place = match diff.pages {
        _ if diff.files.is_empty() => "The attempt changed no file.".to_owned(),
        1 => String::new(),
        pages => format!("Page {} of {pages}. Add page:<n> for another.", diff.page),
    };
    Document::of(Tone::Diff, diff.text())
        .and(Tone::Quiet, place)
        .and(Tone::Warning, if diff.is_cut { "The diff is too long, so its end is left out." } else { "" })
}

fn participant(Participant { id, name, kind, about, state, .. }: &Participant) -> String {
    let id = if *id == name.0 { String::new() } else { format!("  ({id})") };
    format!("{name}  {kind}  {}  {about}{id}", in_words(state))
}

fn stream(stream: &Stream) -> Document {
    let deliveries = stream.deliveries.iter().map(|letter| {
        let state = if letter.is_delivered { "delivered" } else { "waiting" };
        spoken(format!("{}  {} to {}, {state}", time(letter.at), letter.from, letter.to), &letter.text)
    });
    Document::of(Tone::Heading, participant(&stream.participant))
        .then(artifacts::older(stream.omitted))
        .then(Document::rows(stream.entries.iter().map(logged), "No output is recorded."))
        .then(Document::rows(deliveries, ""))
}

fn timeline_row(TimelineRow { seq, at, stream, actor, kind, preview, doubt, .. }: &TimelineRow) -> String {
    let doubt = doubt.map(|doubt| format!("  [{}]", doubt.replace('_', " "))).unwrap_or_default();
    format!("{seq}  {}  {stream}  {actor}  {kind}{doubt}  {preview}", time(*at))
}
