//! Documents as styled lines. All foreign text is sanitised on its way in.

mod card;
mod code;
mod line;
mod markdown;

use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::{Document, Tone};
use nu_ansi_term::{Color, Style};

pub(crate) use self::card::labelled;
use self::code::DiffPainter;
pub(crate) use self::line::{Line, Span, clip, width};
pub(crate) use self::markdown::Markdown;

pub(crate) fn lines(document: &Document) -> Vec<Line> {
    lines_for(document, true)
}

/// Without colour, nothing is spent on finding the tokens of code.
pub(crate) fn lines_for(document: &Document, has_colour: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for (tone, block) in &document.blocks {
        if *tone == Tone::Diff {
            let above = lines.last().map(Line::text).unwrap_or_default();
            let mut painter =
                if has_colour { DiffPainter::after(&above) } else { DiffPainter::without_tokens() };
            if block.starts_with("@@ -") {
                lines.extend(code::numbered(&sanitize(block), &mut painter));
            } else {
                lines.extend(sanitize(block).split('\n').map(|text| painter.line(text)));
            }
            continue;
        }
        // Marina's own sentences hang, which has them wrapped between words.
        let is_own = matches!(tone, Tone::Quiet | Tone::Warning | Tone::Bad);
        let hang = Span::new(Style::new(), if is_own { "  " } else { "" });
        let line = |text| Line { hang: hang.clone(), ..Line::of(style(*tone), text) };
        lines.extend(sanitize(block).split('\n').map(line));
    }
    lines
}

pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain | Tone::Prose | Tone::Diff => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => Color::Green.normal(),
        Tone::Bad => Color::Red.normal(),
        Tone::Warning => Color::Yellow.normal(),
    }
}

/// For Marina's own marks, and for code.
pub(crate) fn accent() -> Style {
    Color::Cyan.normal()
}
