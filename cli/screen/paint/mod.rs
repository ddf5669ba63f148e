//! Documents as styled lines. All foreign text is sanitised on its way in.

mod card;
mod line;
mod markdown;

use marina_engine::base::text::sanitize;
use marina_engine::project::diff::NOT_RUN;
use marina_engine::verb::wording::{Document, Tone};
use nu_ansi_term::{Color, Style};

pub(crate) use self::card::labelled;
pub(crate) use self::line::{Line, Span, clip, width};
pub(crate) use self::markdown::Markdown;

pub(crate) fn lines(document: &Document) -> Vec<Line> {
    let mut lines = Vec::new();
    for (tone, block) in &document.blocks {
        let mut in_hunk = false;
        // Marina's own sentences hang, which has them wrapped between words.
        let is_own = matches!(tone, Tone::Quiet | Tone::Warning | Tone::Bad);
        let hang = Span::new(Style::new(), if is_own { "  " } else { "" });
        let line =
            |text| Line { hang: hang.clone(), ..Line::of(line_style(*tone, text, &mut in_hunk), text) };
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

/// `in_hunk` tells a removed line that starts with `--` from a file header.
fn line_style(tone: Tone, line: &str, in_hunk: &mut bool) -> Style {
    if tone != Tone::Diff {
        return style(tone);
    }
    *in_hunk = line.starts_with("@@") || *in_hunk && !line.starts_with("diff ");
    match line.chars().next() {
        _ if !*in_hunk => style(Tone::Heading),
        Some('@') => accent(),
        Some('+') => style(Tone::Good),
        Some('-') => style(Tone::Bad),
        Some(NOT_RUN) => style(Tone::Warning),
        _ => Style::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_coloured_by_what_each_line_is() {
        let mut in_hunk = false;
        let lines = [
            "diff --git a/q b/q",
            "--- a/q",
            "@@ -1 +1 @@",
            "--- a comment",
            "+new",
            " same",
            "diff --git a/r b/r",
        ];
        let (bold, plain) = (Style::new().bold(), Style::new());
        assert_eq!(
            lines.map(|line| line_style(Tone::Diff, line, &mut in_hunk)),
            [bold, bold, Color::Cyan.normal(), Color::Red.normal(), Color::Green.normal(), plain, bold]
        );
    }
}
