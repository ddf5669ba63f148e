//! Setting results apart. An agent's words are always indented, so they cannot pass for a verdict.

use marina_engine::verb::wording::{Document, NEXT_LABEL, Tone, VERDICT_LABEL};
use nu_ansi_term::Style;

use super::{Line, Span, accent, lines, style};
use crate::wire::Label;

pub(crate) fn labelled(document: &Document, label: Option<Label>) -> Vec<Line> {
    let tagged = |tag: &str, style| {
        let mut lines = lines(document).into_iter();
        let first = lines.next().map(|line| line.behind(Span::new(style, format!("[{tag}] ")), "  "));
        first.into_iter().chain(lines).collect()
    };
    match label {
        None | Some(Label::Progress | Label::Tail) => lines(document),
        // Of all that a card would say, only the cost is news.
        Some(Label::Unchanged) => {
            let blocks = document.blocks.iter().filter(|(_, text)| !text.starts_with(VERDICT_LABEL));
            let text: Vec<&str> = blocks.map(|(_, text)| text.as_str()).collect();
            lines(&Document::of(Tone::Quiet, text.join(" "))).into_iter().chain([Line::default()]).collect()
        }
        Some(Label::World) => tagged("world", accent()),
        Some(Label::Request) => tagged("request", style(Tone::Warning)),
        Some(Label::Checks) => tagged("checks", accent()),
        Some(Label::Result) => tagged("result", accent()),
        Some(Label::Review) => card("Review", Tone::Quiet, document),
        Some(Label::Plan) => card("Plan", Tone::Quiet, document),
        Some(Label::Verified) => card("Submitted · verified", Tone::Good, document),
        Some(Label::Unverified) => card("Submitted · not verified", Tone::Warning, document),
        Some(Label::Unfinished) => card("Not finished", Tone::Bad, document),
    }
}

/// A card has no right edge, which a resize would break.
fn card(title: &str, tone: Tone, document: &Document) -> Vec<Line> {
    let mut document = document.clone();
    // The title has said as much.
    if let Some((Tone::Good, lead)) = document.blocks.first_mut()
        && let Some(rest) = lead.strip_prefix(&format!("{VERDICT_LABEL}: passed — "))
    {
        *lead = rest.to_owned();
    }
    let (edge, mut body) = (style(tone), lines(&document));
    let mut last = Line { hang: Span::default(), ..body.pop().unwrap_or_default() };
    for next in last.spans.iter_mut().filter(|span| span.text.starts_with(NEXT_LABEL)) {
        next.text = next.text.replace(" | code ", " · /").replacen("code ", "/", 1);
    }
    let mut card =
        vec![Line::default(), Line::of(edge, "╭ ").and(Style { is_dimmed: false, ..edge }.bold(), title)];
    let inside = |line| Line { hang: Span::default(), ..line }.behind(Span::new(edge, "│ "), "│   ");
    card.extend(body.into_iter().map(inside));
    card.extend([last.behind(Span::new(edge, "╰ "), "    "), Line::default()]);
    card
}
