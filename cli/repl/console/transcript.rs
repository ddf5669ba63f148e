//! What a view has shown, as far as memory allows.

use std::collections::VecDeque;

use crate::screen::paint::{Line, Span};

const KEPT_BYTES: usize = 8 << 20;
/// A longer line is kept as several, so that no single one is slow to lay out.
const LINE_BYTES: usize = 4096;

/// Lines keep their numbers as older ones are dropped.
#[derive(Default)]
pub(in crate::repl) struct Transcript {
    lines: VecDeque<Line>,
    first: usize,
    bytes: usize,
}

impl Transcript {
    pub(in crate::repl) fn extend(&mut self, lines: impl IntoIterator<Item = Line>) {
        for mut line in lines {
            if line.spans.is_empty() && self.lines.back().is_none_or(|last| last.spans.is_empty()) {
                continue;
            }
            line.expand_tabs();
            for piece in pieces(line) {
                self.bytes += size(&piece);
                self.lines.push_back(piece);
            }
            while self.bytes > KEPT_BYTES
                && let Some(oldest) = self.lines.pop_front()
            {
                self.bytes -= size(&oldest);
                self.first += 1;
            }
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self { first: self.end(), ..Self::default() };
    }

    /// The number of the oldest line that is kept.
    pub(in crate::repl) fn first(&self) -> usize {
        self.first
    }

    pub(in crate::repl) fn end(&self) -> usize {
        self.first + self.lines.len()
    }

    pub(in crate::repl) fn get(&self, number: usize) -> Option<&Line> {
        self.lines.get(number.checked_sub(self.first)?)
    }
}

fn size(line: &Line) -> usize {
    size_of::<Line>() + line.spans.iter().map(|span| size_of::<Span>() + span.text.len()).sum::<usize>()
}

fn pieces(line: Line) -> Vec<Line> {
    if size(&line) <= LINE_BYTES {
        return vec![line];
    }
    let (mut pieces, mut piece, mut used) =
        (Vec::new(), Line { spans: Vec::new(), hang: line.hang.clone() }, 0);
    for Span { style, text } in &line.spans {
        let mut rest = text.as_str();
        while used + rest.len() > LINE_BYTES {
            let (now, later) = rest.split_at(rest.floor_char_boundary(LINE_BYTES - used));
            let next = Line { spans: vec![line.hang.clone()], hang: line.hang.clone() };
            pieces.push(std::mem::replace(&mut piece, next).and(*style, now));
            (rest, used) = (later, 0);
        }
        used += rest.len();
        piece = piece.and(*style, rest);
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use nu_ansi_term::Style;

    use super::*;

    #[test]
    fn the_oldest_lines_make_room_and_numbers_stay() {
        let mut transcript = Transcript::default();
        transcript.extend((0..200_000).map(|number| Line::of(Style::new(), number.to_string())));
        assert!(transcript.bytes <= KEPT_BYTES && transcript.get(0).is_none());
        assert_eq!(transcript.get(199_999).map(Line::text).as_deref(), Some("199999"));
        // The most lines that a diff can have.
        assert!(transcript.end() - transcript.first() > (64 << 10) / 2);
    }

    #[test]
    fn a_huge_line_is_kept_whole_in_pieces() {
        let (mut transcript, text) = (Transcript::default(), "é€".repeat(3000));
        transcript.extend([Line::of(Style::new(), &text)]);
        let pieces: Vec<String> = transcript.lines.iter().map(Line::text).collect();
        assert_eq!((pieces.len(), pieces.concat()), (4, text));
    }
}
