//! Colours for source code and for diffs.

use marina_engine::project::diff::NOT_RUN;
use marina_engine::syntax::colours::{Lexer, Token};
use marina_engine::verb::wording::Tone;
use nu_ansi_term::{Color, Style};

use super::{Line, Span, accent, style};

/// Paints a unified diff a line at a time.
#[derive(Default)]
pub(super) struct DiffPainter {
    /// Tells a removed line that starts with `--` from a file's header.
    is_in_hunk: bool,
    lexer: Option<Lexer>,
    skips_tokens: bool,
}

impl DiffPainter {
    /// For a diff in an agent's words, which may have no header at all.
    pub(super) fn in_hunk() -> Self {
        Self { is_in_hunk: true, ..Self::default() }
    }

    pub(super) fn without_tokens() -> Self {
        Self { skips_tokens: true, ..Self::default() }
    }

    /// For hunks with no header, the line before them names their file.
    pub(super) fn after(line: &str) -> Self {
        let mut painter = Self::default();
        painter.begin_file(line);
        painter
    }

    fn begin_file(&mut self, line: &str) {
        let mut names = line.split_whitespace().filter(|word| word.contains('.') && !self.skips_tokens);
        (self.lexer, self.is_in_hunk) = (names.find_map(Lexer::of), false);
    }

    pub(super) fn line(&mut self, text: &str) -> Line {
        if text.starts_with("diff ") {
            self.begin_file(text);
        } else if let Some(name) = text.strip_prefix("+++ ").filter(|_| !self.is_in_hunk) {
            self.begin_file(name);
        }
        self.is_in_hunk |= text.starts_with("@@");
        match text.chars().next() {
            _ if !self.is_in_hunk => Line::of(style(Tone::Heading), text),
            Some('@') => Line::of(accent(), text),
            Some('+') => source(text, self.lexer.as_ref(), style(Tone::Good)),
            Some('-') => Line::of(style(Tone::Bad), text),
            Some(NOT_RUN) => Line::of(style(Tone::Warning), text),
            _ => source(text, self.lexer.as_ref(), Style::new()),
        }
    }
}

/// The hunks of one step, with each line's number in place of their headers. A removed line has its old number.
pub(super) fn numbered(hunks: &str, painter: &mut DiffPainter) -> Vec<Line> {
    let (mut lines, mut old, mut new) = (Vec::new(), 0, 0);
    for text in hunks.split('\n') {
        let line = painter.line(text);
        let gutter = |number: String| Span::new(style(Tone::Quiet), format!("{number:>5} "));
        if let Some(header) = text.strip_prefix("@@ ") {
            let mut starts = header.split(' ').map(|side| side.get(1..)?.split(',').next()?.parse().ok());
            (old, new) = (starts.next().flatten().unwrap_or(0usize), starts.next().flatten().unwrap_or(0));
            lines.extend((!lines.is_empty()).then(|| Line::default().behind(gutter("⋮".to_owned()), "")));
            continue;
        }
        let (number, steps) = match text.chars().next() {
            _ if old + new == 0 => (None, (0, 0)),
            Some('-') => (Some(old), (1, 0)),
            Some('+') => (Some(new), (0, 1)),
            Some(' ') | None => (Some(new), (1, 1)),
            _ => (None, (0, 0)),
        };
        (old, new) = (old + steps.0, new + steps.1);
        lines.push(line.behind(gutter(number.map(|own| own.to_string()).unwrap_or_default()), "       "));
    }
    lines
}

/// `plain` is for all that is no token.
pub(super) fn source(text: &str, lexer: Option<&Lexer>, plain: Style) -> Line {
    let (mut line, mut end) = (Line::default(), 0);
    for (range, token) in lexer.iter().flat_map(|lexer| lexer.tokens(text)) {
        let ink = match token {
            Token::Keyword => Color::Purple.normal(),
            Token::Text => Color::Cyan.normal(),
            Token::Number => Color::Blue.normal(),
            Token::Comment => plain.dimmed(),
        };
        line = line
            .and(plain, text.get(end..range.start).unwrap_or_default())
            .and(ink, text.get(range.clone()).unwrap_or_default());
        end = range.end;
    }
    line.and(plain, text.get(end..).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steps_hunks_have_line_numbers() {
        let lines = numbered("@@ -8,2 +9,2 @@\n a\n-b\n+c\n@@ -20 +21,0 @@\n-d", &mut DiffPainter::default());
        let texts: Vec<_> = lines.iter().map(Line::text).collect();
        assert_eq!(texts, ["    9  a", "    9 -b", "   10 +c", "    ⋮ ", "   20 -d"]);
    }

    #[test]
    fn a_diff_is_coloured_by_what_each_line_is_and_by_its_language() {
        let mut painter = DiffPainter::default();
        let lines = [
            "diff --git a/q.py b/q.py",
            "--- a/q.py",
            "@@ -1 +1 @@",
            "--- a comment",
            "+return x",
            " same",
            "diff --git a/r b/r",
        ];
        let (bold, plain, lines) = (Style::new().bold(), Style::new(), lines.map(|line| painter.line(line)));
        assert_eq!(
            lines.each_ref().map(|line| line.spans[0].style),
            [bold, bold, Color::Cyan.normal(), Color::Red.normal(), Color::Green.normal(), plain, bold]
        );
        assert_eq!(lines[4].spans[1], Span::new(Color::Purple.normal(), "return"));
    }
}
