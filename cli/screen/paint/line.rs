//! A line of styled text, and the rows that it takes in a window.

use nu_ansi_term::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: &str = "    ";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Span {
    pub(crate) style: Style,
    pub(crate) text: String,
}

/// A styled line, which holds no line ending and no escape code.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub(crate) spans: Vec<Span>,
    /// What its later rows start with.
    pub(crate) hang: Span,
}

impl Span {
    pub(crate) fn new(style: Style, text: impl Into<String>) -> Self {
        Self { style, text: text.into() }
    }
}

impl Line {
    pub(crate) fn of(style: Style, text: impl Into<String>) -> Self {
        Self::default().and(style, text)
    }

    #[must_use]
    pub(crate) fn and(mut self, style: Style, text: impl Into<String>) -> Self {
        self.spans.push(Span::new(style, text));
        self
    }

    /// Puts `lead` before its first row, and `hang` before the others.
    #[must_use]
    pub(crate) fn behind(mut self, lead: Span, hang: &str) -> Self {
        self.hang = Span::new(lead.style, format!("{hang}{}", self.hang.text));
        self.spans.insert(0, lead);
        self
    }

    pub(crate) fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    pub(crate) fn ansi(&self, colour: bool) -> String {
        if !colour {
            return self.text();
        }
        self.spans.iter().map(|span| span.style.paint(&span.text).to_string()).collect()
    }

    /// A terminal's own tab stops would spoil every measure of width.
    pub(crate) fn expand_tabs(&mut self) {
        for span in self.spans.iter_mut().filter(|span| span.text.contains('\t')) {
            span.text = span.text.replace('\t', TAB);
        }
    }

    /// At least one. A row ends after a space if it has one in its later half, and never inside a character.
    pub(crate) fn rows(&self, columns: usize) -> Vec<Line> {
        if self.spans.iter().map(|span| width(&span.text)).sum::<usize>() <= columns {
            return vec![Self { spans: self.spans.clone(), ..Self::default() }];
        }
        let spans = self.spans.iter();
        let cells: Vec<_> =
            spans.flat_map(|span| span.text.graphemes(true).map(|cell| (span.style, cell))).collect();
        let hang = Some(&self.hang).filter(|hang| width(&hang.text) < columns / 2);
        let (mut rows, mut rest) = (Vec::new(), cells.as_slice());
        while !rest.is_empty() {
            let mut row = Self::default();
            row.spans.extend(hang.filter(|_| !rows.is_empty()).cloned());
            let (taken, later) = rest.split_at(row_length(rest, columns - width(&row.text())));
            for run in taken.chunk_by(|one, other| one.0 == other.0) {
                row = row.and(run[0].0, run.iter().map(|(_, cell)| *cell).collect::<String>());
            }
            rows.push(row);
            // The space at which a full row was broken.
            let is_at_space = taken.last().is_some_and(|cell| cell.1 != " ")
                && later.first().is_some_and(|cell| cell.1 == " ");
            rest = &later[usize::from(is_at_space)..];
        }
        rows
    }
}

fn row_length(cells: &[(Style, &str)], columns: usize) -> usize {
    let mut used = 0;
    let fitting = cells.iter().take_while(|(_, cell)| {
        used += width(cell);
        used <= columns
    });
    let fitting = fitting.count().max(1);
    if cells.get(fitting).is_none_or(|next| next.1 == " ") {
        return fitting;
    }
    let space = cells[..fitting].iter().rposition(|cell| cell.1 == " ");
    space.filter(|at| *at >= fitting / 2).map_or(fitting, |at| at + 1)
}

pub(crate) fn width(text: &str) -> usize {
    text.width()
}

/// With `…` at its end if it is too wide.
pub(crate) fn clip(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let kept = text.graphemes(true).take_while(|cell| {
        used += width(cell);
        used < columns
    });
    kept.chain((columns > 0).then_some("…")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(line: &Line, columns: usize) -> Vec<String> {
        line.rows(columns).iter().map(Line::text).collect()
    }

    #[test]
    fn rows_break_between_words_and_hang() {
        let line =
            Line::of(Style::new(), "one two three four five").behind(Span::new(Style::new(), "- "), "  ");
        assert_eq!(rows(&line, 12), ["- one two ", "  three four", "  five"]);
    }

    #[test]
    fn wide_characters_and_emoji_are_never_split() {
        let line = Line::of(Style::new(), "日本語👩‍👩‍👧e\u{301}\u{3000}x");
        assert_eq!(rows(&line, 5), ["日本", "語👩‍👩‍👧e\u{301}", "\u{3000}x"]);
        assert_eq!(rows(&line, 0).concat(), line.text());
        assert_eq!([0, 4, 6].map(|columns| clip("日本語", columns)), ["", "日…", "日本語"]);
    }
}
