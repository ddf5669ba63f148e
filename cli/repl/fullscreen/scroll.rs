//! Which rows of a transcript a pane shows. Only those are ever laid out.

use crate::repl::console::Transcript;
use crate::screen::paint::Line;

#[derive(Clone, Copy, Default)]
pub(super) struct Scroll {
    /// The number of the top line, and how many of its rows lie above the pane. `None` follows the end.
    top: Option<(usize, usize)>,
    /// As last drawn.
    columns: usize,
    pub(super) rows: usize,
}

impl Scroll {
    pub(super) fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub(super) fn has_more_below(&self, transcript: &Transcript) -> bool {
        self.start(transcript) < self.last_start(transcript)
    }

    pub(super) fn follow(&mut self) {
        self.top = None;
    }

    pub(super) fn top_line(&self, transcript: &Transcript) -> usize {
        self.start(transcript).0
    }

    pub(super) fn go_to(&mut self, line: usize) {
        self.top = Some((line, 0));
    }

    pub(super) fn up(&mut self, transcript: &Transcript, rows: usize) {
        let top = self.above(transcript, self.start(transcript), rows);
        self.top = Some(top).filter(|top| *top < self.last_start(transcript));
    }

    pub(super) fn down(&mut self, transcript: &Transcript, rows: usize) {
        let (mut line, mut row) = self.start(transcript);
        row += rows;
        while line < transcript.end() && row >= self.height(transcript, line) {
            row -= self.height(transcript, line);
            line += 1;
        }
        self.top = Some((line, row)).filter(|top| *top < self.last_start(transcript));
    }

    pub(super) fn window(&mut self, transcript: &Transcript, columns: usize, rows: usize) -> Vec<Line> {
        (self.columns, self.rows) = (columns, rows);
        let (line, row) = self.start(transcript);
        let lines = (line..).map_while(|line| transcript.get(line));
        lines.flat_map(|line| line.rows(columns)).skip(row).take(rows).collect()
    }

    fn start(&self, transcript: &Transcript) -> (usize, usize) {
        self.top.map_or_else(|| self.last_start(transcript), |top| top.max((transcript.first(), 0)))
    }

    fn last_start(&self, transcript: &Transcript) -> (usize, usize) {
        self.above(transcript, (transcript.end(), 0), self.rows)
    }

    fn above(
        &self,
        transcript: &Transcript,
        (mut line, mut row): (usize, usize),
        rows: usize,
    ) -> (usize, usize) {
        while row < rows && line > transcript.first() {
            line -= 1;
            row += self.height(transcript, line);
        }
        (line, row.saturating_sub(rows))
    }

    fn height(&self, transcript: &Transcript, line: usize) -> usize {
        transcript.get(line).map_or(1, |line| line.rows(self.columns).len())
    }
}
